"""What a report says about one model, whatever file it is written as."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import matplotlib.style

from hatline.errors import HatlineError, counted, listed
from hatline.fitting.resistant import resistant_fit
from hatline.present.plots.canvas import Panel, drawn
from hatline.present.plots.coefficients import coefficient_panels, quantile_panels
from hatline.present.plots.diagnostics import (
    diagnostic_panels,
    is_drawn_along_its_input,
    sampling_caption,
)
from hatline.present.plots.paths import path_panels
from hatline.present.plots.predictions import prediction_panel
from hatline.present.report.findings import findings_of, rules_of
from hatline.present.report.findings.finding import Finding
from hatline.present.report.sentences import proviso_on, sentences_on
from hatline.results.diagnosis import Diagnosis, diagnosis_of
from hatline.results.family import Family
from hatline.results.model import Model
from hatline.results.profiles import leading_profiles

MOST_PROFILES = 2
PANEL_WIDTH, WIDE_PANEL_WIDTH = 5.0, 7.0  # in inches


@dataclass(frozen=True)
class Picture:
    title: str
    png: bytes
    is_wide: bool


@dataclass(frozen=True)
class Chapter:
    model: Model
    title: str
    origin: str
    sentences: list[str]
    proviso: str
    leading: list[Picture]
    findings: list[Finding]
    rules: str
    diagnostics: list[Picture]
    caption: str


@dataclass(frozen=True)
class Overview:
    """What comes before the chapters, if there are several."""

    title: str
    pictures: list[Picture]


def overview_of(models: Sequence[Model]) -> Overview:
    if len(models) == 1:
        return Overview(_title(models[0]), [])
    responses = list(dict.fromkeys(model.design.response for model in models))
    panels = quantile_panels(models)[0] if Family(models).differs_by_quantile_alone else []
    return Overview(f"Models of {listed(responses)}", pictures_of(panels, is_lone_wide=True))


def chapter_of(model: Model) -> Chapter:
    diagnosis = diagnosis_of(model, resistant_fit(model))
    leading, diagnostics = _leading_panels(diagnosis), diagnostic_panels(diagnosis)
    if is_drawn_along_its_input(diagnosis):
        leading.insert(0, diagnostics.pop(0))
    with suppress(HatlineError):
        diagnostics += path_panels(model)
    source = os.path.basename(model.rows().rows.title)  # a reader need not see the folders
    return Chapter(
        model,
        _title(model),
        f"Fitted by {model.method} to {counted(model.nobs, 'row')} of {source}.",
        sentences_on(model),
        proviso_on(model),
        pictures_of(leading, is_lone_wide=True),
        findings_of(diagnosis),
        rules_of(diagnosis),
        pictures_of(diagnostics),
        sampling_caption(model, diagnosis.rows),
    )


def pictures_of(panels: list[Panel], is_lone_wide: bool = False) -> list[Picture]:
    """They stand in pairs. They are drawn in the default style, whatever the caller's is."""
    pictures, paired = [], [panel for panel in panels if not panel.is_wide]
    lone = paired[-1] if is_lone_wide and len(paired) % 2 else None
    with matplotlib.style.context("default"):
        for panel in panels:
            is_wide = panel.is_wide or panel is lone
            plot = drawn([panel], width=WIDE_PANEL_WIDTH if is_wide else PANEL_WIDTH)
            pictures.append(Picture(panel.title, plot._repr_png_(), is_wide))
    return pictures


def _title(model: Model) -> str:
    quantile = f"the {model.options.quantile:g} quantile of " if model.options.quantile else ""
    return f"A model of {quantile}{model.design.response}"


def _leading_panels(diagnosis: Diagnosis) -> list[Panel]:
    model, rows, panels = diagnosis.model, diagnosis.rows, []
    if len(model.design.inputs) > 1:
        profiles = leading_profiles(model, rows, MOST_PROFILES)
        panels += [prediction_panel(model, rows, profile) for profile in profiles]
    if model.design.column_names:
        with suppress(HatlineError):
            panels += coefficient_panels(model)
    return panels
