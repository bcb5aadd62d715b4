"""How a fit was reached: the steps of descent, or the penalties that were tried."""

from collections.abc import Mapping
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
        if "kept" in table:
            panels.append(Panel("The slopes that are not 0", partial(_kept, model)))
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
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(size)))
    lines = [_steps(axes, model, paths[j], colour(number)) for number, j in enumerate(shown)]
    for number, j in enumerate(shown):
        axes.axhline(best[j], color=colour(number), ls="--", lw=0.8)
    title = f"{len(shown)} of {len(names):,}" if len(shown) < len(names) else None
    legend(axes, list(zip(lines, distinct([names[j] for j in shown], 24), strict=True)), title)
    name_axes(axes, "step", "coefficient (dashed: at the minimum)")


def _steps(axes: Axes, model: Model, values: Floats, shade: str) -> object:
    steps = model.estimate.table["step"]
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return axes.plot(
        steps, values, color=shade, marker="o" if len(steps) <= FEW_STEPS else "", ms=4
    )[0]


def _drawable(values: Floats) -> Floats:
    return np.where(abs(values) < LARGEST, values, np.nan)


def _validation(model: Model, axes: Axes) -> None:
    table = model.estimate.table
    _by_penalty(model, axes, table["error"], table["error_se"])
    if table["error"].max() > 10 * table["error"].min() > 0:
        axes.set_yscale("log")
    axes.set_ylabel("mean squared error ± its standard error")


def _kept(model: Model, axes: Axes) -> None:
    _by_penalty(model, axes, model.estimate.table["kept"], None)
    axes.set_ylabel("slopes kept")


def _by_penalty(model: Model, axes: Axes, values: Floats, errors: Floats | None) -> None:
    """Along the penalty with more values, and a line for each value of the other."""
    table: Mapping[str, Floats] = model.estimate.table
    other, along = sorted(("ridge", "lasso"), key=lambda name: len(np.unique(table[name])))
    entries, sizes = [], np.unique(table[other])
    for number, size in enumerate(sizes):
        own = table[other] == size
        x, y, shade = table[along][own], values[own], colour(number)
        line = axes.plot(x, y, color=shade, marker="o" if len(x) <= FEW_STEPS else "", ms=4)[0]
        if errors is not None:
            axes.fill_between(x, y - errors[own], y + errors[own], color=shade, alpha=0.15, lw=0)
        if len(sizes) > 1:
            entries.append((line, f"{other} {size:.3g}"))
    if (positive := table[along][table[along] > 0]).size == table[along].size:
        axes.set_xscale("log")
    elif positive.size:
        axes.set_xscale("symlog", linthresh=positive.min())
    chosen = model.estimate.figures[along]
    entries.append((axes.axvline(chosen, color=GREY, ls="--", lw=1), f"chosen: {chosen:.3g}"))
    legend(axes, entries)
    axes.set_xlabel(f"{along} penalty")
