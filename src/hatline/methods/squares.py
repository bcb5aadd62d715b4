"""The model of least squares, by the normal equations or by descent."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from hatline.design.columns import RESPONSE
from hatline.errors import HatlineError, setting
from hatline.inference.covariance import Covariance, classical, residual_deviation
from hatline.linalg.double import Floats, lengths
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.solvers.estimate import Estimate, squares_at
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.plane import plane_through

# How many standard errors from the minimum a descent may end, and still be given them: if it was
# cut short, and if it ran its course by random batches, which never arrive.
NEAR, NEAR_BY_BATCHES = 0.1, 1.0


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
        if self._is_near_minimum:
            return covariance_of(self.least_squares, self.passes, self.options)
        if self.options.cov != "classical" or self.options.cluster:
            raise HatlineError(
                "This descent ended too far from the minimum to have standard errors. Leave out "
                f"{setting('solver')}, or {setting('cov')} and {setting('cluster')}."
            )
        return replace(classical(self.least_squares), scale=math.nan)

    @property
    def _is_near_minimum(self) -> bool:
        """The excess over the minimum is σ² times the squared distance in standard errors."""
        excess = self.objective - self.least_squares.squares
        near = NEAR if self.estimate.warnings else NEAR_BY_BATCHES
        return self.is_at_minimum or not math.sqrt(max(excess, 0.0)) > near * self.sigma

    def checks(self) -> dict[str, Any]:
        if self.design.absorbed:
            raise HatlineError(
                "The checks assume that the residuals are free but for the predictors, which "
                "absorbed effects do not leave them. Look at the residuals, and use "
                f"{setting('cluster')} for errors that allow uneven spread and serial correlation."
            )
        return super().checks()

    def at_minimum(self, what: str) -> LeastSquares:
        if not self.is_at_minimum:
            raise HatlineError(
                f"{what} describes the least-squares minimum, which this descent stopped short of. "
                f"Fit again without {setting('solver', 'descent')}."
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
        if not self.absorbed:
            return self.explained_share
        total = float(self.absorbed.spreads[RESPONSE])
        return self.least_squares.share_explained(total)

    @property
    def within_r2(self) -> float:
        return self.explained_share if self.design.absorbed else math.nan

    @property
    def explained_share(self) -> float:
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
        has_mean = self.design.intercept or bool(self.design.absorbed)
        return 1 - (1 - self.r2) * int(self.freedom.total(has_mean)) / self.df_resid

    @property
    def loglik(self) -> float:
        length = self.least_squares.residual_length
        if not (length := length if self.is_at_minimum else math.sqrt(self.objective)):
            return math.nan
        log_variance = 2 * math.log(length) - math.log(self.nobs)
        return (self.tally.log_weights - self.nobs * (math.log(2 * math.pi) + 1 + log_variance)) / 2

    def undefined(self) -> list[str]:
        if self.is_at_minimum:
            return super().undefined()
        if not math.isnan(self.covariance.scale) or not self.df_resid:
            return [
                *super().undefined(),
                "Standard errors and the residual standard deviation are those at the minimum.",
            ]
        return [
            "These are not the least-squares coefficients, so they have no standard errors, tests "
            "or intervals. The residual standard deviation is that at the minimum."
        ]


def covariance_of(fit: LeastSquares, passes: Passes, options: Options) -> Covariance:
    if options.cov == "classical" and not options.cluster:
        return classical(fit)
    if options.cov == "bootstrap":
        from hatline.inference.bootstrap import bootstrap

        return bootstrap(fit, passes, options)
    if options.cov == "CR2":
        from hatline.inference.few_clusters import cr2

        return cr2(fit, passes, options.cluster[0])
    from hatline.inference.robust import sandwich

    return sandwich(fit, passes, options)


def _estimate(fit: LeastSquares, passes: Passes, options: Options) -> Estimate:
    if options.solver == "descent":
        from hatline.solvers.descent import descent

        return descent(fit, passes, options)
    return estimate_of(fit)


def estimate_of(fit: LeastSquares) -> Estimate:
    return Estimate(fit.plane, fit.basis.everywhere(fit.coefficients), fit.squares)
