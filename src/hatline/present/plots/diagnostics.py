"""The four diagnostic panels, chosen to suit the method."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from hatline.linalg.double import Floats, Integers
from hatline.present.plots.canvas import (
    EXTREME,
    GREY,
    Panel,
    colour,
    dots,
    ink,
    legend,
    name_axes,
    scatter,
    warning_colour,
)
from hatline.present.plots.labels import name_points
from hatline.present.plots.predictions import draw_profile, fit_name
from hatline.results import patterns
from hatline.results.diagnosis import HIGH_LEVERAGE, STRONG_COOK, Diagnosis
from hatline.results.highlights import Highlights, highlights_of
from hatline.results.model import Model
from hatline.results.profiles import levels_of, profile_of

MOST_NAMED = 8  # rows in a panel
MOST_LEVELS = 25  # that a small panel has room for
FEWEST_BINS = 4  # for a line through them to say anything


def diagnostic_panels(diagnosis: Diagnosis) -> list[Panel]:
    first = _FIRST.get(diagnosis.approach, _FIT)
    third, fourth = _OTHERS[diagnosis.approach]
    chosen = [first, _RESIDUALS, third, fourth if diagnosis.has_leverage else _IN_ORDER]
    return [Panel(title, partial(draw, diagnosis)) for title, draw in chosen]


def residual_panel(diagnosis: Diagnosis) -> Panel:
    return Panel("residuals", partial(_residuals, diagnosis))


def sampling_caption(model: Model, rows: Highlights, in_orange: bool = True) -> str:
    if rows.is_random.all():
        return ""
    colour = "in orange " if in_orange else ""
    return (
        f"{rows.is_random.sum():,} random rows of {model.nobs:,}, "
        f"and {colour}the most extreme of them all"
    )


def is_drawn_along_its_input(diagnosis: Diagnosis) -> bool:
    model, rows = diagnosis.model, diagnosis.rows
    if diagnosis.approach in _FIRST or len(inputs := model.design.inputs) != 1:
        return False
    return len(levels_of(model, rows, inputs[0])) <= MOST_LEVELS


def _fit(diagnosis: Diagnosis, axes: Axes) -> None:
    """Against the only predictor, in whatever form the formula has it; or else against the fit."""
    model, rows = diagnosis.model, diagnosis.rows
    design = model.design
    if is_drawn_along_its_input(diagnosis):
        draw_profile(model, rows, profile_of(model, rows, design.inputs[0]), axes)
        return
    _against_fit(axes, model, rows, diagnosis.index, _index_name(diagnosis))


def _first_stage(diagnosis: Diagnosis, axes: Axes) -> None:
    """Of the endogenous column whose instruments are weakest."""
    strengths = diagnosis.model.strengths
    first = min(diagnosis.model.first_stages, key=lambda m: strengths[m.design.response][0])
    rows, name = highlights_of(first), first.design.response
    _against_fit(axes, first, rows, rows.fitted - rows.effects, f"fitted {name}{_within(first)}")


def _against_fit(axes: Axes, model: Model, rows: Highlights, fitted: Floats, name: str) -> None:
    design, line = model.design, np.array([fitted.min(), fitted.max()])
    entries = [(axes.plot(line, line, color=colour())[0], fit_name(model))]
    if not (design.weights or design.absorbed) and model.sigma > 0:
        reach = 1.96 * model.sigma
        band = axes.fill_between(line, line - reach, line + reach, color=colour(), alpha=0.15, lw=0)
        entries.append((band, "± 1.96 σ"))  # type: ignore[arg-type]
    scatter(axes, rows, fitted, fitted + rows.residual)
    legend(axes, entries)
    name_axes(axes, name, design.response + _within(model))


def _within(model: Model) -> str:
    return ", less the effects" if model.design.absorbed and model.design.column_names else ""


def _index_name(diagnosis: Diagnosis) -> str:
    model = diagnosis.model
    source = " from the first stage" if model.first_stages else ""
    return f"fitted {model.design.response}{source}{_within(model)}"


def _residuals(diagnosis: Diagnosis, axes: Axes) -> None:
    rows, quantile = diagnosis.rows, diagnosis.quantile
    scatter(axes, rows, diagnosis.index, rows.weighted)
    axes.axhline(0, color=GREY, lw=1)
    if len(levels := patterns.local_levels(diagnosis)) >= FEWEST_BINS:
        name = {None: "local mean", 0.5: "local median"}.get(quantile, f"local quantile {quantile}")
        if diagnosis.approach == "penalised":
            name += ", which a penalty tilts"
        legend(axes, [(axes.plot(*levels.T, color=colour())[0], name)])
    name_axes(axes, _index_name(diagnosis), _residual_name(diagnosis))


def _normal_quantiles(diagnosis: Diagnosis, axes: Axes) -> None:
    name_axes(axes, "normal quantile", "standardized residual")
    if _said_why_empty(diagnosis, axes):
        return
    places, normal = patterns.normal_quantiles(diagnosis)
    axes.axline((0, 0), slope=1, color=colour(), lw=1)
    shades = np.where(diagnosis.rows.is_extreme[places], EXTREME, ink())
    dots(axes, normal, diagnosis.scaled[places], shades)
    x = np.full(len(diagnosis.scaled), np.nan)
    x[places] = normal
    _name_rows(axes, diagnosis, diagnosis.outliers, x, diagnosis.scaled)


def _shares_below(diagnosis: Diagnosis, axes: Axes) -> None:
    fitted, below, not_above, chance = patterns.shares_below(diagnosis).T
    quantile, shade = diagnosis.quantile or 0.5, colour()
    ends = (quantile - chance).clip(0), (quantile + chance).clip(max=1)
    expected = axes.vlines(fitted, *ends, color=shade, alpha=0.25, lw=8)
    axes.axhline(quantile, color=shade, lw=1)
    axes.vlines(fitted, below, not_above, color=ink())  # rows on the fit may count for either side
    found = axes.plot(fitted, (below + not_above) / 2, "o", color=ink(), ms=5)[0]
    axes.margins(y=0.35)
    legend(axes, [(found, "in a run of rows"), (expected, f"{quantile:g}, give or take chance")])
    name_axes(axes, f"fitted {diagnosis.model.design.response}", "share of rows below the fit")


def _influence(diagnosis: Diagnosis, axes: Axes) -> None:
    is_resisted = diagnosis.approach == "resistant"
    name_axes(axes, "leverage", "residual, as the loss counts it" if is_resisted else _STANDARDIZED)
    if _said_why_empty(diagnosis, axes):
        return
    rows = diagnosis.rows
    entries: list[tuple[object, str]] = []
    heights = np.where(rows.leverage < 1, diagnosis.pulls, 0.0)
    scatter(axes, rows, rows.leverage, heights)
    axes.axhline(0, color=GREY, lw=1)
    if len(diagnosis.decisive):
        cross = axes.plot(1, 0, "X", color=warning_colour())[0]
        entries.append((cross, "leverage 1: fitted exactly"))
    axes.margins(y=0.12)
    axes.set(xlim=(0, axes.get_xlim()[1]), ylim=axes.get_ylim())
    entries += _danger_line(diagnosis, axes)
    if entries:
        legend(axes, entries)
    named = np.hstack([diagnosis.decisive, diagnosis.influential, diagnosis.masked])
    if not len(named) and diagnosis.approach == "squares":
        named = np.argsort(-np.nan_to_num(diagnosis.distances))[:3]
    _name_rows(axes, diagnosis, named, rows.leverage, heights)


def _danger_line(diagnosis: Diagnosis, axes: Axes) -> list[tuple[object, str]]:
    """Where a row would be named in the report, if that is within the panel."""
    style = {"color": warning_colour(), "ls": "--", "lw": 1}
    right = min(axes.get_xlim()[1], 1)
    if diagnosis.approach == "quantile":
        if right < HIGH_LEVERAGE:
            return []
        return [(axes.axvline(HIGH_LEVERAGE, **style), f"leverage {HIGH_LEVERAGE}")]  # type: ignore[arg-type]
    leverages, edge = patterns.strong_pulls(diagnosis, right)
    if edge[-1] > np.abs(axes.get_ylim()).max():
        return []
    lines = axes.plot(leverages, edge, leverages, -edge, **style)  # type: ignore[arg-type]
    return [(lines[0], f"Cook's distance {STRONG_COOK}")]


def _in_order(diagnosis: Diagnosis, axes: Axes) -> None:
    rows = diagnosis.rows
    scatter(axes, rows, rows.number + 1.0, rows.weighted)
    axes.axhline(0, color=GREY, lw=1)
    name_axes(axes, "row", _residual_name(diagnosis))


def _residual_name(diagnosis: Diagnosis) -> str:
    return "√weight × residual" if diagnosis.model.design.weights else "residual"


def _said_why_empty(diagnosis: Diagnosis, axes: Axes) -> bool:
    if np.isfinite(diagnosis.scaled).any() and not diagnosis.is_perfect:
        return False
    share = "every row" if diagnosis.is_perfect else "most rows"
    text = f"The fit passes through {share},\nso the residuals have no scale."
    axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
    return True


def _name_rows(axes: Axes, diagnosis: Diagnosis, places: Integers, x: Floats, y: Floats) -> None:
    known = [place for place in dict.fromkeys(places) if np.isfinite(x[place] + y[place])]
    named = known[:MOST_NAMED]
    name_points(axes, [f"row {n + 1}" for n in diagnosis.rows.number[named]], x[named], y[named])


_STANDARDIZED = "standardized residual"
_Drawing = tuple[str, Callable[[Diagnosis, Axes], None]]
_FIT: _Drawing = "The data and the fit", _fit
_RESIDUALS: _Drawing = "Residuals: look for a curve or a funnel", _residuals
_NORMAL: _Drawing = "Normal Q-Q: look for points off the line", _normal_quantiles
_INFLUENCE: _Drawing = "Influence: look far right and far from 0", _influence
_IN_ORDER: _Drawing = "Residuals in order: look for runs or drift", _in_order
_FIRST: dict[str, _Drawing] = {
    "absorbed": ("The data and the fit, within the effects", _fit),
    "instruments": ("The first stage", _first_stage),
}
_OTHERS: dict[str, list[_Drawing]] = {
    "squares": [_NORMAL, _INFLUENCE],
    "resistant": [("Normal Q-Q: far rows are resisted", _normal_quantiles), _INFLUENCE],
    "quantile": [
        ("Rows below the fit: look for a drift", _shares_below),
        ("Leverage: look far right", _influence),
    ],
    "penalised": [_NORMAL, _IN_ORDER],
    "absorbed": [_NORMAL, _INFLUENCE],
    "instruments": [_NORMAL, _IN_ORDER],
    "wide": [_NORMAL, _IN_ORDER],
    "unfinished": [_NORMAL, _IN_ORDER],
}
