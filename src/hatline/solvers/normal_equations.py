"""Solving A w = b from the moments alone, with an estimate of the digits that this loses."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.linalg.double import ROUNDING, Floats, Numbers, rounded, scaled, zeros
from hatline.linalg.elimination import orthogonalise
from hatline.linalg.moments import Moments
from hatline.passes.freedom import Freedom
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane, unshifted

# The error of an entry of double-double moments, relative to the lengths of its two columns.
EXACT_ERROR = 1e-28
FEW_ROUNDINGS = 4 * ROUNDING
ALIASED, ALIASED_PRODUCT = 1e-7, 1e-10


@dataclass(slots=True)
class LeastSquares:
    moments: Moments
    basis: Basis
    plane: Plane
    coefficients: Floats  # of the kept columns
    effects: Floats  # θ: the fit in the basis
    residual_length: float  # the root of the sum of squares, which itself may overflow
    squares: float
    relations: Numbers  # for each aliased column, a column v with (Z - shift) v ≈ 0, unitless
    # By how much the solution magnifies an error in the moments:
    design_growth: float  # in the variances of the coefficients
    response_growth: float  # in the coefficients and the sum of squares
    cancelled_length: float  # of the terms that cancel to make the residuals
    refined: bool = False  # whether passes over residuals in double-double have improved it
    absorbed: int = 0

    @property
    def freedom(self) -> Freedom:
        return Freedom(self.moments.count, self.basis.rank, self.absorbed)

    @property
    def is_exact(self) -> bool:
        """Whether later passes must make the rows in double-double."""
        return self.basis.exact or self.plane.exact


def solved(moments: Moments, design: Design) -> LeastSquares:
    """Eliminate in the moments' own precision. Only exact moments can judge aliasing."""
    first, exact = design.coefficients.start, moments.exact
    centred = moments
    if not design.intercept:
        moments = moments.about(np.zeros(design.width))
    judge = _aliasing_rule(centred, design, moments.rounding_scale) if exact else None
    result = orthogonalise(moments.gram[first:, first:], judge)
    recipes: Any = result.recipes.T
    if first:
        recipes = zeros((design.width, design.width - 1), exact)
        recipes[1:] = result.recipes.T
    kept = result.kept[:-1]
    columns = np.flatnonzero(kept) if exact else slice(-1)
    roots = np.sqrt(result.squares[columns])
    whitener, direction = recipes[:, columns] / roots, recipes[:, -1].copy()
    relations = recipes[:, np.flatnonzero(~kept) if exact else slice(0)]
    effects, squares = result.overlaps[columns] / roots, max(float(result.squares[-1]), 0.0)

    shift, rows = moments.scaled_shift, np.flatnonzero(kept) + first if exact else slice(first, -1)
    to_coefficients = unshifted(whitener, shift)[rows]
    coefficients = 0.0 - unshifted(direction, shift)[rows]

    # An error δA of about ε nᵢ nⱼ, where n are the columns' lengths, moves the coefficients by
    # A⁻¹ δA v and their variances by A⁻¹ δA A⁻¹.
    reach = to_coefficients @ _sketched(rounded(whitener).T * np.sqrt(moments.rounding_scale))
    reach, variances = np.vecdot(reach, reach), np.vecdot(to_coefficients, to_coefficients)
    cancelled = float(rounded(direction) ** 2 @ moments.rounding_scale)
    noise = squares / max(moments.count - len(roots), 1)
    worst = (reach / np.maximum(coefficients**2, variances * noise)).max(initial=0.0)
    design_growth = float((reach / variances).max(initial=1.0))
    response_growth = (
        max(math.sqrt(worst * cancelled), cancelled / squares) if squares else math.inf
    )
    if not exact and (abs(shift) @ abs(rounded(whitener))).max() * FEW_ROUNDINGS > 0.5:
        design_growth = math.inf  # a column may be nothing but the rounding of its offset

    residual_length, cancelled_length = math.sqrt(squares), math.sqrt(cancelled)
    if (units := moments.exponents) is not None:
        whitener, direction = (
            scaled(whitener, -units[:, None]),
            scaled(direction, units[-1] - units),
        )
        relations = scaled(relations, -np.maximum(units, -1000)[:, None])  # zeros have no unit
        to_coefficients = np.ldexp(to_coefficients, -units[rows, None])
        coefficients = np.ldexp(coefficients, units[-1] - units[rows])
        effects, squares = np.ldexp(effects, units[-1]), float(np.ldexp(squares, 2 * units[-1]))
        residual_length, cancelled_length = np.ldexp([residual_length, cancelled_length], units[-1])
    return LeastSquares(
        centred,
        Basis(moments.shift, whitener, kept, to_coefficients),
        Plane(moments.shift, direction),
        coefficients,
        effects,
        residual_length,
        squares,
        relations,
        design_growth,
        response_growth,
        cancelled_length,
    )


def _sketched(matrix: Floats) -> Floats:
    """A wide matrix in 64 random columns, which keep its rows' lengths, erring on the long side."""
    if matrix.shape[1] < 256:
        return matrix
    return matrix @ np.random.default_rng(0).normal(0, math.sqrt(1.5 / 64), (matrix.shape[1], 64))


def _aliasing_rule(
    moments: Moments, design: Design, rounding_scale: Floats
) -> Callable[[int, float, Floats], bool]:
    """Whether too little is left of a column to estimate its coefficient. Units play no part."""
    first = design.coefficients.start
    computed = design.computed()
    shares = np.where(computed[1] if computed else False, ALIASED_PRODUCT, ALIASED)
    least = (shares * np.sqrt(moments.centred_squares()))[first:]
    roundings = FEW_ROUNDINGS * np.sqrt(moments.raw_squares())
    roundings[0] = 0.0  # the ones are exact
    noise = EXACT_ERROR * rounding_scale[first:]

    def is_aliased(j: int, square: float, recipe: Floats) -> bool:
        floor = max(least[j], abs(recipe) @ roundings[first:]) ** 2
        return bool(square <= max(floor, recipe**2 @ noise))

    return is_aliased
