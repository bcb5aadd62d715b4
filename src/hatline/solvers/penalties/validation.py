"""Cross-validation: the error that each penalty makes on rows that its fit has not seen.

On the tall route, the other folds' moments are fitted, and a fold's own give the error. On the
wide route, a fold's rows get no weight in the fit, and a pass over them gives the error.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from operator import or_
from typing import Any, TypeAlias

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES
from hatline.errors import HatlineError, setting
from hatline.linalg.block_moments import moments_of
from hatline.linalg.double import Floats, exponent_above, rounded, scaled
from hatline.linalg.moments import Moments
from hatline.linalg.panels import Panels
from hatline.options import Options, is_number
from hatline.passes.folds import Folds
from hatline.passes.merging import added_by_key
from hatline.passes.passes import Passes
from hatline.passes.wide import WidePasses
from hatline.solvers.penalties.problem import PenalisedProblem
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.tall import Tall
from hatline.solvers.penalties.wide import Wide
from hatline.threads import all_of, one_blas_thread

FOLDS, MOST_FOLDS = 5, 1000
MOST_CELLS = 2**28  # of all the folds' moments
BATCH_CELLS = 2**19  # of the slopes whose errors are found at once
# The automatic grids. With more columns than rows, a weaker lasso only passes through every row.
LASSOS, WEAKEST_LASSO, WEAKEST_WIDE_LASSO = 100, 1e-4, 1e-2
RIDGES, PAIRED_RIDGES, STRONGEST_RIDGE, WEAKEST_RIDGE = 64, 10, 1e3, 1e-6

Table: TypeAlias = dict[str, Floats]


def folds_for(options: Options) -> Folds | None:
    """Those to use, if there is a choice of penalties."""
    return Folds(options.folds or FOLDS) if options.chooses_penalty else None


def validated(
    problem: PenalisedProblem, passes: Passes, options: Options, folds: Folds
) -> list[tuple[Penalty, Table]]:
    """For each response, the best penalty, and each one's average error over the folds."""
    how = folds.how
    if not isinstance(how, str) and how > passes.tally.used:
        raise HatlineError(
            f"{how} folds need as many rows, but there are {passes.tally.used}. Use fewer."
        )
    responses = np.arange(problem.scaling.columns.response_count)
    grids = [_grid(problem, passes, options, *each) for each in enumerate(problem.pulls(responses))]
    errors = fold_errors(problem, passes, folds, [penalty for grid in grids for penalty in grid])
    parts = np.split(errors, np.cumsum([len(grid) for grid in grids]), axis=1)
    return [best_of(problem, grid, part) for grid, part in zip(grids, parts, strict=False)]


def best_of(
    problem: PenalisedProblem, grid: Sequence[Penalty], errors: Floats
) -> tuple[Penalty, Table]:
    """From `fold_errors` for one response. A tie goes to the first, which is the strongest."""
    means, spreads = errors.mean(axis=0), errors.std(axis=0) / np.sqrt(len(errors) - 1 or np.nan)
    error, error_se = in_squared_units(problem, np.array([means, spreads]), grid[0].response)
    ridge, lasso = np.array([penalty[:2] for penalty in grid]).T
    table = {"ridge": ridge, "lasso": lasso, "error": error, "error_se": error_se}
    return grid[int(np.argmin(means))], table


def in_squared_units(problem: PenalisedProblem, errors: Floats, response: int) -> Floats:
    result: Floats = np.ldexp(errors, 2 * unit_of(problem, response))
    return result


def fold_errors(
    problem: PenalisedProblem, passes: Passes, folds: Folds, penalties: Sequence[Penalty]
) -> Floats:
    """The mean squared errors: a row for each fold in order.

    They are in units near the response's variance, so that they cannot overflow.
    """
    with one_blas_thread():
        if isinstance(problem, Tall):
            return np.array(list(_from_moments(problem, passes, folds, penalties)))
        assert isinstance(problem, Wide)
        rows = problem.rows if problem.rows.folds is folds else WidePasses.of(passes, folds)
        keys = _in_order(rows.reduce(lambda block: {*block.labels.tolist()}, or_), folds)
        _check_count(len(keys), 1)
        is_shared = rows.blocks is not None  # then each thread takes a fold
        on_fold = partial(_from_rows, problem, replace(rows, threaded=not is_shared), penalties)
        tasks = [partial(on_fold, key) for key in keys]
        return np.array(all_of(tasks, is_large=is_shared))


def _grid(
    problem: PenalisedProblem, passes: Passes, options: Options, response: int, pulls: Floats
) -> list[Penalty]:
    """From the strongest penalty down, so that a solution is a good start for the next."""
    variances = (1 / problem.scaling.ratios).clip(1e-150, 1e150) ** 2
    is_paired = not any(is_number(given or 0) for given in (options.ridge, options.lasso))
    ends = STRONGEST_RIDGE * variances.max(initial=1.0), WEAKEST_RIDGE * variances.min(initial=1.0)
    weakest = WEAKEST_WIDE_LASSO if len(pulls) > passes.tally.used else WEAKEST_LASSO
    automatic = [
        np.geomspace(*ends, PAIRED_RIDGES if is_paired else RIDGES),
        np.geomspace(1, weakest, LASSOS) * problem.scaling.largest_lasso(pulls, response),
    ]
    ridges, lassos = (
        sorted(set(np.ravel(grid if given == "cv" else given or 0.0).tolist()), reverse=True)
        for given, grid in zip((options.ridge, options.lasso), automatic, strict=True)
    )
    return [Penalty(a, b, options.nonnegative, response) for a in ridges for b in lassos]


def unit_of(problem: PenalisedProblem, response: int) -> int:
    return int(exponent_above(problem.scaling.size_of(response)))


def _batches(
    training: PenalisedProblem, penalties: Sequence[Penalty]
) -> Iterator[tuple[int, Floats]]:
    """A response, and a row of u for each of some of its penalties."""
    solutions, size = training.solutions(penalties), BATCH_CELLS // len(training.scaling.sizes) + 1
    responses = [penalty.response for penalty in penalties]
    for response in dict.fromkeys(responses):
        own = islice(solutions, responses.count(response))
        while batch := [solution.u for solution in islice(own, size)]:
            yield response, np.array(batch)


def _from_moments(
    whole: Tall, passes: Passes, folds: Folds, penalties: Sequence[Penalty]
) -> Iterator[Floats]:
    exact, columns = whole.moments.exact, whole.scaling.columns
    by_key = folds.prepare(passes).reduce(partial(_fold_moments, folds, exact), _merged, exact)
    keys = _in_order(by_key, folds)
    parts = [by_key[key] for key in keys]
    before, after = list(accumulate(parts)), list(accumulate(parts[::-1]))[::-1]
    for k in range(len(parts)):
        first, *second = before[:k][-1:] + after[k + 1 : k + 2]
        training, errors = Tall(sum(second, first), columns, whole.scaling.standardize), []
        # A column that is 0 throughout the fold has units there too small to hold the shift.
        roomy = np.maximum(parts[k].units, training.moments.units)
        moved = parts[k].in_units(roomy).about(training.scaling.shift)
        for response, slopes in _batches(training, penalties):
            fold = moved.select(columns.with_response(response))
            units = fold.units - fold.units[ONES] - unit_of(whole, response)
            directions = scaled(training.scaling.plane(slopes, response).direction, units)
            squares = rounded((directions @ fold.gram * directions) @ np.ones(len(units)))
            errors.append(np.maximum(squares, 0.0) / rounded(fold.gram)[ONES, ONES])
        yield np.concatenate(errors)


@np.errstate(all="ignore")
def _from_rows(whole: Wide, rows: WidePasses, penalties: Sequence[Penalty], key: Any) -> Floats:
    columns = whole.scaling.columns
    training = Wide(rows.through(partial(_without, key)), columns, whole.scaling.standardize)
    fold, errors = rows.through(partial(_within, key)), []
    fold = fold.through(partial(Panels.measured, shift=training.scaling.shift, units=None))
    for response, slopes in _batches(training, penalties):
        directions = np.zeros((len(slopes), columns.width))
        own = rounded(training.scaling.plane(slopes, response).direction)
        directions[:, columns.with_response(response)] = np.ldexp(own, -unit_of(whole, response))
        sums = fold.sum(partial(_squares, directions, whole.mean_weight))
        errors.append(sums[1:] / sums[0])
    return np.concatenate(errors)


def _without(key: Any, block: Panels) -> Panels:
    return replace(block, weights=block.weights * (block.labels != key))


def _within(key: Any, block: Panels) -> Panels:
    return replace(block, weights=block.weights * (block.labels == key))


def _squares(directions: Floats, usual_weight: float, block: Panels) -> Floats:
    """Σ w, and Σ w r² for each direction."""
    used, places = block.weights > 0, np.flatnonzero(directions.any(axis=0))
    if len(places) < block.width / 4:
        block, directions = block.select(places), directions[:, places]
    weights = block.weights[used] / usual_weight
    return np.append(weights.sum(), block.times(directions)[:, used] ** 2 @ weights)


def _in_order(keys: Collection[Any], folds: Folds) -> list[Any]:
    if len(keys) < 2:
        raise HatlineError(
            f"{setting('folds', folds.how)} gives only one fold in the rows used. Give more."
        )
    ordered: list[Any] = np.sort(list(keys)).tolist()
    return ordered


def _fold_moments(folds: Folds, exact: bool, batch: Batch) -> dict[Any, Moments]:
    members = folds.members(batch)
    _check_count(len(members), batch.rows.width)
    return {key: moments_of(batch.rows.take(rows), exact) for key, rows in members.items()}


def _merged(first: dict[Any, Moments], second: dict[Any, Moments]) -> dict[Any, Moments]:
    folds = added_by_key(first, second)
    _check_count(len(folds), max((len(fold.shift) for fold in folds.values()), default=1))
    return folds


def most_folds(width: int) -> int:
    return max(min(MOST_FOLDS, MOST_CELLS // width**2), FOLDS)


def _check_count(count: int, width: int) -> None:
    if count > (most := most_folds(width)):
        raise HatlineError(f"A model of this width can have at most {most:,} folds. Use fewer.")
