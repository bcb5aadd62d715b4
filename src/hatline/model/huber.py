"""The model of Huber's loss."""

import math
from functools import cached_property

import numpy as np

from hatline.design.data import Data
from hatline.design.design import Design
from hatline.inference.covariance import Covariance
from hatline.model.model import Model
from hatline.numerics.double import Floats
from hatline.options import Options
from hatline.solvers.huber import MOST_PASSES, Sums, huber, loss_of
from hatline.solvers.normal_equations import LeastSquares
from hatline.solvers.plane import plane_through
from hatline.solvers.solution import Solution


class HuberModel(Model):
    r2_name, sigma_name = "", "robust scale of the residuals"

    @staticmethod
    @np.errstate(all="ignore")
    def solved(fit: LeastSquares, design: Design, data: Data | None, options: Options) -> Solution:
        assert data
        best, count = huber(fit, data), fit.moments.count
        coefficients = np.where(fit.basis.kept, best.plane.coefficients(design), np.nan)
        figures = {"scale": best.scale, "error_scale": math.nan if fit.residual_length else 0.0}
        if best.sums is None:
            note = "Over half the rows lie on the fit, so the scale is 0 and errors are undefined."
            notes = (note,) if fit.residual_length else ()
            return Solution(best.plane, coefficients, 0.0, notes, figures=figures)
        figures["error_scale"] = best.scale * _error_factor(best.sums, count, fit.basis.rank)
        note = f"Far rows count for less: {count - best.sums.inside:,} of the {count:,}."
        warning = (
            f"The fit had not settled after {MOST_PASSES:,} passes, as happens when nearly half "
            'the rows are outliers. Try loss="absolute".'
        )
        objective, warnings = (
            best.sums.loss * best.scale * best.scale,
            (warning,) * (not best.is_settled),
        )
        return Solution(best.plane, coefficients, objective, (note,), warnings, figures)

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
        scale = self.solution.figures["error_scale"] if self.df_resid else math.nan
        return Covariance("asymptotic", self.df_resid, scale)

    @property
    def sigma(self) -> float:
        return self.solution.figures["scale"]

    def undefined(self) -> list[str]:
        return [*super().undefined(), "R² and the likelihood are not defined for this loss."]


def _error_factor(sums: Sums, count: int, rank: int) -> float:
    """√(mean ψ²) / mean ψ', with Huber's correction for a small sample."""
    share = sums.inside / count
    correction = 1 + rank * (1 - share) / (share * (count - 1))
    return math.sqrt(sums.psi_squares / (count - rank)) * correction / share
