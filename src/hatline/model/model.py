"""A fitted model, and the figures that follow from it without the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.design.survey import Tally
from hatline.inference.conditioning import condition_number
from hatline.inference.covariance import Covariance, residual_deviation
from hatline.inference.distributions import f_p_value, t_multiplier, t_p_value
from hatline.numerics.double import Floats, lengths, rounded, scaled
from hatline.solvers.normal_equations import LeastSquares
from hatline.solvers.plane import plane_through

FIGURES = (
    *("nobs", "df_resid", "objective", "sigma", "r2", "adj_r2", "f", "f_p"),
    *("loglik", "aic", "bic", "condition", "precision"),
)


@dataclass
class Model:
    design: Design
    tally: Tally
    least_squares: LeastSquares
    covariance: Covariance
    remarks: tuple[str, ...]  # on what was done to the data

    @property
    def coef(self) -> Floats:
        return self.least_squares.basis.everywhere(self.least_squares.coefficients)

    @property
    def se(self) -> Floats:
        basis = self.least_squares.basis
        return basis.everywhere(self.covariance.standard_errors(basis.to_coefficients))

    @property
    def t(self) -> Floats:
        se = self.se
        return self.coef / np.where(se > 0, se, np.nan)

    @property
    def p(self) -> Floats:
        return np.asarray(t_p_value(self.t, self.covariance.df))

    def tidy(self, level: float = 0.95) -> dict[str, Any]:
        coef, se = self.coef, self.se
        margin = se * t_multiplier(level, self.covariance.df)
        columns = {"term": self.design.names, "coef": coef, "se": se, "t": self.t, "p": self.p}
        return columns | {"ci_low": coef - margin, "ci_high": coef + margin}

    def glance(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIGURES}

    @property
    def nobs(self) -> int:
        return self.tally.used

    @property
    def rank(self) -> int:
        return self.least_squares.basis.rank

    @property
    def df_resid(self) -> int:
        return self.nobs - self.rank

    @property
    def df_model(self) -> int:
        return self.rank - self.design.intercept

    @property
    def objective(self) -> float:
        return self.least_squares.squares

    @property
    def sigma(self) -> float:
        return residual_deviation(self.least_squares)

    @property
    def r2(self) -> float:
        """Explained over total squares: about the mean, or about zero without an intercept."""
        explained = float(lengths(self.least_squares.effects[int(self.design.intercept) :]))
        total = math.hypot(explained, self.least_squares.residual_length)
        return (explained / total) ** 2 if total else math.nan

    @property
    def adj_r2(self) -> float:
        if not self.df_resid:
            return math.nan
        return 1 - (1 - self.r2) * (self.nobs - self.design.intercept) / self.df_resid

    @cached_property
    def f(self) -> float:
        """The basis is triangular, so all the slopes are 0 just when θ is, after its first."""
        slopes = slice(int(self.design.intercept), None)
        return self.covariance.wald(np.eye(self.rank)[slopes], self.least_squares.effects[slopes])

    @property
    def f_p(self) -> float:
        return float(f_p_value(self.f, self.df_model, self.covariance.df))

    @property
    def loglik(self) -> float:
        if not (length := self.least_squares.residual_length):
            return math.nan
        log_variance = 2 * math.log(length) - math.log(self.nobs)
        return (self.tally.log_weights - self.nobs * (math.log(2 * math.pi) + 1 + log_variance)) / 2

    @property
    def aic(self) -> float:
        return 2 * (self.rank + 1) - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * (self.rank + 1) - 2 * self.loglik

    @cached_property
    def condition(self) -> float:
        return condition_number(self.least_squares, self.design)

    @property
    def precision(self) -> str:
        fit = self.least_squares
        return "double-double" if fit.moments.exact or fit.refined else "float64"

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.remarks, *self._undefined())

    def squares_at(self, coefficients: Floats) -> float:
        """The minimum plus δᵀAδ, where δ leads from the least-squares solution to these."""
        fit = self.least_squares
        moments = fit.moments.about(fit.plane.shift)
        with np.errstate(all="ignore"):
            plane = plane_through(coefficients, self.design, fit.plane.shift)
            step = scaled(plane.direction - fit.plane.direction, moments.units)
            return fit.squares + max(float(rounded(step @ (moments.gram @ step))), 0.0)

    def _undefined(self) -> list[str]:
        if not self.df_resid:
            return [
                "There are only as many rows as coefficients, so the fit passes through every row "
                "and standard errors and tests are undefined."
            ]
        if math.isnan(self.r2):
            return ["The response is constant, so R², F and p-values are undefined."]
        if not self.least_squares.residual_length:
            return [
                "The fit is perfect: standard errors are 0, and t, F, p-values and the likelihood "
                "are undefined."
            ]
        return [] if self.df_model else ["There are no slopes to test, so F is undefined."]
