"""The model of least squares with penalised or nonnegative slopes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np

from hatline.design.columns import ONES, PREDICTORS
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
from hatline.results.model import MOST_SHOWN, Model
from hatline.solvers.estimate import Estimate, squares_at
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.penalties.problem import Minimum, Problem, Solution
from hatline.solvers.penalties.refinement import check_penalty_shows, gradient_of_rows
from hatline.solvers.penalties.routes import problem_of
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.tall import Tall
from hatline.solvers.penalties.validation import Table, folds_for, validated
from hatline.solvers.penalties.wide import Wide
from hatline.solvers.plane import Plane, plane_through
from hatline.threads import one_blas_thread

MOST_SAVED = 500  # columns whose moments a saved model keeps
ALL_SHOWN = 30  # with more slopes than this, a summary leaves out those that are 0


class PenalisedModel(Model):
    """Only on the tall route does it have a least-squares fit."""

    has_errors = False
    # What is known without the moments:
    explained: float
    rank: int
    strongest: Integers  # the coefficients that a summary shows
    arithmetic: str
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
        return cls.at(
            problem, passes, options, [(penalty._replace(response=j), {}) for j in responses]
        )

    @classmethod
    @np.errstate(all="ignore")
    def at(
        cls,
        problem: Problem,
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
                check_penalty_shows(problem, own, penalty)
                model = cls._of(problem, own, options, solution, table)
                model.conditioning = conditioning
                models.append(model)
        return models

    @classmethod
    def _of(
        cls, problem: Problem, passes: Passes, options: Options, solution: Solution, table: Table
    ) -> Self:
        penalty, scaling, design = solution.penalty, problem.scaling, passes.design
        fit = problem.fits[penalty.response] if problem.fits else None
        size, notes = scaling.size_of(penalty.response), _choice(table, penalty)
        if fit and not (penalty.ridge or penalty.is_signed):
            unexplained = (fit.residual_length / fit.joint.lengths()[1][ONES] / size) ** 2
            found = Minimum(penalty, fit.plane, 0.0, unexplained)
            coefficients = fit.basis.everywhere(fit.coefficients)
        else:
            found = problem.finished(solution, passes)
            found = found._replace(plane=scaling.stiffened(found.plane, penalty.ridge))
            coefficients = found.plane.coefficients(design)
        slopes = -rounded(found.plane.direction)[PREDICTORS]
        usable = scaling.usable[scaling.columns.with_response(penalty.response)]
        count = int(usable[PREDICTORS].sum()) + design.intercept
        rank = fit.basis.rank if fit else min(count, passes.tally.used)
        if not penalty.ridge and rank < len(coefficients):
            if penalty.is_signed and (fit or not penalty.lasso):
                notes.append("Some columns are dependent, so other slopes may do equally well.")
            elif not (fit or penalty.is_signed):
                notes.append("Of all the slopes that fit equally well, these are the shortest.")
        objective = found.unexplained * size * size / 2 + scaling.cost(slopes, penalty)
        stopped = f"The solver stopped with a gradient of {found.fault:.2g}, not 0."
        figures = {"ridge": penalty.ridge, "lasso": penalty.lasso}
        warnings = (stopped,) * bool(found.fault)
        estimate = Estimate(
            found.plane, coefficients, objective, (*notes,), warnings, figures, table
        )
        model = cls(passes, options, estimate, fit)
        model.explained, model.rank = 1 - found.unexplained if usable[-1] else math.nan, rank
        model.strongest = _strongest(solution.u, design.intercept)
        is_exact = found.plane.exact or (fit and (fit.joint.exact or fit.refined))
        model.arithmetic = "double-double" if is_exact else "float64"
        return model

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
    def _problem(self) -> Problem:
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
        if self.design.columns.input_count - 1 <= MOST_SAVED and self.base_fit:
            return self
        if np.isnan(self.coef).any():  # predictions must then be checked against the moments
            return self
        plane = self.estimate.plane
        plane = Plane(np.where(rounded(plane.direction) != 0, plane.shift, 0.0), plane.direction)
        saved = replace(self, estimate=replace(self.estimate, plane=plane), base_fit=None)
        saved.restore(self.own_parts())
        return saved

    def own_parts(self) -> dict[str, Any]:
        figures = {"r2": self.r2, "rank": self.rank, "condition": self.condition}
        return figures | {"shown": self.strongest, "precision": self.precision}

    def restore(self, parts: dict[str, Any]) -> None:
        parts = parts or self._parts_from_moments()
        self.explained, self.rank, self.strongest = parts["r2"], parts["rank"], parts["shown"]
        self.arithmetic, self.conditioning = parts["precision"], lambda: parts["condition"]

    @np.errstate(all="ignore")
    def _parts_from_moments(self) -> dict[str, Any]:
        """For the first format, which always had them."""
        fit, scaling = self.least_squares, self._problem.scaling
        squares = squares_at(fit, self.estimate.plane.direction[:, None])[0]
        total = fit.joint.total_weight * scaling.size_of(0) ** 2 if scaling.usable[-1] else math.nan
        u = (rounded(self.estimate.plane.direction) * scaling.sizes)[PREDICTORS]
        figures = {"r2": 1 - squares / total, "rank": fit.basis.rank}
        figures |= {"condition": _condition([fit], self.design), "precision": super().precision}
        return figures | {"shown": _strongest(u, self.design.intercept)}

    @cached_property
    def covariance(self) -> Covariance:
        return Covariance("no", self.df_resid, math.nan)

    @property
    def freedom(self) -> Freedom:
        return self.passes.freedom(self.rank)

    @property
    def r2(self) -> float:
        return float(self.explained)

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
        return self.arithmetic

    @property
    def shown(self) -> Integers:
        return self.strongest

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


def _condition(fits: Sequence[LeastSquares], design: Any) -> float:
    return condition_number(fits[0], design) if fits else math.nan


def _strongest(u: Floats, intercept: bool) -> Integers:
    places = np.arange(len(u)) if len(u) <= ALL_SHOWN else np.flatnonzero(u)
    if len(places) > MOST_SHOWN:
        places = np.sort(places[np.argpartition(-abs(u[places]), MOST_SHOWN)[:MOST_SHOWN]])
    return np.append(0, places + 1) if intercept else places


def _choice(table: Table, penalty: Penalty) -> list[str]:
    if not table:
        return []
    best = int(np.argmax((table["ridge"] == penalty.ridge) & (table["lasso"] == penalty.lasso)))
    return [
        f"Cross-validation chose among {len(table['error'])} penalties, with a mean "
        f"squared error of {table['error'][best]:.6g}"
        + {0: " at the strongest.", len(table["error"]) - 1: " at the weakest."}.get(best, ".")
    ]
