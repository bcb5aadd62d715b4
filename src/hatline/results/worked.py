"""The numbers of a worked solution, for squared error, absolute error and quantiles.

Where the data are few and short they are exact fractions. Otherwise they come from the fit.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import RESPONSE
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, Integers, rounded, widened
from hatline.linalg.fractions import Values, are_short, as_written, inverse_and_determinant
from hatline.results.model import Model
from hatline.results.partial import sums_of
from hatline.solvers.plane import Plane, plane_through

EXACT_ROWS, EXACT_COLUMNS = 100, 6
DUST = 1e-14  # in standard errors times √n: what rounding leaves of a coefficient that is 0


@dataclass(frozen=True)
class WorkedRows:
    """Some rows of the problem, without the aliased columns."""

    numbers: Integers  # their places among the rows, from 0
    rows: Integers  # the same in the table, which differ only if frequencies repeat its rows
    X: Values
    y: Values
    weights: Values
    residuals: Values


@dataclass(frozen=True)
class Trial:
    """What some coefficients give."""

    w: Values
    examples: WorkedRows
    objective: Any
    gradient: Values  # of absolute error, with no pull from a row whose residual is 0
    corners: int = 0  # the number of such rows


@dataclass(frozen=True)
class Deviations:
    """For an intercept and one predictor."""

    x_mean: Any
    y_mean: Any
    together: Any  # Σ (x - x̄)(y - ȳ)
    alone: Any  # Σ (x - x̄)²


class Worked:
    """A = XᵀX and b = Xᵀy, and the best coefficients w with their objective."""

    examples: WorkedRows  # the first rows, with the residuals of w
    A: Values
    b: Values
    inverse: Values
    determinant: Any  # None if it is beyond the range of float64
    w: Values
    objective: Any

    def __init__(self, model: Model) -> None:
        self.model, self.is_squared = model, not model.options.is_quantile
        # A descent may have stopped short of the best.
        self.plane = model.least_squares.plane if self.is_squared else model.estimate.plane
        self.examples = rows = self.examples_of(self.plane)
        self.is_exact = (
            len(rows.y) == model.nobs
            and model.basis.rank <= EXACT_COLUMNS
            and all(map(are_short, (rows.X, rows.y, rows.weights)))
        )
        if self.is_exact:
            self._in_fractions()
        else:
            self._from_the_fit()

    def _in_fractions(self) -> None:
        rows, table = self.examples, self.model.estimate.table
        X, y, weights = map(as_written, (rows.X, rows.y, rows.weights))
        self.examples = replace(rows, X=X, y=y, weights=weights)
        self.A, self.b = X.T * weights @ X, X.T * weights @ y
        self.inverse, self.determinant = inverse_and_determinant(self.A)
        self.w = self.inverse @ self.b  # also the best for any loss, if the fit is perfect
        if not self.is_squared and "row" in table:
            through = np.isin(rows.numbers, table["row"])
            self.w = inverse_and_determinant(X[through])[0] @ y[through]
        best = self._exact_trial(self.w)
        self.examples, self.objective = best.examples, best.objective

    def _from_the_fit(self) -> None:
        model, fit = self.model, self.model.least_squares
        moments, S = fit.moments, fit.basis.to_coefficients
        with np.errstate(all="ignore"):
            sums = moments.products(intercept=False)
            self.inverse, determinant = S @ S.T, float(np.exp(-2 * np.linalg.slogdet(S)[1]))
        kept = model.design.columns_of(fit.basis.kept)
        self.A, self.b = sums[np.ix_(kept, kept)], sums[kept, RESPONSE]
        self.determinant = determinant if 0 < determinant < math.inf else None
        w = fit.coefficients if self.is_squared else model.coef[fit.basis.kept]
        self.w = np.where(abs(w) <= DUST * fit.basis.per_sigma * fit.residual_length, 0.0, w)
        self.objective = fit.squares if self.is_squared else model.objective
        if not all(np.isfinite(part).all() for part in (self.A, self.b, self.inverse, w)):
            raise HatlineError(
                "The sums of a worked solution are beyond the range or the precision of float64. "
                "Rescale the columns."
            )

    @property
    def slopes(self) -> tuple[Any, Any]:
        """Of a row's loss, for a residual below 0 and for one above."""
        if not (quantile := self.model.options.quantile):
            return -1, 1
        tau = as_written(np.array([quantile]))[0] if self.is_exact else quantile
        return tau - 1, tau

    def losses(self, examples: WorkedRows) -> Values:
        r, (below, above) = examples.residuals, self.slopes
        losses: Values = r * r if self.is_squared else np.maximum(below * r, above * r)
        return examples.weights * losses

    def deviations(self) -> Deviations:
        if not self.is_exact:
            sums = sums_of(self.model.least_squares)
            alone = sums.spread[0, 0]
            return Deviations(sums.centre[0], sums.mean, self.w[1] * alone, alone)
        (count, x), (y, xy) = self.A[0], self.b
        return Deviations(x / count, y / count, xy - x * y / count, self.determinant / count)

    def trial(self, w: Floats) -> Trial:
        """For coefficients of the kept columns."""
        if self.is_exact and are_short(w):
            return self._exact_trial(as_written(w))
        model, coefficients = self.model, np.nan_to_num(self.model.basis.everywhere(w))
        plane = plane_through(coefficients, model.design, model.least_squares.plane.shift)
        with np.errstate(all="ignore"):
            examples, objective = self.examples_of(plane), model.loss_at(coefficients)
            if self.is_squared:
                return Trial(w, examples, objective, self.gradient(w))
            below, above = map(float, self.slopes)
            *pulls, corners = model.rows().sum(partial(_pulls, plane, below, above))
        gradient = -np.array(pulls)[model.design.columns_of(model.basis.kept)]
        return Trial(w, examples, objective, gradient, int(corners))

    def gradient(self, w: Floats) -> Floats:
        """Of squared error: 2 A (w - the best w), which has no cancellation near the minimum."""
        model, fit = self.model, self.model.least_squares
        shift, kept = fit.plane.shift, model.design.columns_of(fit.basis.kept)
        plane = plane_through(np.nan_to_num(fit.basis.everywhere(w)), model.design, shift)
        columns = np.eye(len(shift))[:, kept]
        columns[0] += shift[kept]  # the columns of X, as combinations of those of Z - shift
        step = widened(fit.plane.direction) - plane.direction
        return 2 * fit.moments.about(shift).between(step, columns)

    def _exact_trial(self, w: Values) -> Trial:
        rows, (below, above) = self.examples, self.slopes
        r = rows.y - rows.X @ w
        rows = replace(rows, residuals=r)
        pulls = 2 * r if self.is_squared else (r > 0) * above + (r < 0) * below
        corners = 0 if self.is_squared else int(np.sum(r == 0))
        return Trial(w, rows, self.losses(rows).sum(), -(rows.weights * pulls) @ rows.X, corners)

    def examples_of(self, plane: Plane, numbers: Integers | None = None) -> WorkedRows:
        """The rows with these numbers, or else the first rows."""
        parts: list[tuple[Any, ...]] = []
        for part in self.model.rows().map(partial(_taken, plane, numbers), plane.exact):
            parts.append(part)
            if numbers is None and sum(len(found[0]) for found in parts) >= EXACT_ROWS:
                break
        found, rows, Z, weights, residuals = map(np.concatenate, zip(*parts, strict=True))
        X = Z[:, self.model.design.columns_of(self.model.basis.kept)]
        return WorkedRows(found, rows, X, Z[:, RESPONSE], weights, residuals)


def _taken(plane: Plane, numbers: Integers | None, batch: Batch) -> tuple[Any, ...]:
    usable, first = batch.usable, np.arange(min(batch.rows.size, EXACT_ROWS))
    places = first if numbers is None else usable.places_of(numbers)
    rows = batch.rows.take(places)
    Z = rounded(rows.matrix(np.zeros(rows.width)))
    residuals = rows.times(plane.shift, plane.direction)
    return usable.row_numbers(places), usable.source_rows(places), Z, rows.all_weights(), residuals


def _pulls(plane: Plane, below: float, above: float, batch: Batch) -> Floats:
    """Σ weight × slope × z for each column of Z, and last the number of residuals that are 0."""
    rows, r = batch.rows, plane.residuals(batch)
    pulls = rows.weighted((r > 0) * above + (r < 0) * below)
    return np.append(rows.transposed_times(np.zeros(rows.width), pulls), np.sum(r == 0))
