"""Several responses to the same columns, from the moments of Z = [1, X, Y] and one elimination."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.linalg.double import Floats, Integers, lengths, rounded, scaled, widened
from hatline.linalg.elimination import orthogonalise
from hatline.linalg.moments import Moments
from hatline.passes.passes import Passes
from hatline.solvers.least_squares import AIM, PROMISED, finalise_fit, refined_by_residuals
from hatline.solvers.normal_equations import EXACT_ERROR, LeastSquares
from hatline.solvers.penalised import Standardised
from hatline.solvers.plane import Plane


def columns_for(response: int, design: Design) -> Integers:
    """Where [1, X, y] stands in [1, X, Y]."""
    return np.array([*range(design.width - 1), design.width - 1 + response])


def in_same_basis(
    first: LeastSquares, joint: Moments, design: Design, rows: Sequence[Passes | None]
) -> Iterator[LeastSquares]:
    """The fits of the responses after the first, whose fit came from these same moments."""
    moments = joint if design.intercept else joint.about(np.zeros(len(joint.shift)))
    units, error = moments.units, EXACT_ERROR if joint.exact else joint.plain_error
    basis_error = (error if first.basis.exact else joint.plain_error) * first.design_growth
    directions, effects, squares = _projections(first, moments)
    for j, passes in enumerate(rows[1:], 1):
        own = columns_for(j, design)
        unit, direction = units[own[-1]], directions[own, j]
        cancelled = math.sqrt(rounded(direction) ** 2 @ moments.rounding_scale[own])
        plane = Plane(moments.shift[own], scaled(direction, unit - units[own]))
        fit = replace(
            first,
            moments=joint.select(own),
            basis=replace(first.basis, shift=plane.shift),
            plane=plane,
            coefficients=plane.coefficients(design)[first.basis.kept],
            effects=np.ldexp(effects[:, j], unit),
            residual_length=float(np.ldexp(math.sqrt(squares[j]), unit)),
            squares=float(np.ldexp(squares[j], 2 * unit)),
            cancelled_length=float(np.ldexp(cancelled, unit)),
            refined=False,
        )
        fit.response_growth = _response_growth(fit)
        growth = max(fit.response_growth, fit.design_growth)
        if passes and error * growth > (AIM if joint.exact else PROMISED):
            fit = refined_by_residuals(fit, passes, basis_error)
        yield finalise_fit(fit, design)


def _projections(first: LeastSquares, moments: Moments) -> tuple[Any, Floats, Floats]:
    """A column for each response, in the moments' units: its direction, θ = Qᵀy, and squares."""
    inputs, gram = len(first.basis.shift) - 1, moments.gram
    whitener = scaled(first.basis.whitener[:-1], moments.units[:inputs, None])
    start = np.eye(len(gram))[:, inputs:]
    directions: Any = widened(start) if moments.exact else start
    effects: Any = 0.0
    for _ in range(3):  # the whitener may have been rounded, so project what is left again
        step = whitener.T @ (gram[:inputs] @ directions)
        directions[:inputs] = directions[:inputs] - whitener @ step
        effects = effects + rounded(step)
    squares = rounded(np.ones(len(gram)) @ (directions * (gram @ directions)))
    return directions, effects, np.maximum(squares, 0.0)


def _response_growth(fit: LeastSquares) -> float:
    """A bound that takes every coefficient to be as sensitive as the worst one."""
    if not fit.residual_length:
        return math.inf
    sigma = fit.residual_length / math.sqrt(max(fit.moments.count - fit.basis.rank, 1))
    least = (abs(fit.coefficients) / lengths(fit.basis.to_coefficients)).min(initial=math.inf)
    in_coefficients = math.sqrt(fit.design_growth) * fit.cancelled_length / max(least, sigma)
    return float(max(in_coefficients, np.square(fit.cancelled_length / fit.residual_length)))


def ridge_planes(problems: Sequence[Standardised], ridge: float) -> list[Plane] | None:
    """(A + diag(l₂)) u = b for each b. None if the penalty is lost in the rounding of A."""
    first = problems[0]
    penalties = ridge * (first.deviations / first.sizes[:-1]) ** 2
    least = 1e-18 if first.moments.exact else 1e-6
    A = first.gram[:-1, :-1] + np.diag(penalties)
    result = orthogonalise(A, lambda _, square, __: not least < square < 1e100)
    if not result.kept.all():
        return None
    recipes = result.recipes
    return [
        problem.plane((recipes @ problem.gram[:-1, -1] / result.squares) @ recipes)
        for problem in problems
    ]
