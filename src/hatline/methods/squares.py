"""The model of least squares, by the normal equations or by descent."""

import math
from functools import cached_property
from typing import Self

from hatline.errors import HatlineError
from hatline.inference.covariance import Covariance, classical, residual_deviation
from hatline.linalg.double import Floats, lengths
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.solvers.estimate import Estimate, squares_at
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.plane import plane_through


class SquaresModel(Model):
    @classmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        fits = least_squares(passes)
        return [cls(rows, options, _estimate(fit, rows, options), fit) for rows, fit in fits]

    @property
    def method(self) -> str:
        descends = self.options.solver == "descent"
        return "least squares by gradient descent" if descends else "least squares"

    @property
    def objective_name(self) -> str:
        return "sum of squared residuals"

    def loss_at(self, coefficients: Floats) -> float:
        fit = self.least_squares
        plane = plane_through(coefficients, self.design, fit.plane.shift)
        return float(squares_at(fit, plane.direction[:, None])[0])

    @cached_property
    def covariance(self) -> Covariance:
        if self.options.cov == "classical" and not self.options.cluster:
            return classical(self.least_squares)
        from hatline.inference.robust import sandwich

        return sandwich(self.least_squares, self.passes, self.options)

    def at_minimum(self, what: str) -> LeastSquares:
        if not self.is_at_minimum:
            raise HatlineError(
                f"{what} describes the least-squares minimum, which this descent stopped short of. "
                'Fit again without solver="descent".'
            )
        return self.least_squares

    @property
    def is_at_minimum(self) -> bool:
        return bool(self.estimate.figures.get("arrived", True))

    @property
    def sigma(self) -> float:
        return residual_deviation(self.least_squares)

    @property
    def r2(self) -> float:
        """Explained over total squares: about the mean, or about zero without an intercept."""
        fit = self.least_squares
        explained = float(lengths(fit.effects[int(self.design.intercept) :]))
        if not (total := math.hypot(explained, fit.residual_length)):
            return math.nan
        return (
            (explained / total) ** 2 if self.is_at_minimum else 1 - self.objective / total / total
        )

    @property
    def adj_r2(self) -> float:
        if not self.df_resid:
            return math.nan
        return 1 - (1 - self.r2) * (self.nobs - self.design.intercept) / self.df_resid

    @property
    def loglik(self) -> float:
        length = self.least_squares.residual_length
        if not (length := length if self.is_at_minimum else math.sqrt(self.objective)):
            return math.nan
        log_variance = 2 * math.log(length) - math.log(self.nobs)
        return (self.tally.log_weights - self.nobs * (math.log(2 * math.pi) + 1 + log_variance)) / 2

    def undefined(self) -> list[str]:
        short = ["Standard errors and the residual standard deviation are those at the minimum."]
        return super().undefined() + short * (not self.is_at_minimum)


def _estimate(fit: LeastSquares, passes: Passes, options: Options) -> Estimate:
    if options.solver == "descent":
        from hatline.solvers.descent import descent

        return descent(fit, passes, options)
    return Estimate(fit.plane, fit.basis.everywhere(fit.coefficients), fit.squares)
