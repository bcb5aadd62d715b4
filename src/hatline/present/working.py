"""The numbers of a worked solution: exact fractions where the data are small and simple."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hatline.design.design import Batch
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, Integers, rounded, scaled
from hatline.present.numbers import figure
from hatline.results.model import Model

ROWS_SHOWN, EXACT_ROWS, EXACT_COLUMNS = 12, 100, 6
Values: TypeAlias = np.ndarray[Any, Any]  # of floats or of fractions


@dataclass(frozen=True)
class Examples:
    """Some rows of the problem, without the aliased columns."""

    numbers: Integers  # their places in the table, from 0
    X: Values
    y: Values
    weights: Values
    residuals: Values


@dataclass(frozen=True)
class Working:
    examples: Examples
    A: Values
    b: Values
    inverse: Values
    w: Values
    objective: Any


def working_of(model: Model) -> Working:
    rows, fit, basis = examples(model), model.least_squares, model.basis
    w, objective = model.coef[basis.kept], model.objective
    cells = np.column_stack([rows.X, rows.y, rows.weights])
    is_small = len(cells) == model.nobs and basis.rank <= EXACT_COLUMNS
    if is_small and all(map(_is_simple, cells.ravel().tolist())):
        cells = np.array([[Fraction(repr(cell)) for cell in row] for row in cells.tolist()])
        X, y, weights = cells[:, :-2], cells[:, -2], cells[:, -1]
        A, b = X.T * weights @ X, X.T * weights @ y
        inverse = _inverted(A)
        if model.options.method == "squared":
            w = inverse @ b
            objective = weights @ (y - X @ w) ** 2
        elif "row" in model.estimate.table:
            through = np.isin(rows.numbers, model.estimate.table["row"])
            w = _inverted(X[through]) @ y[through]
        return Working(
            Examples(rows.numbers, X, y, weights, y - X @ w), A, b, inverse, w, objective
        )
    moments = fit.moments.about(np.zeros(model.design.width))
    with np.errstate(all="ignore"):
        sums = rounded(scaled(moments.gram, moments.units + moments.units[:, None]))
        inverse = basis.to_coefficients @ basis.to_coefficients.T
    kept = model.design.columns_of(model.basis.kept)
    if model.options.method == "squared":
        w, objective = fit.coefficients, fit.squares
    A, b = sums[np.ix_(kept, kept)], sums[kept, -1]
    if not all(np.isfinite(part).all() for part in (A, b, inverse, objective)):
        raise HatlineError(
            "The sums of a worked solution are beyond the range of float64. Rescale the columns."
        )
    return Working(rows, A, b, inverse, w, objective)


def examples(model: Model, numbers: Integers | None = None) -> Examples:
    """The rows with these numbers, or else the first rows."""
    plane = model.least_squares.plane if model.options.solver == "descent" else model.estimate.plane
    parts: list[tuple[Any, ...]] = []
    for part in model.rows().map(partial(_taken, plane, numbers), plane.exact):
        parts.append(part)
        if numbers is None and sum(len(found[0]) for found in parts) >= EXACT_ROWS:
            break
    found, Z, weights, residuals = map(np.concatenate, zip(*parts, strict=True))
    return Examples(
        found, Z[:, model.design.columns_of(model.basis.kept)], Z[:, -1], weights, residuals
    )


def shown(value: Any) -> str:
    """A whole number or a short decimal as it is, a simple fraction as one, the rest rounded."""
    if not isinstance(value, Fraction | int):
        return figure(float(value), 6)
    if value.denominator == 1:
        return str(value.numerator)
    if 10**6 % value.denominator == 0:
        return f"{float(value):.15g}"
    is_simple = max(value.denominator, abs(value.numerator)) < 10_000
    return str(value) if is_simple else figure(float(value), 6)


def _is_simple(cell: float) -> bool:
    return len(repr(cell)) <= 8 and (cell == 0 or 1e-12 < abs(cell) < 1e12)


def _taken(plane: Any, numbers: Integers | None, batch: Batch) -> tuple[Any, Floats, Any, Floats]:
    first = np.arange(min(batch.rows.size, EXACT_ROWS))
    places = first if numbers is None else batch.usable.places_of(numbers)
    rows = batch.rows.take(places)
    weights = np.ones(len(places)) if rows.weights is None else rows.weights
    Z, residuals = (
        rounded(rows.matrix(np.zeros(rows.width))),
        rows.times(plane.shift, plane.direction),
    )
    return batch.usable.row_numbers(places), Z, weights, residuals


def _inverted(matrix: Values) -> Values:
    """Gauss-Jordan elimination, in fractions."""
    size = len(matrix)
    work = np.hstack([matrix, np.eye(size, dtype=int).astype(object)])
    for j in range(size):
        pivot = j + int(np.argmax(work[j:, j] != 0))
        work[[j, pivot]] = work[[pivot, j]]
        row = work[j] / work[j, j]
        work -= np.outer(work[:, j], row)
        work[j] = row
    return work[:, size:]
