"""A fit seen through one or two of its columns, as a line or a plane that can be drawn.

With other terms in the model, a term's own column is what they leave of it. That is Q s / ‖s‖²,
where s is the row of S that gives its coefficient (Frisch and Waugh). Its response is then the
coefficient times that column, plus the residuals. The model must have an intercept.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from hatline.design.columns import RESPONSE
from hatline.linalg.double import Floats, Numbers, rounded
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares


@dataclass(frozen=True)
class Sums:
    """All that squared error needs of the rows."""

    weight: float  # the count, or the total weight
    centre: Floats  # the mean of each predictor
    mean: float  # of the response
    spread: Floats  # Σ (x - centre)(x - centre)ᵀ
    slopes: Floats  # of least squares
    floor: float  # the least sum of squares


def sums_of(fit: LeastSquares) -> Sums:
    """Of all the predictors, as they are."""
    columns = np.flatnonzero(fit.basis.kept)[1:]
    moments = fit.moments.select(np.r_[0, columns, RESPONSE])
    spread = np.ldexp(rounded(moments.centred()), moments.units + moments.units[:, None])
    _, *centre, mean = moments.means()
    weight, slopes = moments.total_weight, fit.coefficients[1:]
    return Sums(weight, np.array(centre), mean, spread[1:-1, 1:-1], slopes, fit.squares)


def own_columns(basis: Basis) -> Numbers:
    """For each slope, the combination of Z - shift that is what the other columns leave of its."""
    S = basis.to_coefficients[1:]
    lengths = basis.per_sigma[1:]
    return basis.whitener @ (S.T / lengths / lengths)


def own_sums(fit: LeastSquares, k: int, effects: Floats) -> Sums:
    """Of the k-th coefficient's own column, with the residuals of the plane that has θ = effects.

    Those are the least-squares residuals plus Q δ, where δ leads from that plane to least squares.
    """
    s, delta, weight = fit.basis.to_coefficients[k], fit.effects - effects, fit.moments.total_weight
    across = delta[1:] - s[1:] * (s @ delta) / (s @ s)  # the part that no line can take up
    mean, floor = delta[0] / math.sqrt(weight), fit.squares + across @ across
    spread = np.array([[1 / (s @ s)]])
    return Sums(weight, np.zeros(1), mean, spread, fit.coefficients[k : k + 1], floor)


def least_absolute(passes: Passes, fit: LeastSquares, k: int) -> tuple[float, float, float]:
    """The best move from least squares along the ones and the k-th coefficient's own column.

    It gives the slope, the rise of the line at the means, and the sum of absolute residuals.
    """
    from hatline.solvers.quantile.search import minimum

    if not fit.residual_length:
        return float(fit.coefficients[k]), 0.0, 0.0
    s = fit.basis.to_coefficients[k]
    axes = np.column_stack([np.arange(len(s)) == 0, s / np.linalg.norm(s)])
    basis = Basis(fit.basis.shift, fit.basis.whitener @ axes, fit.basis.kept, np.eye(2))
    best = minimum(passes, replace(fit, basis=basis, effects=np.zeros(2)), basis, 0.5)
    direction = rounded(best.plane.direction)
    mean_residual = float(direction @ (fit.moments.means() - best.plane.shift))
    return -direction[np.flatnonzero(fit.basis.kept)[k]], -mean_residual, 2 * best.objective
