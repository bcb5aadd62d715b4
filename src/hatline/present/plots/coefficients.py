"""The coefficients with their intervals: in a list, along an event's time, or by quantile."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from hatline.errors import HatlineError
from hatline.linalg.double import Integers
from hatline.present.dependence import MARK
from hatline.present.numbers import figure
from hatline.present.plots.canvas import GREY, Panel, colour, legend, name_axes
from hatline.present.plots.labels import distinct
from hatline.results.model import Model
from hatline.results.readings import Series, series_of

MOST_ROWS, MOST_PANELS, MOST_TICKS = 50, 9, 16
LONG_NAME = 20  # letters
INTERVAL = "with its 95% confidence interval"


def coefficient_panels(model: Model) -> list[Panel]:
    """A panel for each i(), if there is one. The other terms are then only controls."""
    if series := series_of(model.design)[:MOST_PANELS]:
        return [Panel(each.label, partial(_series, model, each)) for each in series]
    return [list_panel(model, "The coefficients")]


def list_panel(model: Model, title: str) -> Panel:
    """Of many, those that stand out most: by t, or as a penalised fit's summary chooses."""
    places = _slopes(model)
    count = len(model.coef) - model.design.intercept
    if len(model.shown) < len(model.coef):
        title += f": {len(places)} of {count:,}, as in the summary"
    elif len(places) > MOST_ROWS:
        sizes = np.nan_to_num(abs(model.t[places]))
        places = np.sort(places[np.argsort(-sizes, kind="stable")[:MOST_ROWS]])
        title += f": {MOST_ROWS} of {count:,}" + (", by largest t" if sizes.any() else "")
    is_wide = len(places) > MOST_TICKS or max(map(len, model.design.names_of(places))) > LONG_NAME
    return Panel(title, partial(_listed, model, places), 1.3 + 0.25 * len(places), is_wide)


def quantile_panels(models: Sequence[Model]) -> tuple[list[Panel], str]:
    """A panel for each slope, across the quantiles of one response, and their title."""
    models = sorted(models, key=lambda model: model.options.quantile or 0.5)
    names, places = models[0].design.names, _slopes(models[0])
    panels = [
        Panel(_name(models[0], names, j), partial(_by_quantile, models, j), 3.4)
        for j in places[:MOST_PANELS]
    ]
    which = "Each slope" if len(panels) == len(places) else f"The first {MOST_PANELS} slopes"
    return panels, f"{which} by quantile"


def _slopes(model: Model) -> Integers:
    """The estimated coefficients. The intercept is on another scale, and is shown only alone."""
    if not len(places := model.shown[~np.isnan(model.coef[model.shown])]):
        raise HatlineError("No coefficient could be estimated, so there is none to plot.")
    return places[1:] if model.design.intercept and len(places) > 1 else places


def _name(model: Model, names: Sequence[str], place: int) -> str:
    return f"{names[place]} {MARK}" if model.entangled[place] else names[place]


def _listed(model: Model, places: Integers, axes: Axes) -> None:
    table, heights, is_marked = model.tidy(), np.arange(len(places)), model.entangled[places]
    coef, low, high = (table[name][places] for name in ("coef", "ci_low", "ci_high"))
    shades = np.where(is_marked, GREY, colour())
    axes.axvline(0, color=GREY, lw=1)
    axes.hlines(heights, low, high, colors=shades.tolist(), lw=2)
    axes.scatter(coef, heights, c=shades, zorder=3)
    labels = distinct([table["term"][j] for j in places], 34)
    labels = [
        f"{name} {MARK}" if mark else name for name, mark in zip(labels, is_marked, strict=True)
    ]
    axes.set_yticks(heights, labels, size=9)
    axes.set_ylim(len(places) - 0.4, -0.6)
    for height, value in enumerate(coef):  # units differ, so some dots sit on 0
        axes.text(
            1.02, height, figure(value), transform=axes.get_yaxis_transform(), va="center", size=9
        )
    meaning = f"coefficient, {INTERVAL}" if np.isfinite(low).any() else "coefficient"
    warning = f"\n{MARK} depends on which dependent column was dropped" if is_marked.any() else ""
    axes.set_xlabel(meaning + warning)


def _series(model: Model, series: Series, axes: Axes) -> None:
    table, shade, x = model.tidy(), colour(), series.positions
    is_reference = series.places < 0
    own, places = x[~is_reference], series.places[~is_reference]
    is_marked = model.entangled[places]
    shades = np.where(is_marked, GREY, shade)
    axes.axhline(0, color=GREY, lw=1)
    axes.vlines(
        own, table["ci_low"][places], table["ci_high"][places], colors=shades.tolist(), lw=2
    )
    # The legend keeps clear of plain lines but not of vlines, so each interval gets an unseen one.
    ends = [table["ci_low"][places], table["ci_high"][places], np.full(len(own), np.nan)]
    axes.plot(np.repeat(own, 3), np.column_stack(ends).ravel(), alpha=0)
    axes.scatter(own, table["coef"][places], c=shades, zorder=3)
    notes = [
        (is_reference, {"marker": "o", "mfc": "none", "color": shade}, "reference, set to 0"),
        (
            np.isin(x, own[np.isnan(model.coef[places])]),
            {"marker": "x", "color": GREY},
            "not estimable",
        ),
    ]
    entries = [
        (axes.plot(x[chosen], np.zeros(chosen.sum()), ls="", **style)[0], meaning)  # type: ignore[arg-type]
        for chosen, style, meaning in notes
        if chosen.any()
    ]
    if is_marked.any():
        entries.append((axes.plot([], "o", color=GREY)[0], "depends on which column was dropped"))
    if entries:
        legend(axes, entries).set_frame_on(False)
    step = -(-len(x) // MOST_TICKS)
    labels = distinct(series.levels[::step], 24)
    axes.set_xticks(x[::step], labels, rotation=90 if len(" ".join(labels)) > 70 else 0)
    name_axes(
        axes,
        series.along,
        "coefficient, with its 95% interval" if model.has_errors else "coefficient",
    )


def _by_quantile(models: Sequence[Model], place: int, axes: Axes) -> None:
    quantiles, tables = [m.options.quantile or 0.5 for m in models], [m.tidy() for m in models]
    coef, low, high = ([t[name][place] for t in tables] for name in ("coef", "ci_low", "ci_high"))
    axes.fill_between(quantiles, low, high, color=colour(), alpha=0.2, lw=0)
    axes.plot(quantiles, coef, "o-", color=colour())
    axes.set(xlim=(0, 1), ylim=axes.get_ylim())
    axes.axhline(0, color=GREY, lw=1)
    name_axes(
        axes, f"quantile of {models[0].design.response}", "coefficient, with its 95% interval"
    )
