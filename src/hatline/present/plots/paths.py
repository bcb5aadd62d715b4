"""How a fit was reached: the steps of descent, or the penalties that were tried."""

from contextlib import suppress
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hatline.errors import HatlineError, setting
from hatline.linalg.double import Floats
from hatline.present.plots.canvas import GREY, Panel, colour, legend, name_axes
from hatline.present.plots.labels import distinct
from hatline.results.model import Model

MOST_LINES = 8
MOST_SLOPES = 5 * 10**6  # over all the penalties
FEW_STEPS = 40  # so few are each drawn as a dot
WIDE_RANGE = 100  # the ratio of sizes at which an axis becomes logarithmic
LARGEST = 1e150  # Matplotlib's axes overflow not far beyond this


def path_panels(model: Model) -> list[Panel]:
    table = model.estimate.table
    if model.options.solver == "descent":
        return [
            Panel("The error at each step", partial(_objective, model)),
            Panel("The coefficients at each step", partial(_coefficients, model)),
        ]
    if model.options.is_restrained and table:
        panels = [Panel("The error on rows left out", partial(_validation, model))]
        if len(table["error"]) * len(model.coef) <= MOST_SLOPES:
            with suppress(HatlineError):  # a saved model of many columns cannot find them again
                draw = partial(_slopes, model, model.slopes_along_path())
                panels.append(Panel("The slopes at each penalty", draw))
        return panels
    raise HatlineError(
        f"This fit has no path. Fit with {setting('solver', 'descent')}, or with several "
        f"penalties, as by {setting('lasso', 'cv')}."
    )


def _objective(model: Model, axes: Axes) -> None:
    objective, least = _drawable(model.estimate.table["objective"]), model.least_squares.squares
    entries = [(_steps(axes, model, objective, colour()), "descent")]
    if least > 0 or not np.nanmax(objective) > 0:
        entries.append((axes.axhline(least, color=GREY, ls="--", lw=1), "the minimum"))
    if np.nanmax(objective) > WIDE_RANGE * (least or np.nanmin(objective)):
        axes.set_yscale("log")
    legend(axes, entries)
    name_axes(axes, "step", model.objective_name)


def _coefficients(model: Model, axes: Axes) -> None:
    """Those that move the most, each with a dashed line at its least-squares value."""
    names, fit = model.design.names, model.least_squares
    paths = _drawable(np.array(list(model.estimate.table.values())[-len(names) :]))
    best, moves = fit.basis.everywhere(fit.coefficients), np.nan_to_num(abs(paths - paths[:, :1]))
    shown = np.sort(np.argsort(-moves.max(axis=1), kind="stable")[:MOST_LINES])
    shown = shown[~np.isnan(best[shown])]
    if moves.max() > WIDE_RANGE * (size := np.nanmax(abs(best), initial=0.0)) > 0:
        decades = np.log10(moves.max() / size)  # the linear middle keeps its share of the height
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(size)), linscale=decades / 5)
    lines = [_steps(axes, model, paths[j], colour(number)) for number, j in enumerate(shown)]
    for number, j in enumerate(shown):
        axes.axhline(best[j], color=colour(number), ls="--", lw=0.8)
    title = f"{len(shown)} of {len(names):,}" if len(shown) < len(names) else None
    legend(axes, list(zip(lines, distinct([names[j] for j in shown], 24), strict=True)), title)
    name_axes(axes, "step", "coefficient (dashed: at the minimum)")


def _steps(axes: Axes, model: Model, values: Floats, shade: str) -> object:
    steps = model.estimate.table["step"]
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return _line(axes, steps, values, shade)


def _drawable(values: Floats) -> Floats:
    return np.where(abs(values) < LARGEST, values, np.nan)


def _validation(model: Model, axes: Axes) -> None:
    """Along the penalty with more values, and a line for each value of the other."""
    table, (other, along) = model.estimate.table, _penalties(model)
    entries, sizes = [], np.unique(table[other])
    for number, size in enumerate(sizes):
        x, y, error = (table[name][table[other] == size] for name in (along, "error", "error_se"))
        line = _line(axes, x, y, colour(number))
        axes.fill_between(x, y - error, y + error, color=colour(number), alpha=0.15, lw=0)
        entries += [(line, f"{other} {size:.3g}")] if len(sizes) > 1 else []
    if table["error"].max() > 10 * table["error"].min() > 0:
        axes.set_yscale("log")
    chosen = f"chosen: {model.estimate.figures[along]:.3g}"
    legend(axes, [*entries, (_penalty_axis(model, axes), chosen)])
    axes.set_ylabel("mean squared error ± its standard error")


def _slopes(model: Model, slopes: Floats, axes: Axes) -> None:
    """Those that the summary shows, of which the largest are named."""
    table, (other, along), first = model.estimate.table, _penalties(model), model.design.intercept
    own, places = table[other] == model.estimate.figures[other], model.shown[int(first) :]
    places = places[np.argsort(-abs(model.coef[places]), kind="stable")]
    x, paths = table[along][own], slopes[own][:, places - first].T
    axes.plot(x, paths[MOST_LINES:].T, color=GREY, lw=0.5)
    lines = [_line(axes, x, path, colour(number)) for number, path in enumerate(paths[:MOST_LINES])]
    _penalty_axis(model, axes)
    if lines:
        names = distinct(model.design.names_of(places[:MOST_LINES]), 16)
        legend(axes, list(zip(lines, names, strict=True)), "term")
    axes.set_ylabel("slope")


def _penalties(model: Model) -> list[str]:
    """The one with fewer values first."""
    return sorted(("ridge", "lasso"), key=lambda name: len(np.unique(model.estimate.table[name])))


def _penalty_axis(model: Model, axes: Axes) -> object:
    """Gives the line that marks the penalty chosen."""
    _, along = _penalties(model)
    if (sizes := model.estimate.table[along]).all():
        axes.set_xscale("log")
    elif sizes.any():
        axes.set_xscale("symlog", linthresh=sizes[sizes > 0].min())
    axes.set_xlabel(f"{along} penalty")
    return axes.axvline(model.estimate.figures[along], color=GREY, ls="--", lw=1)


def _line(axes: Axes, x: Floats, y: Floats, shade: str) -> object:
    return axes.plot(x, y, color=shade, marker="o" if len(x) <= FEW_STEPS else "", ms=4)[0]
