"""Least squares with far more columns than rows: the usual fit, on those that can be estimated."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, RESPONSE
from hatline.design.matrix_design import MatrixDesign
from hatline.design.widths import check_formed
from hatline.errors import counted, listed, quoted, setting
from hatline.inference.covariance import Covariance
from hatline.linalg.double import Floats, Integers, Mask, zeros
from hatline.linalg.panels import Panels
from hatline.methods.squares import SquaresModel
from hatline.options import Options
from hatline.passes.freedom import Freedom
from hatline.passes.passes import Passes
from hatline.passes.wide import WidePasses
from hatline.results.model import Model
from hatline.solvers.estimable import Relations, estimable, relations_of
from hatline.solvers.estimate import MOST_SHOWN, Estimate
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.penalties.standardised import standardised
from hatline.solvers.plane import Plane, plane_through

# A fit that leaves residuals has tests to offer, which need every column's moments. Up to this
# many columns, they are formed for it.
MOST_TESTED = 2000
RESCANS = 5
FIGURES = ("sigma", "r2", "adj_r2", "loglik", "f", "condition", "precision")


def _figure(name: str) -> Any:
    return property(lambda model: model.figures[name])


class WideSquaresModel(Model):
    figures: dict[str, Any]  # of the fit to the columns kept
    relations: Relations
    sigma, r2, adj_r2, loglik, f, condition, precision = map(_figure, FIGURES)

    @classmethod
    def fit(cls, passes: Passes, options: Options) -> list[Self]:
        columns, excluded = passes.design.columns, set[int]()
        check_formed(min(passes.tally.used - passes.tally.repeats, columns.input_count))
        with np.errstate(all="ignore"):
            data, scaling = standardised(WidePasses.of(passes), columns, standardize=True)
            for _ in range(RESCANS):  # double-double has the last word on what is aliased
                kept = estimable(data, scaling, excluded)
                count = len(kept) + columns.intercept
                if not count or (count < passes.tally.used and columns.input_count <= MOST_TESTED):
                    return cast(list[Self], SquaresModel.fit(passes, options))
                narrow = SquaresModel.fit(_only(passes, kept), options)
                if not len(aliased := kept[~narrow[0].basis.kept[int(columns.intercept) :]]):
                    break
                excluded |= {*aliased}
            relations = relations_of(data, scaling, np.setdiff1d(kept, aliased))
        return [cls._of(m, passes.for_response(j), kept, relations) for j, m in enumerate(narrow)]

    @classmethod
    def _of(cls, narrow: Model, passes: Passes, kept: Integers, relations: Relations) -> Self:
        design, plane = passes.design, narrow.estimate.plane
        places = np.hstack([ONES, kept + 1, RESPONSE])
        shift, direction = np.zeros(design.width), cast(Any, zeros(design.width, plane.exact))
        shift[places], direction[places] = plane.shift, plane.direction
        coefficients = np.full(design.width, np.nan)
        coefficients[places[narrow.design.coefficients]] = narrow.coef
        coefficients = coefficients[design.coefficients]
        lost = np.flatnonzero(np.isnan(coefficients))
        warning = (
            f"{counted(len(lost), 'coefficient')} cannot be estimated from "
            f"{counted(narrow.nobs, 'row')}, and are NaN, beginning with "
            f"{listed([quoted(name) for name in design.names_of(lost[:3])])}: they depend on "
            "earlier columns. The others have values only because those were dropped, and few new "
            f"rows can be predicted. Use a penalty, such as {setting('lasso', 'cv')}."
        )
        estimate = Estimate(Plane(shift, direction), coefficients, narrow.objective, (), (warning,))
        model = cls(passes, narrow.options, estimate)
        model.relations, model.covariance = relations, narrow.covariance
        model.figures = {name: getattr(narrow, name) for name in FIGURES}
        model.figures |= {"se": narrow.se[~np.isnan(narrow.coef)], "undefined": narrow.undefined()}
        return model

    @property
    def method(self) -> str:
        return "least squares"

    @property
    def objective_name(self) -> str:
        return "sum of squared residuals"

    def loss_at(self, coefficients: Floats) -> float:
        plane = plane_through(coefficients, self.design, self.estimate.plane.shift)
        return self.rows().sum(partial(_squares, plane), exact=True)

    @cached_property
    def covariance(self) -> Covariance:
        raise AssertionError("It is set when the model is fitted or loaded.")

    def at_minimum(self, what: str) -> LeastSquares:
        return self.least_squares

    @property
    def freedom(self) -> Freedom:
        return self.passes.freedom(len(self.figures["se"]))

    @property
    def se(self) -> Floats:
        se = self.coef.copy()
        se[~np.isnan(se)] = self.figures["se"]
        return se

    @property
    def undetermined(self) -> Callable[[Batch], Mask]:
        return self.relations.are_broken

    @property
    def entangled(self) -> Mask:
        first, result = int(self.design.intercept), np.zeros(len(self.coef), dtype=bool)
        result[first + self.relations.involved] = True
        result[:first] = result.any()
        return result

    @property
    def shown(self) -> Integers:
        return np.flatnonzero(~np.isnan(self.coef))[:MOST_SHOWN]

    def undefined(self) -> list[str]:
        shown = f"The summary shows the first {len(self.shown)} estimates. tidy() has them all."
        return [*self.figures["undefined"], *[shown] * (len(self.shown) < self.freedom.rank)]

    def own_parts(self) -> dict[str, Any]:
        return {"figures": self.figures, "relations": asdict(self.relations)}

    def restore(self, parts: dict[str, Any]) -> None:
        self.figures, self.relations = parts["figures"], Relations(**parts["relations"])


def _only(passes: Passes, kept: Integers) -> Passes:
    design = passes.design
    width = 1 + len(kept) + len(design.responses)
    names = tuple(design.names_of(kept + design.intercept))
    narrow = MatrixDesign(
        width, design.intercept, design.weights, design.labels, design.responses, given_names=names
    )
    return passes.through(partial(_selected, kept + 1, len(design.responses)), narrow, alike=True)


def _selected(places: Integers, responses: int, batch: Batch) -> Batch:
    rows = batch.rows
    dense = [Panels.of(rows).matrix(places)] * bool(len(places)) + rows.dense[-responses:]
    width = 1 + len(places) + responses
    return replace(batch, rows=replace(rows, width=width, dense=dense, sparse=None, places=None))


def _squares(plane: Plane, batch: Batch) -> float:
    residuals = plane.residuals(batch)
    return float(residuals @ batch.rows.weighted(residuals))
