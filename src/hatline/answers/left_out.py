"""Cross-validation: each row's error when it, or its fold, is left out of the fit.

Least squares needs no refitting. Without one row, that row's residual becomes r / (1 - leverage).
Without a fold whose rows of Q have the moments G and QᵀWr = s, θ moves by -(I - G)⁻¹ s.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hatline.answers.scoring import Score
from hatline.answers.settings import with_labels
from hatline.design.batch import Batch
from hatline.errors import HatlineError, counted, warn
from hatline.inference.influence import leverage
from hatline.linalg.double import Floats, Mask
from hatline.passes.folds import Folds
from hatline.passes.merging import added_by_key
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane

MOST_FITS = 1000
UNSUPPORTED = 1e-10  # the other rows hold less than this share of a direction of θ: none of it
LEAST_LEVERAGE = 1e-15  # along such directions; a row with more cannot be predicted by the others


def cross_validated(model: Model, how: Any) -> dict[str, list[Any]]:
    passes, count = model.rows(), model.nobs
    if count < 2:
        raise HatlineError("Cross-validation needs at least two rows, and the fit has one.")
    if model.is_least_squares and how is None:
        fit = model.least_squares
        total = passes.sum(partial(_one_at_a_time, fit), fit.is_exact)
    elif model.design.absorbed or model.design.endogenous:
        raise HatlineError(
            "With instruments there is no cross-validation, and with absorbed effects only one row "
            "at a time. Fit some of the rows with subset, and score() the others."
        )
    else:
        if not isinstance(how, str) and (how or count) > min(count, MOST_FITS):
            raise HatlineError(
                f"This would take {how or count:,} fits to {counted(count, 'row')}. Give fewer "
                f"folds: no more than the rows, and at most {MOST_FITS:,}."
            )
        folds = Folds(how or count)
        passes = folds.prepare(with_labels(passes, [how] if isinstance(how, str) else []))
        sizes = passes.reduce(partial(_sizes, folds), added_by_key)
        if not 2 <= len(sizes) <= MOST_FITS and how is not None:
            raise HatlineError(f"There are {len(sizes):,} folds. Give from 2 to {MOST_FITS:,}.")
        way = _updated if model.is_least_squares else _refitted
        first, *others = way(model, passes, folds, sizes)
        total = sum(others, first)
    if unscored := count - int(total.moments.count):
        warn(
            f"Left out {counted(unscored, 'row')} that the other rows cannot predict, such as the "
            "only ones of a level, or that belong to no fold."
        )
    return total.table()


def _score(plane: Plane, batch: Batch, residuals: Floats, errors: Floats) -> Score:
    return Score(plane.fitted(batch) + residuals, errors)


def _one_at_a_time(fit: LeastSquares, batch: Batch) -> Score:
    residuals = fit.plane.residuals(batch)
    return _score(fit.plane, batch, residuals, residuals / (1 - leverage(fit.basis, batch)))


def _sizes(folds: Folds, batch: Batch) -> dict[Any, int]:
    return {key: len(rows) for key, rows in folds.members(batch).items()}


def _updated(model: Model, passes: Passes, folds: Folds, _: Any) -> list[Score]:
    """Each fold's move of θ, beside the directions that only its own rows determine."""
    fit, moves = model.least_squares, {}
    for key, sums in passes.reduce(
        partial(_fold_sums, fit, folds), added_by_key, fit.is_exact
    ).items():
        G, (s,) = np.split(sums, [fit.basis.rank])
        shares, axes = np.linalg.eigh(np.eye(fit.basis.rank) - G)
        held = shares > UNSUPPORTED
        step = axes[:, held] @ (s @ axes[:, held] / shares[held])
        moves[key] = np.column_stack([step, axes[:, ~held]])
    return [passes.sum(partial(_fold_errors, fit, folds, moves), fit.is_exact)]


def _fold_sums(fit: LeastSquares, folds: Folds, batch: Batch) -> dict[Any, Floats]:
    """For each fold, G with s below it."""
    sums = {}
    for key, places in folds.members(batch).items():
        rows = batch.rows.take(places)
        view, residuals = fit.basis.view(rows), rows.times(fit.plane.shift, fit.plane.direction)
        pulls = rows.weighted(residuals)
        sums[key] = np.vstack([view.gram(rows.weights), view.transposed_times(pulls)])
    return sums


def _fold_errors(fit: LeastSquares, folds: Folds, moves: dict[Any, Floats], batch: Batch) -> Score:
    residuals = fit.plane.residuals(batch)
    errors = residuals.copy()
    for key, places in folds.members(batch).items():
        rows = batch.rows.take(places)
        changes = rows.times(fit.basis.shift, fit.basis.whitener @ moves[key])
        alone = rows.weighted((changes[:, 1:] ** 2).sum(axis=1))
        errors[places] += np.where(alone > LEAST_LEVERAGE, np.nan, changes[:, 0])
    return _score(fit.plane, batch, residuals, errors)


def _refitted(model: Model, passes: Passes, folds: Folds, sizes: dict[Any, int]) -> Iterator[Score]:
    """For each fold, fit the other rows again and score its own."""
    for key, size in sizes.items():
        training = passes.through(partial(_fold, folds, key, False))
        training.tally = replace(passes.tally, used=sum(sizes.values()) - size)
        (own,) = type(model).fit(training, model.options)
        undetermined = own.undetermined if np.isnan(own.coef).any() else None
        on_batch = partial(_held_out, own.estimate.plane, undetermined)
        yield passes.through(partial(_fold, folds, key, True)).sum(
            on_batch, own.estimate.plane.exact
        )


def _fold(folds: Folds, key: Any, is_inside: bool, batch: Batch) -> Batch:
    return batch.only((folds.of(batch) == key) == is_inside) if batch.rows.size else batch


def _held_out(plane: Plane, undetermined: Callable[[Batch], Mask] | None, batch: Batch) -> Score:
    residuals = plane.residuals(batch)
    unknown = undetermined(batch) if undetermined else False
    return _score(plane, batch, residuals, np.where(unknown, np.nan, residuals))
