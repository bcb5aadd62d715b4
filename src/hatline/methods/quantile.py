"""The model of least absolute error, or of any quantile."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from hatline.inference.covariance import Covariance
from hatline.inference.sparsity import sparsity_covariance
from hatline.linalg.double import Floats
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.solvers.estimate import Estimate
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.plane import moved, plane_through
from hatline.solvers.quantile.position import DUST
from hatline.solvers.quantile.search import loss_of, minimum


class QuantileModel(Model):
    deferred = ("covariance", "r2")
    r2_name = "pseudo-R²"

    @classmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        fits = least_squares(passes)
        return [cls(rows, options, _estimate(fit, rows, options), fit) for rows, fit in fits]

    @property
    def quantile(self) -> float:
        return self.options.quantile or 0.5

    @property
    def method(self) -> str:
        return f"quantile {self.quantile:g}" if self.options.quantile else "least absolute error"

    @property
    def objective_name(self) -> str:
        return "sum of check losses" if self.options.quantile else "sum of absolute residuals"

    def loss_at(self, coefficients: Floats) -> float:
        plane = plane_through(coefficients, self.design, self.basis.shift)
        return loss_of(self.rows(), plane, self.quantile) * _factor(self.options)

    @cached_property
    def covariance(self) -> Covariance:
        return sparsity_covariance(self.rows(), self.least_squares, self.quantile)

    @cached_property
    def r2(self) -> float:
        """The share of the loss of the best constant (or of zero) that the predictors remove."""
        fit, constant = self.least_squares, self.basis.leading(int(self.design.intercept))
        if not fit.residual_length:
            return 1.0 if fit.effects[constant.rank :].any() else math.nan
        null = minimum(self.rows(), fit, constant, self.quantile).objective * _factor(self.options)
        return max(1 - self.objective / null, 0.0)


def _factor(options: Options) -> float:
    """The absolute error is twice the check loss of the median."""
    return 1.0 if options.quantile else 2.0


def _estimate(fit: LeastSquares, passes: Passes, options: Options) -> Estimate:
    if not fit.residual_length:
        return Estimate(fit.plane, fit.basis.everywhere(fit.coefficients), 0.0)
    best = minimum(passes, fit, fit.basis, options.quantile or 0.5)
    coefficients = np.where(fit.basis.kept, best.plane.coefficients(passes.design), np.nan)
    # What double-double leaves of a coefficient that is exactly 0.
    reach = np.abs(fit.basis.to_coefficients @ best.inverse).sum(axis=1)
    dust = fit.basis.everywhere(DUST * best.position.tolerance * reach)
    coefficients[np.abs(coefficients) <= dust] = 0.0
    note = "The minimiser is not unique: other coefficients reach the same minimum."
    return Estimate(
        moved(best.plane, fit.basis.shift),
        coefficients,
        best.objective * _factor(options),
        notes=() if best.is_unique else (note,),
        table={"row": best.numbers, "balance": best.balance * _factor(options)},
    )
