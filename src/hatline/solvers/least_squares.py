"""Least squares to the promised digits, by the cheapest route that the error estimate allows.

1. Plain moments: one pass, and enough for most data.
2. Double-double moments, where the columns are close to dependent or of extreme size.
3. A pass that makes the basis orthonormal again, where even those lose digits.
4. Passes over the residuals, where the fit is so close that the moments cannot resolve them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hatline.design.columns import Columns
from hatline.errors import HatlineError
from hatline.linalg.double import Double, Floats, Mask, Numbers, rounded
from hatline.linalg.moments import EXACT_ERROR, Moments, in_range
from hatline.passes.freedom import Freedom
from hatline.passes.passes import Passes
from hatline.solvers import digits
from hatline.solvers.basis import Basis
from hatline.solvers.digits import PROMISED, plain_error, response_growth
from hatline.solvers.normal_equations import Solution, solve
from hatline.solvers.plane import Plane, cancels
from hatline.solvers.refinement import AIM, refine, whiten_again

SMALL_CELLS = 2**14  # a fit of fewer cells aims higher than the promise
LEAST_SIZE = 1e-300  # nearer to 0, float64 holds few of a number's digits


@dataclass
class LeastSquares:
    """The fit of one response. Its figures are NaN where their digits could not be had."""

    joint: Moments  # of [1, X, Y], shared by all the responses
    response: int  # which of them this is
    freedom: Freedom
    basis: Basis
    plane: Plane
    coefficients: Floats  # of the kept columns
    effects: Floats  # θ: the fit in the basis
    residual_length: float  # the root of the sum of squares, which itself may overflow
    squares: float
    relations: Numbers  # for each aliased column, a column v with (Z - shift) v ≈ 0, unitless
    cancelled_length: float  # of the terms that cancel to make the residuals
    refined: bool = False  # whether passes over residuals in double-double have improved it

    @cached_property
    def moments(self) -> Moments:
        """Of [1, X, y]."""
        width, joint = len(self.plane.shift), self.joint
        if width == len(joint.shift):
            return joint
        return joint.select(Columns(width, intercept=True).with_response(self.response))

    @property
    def is_exact(self) -> bool:
        """Whether later passes must make the rows in double-double."""
        return self.basis.exact or self.plane.exact

    def projected(self, combinations: Numbers) -> Floats:
        """The coordinates in the basis of these combinations of the columns of Z - shift."""
        return self.moments.about(self.basis.shift).between(combinations, self.basis.whitener)

    def share_explained(self, length: float) -> float:
        """Of the squares of a response of this length. It is below 0 if the fit leaves more."""
        return 1 - (self.residual_length / length) ** 2 if length else math.nan


@np.errstate(all="ignore")
def least_squares(passes: Passes) -> list[tuple[Passes, LeastSquares]]:
    """For each response, its own rows and its fit. Without rows, the moments must be exact."""
    columns = passes.columns
    solution, refined = _from_plain_moments(passes, columns) or _from_exact_moments(passes, columns)
    fits = _by_response(solution, columns, passes, refined)
    return [(passes.for_response(fit.response), fit) for fit in fits]


def _from_plain_moments(passes: Passes, columns: Columns) -> tuple[Solution, Mask] | None:
    """The solution, and which responses were refined in double-double. None if they will not do."""
    moments = passes.moments()
    if moments.exact or not in_range(moments.rounding_scale):
        return None
    solution, error = solve(moments, columns), plain_error(moments, columns)
    aim = 10 * AIM if moments.count * columns.width < SMALL_CELLS else PROMISED
    if digits.is_clearly_accurate(solution, moments.count, error, aim):
        return solution, np.zeros(columns.response_count, bool)
    if not error * solution.design_growth <= aim:
        return None
    is_vague = ~(error * response_growth(solution, _freedom(solution, passes)) <= PROMISED)
    if not is_vague.any():
        return solution, is_vague
    refined = is_vague & cancels(solution.cancelled_lengths, solution.residual_lengths)
    _finalise(solution, passes, is_vague, error * solution.design_growth)
    return solution, refined


def _from_exact_moments(passes: Passes, columns: Columns) -> tuple[Solution, Mask]:
    moments = passes.moments(exact=True)
    solution, has_rows = solve(moments, columns), passes.source is not None
    error = EXACT_ERROR * solution.design_growth
    growth = response_growth(solution, _freedom(solution, passes))
    if has_rows and error > AIM:
        whiten_again(solution, passes)
        error, growth = 0.0, growth + np.inf
    sizes = np.ldexp(moments.rounding_scale + (moments.rounding_scale == 0), 2 * moments.units)
    if plain_error(moments, columns) * solution.design_growth <= PROMISED and in_range(sizes):
        solution.whitener = rounded(solution.whitener)  # later passes need only float64
        error = moments.plain_error * solution.design_growth
    is_vague = ~(EXACT_ERROR * growth <= AIM) & has_rows
    _finalise(solution, passes, is_vague, error)
    return solution, is_vague


def _finalise(solution: Solution, passes: Passes, is_vague: Mask, basis_error: float) -> None:
    """Refine the vague responses, and then settle which fits are perfect and which lack digits."""
    freedom = _freedom(solution, passes)
    if passes.source is None:
        verdict = digits.verdict_on_moments(solution, freedom)
    else:
        is_perfect = solution.residual_lengths <= digits.negligible_lengths(solution)[2]
        if is_vague.any():
            is_perfect[is_vague] = refine(solution, passes, is_vague, basis_error)[is_vague]
        verdict = digits.verdict_on_residuals(solution, is_perfect | (freedom.residual <= 0))
    _check_range(solution)
    digits.apply(verdict, solution)


def _freedom(solution: Solution, passes: Passes) -> Freedom:
    return passes.freedom(int(np.count_nonzero(solution.kept)))


def _check_range(solution: Solution) -> None:
    """Refuse if anything has overflowed or all but vanished."""
    columns, per_sigma = solution.lengths[1], solution.per_sigma[solution.kept]
    responses = columns[len(solution.kept) :]
    # The last are the coefficients that would explain all of each response.
    sizes = np.hstack(
        [columns[columns != 0], per_sigma, *np.outer(responses[responses != 0], per_sigma)]
    )
    results = np.hstack(
        [sizes, solution.coefficients.ravel(), solution.cancelled_lengths + responses]
    )
    if not (sizes.min() > LEAST_SIZE and np.isfinite(results).all()):
        raise HatlineError(
            "The results are beyond the range of float64, because the columns' sizes are "
            "too extreme. Rescale the response, the predictors or the weights."
        )


def basis_of(solution: Solution, columns: Columns) -> Basis:
    """For the first response."""
    kept, rows = solution.kept, slice(len(solution.kept) + 1)
    whitener, factor = solution.whitener[rows], solution.to_coefficients
    lengths = solution.per_sigma
    if False in kept.tolist():
        whitener, factor, lengths = whitener[:, kept], factor[kept][:, kept], lengths[kept]
    factor = np.ascontiguousarray(factor)
    return Basis(solution.shift[rows], whitener, kept[columns.coefficients], factor, lengths)


def _by_response(
    solution: Solution, columns: Columns, passes: Passes, refined: Mask
) -> list[LeastSquares]:
    basis, fits = basis_of(solution, columns), []
    rank, inputs = basis.rank, len(solution.kept)
    freedom, kept = passes.freedom(rank), slice(None) if rank == inputs else solution.kept
    aliased: Any = slice(0)
    if rank < len(basis.kept):
        aliased = np.flatnonzero(~basis.kept) + columns.coefficients.start
    relations = solution.recipes[: inputs + 1, aliased]
    for j in range(columns.response_count):
        own: Any = columns.with_response(j) if j else slice(inputs + 1)
        shift, direction = solution.shift[own], solution.directions[own, j].copy()
        length, cancelled = solution.residual_lengths.item(j), solution.cancelled_lengths.item(j)
        if isinstance(direction, Double) and not (
            basis.exact or not length or cancels(cancelled, length)
        ):
            direction = rounded(direction)
        fit = LeastSquares(
            solution.moments,
            j,
            freedom,
            replace(basis, shift=shift) if j else basis,
            Plane(shift, direction),
            solution.coefficients[kept, j],
            solution.effects[kept, j].copy(),
            length,
            solution.squares.item(j),
            relations,
            cancelled,
            refined.item(j),
        )
        fits.append(fit)
    return fits
