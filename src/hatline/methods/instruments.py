"""The model of two-stage least squares, with its first stages and its tests."""

import math
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from hatline.design.columns import RESPONSE
from hatline.errors import HatlineError, listed, quoted
from hatline.inference.covariance import Covariance, classical
from hatline.inference.distributions import chi_square_p_value, f_p_value
from hatline.linalg.double import Floats, widened
from hatline.linalg.moments import Moments
from hatline.methods.squares import SquaresModel, covariance_of, estimate_of
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.solvers.instruments import SecondStage, Stages
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import plane_through

WEAK = 10  # a first stage's F below this is Staiger and Stock's sign of weak instruments
_MOMENTS = ("centre", "products", "rounding_scale", "exponents")


class InstrumentsModel(SquaresModel):
    """Its least-squares fit is on [X, D̂], while its rows and residuals are those of [X, D]."""

    stages: Stages  # a saved model has neither of these
    stage: SecondStage
    equation: Moments  # of [1, X, D, y]
    added: int  # how many instruments the exogenous predictors do not already explain

    deferred: ClassVar[tuple[str, ...]] = ("covariance", "first_tests", "tests")

    @classmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        stages = Stages(passes)
        first = [SquaresModel(own, options, estimate_of(fit), fit) for own, fit in stages.first]
        models = []
        for stage in stages.second():
            model = cls(stage.passes, options, estimate_of(stage.fit), stage.fit)
            model.stages, model.stage, model.first_stages = stages, stage, first
            model.equation = stage.passes.moments()
            model.added = first[0].basis.rank - stages.exogenous_rank(stage.fit, model.design)
            models.append(model)
        return models

    @property
    def method(self) -> str:
        return "two-stage least squares"

    def loss_at(self, coefficients: Floats) -> float:
        direction = plane_through(coefficients, self.design, self.equation.shift).direction
        return max(float(self.equation.between(direction, widened(direction))), 0.0)

    @cached_property
    def covariance(self) -> Covariance:
        return covariance_of(self.stage.scored, self.stages.read, self.options)

    def at_minimum(self, what: str) -> LeastSquares:
        return Model.at_minimum(self, what)

    @property
    def explained_share(self) -> float:
        """It is below 0 where the equation fits worse than the mean, as it may."""
        total = float(self.equation.lengths()[not self.design.intercept][RESPONSE])
        return self.least_squares.share_explained(total)

    @property
    def loglik(self) -> float:
        return math.nan

    @property
    def strengths(self) -> dict[str, tuple[float, float]]:
        names = [first.design.response for first in self.first_stages]
        return dict(zip(names, self.first_tests, strict=True))

    @cached_property
    def first_tests(self) -> list[tuple[float, float]]:
        tests = []
        for first in self.first_stages:
            try:
                covariance = first.covariance
            except HatlineError:  # the rows have changed since the fit
                covariance = classical(first.least_squares)
            tests.append(_last_columns(first.least_squares, covariance, self.added))
        return tests

    @cached_property
    def tests(self) -> list[float]:
        """Wu and Hausman's F and its p, then Sargan's n R² and its p."""
        fit, (passes, wider) = self.least_squares, self.stages.with_predicted(self.stage)
        covariance = covariance_of(wider, passes, self.options)
        spare = self.first_stages[0].basis.rank - fit.basis.rank
        sargan = math.nan
        if spare and fit.residual_length:
            explained = self.stages.explained_length(self.stage)
            sargan = self.nobs * (explained / fit.residual_length) ** 2
        exogeneity = _last_columns(wider, covariance, wider.basis.rank - fit.basis.rank)
        return [*exogeneity, sargan, chi_square_p_value(sargan, spare)]

    def checks(self) -> dict[str, Any]:
        names = [*(f"first_stage[{name}]" for name in self.strengths), "wu_hausman", "sargan"]
        statistics, p = np.reshape(np.append(self.first_tests, self.tests), (-1, 2)).T
        return {"check": names, "statistic": statistics, "p": p}

    def own_parts(self) -> dict[str, Any]:
        moments = self.equation
        parts = moments.shift, moments.gram, moments.rounding_scale, moments.exponents
        return {"instruments": self.added, "equation": dict(zip(_MOMENTS, parts, strict=True))}

    def restore(self, parts: dict[str, Any]) -> None:
        self.added = parts["instruments"]
        self.equation = Moments(self.nobs, *(parts["equation"][key] for key in _MOMENTS))

    def undefined(self) -> list[str]:
        notes = super().undefined()
        if weak := [f"{f:.3g} for {quoted(n)}" for n, (f, _) in self.strengths.items() if f < WEAK]:
            notes.append(
                f"The instruments are weak: the first stage's F is {listed(weak)}, below {WEAK}. "
                "The estimates lean towards those of least squares, and the intervals and "
                "p-values cannot be trusted."
            )
        errors = self.se[-len(self.first_stages) :]
        for first, (f, _), se in zip(self.first_stages, self.first_tests, errors, strict=True):
            if math.isnan(f) and not math.isnan(se):
                name = first.design.response
                reason = "its covariance is singular, as with no more clusters than instruments"
                if not first.least_squares.residual_length:
                    reason = "that stage fits it exactly, so it is in effect taken as exogenous"
                notes.append(f"The first stage's F is undefined for {quoted(name)}: {reason}.")
        return notes


def _last_columns(fit: LeastSquares, covariance: Covariance, count: int) -> tuple[float, float]:
    """F and p for the hypothesis that the last columns add nothing. The basis is triangular."""
    tested = slice(fit.basis.rank - count, None)
    f, df = covariance.test(np.eye(fit.basis.rank)[tested], fit.effects[tested])
    return f, float(f_p_value(f, count, df))
