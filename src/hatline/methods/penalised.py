"""The model of least squares with penalised or nonnegative slopes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np

from hatline.design.columns import PREDICTORS, RESPONSE
from hatline.design.design import Design
from hatline.design.ranges import Ranges
from hatline.design.widths import ALWAYS_TALL, MOST_FORMED, MOST_TALL
from hatline.errors import HatlineError, counted
from hatline.inference.conditioning import condition_number
from hatline.inference.covariance import Covariance
from hatline.linalg.double import Floats, Integers, rounded
from hatline.options import Options
from hatline.passes.freedom import Freedom
from hatline.passes.passes import Passes
from hatline.passes.wide import WidePasses
from hatline.results.model import Model
from hatline.solvers.estimate import squares_at
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.penalties.outcomes import Figures, outcome_of, strongest
from hatline.solvers.penalties.problem import PenalisedProblem
from hatline.solvers.penalties.refinement import gradient_of_rows
from hatline.solvers.penalties.routes import problem_of
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.tall import Tall
from hatline.solvers.penalties.validation import Table, folds_for, validated
from hatline.solvers.penalties.wide import Wide
from hatline.solvers.plane import Plane, plane_through
from hatline.threads import one_blas_thread

MOST_SAVED = 500  # columns whose moments a saved model keeps


class PenalisedModel(Model):
    """Only on the tall route does it have a least-squares fit."""

    has_errors = False
    figures: Figures
    conditioning: Callable[[], float]  # all the responses share it

    @classmethod
    @np.errstate(all="ignore")
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        folds = folds_for(options)
        is_plain = not (options.ridge or options.lasso or options.nonnegative)
        widest = min(max(passes.tally.used, ALWAYS_TALL), MOST_FORMED - 1) if is_plain else None
        problem = problem_of(passes, options.standardize, folds, widest)
        if folds:
            return cls.at(problem, passes, options, validated(problem, passes, options, folds))
        penalty = Penalty(options.ridge or 0.0, options.lasso or 0.0, options.nonnegative)
        responses = range(len(passes.design.responses))
        chosen = [(penalty._replace(response=j), Table()) for j in responses]
        return cls.at(problem, passes, options, chosen)

    @classmethod
    @np.errstate(all="ignore")
    def at(
        cls,
        problem: PenalisedProblem,
        passes: Passes,
        options: Options,
        chosen: Sequence[tuple[Penalty, Table]],
    ) -> list[Self]:
        """With each response's penalty, and the table that it was chosen from."""
        design, models = passes.design, []
        conditioning = cache(partial(_condition, problem.fits[:1], design.for_response(0)))
        if not problem.fits:
            design.ranges = Ranges()  # among so many columns, a new row is always outside some
        with one_blas_thread():
            solutions = problem.solutions([penalty for penalty, _ in chosen])
            for solution, (penalty, table) in zip(solutions, chosen, strict=True):
                own = passes.for_response(penalty.response)
                estimate, figures = outcome_of(problem, own, solution, table)
                fit = problem.fits[penalty.response] if problem.fits else None
                model = cls(own, options, estimate, fit)
                model.figures, model.conditioning = figures, conditioning
                models.append(model)
        return models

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

    @property
    def penalty(self) -> Penalty:
        figures = self.estimate.figures
        return Penalty(figures["ridge"], figures["lasso"], self.options.nonnegative)

    @np.errstate(all="ignore")
    def loss_at(self, coefficients: Floats) -> float:
        problem = self._problem
        if fit := self.base_fit:
            plane = plane_through(coefficients, self.design, fit.plane.shift)
            squares = squares_at(fit, plane.direction[:, None])[0] / fit.joint.total_weight
        else:
            plane = plane_through(coefficients, self.design, problem.scaling.shift)
            size = problem.scaling.size_of(0)
            squares = gradient_of_rows(problem, self.rows(), 0)(plane)[2] * size * size
        slopes = coefficients[int(self.design.intercept) :]
        return float(squares / 2 + problem.scaling.cost(slopes, self.penalty))

    @np.errstate(all="ignore")
    def slopes_along_path(self) -> Floats:
        """A row for each row of the table of penalties, fitted to all the rows of data."""
        problem, table = self._problem, self.estimate.table
        pairs = zip(table["ridge"], table["lasso"], strict=True)
        solutions = problem.solutions([Penalty(*pair, self.options.nonnegative) for pair in pairs])
        planes = (problem.scaling.plane(solution.u, 0) for solution in solutions)
        return np.array([-rounded(plane.direction)[PREDICTORS] for plane in planes])

    @property
    def _problem(self) -> PenalisedProblem:
        columns, standardize = self.design.columns, self.options.standardize
        if self.base_fit:
            return Tall(self.base_fit.moments, columns, standardize)
        self._require_rows()
        return Wide(WidePasses.of(self.rows(), is_fresh=False), columns, standardize)

    @cached_property
    def least_squares(self) -> LeastSquares:
        """On the wide route it is found on request, where the columns are few enough."""
        count = self.design.columns.input_count
        if not self.base_fit and count <= min(max(self.nobs, MOST_TALL), MOST_FORMED):
            self._require_rows()
            return least_squares(self.rows())[0][1]
        return super().least_squares

    def _require_rows(self) -> None:
        if self.passes.source is None:
            raise HatlineError(
                "This needs the rows, or the products of every pair of columns. A saved or pickled "
                "model has no rows, and one with a penalty and so many columns does not keep the "
                "products. Fit it again."
            )

    def as_saved(self) -> Self:
        if self.design.columns.predictor_count <= MOST_SAVED and self.base_fit:
            return self
        if np.isnan(self.coef).any():  # predictions must then be checked against the moments
            return self
        plane = self.estimate.plane
        plane = Plane(np.where(rounded(plane.direction) != 0, plane.shift, 0.0), plane.direction)
        saved = replace(self, estimate=replace(self.estimate, plane=plane), base_fit=None)
        saved.restore(self.own_parts())
        return saved

    def own_parts(self) -> dict[str, Any]:
        return asdict(self.figures) | {"condition": self.condition}

    def restore(self, parts: dict[str, Any]) -> None:
        parts = parts or self._parts_from_moments()
        self.figures = Figures(parts["r2"], parts["rank"], parts["shown"], parts["precision"])
        self.conditioning = lambda: parts["condition"]

    @np.errstate(all="ignore")
    def _parts_from_moments(self) -> dict[str, Any]:
        """For the first format, which always had them."""
        fit, scaling = self.least_squares, self._problem.scaling
        squares = squares_at(fit, self.estimate.plane.direction[:, None])[0]
        total = fit.joint.total_weight * scaling.size_of(0) ** 2
        u = (rounded(self.estimate.plane.direction) * scaling.sizes)[PREDICTORS]
        r2 = 1 - squares / total if scaling.usable[RESPONSE] else math.nan
        figures = Figures(
            r2, fit.basis.rank, strongest(u, self.design.intercept), super().precision
        )
        return asdict(figures) | {"condition": _condition([fit], self.design)}

    @cached_property
    def covariance(self) -> Covariance:
        return Covariance("no", self.df_resid, math.nan)

    @property
    def freedom(self) -> Freedom:
        return self.passes.freedom(self.figures.rank)

    @property
    def r2(self) -> float:
        return float(self.figures.r2)

    @property
    def se(self) -> Floats:
        return np.full(len(self.coef), np.nan)

    @property
    def f(self) -> float:
        return math.nan

    @property
    def condition(self) -> float:
        return self.conditioning()

    @property
    def precision(self) -> str:
        return self.figures.precision

    @property
    def shown(self) -> Integers:
        return self.figures.shown

    def undefined(self) -> list[str]:
        notes = [
            "Restrained slopes are biased on purpose, so no standard errors or tests are given."
        ]
        slopes = self.coef[int(self.design.intercept) :]
        kept, shown = np.count_nonzero(slopes), len(self.shown) - self.design.intercept
        if shown < len(slopes):
            which = "those" if shown == kept else f"the {shown} that move the fit most"
            notes.append(
                f"The fit keeps {kept:,} of {counted(len(slopes), 'slope')}, and the summary shows "
                f"{which}. coef and tidy() have them all."
            )
        return notes


def _condition(fits: Sequence[LeastSquares], design: Design) -> float:
    return condition_number(fits[0], design) if fits else math.nan
