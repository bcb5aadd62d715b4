"""The model of Huber's loss."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from hatline.design.columns import ONES
from hatline.errors import setting
from hatline.inference.covariance import Covariance
from hatline.linalg.double import Floats
from hatline.options import Options
from hatline.passes.freedom import Freedom
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.solvers.digits import EXACT_NOISE
from hatline.solvers.estimate import Estimate
from hatline.solvers.huber import CORNER, MOST_PASSES, HuberSums, huber, loss_of
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.plane import Plane, plane_through

NO_SCALE = "Over half the rows lie on the fit, so the scale is 0 and errors are undefined."


class ScaledModel(Model):
    """A loss of the residuals over a robust scale, which is found with the coefficients."""

    r2_name, sigma_name = "", "robust scale of the residuals"

    @property
    def sigma(self) -> float:
        return self.estimate.figures["scale"]

    def undefined(self) -> list[str]:
        others = [] if NO_SCALE in self.remarks else super().undefined()
        return [*others, "R² and the likelihood are not defined for this loss."]


class HuberModel(ScaledModel):
    @classmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        fits = least_squares(passes)
        return [cls(rows, options, _estimate(fit, rows), fit) for rows, fit in fits]

    @property
    def method(self) -> str:
        return "Huber's loss"

    @property
    def objective_name(self) -> str:
        return "sum of Huber losses at that scale"

    def loss_at(self, coefficients: Floats) -> float:
        return loss_of(
            self.rows(), plane_through(coefficients, self.design, self.basis.shift), self.sigma
        )

    @cached_property
    def covariance(self) -> Covariance:
        scale = self.estimate.figures["error_scale"] if self.df_resid else math.nan
        return Covariance("asymptotic", self.df_resid, scale)

    def row_weights(self, u: Floats) -> Floats:
        return CORNER / np.maximum(abs(u), CORNER)


def coefficients_of(plane: Plane, fit: LeastSquares, passes: Passes) -> Floats:
    """With NaN for the aliased, and 0 for the slopes of a plane that is flat but for rounding."""
    coefficients = np.where(fit.basis.kept, plane.coefficients(passes.design), np.nan)
    if passes.design.intercept:
        noise = EXACT_NOISE * abs(coefficients[ONES]) * math.sqrt(fit.joint.total_weight)
        is_noise = abs(coefficients) <= fit.basis.everywhere(noise * fit.basis.per_sigma)
        if (is_noise | ~fit.basis.kept)[1:].all():
            coefficients[is_noise] = 0.0
    return coefficients


def _error_factor(sums: HuberSums, freedom: Freedom) -> float:
    """√(mean ψ²) / mean ψ', with Huber's correction for a small sample."""
    count, rank = int(freedom.observations), int(freedom.rank)
    share = sums.inside / count
    correction = 1 + rank * (1 - share) / (share * (count - 1))
    return math.sqrt(sums.psi_squares / freedom.residual) * correction / share


@np.errstate(all="ignore")
def _estimate(fit: LeastSquares, passes: Passes) -> Estimate:
    best, count = huber(fit, passes), fit.freedom.observations
    coefficients = coefficients_of(best.plane, fit, passes)
    figures = {"scale": best.scale, "error_scale": math.nan if fit.residual_length else 0.0}
    if best.sums is None:
        notes = (NO_SCALE,) if fit.residual_length else ()
        return Estimate(best.plane, coefficients, 0.0, notes, figures=figures)
    figures["error_scale"] = best.scale * _error_factor(best.sums, fit.freedom)
    note = f"Far rows count for less: {count - best.sums.inside:,} of the {count:,}."
    warning = (
        f"The fit had not settled after {MOST_PASSES:,} passes, as happens when nearly half "
        f"the rows are outliers. Try {setting('loss', 'absolute')}."
    )
    objective, warnings = (
        best.sums.loss * best.scale * best.scale,
        (warning,) * (not best.is_settled),
    )
    return Estimate(best.plane, coefficients, objective, (note,), warnings, figures)
