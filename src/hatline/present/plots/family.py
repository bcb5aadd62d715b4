"""Plots of many fits: across the quantiles of one response, or else with panels for each fit."""

from dataclasses import replace

from hatline.errors import HatlineError
from hatline.present.plots import column_asked
from hatline.present.plots.canvas import Panel, Plot, drawn
from hatline.present.plots.coefficients import MOST_PANELS, coefficient_panels, quantile_panels
from hatline.present.plots.diagnostics import residual_panel, sampling_caption
from hatline.present.plots.paths import path_panels
from hatline.present.plots.predictions import prediction_panel, quantiles_panel
from hatline.results.diagnosis import diagnosis_of
from hatline.results.family import Family
from hatline.results.model import Model
from hatline.results.profiles import profile_of


def family_plot(family: Family, what: str | None, by: str | None) -> Plot:
    models, column, caption = family.models, column_asked(what, by), ""
    if family.differs_by_quantile_alone and what == "coefficients":
        return drawn(*quantile_panels(models))
    if family.differs_by_quantile_alone and column and not by:
        rows = diagnosis_of(models[0]).rows
        profiles = [profile_of(model, rows, column) for model in models]
        return drawn([quantiles_panel(models, rows, profiles)], sampling_caption(models[0], rows))
    if len(models) > MOST_PANELS:
        raise HatlineError(
            f"There are {len(models):,} fits, and a figure has room for {MOST_PANELS}. "
            "Plot them one at a time."
        )
    panels = []
    for name, model in zip(family.names, models, strict=True):
        panel, caption = _first_panel(model, what, column, by)
        label = f"quantile {name}" if family.differs_by_quantile_alone else name
        is_named = column is not None and not model.options.quantile  # its title has the response
        panels.append(panel if is_named else replace(panel, title=f"{label}: {panel.title}"))
    return drawn(panels, caption)


def _first_panel(
    model: Model, what: str | None, column: str | None, by: str | None
) -> tuple[Panel, str]:
    if column is not None:
        rows = diagnosis_of(model).rows
        panel = prediction_panel(model, rows, profile_of(model, rows, column, by))
        return panel, sampling_caption(model, rows, not by)
    if what:
        return (path_panels if what == "path" else coefficient_panels)(model)[0], ""
    diagnosis = diagnosis_of(model)
    return residual_panel(diagnosis), sampling_caption(model, diagnosis.rows)
