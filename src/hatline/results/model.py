"""What every fitted model has, whatever its loss, and the figures that follow from that."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import RESPONSE
from hatline.design.design import Design
from hatline.errors import HatlineError
from hatline.inference.aliasing import entangled, undetermined
from hatline.inference.conditioning import condition_number
from hatline.inference.covariance import Covariance
from hatline.inference.distributions import f_p_value, t_multipliers, t_p_value, t_values
from hatline.linalg.double import Floats, Integers, Mask, widened
from hatline.options import Options
from hatline.passes.freedom import Freedom
from hatline.passes.passes import Passes
from hatline.passes.tally import Tally
from hatline.solvers.basis import Basis
from hatline.solvers.estimate import Estimate
from hatline.solvers.least_squares import LeastSquares

if TYPE_CHECKING:
    from hatline.passes.absorbed.effects import Effects

FIGURES = (
    *("nobs", "df_resid", "objective", "sigma", "r2", "adj_r2", "f", "f_p"),
    *("loglik", "aic", "bic", "condition", "precision"),
)


@dataclass
class Model(ABC):
    """A subclass for each method, in `methods`. It also holds a saved model, which has no rows."""

    passes: Passes = field(repr=False)
    options: Options  # with the keys of columns in place of any arrays
    estimate: Estimate
    base_fit: LeastSquares | None = None  # if the method asked for one: it supplies the basis
    remarks: tuple[str, ...] = ()  # on what was done to the data
    first_stages: Sequence[Model] = ()  # with instruments, for each endogenous column

    # What may need the rows, and so is worked out on request, or before they are let go.
    deferred: ClassVar[tuple[str, ...]] = ("covariance",)
    has_errors: ClassVar[bool] = True
    r2_name: ClassVar[str] = "R²"
    sigma_name: ClassVar[str] = "residual standard deviation"

    @classmethod
    @abstractmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        """A model for each response. The method asks the passes for whatever it needs."""

    @property
    @abstractmethod
    def method(self) -> str:
        """Such as "least squares"."""

    @property
    @abstractmethod
    def objective_name(self) -> str:
        """Such as "sum of squared residuals"."""

    @abstractmethod
    def loss_at(self, coefficients: Floats) -> float:
        """The objective at any coefficients."""

    @cached_property
    @abstractmethod
    def covariance(self) -> Covariance:
        """The covariance of θ, the coefficients in the orthonormal basis."""

    # The figures that a loss does not define are NaN.

    @property
    def sigma(self) -> float:
        return math.nan

    @property
    def r2(self) -> float:
        return math.nan

    @property
    def within_r2(self) -> float:
        return math.nan

    @property
    def adj_r2(self) -> float:
        return math.nan

    @property
    def loglik(self) -> float:
        return math.nan

    @property
    def aic(self) -> float:
        return 2 * (int(self.freedom.parameters) + 1) - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * (int(self.freedom.parameters) + 1) - 2 * self.loglik

    def slopes_along_path(self) -> Floats:
        """A row of slopes for each penalty that was tried."""
        raise HatlineError(f"A fit by {self.method} has no path of penalties.")

    def row_weights(self, u: Floats) -> Floats:
        """ψ(u) / u: how much the loss counts a row whose residual is u times sigma."""
        return np.ones_like(u)

    def rows(self) -> Passes:
        return self.passes

    @property
    def is_least_squares(self) -> bool:
        """Whether `at_minimum` gives the fit."""
        with suppress(HatlineError):
            return bool(self.at_minimum(""))
        return False

    def at_minimum(self, what: str) -> LeastSquares:
        """The least-squares fit, for something that is defined for no other."""
        others = ", test() and confidence intervals" * self.has_errors
        raise HatlineError(
            f"{what} rests on least squares with no penalty, but this fit is by {self.method}. "
            f"Fit again by plain least squares, or use the residuals{others}."
        )

    def required_covariance(self, what: str) -> Covariance:
        if not self.has_errors:
            raise HatlineError(
                f"{what} needs standard errors, which a fit by {self.method} does not have. "
                "Fit again by plain least squares."
            )
        return self.covariance

    def as_saved(self) -> Self:
        """Without what is too large to be worth saving."""
        return self

    def checks(self) -> dict[str, Any]:
        from hatline.inference.checks import checks

        return checks(self.at_minimum("Each check"), self.rows())

    def own_parts(self) -> dict[str, Any]:
        """What else this method saves: numbers, text, arrays, lists, and dicts of fixed keys."""
        return {}

    def restore(self, parts: dict[str, Any]) -> None:
        """Take back what `own_parts` gave."""
        vars(self).update(parts)

    @property
    def design(self) -> Design:
        return self.passes.design

    @cached_property
    def absorbed(self) -> Effects | None:
        """The effects of any absorbed factors, on this model's own columns."""
        return self.passes.effects and self.passes.effects.for_design(self.design)

    @property
    def level_counts(self) -> dict[str, int]:
        sizes = self.passes.effects.links.sizes if self.passes.effects else ()
        return dict(zip(self.design.absorbed, sizes, strict=True))

    @property
    def strengths(self) -> dict[str, tuple[float, float]]:
        """For each endogenous column, the F of the instruments in its first stage, and p."""
        return {}

    @property
    def tally(self) -> Tally:
        return self.passes.tally

    @property
    def least_squares(self) -> LeastSquares:
        if self.base_fit is None:
            raise HatlineError(
                "This needs the products of every pair of columns, which a model of so many "
                "columns does not keep. Fit again with fewer columns."
            )
        return self.base_fit

    @property
    def freedom(self) -> Freedom:
        return self.least_squares.freedom

    @property
    def basis(self) -> Basis:
        return self.least_squares.basis

    @property
    def coef(self) -> Floats:
        return self.estimate.coefficients

    @property
    def undetermined(self) -> Callable[[Batch], Mask]:
        """What marks the new rows whose prediction would depend on a NaN coefficient."""
        return partial(undetermined, self.least_squares)

    @property
    def entangled(self) -> Mask:
        """The coefficients that depend on which column was dropped. A penalty drops none."""
        if np.isnan(self.coef).any() and self.base_fit:
            return entangled(self.base_fit, self.design)
        return np.zeros(len(self.coef), dtype=bool)

    @property
    def shown(self) -> Integers:
        """The coefficients that a summary lists."""
        return np.arange(len(self.coef))

    @property
    def effects(self) -> Floats:
        """θ: the solution in the basis."""
        fit = self.least_squares
        if self.estimate.plane is fit.plane:
            return fit.effects
        # Not as a step from least squares, which a huge response would swamp.
        fitted = -widened(self.estimate.plane.direction)
        fitted[RESPONSE] = 0.0
        return fit.moments.about(fit.plane.shift).between(fitted, fit.basis.whitener)

    @property
    def se(self) -> Floats:
        basis, covariance = self.basis, self.covariance
        if covariance.middle is None:  # many responses share these lengths
            return basis.everywhere(covariance.scale * basis.per_sigma)
        return basis.everywhere(covariance.standard_errors(basis.to_coefficients))

    @property
    def t(self) -> Floats:
        return np.asarray(t_values(self.coef, self.se))

    @property
    def p(self) -> Floats:
        return np.asarray(t_p_value(self.t, self.term_df))

    @property
    def term_df(self) -> Any:
        return self.covariance.df if self.covariance.term_df is None else self.covariance.term_df

    def tidy(self, level: float = 0.95) -> dict[str, Any]:
        coef, se = self.coef, self.se
        margin = se * t_multipliers(level, self.term_df)
        own_df = {"df": self.term_df * np.ones(len(coef))} if self.options.cov == "CR2" else {}
        columns = {
            "term": self.design.names,
            **own_df,
            "coef": coef,
            "se": se,
            "t": self.t,
            "p": self.p,
        }
        return columns | {"ci_low": coef - margin, "ci_high": coef + margin}

    def glance(self) -> dict[str, Any]:
        names = (*FIGURES, "within_r2") if self.design.absorbed else FIGURES
        return {name: getattr(self, name) for name in names} | dict(self.estimate.figures)

    @property
    def nobs(self) -> int:
        return int(self.freedom.observations)

    @property
    def df_resid(self) -> int:
        return int(self.freedom.residual)

    @property
    def df_model(self) -> int:
        return int(self.freedom.rank - self.design.intercept)

    @property
    def objective(self) -> float:
        return self.estimate.objective

    @cached_property
    def f(self) -> float:
        """The basis is triangular, so all the slopes are 0 just when θ is, after its first."""
        slopes = slice(int(self.design.intercept), None)
        f = self.covariance.wald(np.eye(self.basis.rank)[slopes], self.effects[slopes])
        return f * self.covariance.shrinkage(self.df_model, self.covariance.df)

    @property
    def f_p(self) -> float:
        return float(f_p_value(self.f, self.df_model, self.covariance.df))

    @cached_property
    def condition(self) -> float:
        return condition_number(self.least_squares, self.design)

    @property
    def precision(self) -> str:
        fit = self.least_squares
        return "double-double" if fit.joint.exact or fit.refined else "float64"

    @property
    def notes(self) -> tuple[str, ...]:
        known = vars(self).get("covariance")
        return (*self.remarks, *(known.notes if known else ()), *self.undefined())

    def undefined(self) -> list[str]:
        """Why some of the figures are NaN."""
        fit = self.least_squares
        if not self.df_resid:
            return [
                "There are only as many rows as coefficients, so the fit passes through every row "
                "and standard errors and tests are undefined."
            ]
        if not (fit.residual_length or fit.effects[int(self.design.intercept) :].any()):
            if self.design.absorbed:
                return ["The effects fit the response exactly, so F and p-values are undefined."]
            return ["The response is constant, so R², F and p-values are undefined."]
        if not fit.residual_length:
            return [
                "The fit is perfect: standard errors are 0, and t, F, p-values and the likelihood "
                "are undefined."
            ]
        return [] if self.df_model else ["There are no slopes to test, so F is undefined."]
