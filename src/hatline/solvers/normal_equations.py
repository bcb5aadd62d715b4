"""Solving A w = b from the moments alone, with an estimate of the digits that this loses.

One elimination serves every response, and every problem of a batch.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hatline.design.columns import ONES, Columns
from hatline.linalg.batches import combination, diagonal, inner, product, row_squares
from hatline.linalg.double import ROUNDING, Floats, Mask, Numbers, rounded, scaled
from hatline.linalg.elimination import Rule, orthogonalise
from hatline.linalg.moments import EXACT_ERROR, SAFE_SQUARES, Moments
from hatline.solvers.plane import unshifted

FEW_ROUNDINGS = 4 * ROUNDING
ALIASED, ALIASED_PRODUCT = 1e-7, 1e-10  # the least that may be left of a column, by its length
FAINT = 1e-9  # so that a column near the rounding of its offset makes the quick bound large
SKETCHED_COLUMNS = 256  # from this width the error estimate uses a random projection


@dataclass
class Solution:
    """The inputs are the ones and X. Each array may end in a batch axis.

    An input that is not kept has zeros throughout. Without an intercept, the ones are such.
    """

    moments: Moments
    shift: Floats
    kept: Mask  # by input
    recipes: Numbers  # columns of Z × inputs: what the earlier inputs leave of each
    whitener: Numbers  # the same, scaled to unit length
    to_coefficients: Floats  # inputs × inputs: from θ, the coefficients in that basis
    per_sigma: Floats  # by input: its standard error, if sigma were 1
    rounding_scale: Floats  # of the moments about `shift`
    directions: Numbers  # columns of Z × responses: the residuals are (Z - shift) directions
    coefficients: Floats  # inputs × responses
    effects: Floats  # θ, inputs × responses
    residual_lengths: Floats  # by response
    squares: Floats  # their squares, which may overflow
    cancelled_lengths: Floats  # by response: of the terms that cancel to make the residuals

    @cached_property
    def lengths(self) -> tuple[Floats, Floats]:
        """Of the columns of Z: about their means, and about zero."""
        return self.moments.lengths()

    # An error δA of about ε nᵢ nⱼ, where n are the columns' lengths, moves the coefficients by
    # A⁻¹ δA v and their variances by A⁻¹ δA A⁻¹.

    @cached_property
    def reach(self) -> Floats:
        """By input: the length of its row of A⁻¹, times the columns' lengths."""
        inputs = len(self.kept)
        spans = rounded(self.whitener)[:inputs].swapaxes(0, 1) * np.sqrt(
            self.rounding_scale[:inputs]
        )
        reach: Floats = np.sqrt(row_squares(product(self.to_coefficients, _sketched(spans))))
        return reach

    @cached_property
    def design_growth(self) -> Any:
        """By how much the variances magnify an error in the moments."""
        growth = np.where(self.kept, (self.reach / self.per_sigma) ** 2, 1.0).max(axis=0)
        if self.moments.exact:
            return growth
        # Only exact moments can judge a column that may be nothing but the rounding of its offset.
        offsets = combination(abs(self.shift), abs(self.whitener)).max(axis=0)  # type: ignore[arg-type]
        root = np.sqrt(rounded(self.moments.gram)[ONES, ONES])
        return np.where(offsets * root * FEW_ROUNDINGS > 0.5, math.inf, growth)

    def growth_bound(self) -> Any:
        """For plain moments, a quicker figure that is never below the design's growth.

        It is the trace of A⁻¹, with the columns scaled to unit length.
        """
        offsets = rounded(self.moments.gram)[ONES, ONES] * (FAINT * self.shift) ** 2
        return inner(row_squares(self.whitener), self.rounding_scale + offsets)


def solve(moments: Moments, columns: Columns) -> Solution:
    """Eliminate in the moments' own precision. Only exact moments can judge aliasing."""
    given, inputs = moments, columns.input_count
    if not columns.intercept:
        moments = moments.about(np.zeros_like(moments.shift))
    rule = (_aliasing_rule if moments.exact else _flatness_rule)(given, moments, columns)
    result = orthogonalise(moments.gram, rule, columns.response_count)
    recipes, kept = result.recipes.swapaxes(0, 1), result.kept[:inputs]
    squares = np.maximum(result.squares, 0.0)
    # What is left of each input is scaled to unit length. The residuals stay as they are.
    factors = np.reciprocal(lengths := np.sqrt(squares))
    factors[inputs:] = 1.0
    if rule:
        factors[:inputs] = np.where(kept, factors[:inputs], 0.0)
    both, shift, scale = recipes * factors, moments.scaled_shift, moments.rounding_scale
    whitener, directions = both[:, :inputs], both[:, inputs:]
    about_zero = unshifted(both, shift)
    to_coefficients = about_zero[:inputs, :inputs]
    solution = Solution(
        given,
        moments.shift,
        kept,
        recipes[:, :inputs],
        whitener,
        to_coefficients,
        np.sqrt(row_squares(to_coefficients)),
        scale,
        directions,
        0.0 - about_zero[:inputs, inputs:],
        result.upper[:inputs, inputs:] * factors[:inputs, None],
        lengths[inputs:],
        squares[inputs:],
        np.sqrt(combination(scale, np.square(rounded(directions)))),
    )
    if moments.exponents is not None:
        _restore_units(solution, moments.exponents)
    return solution


def _restore_units(solution: Solution, units: Any) -> None:
    s, rows = solution, units[:, None]
    _ = s.design_growth  # which has no unit, and is found before any can overflow
    inputs, responses = units[: len(s.kept)], units[len(s.kept) :]
    s.recipes = scaled(s.recipes, -np.maximum(rows, -1000))  # zeros have no unit
    s.whitener, s.directions = scaled(s.whitener, -rows), scaled(s.directions, responses - rows)
    s.to_coefficients = np.ldexp(s.to_coefficients, -inputs[:, None])
    s.per_sigma, s.reach = np.ldexp([s.per_sigma, s.reach], -inputs)
    s.coefficients = np.ldexp(s.coefficients, responses - inputs[:, None])
    s.effects, s.squares = np.ldexp(s.effects, responses), np.ldexp(s.squares, 2 * responses)
    s.residual_lengths = np.ldexp(s.residual_lengths, responses)
    s.cancelled_lengths = np.ldexp(s.cancelled_lengths, responses)


def _sketched(matrix: Floats) -> Floats:
    """A wide matrix in 64 random columns, which keep its rows' lengths, erring on the long side."""
    if len(matrix) < SKETCHED_COLUMNS or matrix.ndim > 2:
        return matrix
    return matrix @ np.random.default_rng(0).normal(0, math.sqrt(1.5 / 64), (len(matrix), 64))


def _flatness_rule(given: Moments, moments: Moments, columns: Columns) -> Rule | None:
    """Plain moments can tell only that a column is 0 in every row, once shifted."""
    if columns.intercept and np.count_nonzero(diagonal(moments.gram)) == moments.shift.size:
        return None
    flat = diagonal(moments.gram) == 0
    if flat.any():
        # Its squares may only have underflowed, so it must show no other sign of life.
        shift = abs(given.shift)
        flat &= ~rounded(moments.gram).any(axis=0) & ((shift == 0) | (shift > SAFE_SQUARES[0]))
    flat[ONES] |= not columns.intercept
    return lambda j, *_: flat[j]


def _aliasing_rule(given: Moments, moments: Moments, columns: Columns) -> Rule:
    """Whether too little is left of a column to estimate its coefficient. Units play no part."""
    products = np.zeros(columns.width, bool) if columns.products is None else columns.products
    spreads = np.sqrt(given.centred_squares())
    roundings = FEW_ROUNDINGS * np.sqrt(given.raw_squares())
    if columns.lengths_before:
        spreads, sizes = np.ldexp(columns.lengths_before, -np.maximum(given.units, -100))
        roundings = FEW_ROUNDINGS * sizes
    roundings[ONES] = 0.0  # they are exact
    noise = EXACT_ERROR * moments.rounding_scale

    def is_aliased(j: int, square: Any, recipe: Floats) -> Any:
        least = (ALIASED_PRODUCT if products[j] else ALIASED) * spreads[j]
        floor = np.maximum(least, np.vecdot(abs(recipe).T, roundings.T)) ** 2
        is_unused = j == ONES and not columns.intercept
        return (square <= np.maximum(floor, np.vecdot(recipe.T**2, noise.T))) | is_unused

    return is_aliased
