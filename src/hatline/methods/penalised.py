"""The model of least squares with penalised or nonnegative slopes."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from hatline.design.design import Design
from hatline.inference.covariance import Covariance
from hatline.linalg.double import Floats, lengths, rounded
from hatline.options import Options, is_number
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.solvers.estimate import Estimate, squares_at
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.penalised import Standardised, ridge_planes
from hatline.solvers.plane import Plane, plane_through
from hatline.solvers.validation import Table, validated


class PenalisedModel(Model):
    has_errors = False

    @classmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        fits = least_squares(passes)
        ridges = _shared_ridge([fit for _, fit in fits], passes.design, options)
        estimates = ridges or [_estimate(fit, rows, options) for rows, fit in fits]
        return [cls(rows, options, e, fit) for (rows, fit), e in zip(fits, estimates, strict=True)]

    @property
    def method(self) -> str:
        options = self.options
        penalties = [f"{name} {size:.4g}" for name, size in self.estimate.figures.items() if size]
        units = " on standardized columns" if options.standardize else ""
        restraints = [" and ".join(penalties) + units] * bool(penalties)
        restraints += ["nonnegative slopes"] * options.nonnegative
        return f"least squares ({', '.join(restraints) or 'a penalty of 0'})"

    @property
    def objective_name(self) -> str:
        return "penalties plus half the mean squared residual"

    @np.errstate(all="ignore")
    def loss_at(self, coefficients: Floats) -> float:
        fit, design = self.least_squares, self.design
        problem = Standardised.of(fit.moments, design.intercept, self.options.standardize)
        plane = plane_through(coefficients, design, fit.plane.shift)
        return penalised_objective(fit, problem, plane, **self.estimate.figures)

    @cached_property
    def covariance(self) -> Covariance:
        return Covariance("no", self.df_resid, math.nan)

    @property
    def r2(self) -> float:
        fit = self.least_squares
        total = math.hypot(lengths(fit.effects[int(self.design.intercept) :]), fit.residual_length)
        squares = float(squares_at(fit, self.estimate.plane.direction[:, None])[0])
        return 1 - squares / total / total if total else math.nan

    def undefined(self) -> list[str]:
        return [
            "Restrained slopes are biased on purpose, so no standard errors or tests are given."
        ]


def _shared_ridge(fits: list[LeastSquares], design: Design, options: Options) -> list[Estimate]:
    """Every response's estimate, if there are many, one ridge and no other restraint."""
    ridge = options.ridge
    if not (len(fits) > 1 and is_number(ridge) and ridge) or options.lasso or options.nonnegative:
        return []
    with np.errstate(all="ignore"):
        problems = [Standardised.of(f.moments, design.intercept, options.standardize) for f in fits]
        return [
            Estimate(
                plane,
                plane.coefficients(design),
                penalised_objective(fit, problem, plane, ridge, 0.0),
                figures={"ridge": ridge, "lasso": 0.0},
            )
            for fit, problem, plane in zip(
                fits, problems, ridge_planes(problems, ridge) or [], strict=False
            )
        ]


def penalised_objective(
    fit: LeastSquares, problem: Standardised, plane: Plane, ridge: float, lasso: float
) -> float:
    slopes = rounded(plane.direction)[1:-1] * problem.deviations
    weight = np.ldexp(rounded(fit.moments.gram)[0, 0], 2 * fit.moments.units[0])
    penalties = (lasso and lasso * abs(slopes).sum()) + (ridge and ridge / 2 * slopes @ slopes)
    return float(squares_at(fit, plane.direction[:, None])[0] / weight / 2 + penalties)


@np.errstate(all="ignore")
def _estimate(fit: LeastSquares, passes: Passes, options: Options) -> Estimate:
    problem = Standardised.of(fit.moments, passes.design.intercept, options.standardize)
    ridge, lasso, notes = options.ridge or 0.0, options.lasso or 0.0, []
    table: Table = {}
    if not (is_number(ridge) and is_number(lasso)):
        table, best = validated(problem, passes, options)
        ridge, lasso = float(table["ridge"][best]), float(table["lasso"][best])
        notes.append(
            f"Cross-validation chose among {len(table['error'])} penalties, with a mean "
            f"squared error of {table['error'][best]:.6g}"
            + {0: " at the strongest.", len(table["error"]) - 1: " at the weakest."}.get(best, ".")
        )
    plane, coefficients, fault = fit.plane, fit.basis.everywhere(fit.coefficients), 0.0
    if ridge or lasso or options.nonnegative:
        u, fault = problem.solve(
            ridge, lasso, options.nonnegative, np.zeros(passes.design.width - 2)
        )
        plane = problem.plane(problem.polished(u, ridge, lasso, options.nonnegative))
        coefficients = plane.coefficients(passes.design)
        if not (ridge or fit.basis.kept.all()):
            notes.append("Some columns are dependent, so other slopes may do equally well.")
    objective = penalised_objective(fit, problem, plane, ridge, lasso)
    warnings = [f"The solver stopped with a gradient of {fault:.2g}, not 0."] * bool(fault)
    figures = {"ridge": ridge, "lasso": lasso}
    return Estimate(plane, coefficients, objective, (*notes,), (*warnings,), figures, table)
