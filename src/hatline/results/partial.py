"""A fit seen through one or two of its columns, as a line or a plane that can be drawn.

With other terms in the model, a term's own column is what they leave of it. That is Q s / ‖s‖²,
where s is the row of S that gives its coefficient (Frisch and Waugh). Its response is then the
coefficient times that column, plus the residuals. The model must have an intercept.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, PREDICTORS, RESPONSE
from hatline.design.matrix_design import MatrixDesign
from hatline.linalg.double import Floats, Numbers
from hatline.linalg.rows import Rows
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.plane import Plane


@dataclass(frozen=True)
class Scatter:
    """All that squared error needs of the rows."""

    weight: float  # the count, or the total weight
    centre: Floats  # the mean of each predictor
    mean: float  # of the response
    spread: Floats  # Σ (x - centre)(x - centre)ᵀ
    slopes: Floats  # of least squares
    floor: float  # the least sum of squares


def sums_of(fit: LeastSquares) -> Scatter:
    """Of all the predictors, as they are."""
    columns = np.flatnonzero(fit.basis.kept)[1:]
    moments = fit.moments.select(np.r_[ONES, columns, RESPONSE])
    spread = moments.products()
    _, *centre, mean = moments.means()
    weight, slopes = moments.total_weight, fit.coefficients[1:]
    return Scatter(
        weight, np.array(centre), mean, spread[PREDICTORS, PREDICTORS], slopes, fit.squares
    )


def own_columns(basis: Basis) -> Numbers:
    """For each slope, the combination of Z - shift that is what the other columns leave of its."""
    S = basis.to_coefficients[1:]
    lengths = basis.per_sigma[1:]
    return basis.whitener @ (S.T / lengths / lengths)


def own_sums(fit: LeastSquares, k: int, effects: Floats) -> Scatter:
    """Of the k-th coefficient's own column, with the residuals of the plane that has θ = effects.

    Those are the least-squares residuals plus Q δ, where δ leads from that plane to least squares.
    """
    s, delta, weight = fit.basis.to_coefficients[k], fit.effects - effects, fit.moments.total_weight
    across = delta[1:] - s[1:] * (s @ delta) / (s @ s)  # the part that no line can take up
    mean, floor = delta[0] / math.sqrt(weight), fit.squares + across @ across
    spread = np.array([[1 / (s @ s)]])
    return Scatter(weight, np.zeros(1), mean, spread, fit.coefficients[k : k + 1], floor)


def least_absolute(passes: Passes, fit: LeastSquares, k: int) -> tuple[float, float, float]:
    """The line of least absolute error on the k-th coefficient's own column, from all the rows.

    It gives the slope, the rise above least squares at the means, and the least error.
    """
    from hatline.solvers.quantile.search import minimum

    if not fit.residual_length:
        return float(fit.coefficients[k]), 0.0, 0.0
    design, column = MatrixDesign(3, True, passes.design.weights), own_columns(fit.basis)[:, k - 1]
    pair = passes.through(
        partial(_own_rows, fit.basis.shift, column, fit.plane), design, alike=True
    )
    ((_, flat),) = least_squares(pair)
    best = minimum(pair, flat, flat.basis, 0.5)
    rise, tilt = best.plane.coefficients(design)
    return fit.coefficients[k] + tilt, rise, 2 * best.objective


def _own_rows(shift: Floats, column: Numbers, plane: Plane, batch: Batch) -> Batch:
    """Z = [1, the column, the residuals]."""
    rows = batch.rows
    dense: list[Numbers] = [rows.times(shift, column), plane.residuals(batch)]
    return replace(batch, rows=Rows(rows.size, 3, dense, rows.weights, rows.is_large))
