"""Passes that improve a least-squares solution where its moments could not give enough digits."""

from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.linalg.double import (
    Floats,
    Mask,
    Numbers,
    exponent_above,
    lengths,
    rounded,
    scaled,
    widened,
)
from hatline.linalg.elimination import orthogonalise
from hatline.linalg.typical import grain_of
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.digits import EXACT_NOISE, is_unseen, negligible_lengths
from hatline.solvers.normal_equations import FEW_ROUNDINGS, Solution
from hatline.solvers.plane import cancels, unshifted

# A fit that is small, or has stepped up anyway, aims higher: the extra digits then cost little.
AIM = 1e-13
MOST_PASSES = 4
# The share of a response that may be rounding, if it was made from terms up to 100 times its size.
LAST_DIGITS = 1e-14
# Squared residuals below this, relative to the terms that make them, are double-double's rounding.
SPENT = (EXACT_NOISE / 100) ** 2


def whiten_again(solution: Solution, passes: Passes) -> None:
    """Q is nearly orthonormal, so its own moments are well conditioned, and correct it."""
    basis, kept = _basis(solution), solution.kept
    gram = passes.weighted_by_counts().sum(partial(_moments_of_basis, basis), exact=True)
    result = orthogonalise(gram)
    correction = rounded(result.recipes).T / np.sqrt(result.squares)
    solution.whitener[:, kept] = basis.whitener @ correction  # type: ignore[assignment]
    solution.to_coefficients = unshifted(solution.whitener, solution.shift)[: len(kept)]
    solution.per_sigma = lengths(solution.to_coefficients)
    solution.effects[kept] = correction.T @ gram @ solution.effects[kept]


def refine(solution: Solution, passes: Passes, which: Mask, basis_error: float) -> Mask:
    """Fit these responses' residuals until what is left is orthogonal. Marks the perfect fits."""
    basis, count = _basis(solution), solution.moments.count
    passes = passes.weighted_by_counts()
    cancelled, residuals = solution.cancelled_lengths[which], solution.residual_lengths[which]
    is_exact = solution.moments.exact or cancels(cancelled, residuals).any()
    units, directions = exponent_above(cancelled), widened(solution.directions[:, which])
    for _ in range(MOST_PASSES):
        used = scaled(directions if is_exact else directions.high, -units)
        squares, overlaps = np.split(
            passes.sum(partial(_residual_sums, basis, used), exact=True), [1]
        )
        steps, explained = np.ldexp(overlaps, units), (overlaps**2).sum(axis=0)
        directions = widened(scaled(used, units)) - basis.whitener @ steps
        solution.effects[np.ix_(solution.kept, which)] += steps
        left = np.maximum(squares[0] - explained, 0.0)
        growth = np.maximum(explained, np.sqrt(explained * left * count))
        is_settled = max(basis_error, FEW_ROUNDINGS) * growth <= 10 * AIM * left
        if (is_settled | (squares[0] < SPENT)).all():
            break
    solution.directions = widened(solution.directions)
    solution.directions[:, which] = directions
    solution.coefficients[:, which] = (
        0.0 - unshifted(directions, solution.shift)[: len(solution.kept)]
    )
    solution.residual_lengths[which] = np.ldexp(np.sqrt(left), units)
    solution.squares[which] = np.ldexp(left, 2 * units)
    return _are_perfect(solution, passes, which)


def _are_perfect(solution: Solution, passes: Passes, which: Mask) -> Mask:
    (_, noise, rounding), residuals = negligible_lengths(solution), solution.residual_lengths
    is_perfect = which & (residuals <= np.maximum(noise, rounding))
    if is_perfect.any():
        grain = solution.moments.grain
        grain = np.min(list(passes.map(_grain)), axis=0) if grain is None else grain
        longest = np.maximum(residuals, noise)
        is_perfect &= is_unseen(longest, solution, grain)
    for j in np.flatnonzero(is_perfect & (noise < residuals)):
        # If errors e in the response made the residuals, then rᵀWr = rᵀWe ≤ |r|ᵀW|e|. So the
        # rounding of a huge row cannot excuse the residuals of others.
        unit = exponent_above(solution.cancelled_lengths[j])
        direction, column = scaled(solution.directions[:, j], -unit), len(solution.kept) + int(j)
        overlap = passes.sum(partial(_overlap, solution.shift, direction, column), exact=True)
        is_perfect[j] = np.ldexp(residuals[j], -unit) ** 2 <= LAST_DIGITS * overlap
    return is_perfect


def _basis(solution: Solution) -> Basis:
    kept = solution.kept
    return Basis(
        solution.shift, solution.whitener[:, kept], kept, solution.to_coefficients[kept][:, kept]
    )


def _grain(batch: Batch) -> Floats:
    return grain_of(batch.rows)


def _moments_of_basis(basis: Basis, batch: Batch) -> Floats:
    return basis.view(batch.rows).gram(batch.rows.weights)


def _residual_sums(basis: Basis, directions: Numbers, batch: Batch) -> Floats:
    """A column for each response: rᵀWr, then QᵀWr."""
    view, residuals = basis.view(batch.rows), batch.rows.times(basis.shift, directions).T
    weighted = batch.rows.weighted(residuals)
    return np.vstack([np.vecdot(weighted, residuals), view.transposed_times(weighted).T])


def _overlap(shift: Floats, direction: Numbers, column: int, batch: Batch) -> float:
    """|r|ᵀW|y|, with both in the direction's units, and r less its own rounding."""
    rows, unit = batch.rows, rounded(direction)[column]
    response = rows.times(0 * shift, unit * np.eye(1, len(shift), column)[0]) + unit * batch.offset
    sizes = np.maximum(abs(rows.times(shift, direction)) - EXACT_NOISE * abs(response), 0.0)
    return float(abs(response) @ rows.weighted(sizes))
