"""Cross-validation on moments: the other folds' sum is fitted, and a fold's own give the error."""

from functools import partial
from itertools import accumulate, product
from typing import Any, TypeAlias

import numpy as np

from hatline.design.design import Batch
from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Floats, rounded, scaled
from hatline.linalg.moments import Moments, moments_of
from hatline.options import Options
from hatline.passes.groups import added_by_key, groups_of, rows_of_groups
from hatline.passes.hashing import hashed
from hatline.passes.passes import Passes
from hatline.solvers.penalised import Standardised
from hatline.threads import one_blas_thread

FOLDS, MOST_FOLDS, MOST_CELLS = 5, 1000, 2**28
Folds: TypeAlias = dict[Any, Moments]
Table: TypeAlias = dict[str, Floats]


def validated(whole: Standardised, passes: Passes, options: Options) -> tuple[Table, int]:
    """Each pair of penalties with the folds' average mean squared error, and the best's place."""
    how, exact = options.folds or FOLDS, whole.moments.exact
    if not isinstance(how, str) and how > passes.tally.used:
        raise HatlineError(
            f"{how} folds need as many rows, but there are {passes.tally.used}. Use fewer."
        )
    numbered = passes if isinstance(how, str) else passes.in_order()
    folds = list(numbered.reduce(partial(_fold_moments, how, exact), _merged, exact).values())
    if len(folds) < 2:
        raise HatlineError(f"folds={quoted(how)} gives only one fold in the rows used. Give more.")
    pairs, errors = list(product(*_grids(whole, options))), []
    before, after = list(accumulate(folds)), list(accumulate(folds[::-1]))[::-1]
    unit = int(np.frexp(whole.sizes[-1])[1])  # of the residuals, whose squares could overflow
    with one_blas_thread():
        for k, fold in enumerate(folds):
            first, *second = before[:k][-1:] + after[k + 1 : k + 2]
            training = Standardised.of(
                sum(second, first), passes.design.intercept, options.standardize
            )
            errors.append(_errors(training, fold, pairs, options.nonnegative, unit))
    ridge, lasso = np.array(pairs).T
    means, spreads = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / np.sqrt(len(folds))
    error, error_se = np.ldexp([means, spreads], 2 * unit)
    table = {"ridge": ridge, "lasso": lasso, "error": error, "error_se": error_se}
    return table, int(np.argmin(means))


def _grids(whole: Standardised, options: Options) -> list[list[float]]:
    """Each from the strongest penalty down, so that a solution is a good start for the next."""
    variances = (whole.sizes[:-1] / whole.deviations).clip(1e-150, 1e150) ** 2
    is_paired = all(
        isinstance(given, str | list | tuple) for given in (options.ridge, options.lasso)
    )
    ends = 1e3 * variances.max(initial=1.0), 1e-6 * variances.min(initial=1.0)
    automatic = [
        np.geomspace(*ends, 10 if is_paired else 64),
        np.geomspace(1, 1e-4, 100) * whole.largest_lasso,
    ]
    return [
        sorted(set(np.ravel(grid if given == "cv" else given or 0.0).tolist()), reverse=True)
        for given, grid in zip((options.ridge, options.lasso), automatic, strict=True)
    ]


def _errors(
    training: Standardised,
    fold: Moments,
    pairs: list[tuple[float, ...]],
    nonnegative: bool,
    unit: int,
) -> Floats:
    slopes: list[Floats] = [np.zeros(len(training.deviations))]
    for ridge, lasso in pairs:
        slopes.append(training.solve(ridge, lasso, nonnegative, slopes[-1])[0])
    plane, fold = training.plane(np.array(slopes[1:])), fold.about(training.moments.shift)
    directions = scaled(plane.direction, fold.units - fold.units[0] - unit)
    squares = rounded((directions @ fold.gram * directions) @ np.ones(len(fold.shift)))
    errors: Floats = np.maximum(squares, 0.0) / rounded(fold.gram)[0, 0]
    return errors


def _fold_moments(how: str | int, exact: bool, batch: Batch) -> Folds:
    if isinstance(how, str):
        column: Any = batch.usable.columns[how]
    else:  # each run of that many rows gives one to every fold, starting from a random fold
        numbers = batch.usable.row_numbers(np.arange(batch.rows.size))
        column = (numbers + (hashed(numbers // how) * 2**31).astype(int)) % how
    (keys,), codes = groups_of([column])
    _check_count(len(keys), batch.rows.width)
    parts = rows_of_groups(codes, len(keys))
    return {
        key: moments_of(batch.rows.take(rows), exact)
        for key, rows in zip(keys.tolist(), parts, strict=True)
    }


def _merged(first: Folds, second: Folds) -> Folds:
    folds = added_by_key(first, second)
    _check_count(len(folds), max((len(fold.shift) for fold in folds.values()), default=1))
    return folds


def _check_count(count: int, width: int) -> None:
    if count > (most := max(min(MOST_FOLDS, MOST_CELLS // width**2), FOLDS)):
        raise HatlineError(f"A model of this width can have at most {most:,} folds. Use fewer.")
