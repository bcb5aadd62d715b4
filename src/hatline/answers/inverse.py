"""Calibration: the x that gives each y, and the x whose prediction intervals hold it.

The prediction and the two edges of its interval are traced on a grid that reaches far beyond the
data. Wherever one of them crosses y, bisection finds the place.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hatline.answers.settings import is_of_array
from hatline.errors import HatlineError, counted, listed, quoted, warn
from hatline.linalg.double import NEAR_ZERO, Floats, Integers
from hatline.results.model import Model
from hatline.results.prediction import Interval, interval_of, joined, predictions
from hatline.sources.columns import as_times
from hatline.sources.memory import OneBlock
from hatline.sources.source import Block

STEPS = 4000  # of the grid, within the data
FARTHEST = 1e9  # beyond the data, by their range; an interval that reaches so far is unbounded
HALVINGS = 60
FIT, LOW, HIGH = range(3)
Curves = Callable[[Floats], Floats]


def inverse(model: Model, y: Any, replicates: int, level: float, weights: Any) -> dict[str, Any]:
    key, name, (first, last) = _only_input(model)
    targets = _targets(y)
    curves = _curves(model, key, replicates, level, weights)
    beyond = (last - first) * np.geomspace(1 / STEPS, FARTHEST, 600)
    # Towards 0 too, where logarithms and ratios change fastest.
    near_zero = min(abs(first), abs(last)) * np.geomspace(NEAR_ZERO, 1, 900)
    grid = np.unique([*np.linspace(first, last, STEPS), *(first - beyond), *(last + beyond)])
    traced = curves(grid)
    if np.isnan(traced).any():
        grid = np.union1d(grid, near_zero * np.sign(last))
        traced = curves(grid)
    which, roots = _crossings(curves, FIT, grid, traced, targets)
    fit, choices = _chosen(which, roots, len(targets), first, last)
    edges = [_crossings(curves, edge, grid, traced, targets) for edge in (LOW, HIGH)]
    which, ends = (np.concatenate(parts) for parts in zip(*edges, strict=True))
    low, high = np.full((2, len(targets)), [[-math.inf], [math.inf]])
    np.maximum.at(low, which, np.where(ends <= fit[which], ends, -math.inf))
    np.minimum.at(high, which, np.where(ends >= fit[which], ends, math.inf))
    # Where the slope may be 0, the x that hold y go on for ever on both sides of a gap.
    holds = (traced[[0, -1], LOW, None] <= targets) & (targets <= traced[[0, -1], HIGH, None])
    is_open = np.isinf(low) | np.isinf(high)
    low[is_open & holds[0]], high[is_open & holds[1]] = -math.inf, math.inf
    defined = grid[~np.isnan(traced[:, LOW])]  # a logarithm, for one, ends at 0
    if not len(defined):
        raise HatlineError("An inverse needs standard errors, which this fit lacks. See its notes.")
    low = np.maximum(low, defined[0]) if defined[0] > grid[0] else low
    high = np.minimum(high, defined[-1]) if defined[-1] < grid[-1] else high
    is_apart = (first <= ends) & (ends <= last) & ((ends < low[which]) | (ends > high[which]))
    is_found, has_rival = ~np.isnan(fit), np.isin(np.arange(len(fit)), which[is_apart])
    is_date, is_level = key in model.design.dates, np.ptp(traced[:, FIT]) == 0
    limits = _as_dates(np.array([first, last])).astype("datetime64[D]") if is_date else None
    x = quoted(name)
    span = " to ".join([f"{first:.4g}", f"{last:.4g}"] if limits is None else map(str, limits))
    absent = f"the prediction is the same for every {x}" if is_level else f"no {x} gives it"
    for marks, trouble in [
        ((choices == 0) & ~np.isnan(targets), f"is NaN, as {absent}"),
        (choices > 1, f"is not unique, and so is NaN: several {x} within the data give it"),
        ((fit < first) | (fit > last), f"lies outside the data, where {x} runs from {span}"),
        (is_found & is_open, "has an unbounded interval, since the curve may be flat"),
        (is_found & ~is_open & has_rival, f"is not unique: another stretch of {x} agrees with it"),
    ]:
        if marks.any():
            warn(f"The inverse of {listed([f'{y:g}' for y in targets[marks]], most=3)} {trouble}.")
    table = {
        "fit": fit,
        "low": np.where(is_found, low, np.nan),
        "high": np.where(is_found, high, np.nan),
    }
    return {title: _as_dates(x) for title, x in table.items()} if is_date else table


def _only_input(model: Model) -> tuple[str, str, tuple[float, float]]:
    """Its key, its name, and its range in the data."""
    design = model.design
    keys, names = list(design.request(new=True)), design.inputs
    if len(names) != 1 or keys != design.numeric_inputs:
        raise HatlineError(
            "An inverse needs a model of one column of numbers, in any form, but this one uses "
            f"{listed([quoted(name) for name in names]) or 'none'}. Fit the standards on that "
            "column alone, or use estimate()."
        )
    bounds = np.ravel(model.passes.ranges().bounds.get(keys[0], [0.0, 0.0]))
    if not bounds[0] < bounds[1]:
        raise HatlineError(
            f"An inverse needs the range of {quoted(names[0])}, which this model does not have. "
            "Fit it again, to rows in which that column varies."
        )
    return keys[0], names[0], (float(bounds[0]), float(bounds[1]))


def _targets(y: Any) -> Floats:
    try:
        targets = np.atleast_1d(np.asarray(y, float))
    except (TypeError, ValueError):
        targets = np.empty((0, 0))
    if targets.ndim > 1 or np.isinf(targets).any():
        raise HatlineError("Give the reading to invert as a finite number, or a list of them.")
    if gaps := int(np.isnan(targets).sum()):
        warn(f"Could not invert {counted(gaps, 'missing reading')}, and gave NaN.")
    return targets


def _curves(model: Model, key: str, replicates: int, level: float, weights: Any) -> Curves:
    """A function from x to the columns FIT, LOW and HIGH."""
    design = model.design
    dates, durations = [
        frozenset([key] * (design.roles.get(key) == kind)) for kind in ("date", "duration")
    ]

    def source(x: Floats) -> OneBlock:
        column = x[:, None] if is_of_array(design) else x
        return OneBlock(Block({key: column}, 0, len(x), False, dates, durations))

    if np.ndim(weights):
        raise HatlineError("weights must be one number, or an expression of the model's column.")
    if weights is None and design.weights:
        needs = {name for name, _ in design.selection.uses(design.weights, "number")}
        if not needs <= {key}:
            raise HatlineError(
                "The fit is weighted, so how widely a reading may scatter depends on its weight. "
                "Give that as the weights of invert(), or as --reading-weight on the command line."
            )
    interval: Interval = interval_of(model, source(np.ones(1)), "reading", level, weights)
    if math.isnan(interval.noise) and not math.isnan(interval.covariance.scale):
        warn("This fit has no residual scale, so the interval allows only for the curve's error.")
    interval = replace(interval, noise=float(np.nan_to_num(interval.noise)) / math.sqrt(replicates))

    @np.errstate(all="ignore")
    def curves(x: Floats) -> Floats:
        rows, own = source(x), interval
        if isinstance(interval.weights, str):  # beyond the data, an expression may give no weight
            w = interval.selection.numbers(interval.weights, rows.block.columns, rows.block)
            own = replace(interval, weights=np.where((w > 0) & (w < math.inf), w, np.nan))
        return joined(predictions(model, rows, own, is_quiet=True))

    return curves


def _crossings(
    curves: Curves, curve: int, grid: Floats, traced: Floats, targets: Floats
) -> tuple[Integers, Floats]:
    """Each place where the curve meets a target: which target, and the x."""
    order, heights = np.argsort(targets), traced[:, curve]
    lower, upper = np.minimum(heights[:-1], heights[1:]), np.maximum(heights[:-1], heights[1:])
    starts, stops = np.searchsorted(targets[order], [lower, upper])
    counts = np.where(np.isnan(lower), 0, stops - starts)
    steps = np.repeat(np.arange(len(counts)), counts)
    which = order[np.arange(len(steps)) + (starts - np.cumsum(counts) + counts)[steps]]
    left, right, rises = grid[steps], grid[steps + 1], heights[steps + 1] > heights[steps]
    for _ in range(HALVINGS if len(which) else 0):
        middle = (left + right) / 2
        is_past = (curves(middle)[:, curve] > targets[which]) == rises
        left, right = np.where(is_past, left, middle), np.where(is_past, middle, right)
    return which, (left + right) / 2


def _chosen(
    which: Integers, roots: Floats, count: int, first: float, last: float
) -> tuple[Floats, Integers]:
    """The one root within the data, or else the nearest to them; and among how many it was."""
    distances = np.maximum(np.maximum(first - roots, roots - last), 0.0)
    fit, order = np.full(count, np.nan), np.argsort(-distances)
    fit[which[order]] = roots[order]
    choices = np.maximum(np.bincount(which[distances == 0], minlength=count), ~np.isnan(fit))
    return np.where(choices == 1, fit, np.nan), choices


def _as_dates(days: Floats) -> Any:
    is_known = abs(days) < 3e6  # to the year 9999
    return np.where(is_known, as_times(np.where(is_known, days, 0.0)), np.datetime64("NaT"))
