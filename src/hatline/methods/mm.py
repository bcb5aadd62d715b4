"""The model of the MM-estimate, which resists outliers in the predictors too."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from hatline.errors import setting
from hatline.inference.covariance import Covariance
from hatline.inference.mm import NAME, SandwichSums, covariance_of, sums_at
from hatline.linalg.double import Floats
from hatline.methods.huber import NO_SCALE, ScaledModel, coefficients_of
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.solvers.estimate import Estimate
from hatline.solvers.least_squares import least_squares
from hatline.solvers.mm.bisquare import EFFICIENT, closeness
from hatline.solvers.mm.search import MM, MOST_PASSES, loss_of, mm
from hatline.solvers.plane import plane_through

ALL_REJECTED = (
    "Every row that could decide some coefficient is far from the fit, and counts for nothing. "
    "Look for fill values, and make them missing."
)


class MMModel(ScaledModel):
    found: tuple[MM, SandwichSums | None]  # a saved model has the covariance in its place

    @classmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        models = []
        for rows, fit in least_squares(passes):
            best = mm(fit, rows, options.seed or 0)
            sums = sums_at(best, rows) if best.scale else None
            estimate = _estimate(best, sums, rows)
            if best.fit.basis.rank < fit.basis.rank:
                estimate.warnings += (ALL_REJECTED,)
            models.append(cls(rows, options, estimate, best.fit))
            models[-1].found = best, sums
        return models

    @property
    def method(self) -> str:
        return "MM-estimation"

    @property
    def objective_name(self) -> str:
        return "sum of bisquare losses at that scale"

    def loss_at(self, coefficients: Floats) -> float:
        plane = plane_through(coefficients, self.design, self.basis.shift)
        return loss_of(self.rows(), plane, self.sigma)

    def row_weights(self, u: Floats) -> Floats:
        return closeness(u, EFFICIENT) ** 2

    @cached_property
    def covariance(self) -> Covariance:
        best, sums = self.found
        if sums is None:
            is_perfect = best.plane is best.fit.plane and self.df_resid
            return Covariance(NAME, self.df_resid, 0.0 if is_perfect else math.nan)
        return covariance_of(best, sums)


@np.errstate(all="ignore")
def _estimate(best: MM, sums: SandwichSums | None, passes: Passes) -> Estimate:
    fit, figures = best.fit, {"scale": best.scale}
    coefficients = coefficients_of(best.plane, fit, passes)
    if sums is None:
        notes = () if best.plane is fit.plane else (NO_SCALE,)
        return Estimate(best.plane, coefficients, 0.0, notes, figures=figures)
    note = (
        f"Rows more than {EFFICIENT:.1f} scales from the fit count for nothing: "
        f"{sums.rejected:,} of the {fit.freedom.observations:,}."
    )
    warning = (
        f"The fit had not settled after {MOST_PASSES:,} passes. Try {setting('loss', 'absolute')}."
    )
    cutoff, warnings = EFFICIENT * best.scale, () if best.is_settled else (warning,)
    objective = sums.loss * cutoff * cutoff / 6
    return Estimate(best.plane, coefficients, objective, (note,), warnings, figures)
