"""Plots of a fit. The numbers come from `results`; these files only draw them."""

from hatline.errors import HatlineError, quoted
from hatline.options import TEXT, require
from hatline.present.plots.canvas import Plot, drawn
from hatline.present.plots.coefficients import coefficient_panels
from hatline.present.plots.diagnostics import diagnostic_panels, sampling_caption
from hatline.present.plots.paths import path_panels
from hatline.present.plots.predictions import prediction_panel
from hatline.results.diagnosis import diagnosis_of
from hatline.results.model import Model
from hatline.results.profiles import profile_of

_NAMED = {"coefficients": coefficient_panels, "path": path_panels}


def plot_of(model: Model, what: str | None = None, by: str | None = None) -> Plot:
    title, column = model.design.description, column_asked(what, by)
    if column is not None:
        rows = diagnosis_of(model).rows
        panels = [prediction_panel(model, rows, profile_of(model, rows, column, by))]
        return drawn(panels, f"{title}\n{sampling_caption(model, rows, not by)}".strip())
    if what:
        return drawn(_NAMED[what](model), title)
    diagnosis = diagnosis_of(model)
    caption = sampling_caption(model, diagnosis.rows)
    return drawn(diagnostic_panels(diagnosis), f"{title}\n{caption}".strip())


def column_asked(what: str | None, by: str | None) -> str | None:
    """The column to plot along, if that is what was asked. Backticks make any name a column's."""
    for name, given in {"what": what, "by": by}.items():
        if given is not None:
            require(name, given, TEXT)
    if what is not None and what not in _NAMED:
        return what[1:-1] if len(what) > 2 and what[0] == what[-1] == "`" else what
    if by is not None:
        raise HatlineError(
            f"Grouping by {quoted(by)} goes with the plot along a column. Name that column too."
        )
    return None
