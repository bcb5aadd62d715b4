"""Four tests of what least squares assumes, from one pass. With weights, they test √w r."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES
from hatline.inference.covariance import residual_deviation
from hatline.inference.distributions import chi_square_p_value, f_p_value
from hatline.inference.influence import standardized, weighted_rows, weights_of
from hatline.linalg.double import Floats, lengths, rounded
from hatline.linalg.elimination import orthogonalise
from hatline.passes.freedom import Freedom
from hatline.passes.merging import Additive
from hatline.passes.passes import Passes
from hatline.passes.serial import Serial
from hatline.solvers.least_squares import LeastSquares
from hatline.sources.source import merged_pairwise

NAMES = ["breusch_pagan", "durbin_watson", "jarque_bera", "reset"]
ROUNDED_AWAY = 1e-10  # what is left of a sum of squares, below this share, is only rounding
_UNDEFINED = math.nan, math.nan


@dataclass(slots=True)
class _Sums(Additive):
    spread: Floats  # the moments of [1, Q, e²]
    steps: Serial
    powers: Floats  # Σ eᵏ, from k = 0
    curve: Floats  # the weighted moments of [Q, ŷ², ŷ³, r]


@np.errstate(all="ignore")
def checks(fit: LeastSquares, passes: Passes) -> dict[str, Any]:
    results = [_UNDEFINED] * 4
    if residual_deviation(fit) > 0:
        sums = passes.in_order().sum(
            partial(_sums, fit, int(passes.design.intercept)), fit.is_exact
        )
        count = fit.freedom.observations
        results = [
            breusch_pagan(sums.spread, count),
            durbin_watson(rounded(sums.steps.total), fit.freedom),
            jarque_bera(sums.powers / count, count),
            reset(sums.curve, fit.freedom),
        ]
    statistics, p_values = np.array(results).T
    return {"check": NAMES, "statistic": statistics, "p": p_values}


def breusch_pagan(gram: Floats, count: int) -> tuple[float, float]:
    """Do the predictors explain the size of the residuals? Koenker's n R²."""
    explained, left = _explained(gram)
    total = explained[1:].sum() + left
    if len(explained) < 2 or total <= ROUNDED_AWAY * gram[-1, -1]:
        return _UNDEFINED
    statistic = count * explained[1:].sum() / total
    return statistic, chi_square_p_value(statistic, len(explained) - 1)


def durbin_watson(sums: Floats, freedom: Freedom) -> tuple[float, float]:
    """Are neighbouring residuals alike? p is from the statistic's exact mean and variance."""
    count, rank, df = freedom.observations, freedom.rank, freedom.residual
    steps, turns = sums[:rank, :rank], sums[-1, 0]
    first = 2 * (count - 1) - np.trace(steps)
    second = 2 * (3 * count - 4) - 4 * (np.trace(steps) - turns) + np.vdot(steps, steps)
    statistic, mean = sums[rank, rank] / df, first / df
    variance = 2 * (second - first * mean) / (df * (df + 2))
    if df < 2 or variance <= 0:
        return statistic, math.nan
    return statistic, math.erfc((mean - statistic) / math.sqrt(2 * variance)) / 2


def jarque_bera(means: Floats, count: int) -> tuple[float, float]:
    """Have the residuals the skew and the tails of a normal distribution?"""
    _, m, m2, m3, m4 = means
    if (variance := m2 - m**2) <= ROUNDED_AWAY * m2:
        return _UNDEFINED
    skew = (m3 - 3 * m * m2 + 2 * m**3) / variance**1.5
    kurtosis = (m4 - 4 * m * m3 + 6 * m**2 * m2 - 3 * m**4) / variance**2
    statistic = count * (skew**2 + (kurtosis - 3) ** 2 / 4) / 6
    return statistic, chi_square_p_value(statistic, 2)


def reset(gram: Floats, freedom: Freedom) -> tuple[float, float]:
    """Would the squares and cubes of the fitted values improve the fit? Ramsey's F."""
    explained, left = _explained(gram)
    rank, df = freedom.rank, replace(freedom, rank=len(explained)).residual
    added = len(explained) - rank
    if added < 1 or df < 1:
        return _UNDEFINED
    statistic = explained[rank:].sum() / added / (left / df) if left > 0 else math.inf
    return statistic, float(f_p_value(statistic, added, df))


def _explained(gram: Floats) -> tuple[Floats, float]:
    """What each independent column in turn explains of the last one's squares, and the rest."""
    result = orthogonalise(gram, lambda j, square, _: not square > ROUNDED_AWAY * gram[j, j])
    kept = np.flatnonzero(result.kept[:-1])
    return result.overlaps[kept] ** 2 / result.squares[kept], float(result.squares[-1])


def _sums(fit: LeastSquares, first_slope: int, batch: Batch) -> _Sums:
    rows, view, weights = batch.rows, fit.basis.view(batch.rows), weights_of(batch.rows)
    e = standardized(fit.plane.residuals(batch), rows, residual_deviation(fit))
    effects = fit.effects[first_slope:] / (lengths(fit.effects[first_slope:]) or 1.0)
    fitted = view.rows.times(view.shift, view.whitener[:, first_slope:] @ effects)
    fitted /= abs(rounded(fit.basis.whitener)[ONES]).max(initial=0.0) or 1.0
    roots, squares = np.sqrt(weights) * np.ones(rows.size), e * e

    def moments(gram: Floats, extras: list[Floats], scales: Any) -> Floats:
        """Of Q, whose own are `gram`, and of more columns. Each row of Q is times its scale."""
        cross = np.array([view.transposed_times(extra * scales) for extra in extras])
        return np.block([[gram, cross.T], [cross, np.inner(extras, extras)]])

    identity = np.eye(fit.basis.rank) * rows.size / fit.moments.count
    unweighted = identity if rows.weights is None else view.gram(None)
    spread = moments(unweighted, [np.ones(rows.size), squares], 1.0)
    order = [len(identity), *range(len(identity)), -1]
    steps = (Serial.of(_steps, 2, np.column_stack(pair)) for pair in weighted_rows(fit, rows))
    return _Sums(
        spread[np.ix_(order, order)],
        merged_pairwise(steps, operator.add),
        np.array([rows.size, e.sum(), squares.sum(), squares @ e, squares @ squares]),
        moments(identity, [roots * fitted**2, roots * fitted**2 * fitted, e], roots),
    )


def _steps(rows: Floats) -> Floats:
    """The moments of the differences of [Q, e]; and below them, Σ of each of Q's times the next."""
    steps = np.diff(rows, axis=0)
    turns = np.einsum("ij,ij->", steps[1:, :-1], steps[:-1, :-1])
    return np.vstack([steps.T @ steps, np.full(rows.shape[1], turns)])
