"""Models for prediction: of one target or many, with finite coefficients whatever the rank."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from hatline.design.binding import Problem, array_problem
from hatline.design.design import Batch, Design
from hatline.design.matrix_design import MatrixDesign
from hatline.design.screening import Usable
from hatline.errors import warn
from hatline.formula.evaluation import as_numbers
from hatline.inference.aliasing import aliasing_warnings
from hatline.linalg.double import Floats, widened
from hatline.linalg.moments import Moments, in_range
from hatline.methods.penalised import penalised_objective
from hatline.methods.table import method_for
from hatline.options import Options
from hatline.passes.passes import Passes, check_any_used, notes_on
from hatline.passes.survey import Survey, Tally, surveyed
from hatline.results.model import Model
from hatline.solvers.estimate import Estimate
from hatline.solvers.least_squares import _least_squares as least_squares
from hatline.solvers.least_squares import unmet_promise
from hatline.solvers.minimum_norm import shortest
from hatline.solvers.normal_equations import LeastSquares
from hatline.solvers.penalised import Standardised
from hatline.solvers.responses import columns_for, in_same_basis, ridge_planes
from hatline.sources.source import Request, Source
from hatline.sources.tables import matrix_source


@dataclass
class _JointDesign(MatrixDesign):
    """Z = [1, X, Y]."""

    others: tuple[str, ...] = ()  # the keys of the targets after the first

    def request(self, new: bool = False) -> Request:
        return {**super().request(new), **dict.fromkeys(self.others, "number")}

    def batch(self, usable: Usable, exact: bool, new: bool = False) -> Batch:
        batch = super().batch(usable, exact, new)
        rows = batch.rows
        rows.dense += [as_numbers(usable.columns[key], key) for key in self.others]
        if rows.sparse:
            rows.places = np.array([0, *range(self.width - len(rows.dense), self.width)])
        return batch


@dataclass(kw_only=True)
class _FirstTarget(Passes):
    """Its rows, where a pass for exact moments serves the other targets too."""

    joint: Callable[[bool], Moments]

    def moments(self, exact: bool = False) -> Moments:
        return self.joint(exact).select(columns_for(0, self.design))


def fitted_targets(
    X: Any, targets: Sequence[Any], options: Sequence[Options]
) -> tuple[list[Model], Survey]:
    """A model for each target, by options that differ at most in their penalties; and the sums."""
    problems, source, design = _bound(X, targets, options)
    survey = _surveyed(source, design, problems[0].options, exact=False)
    tally, joint, single = survey.tally, survey.moments, problems[0].design
    assert joint
    rows = [Passes(problem.source, single, tally) for problem in problems]
    if len(rows) == 1:
        fits = [least_squares(single, joint, rows[0])]
        return _models(problems, tally, fits, rows), replace(survey, moments=fits[0].moments)
    moments = cache(Passes(source, design, tally).moments)
    shared = _FirstTarget(rows[0].source, single, tally, joint=moments)
    start = (
        joint.select(columns_for(0, single))
        if in_range(joint.rounding_scale)
        else shared.moments(True)
    )
    first = least_squares(single, start, shared)
    joint = moments(True) if first.moments.exact else joint
    with np.errstate(all="ignore"):
        fits = [first, *in_same_basis(first, joint, single, rows)]
    return _models(problems, tally, fits, rows), replace(survey, moments=joint)


def grown_targets(
    X: Any, targets: Sequence[Any], options: Sequence[Options], earlier: Survey | None
) -> tuple[list[Model], Survey]:
    """The same for these rows together with the earlier ones, from exact moments alone."""
    problems, source, design = _bound(X, targets, options)
    survey = _surveyed(source, design, problems[0].options, exact=True)
    if earlier and (before := earlier.moments):
        survey += replace(earlier, moments=replace(before, gram=widened(before.gram)))
    joint, single, no_rows = survey.moments, problems[0].design, [None] * len(problems)
    assert joint
    fits = [least_squares(single, joint.select(columns_for(0, single)), None)]
    if len(problems) > 1:
        with np.errstate(all="ignore"):
            fits += in_same_basis(fits[0], joint, single, no_rows)
    if shortfall := next(filter(None, map(unmet_promise, fits)), None):
        warn(shortfall)
    return _models(problems, survey.tally, fits, no_rows), survey


def finite_coefficients(models: Sequence[Model]) -> Floats:
    """A row for each target. Where columns are dependent, the slopes are the shortest."""
    return np.array(
        [
            shortest(model.estimate.plane, model.least_squares).coefficients(model.design)
            if np.isnan(model.coef).any()
            else model.coef
            for model in models
        ]
    )


def _bound(
    X: Any, targets: Sequence[Any], options: Sequence[Options]
) -> tuple[list[Problem], Source, Design]:
    """Each target's own problem, and the source and design of them all together."""
    problems = [array_problem(X, y, chosen) for y, chosen in zip(targets, options, strict=True)]
    single = problems[0].design
    if not (others := {f"y{j}": y for j, y in enumerate(targets[1:], 2)}):
        return problems, problems[0].source, single
    source = matrix_source(X, {"y": targets[0], **others, **options[0].columns})
    width = single.width + len(others)
    return (
        problems,
        source,
        _JointDesign(width, single.intercept, single.weights, others=(*others,)),
    )


def _surveyed(source: Source, design: Design, options: Options, exact: bool) -> Survey:
    survey = surveyed(source, design, options.missing, exact)
    check_any_used(survey.tally, source.title)
    return survey


def _models(
    problems: Sequence[Problem],
    tally: Tally,
    fits: Sequence[LeastSquares],
    rows: Sequence[Passes | None],
) -> list[Model]:
    """Dependent columns are expected here, so they get a note and no warning."""
    design, kind = (
        problems[0].design,
        method_for(problems[0].options, Passes(None, problems[0].design, tally)).model_class(),
    )
    options, models = [problem.options for problem in problems], []
    ridges = _shared_ridge(fits, design, options)
    for j, (fit, data, chosen) in enumerate(zip(fits, rows, options, strict=True)):
        data = data or Passes(None, design, tally)
        data.known = fit.moments
        solution = (
            ridges[j]
            if ridges
            else import_module(kind.__module__)._estimate(
                fit, data, *[chosen][: chosen.loss != "huber"]
            )
        )
        aliased = aliasing_warnings(fit, design) if np.isnan(solution.coefficients).any() else ()
        for warning in solution.warnings:
            warn(warning)
        remarks = (*notes_on(design, tally)[0], *solution.notes, *aliased, *solution.warnings)
        models.append(kind(data, chosen, solution, fit, remarks))
    return models


def _shared_ridge(
    fits: Sequence[LeastSquares], design: Design, options: Sequence[Options]
) -> list[Estimate]:
    """Every target's solution, if they all have the same ridge and no other restraint."""
    first, ridge = options[0], options[0].ridge
    is_shared = len(fits) > 1 and all(chosen.ridge == ridge for chosen in options)
    if not (is_shared and ridge) or first.lasso or first.nonnegative:
        return []
    with np.errstate(all="ignore"):
        problems = [Standardised.of(f.moments, design.intercept, first.standardize) for f in fits]
        planes = ridge_planes(problems, ridge) or []
        return [
            Estimate(
                plane,
                plane.coefficients(design),
                penalised_objective(fit, problem, plane, ridge, 0.0),
                figures={"ridge": ridge, "lasso": 0.0},
            )
            for fit, problem, plane in zip(fits, problems, planes, strict=False)
        ]
