"""From the values of a formula's variables to the rows of Z. Dummies are never formed."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from hatline.design.columns import ONES
from hatline.design.layout import Span
from hatline.design.screening import Usable
from hatline.formula.dual import combined, in_precision
from hatline.linalg.double import Double, Integers, Numbers
from hatline.linalg.rows import Rows, Sparse
from hatline.sources.columns import Labels

_NO_COLUMN = -(2**24)  # stays negative whatever the other factors of an interaction add


class Entry(NamedTuple):
    """One number in each row."""

    column: int
    steps: Integers | None  # how much further along each row's levels put it
    values: Any  # None for ones


def entries_of(
    spans: Sequence[Span],
    values: Mapping[str, list[Any]],
    factors: Mapping[str, Labels],
    exact: bool,
) -> Iterator[Entry]:
    for span in spans:
        if len(span.parts) == span.size == 1 and span.parts[0].levels is None:  # most terms
            yield Entry(span.first, None, values[span.parts[0].variable.key][0])
            continue
        steps = _steps(span, factors)
        for column, value in _products(span, values, exact):
            yield Entry(column, steps, value)


def rows_of(entries: Sequence[Entry], Y: Sequence[Numbers], usable: Usable, width: int) -> Rows:
    dense = [entry for entry in entries if entry.steps is None]
    pieces = [*(entry.values for entry in dense), *Y]
    rows = Rows(usable.size, width, pieces, usable.row_weights, usable.block.large)
    if len(dense) < len(entries):
        rows.sparse = _sparse([entry for entry in entries if entry.steps is not None])
        rows.places = np.array([ONES, *(e.column for e in dense), *range(width - len(Y), width)])
    return rows


def places_among(labels: Labels, levels: Sequence[str]) -> Integers:
    """For each of the labels' codes, and last for missing, its place among the levels or -1."""
    place = {level: position for position, level in enumerate(levels)}
    return np.array([*(place.get(level, -1) for level in labels.levels), -1], dtype=np.int32)


def _products(
    span: Span, values: Mapping[str, list[Any]], exact: bool
) -> Iterator[tuple[int, Any]]:
    """The first column of each product of the term's numbers, and the product if it has any."""
    choices, stride = [], 1
    for part in span.parts:
        if part.variable.key in values:
            choices.append([(k * stride, x) for k, x in enumerate(values[part.variable.key])])
        stride *= part.size
    for choice in product(*reversed(choices)) if span.size else ():
        numbers = [x if len(choice) == 1 else in_precision(x, exact) for _, x in choice]
        column = span.first + sum(step for step, _ in choice)
        yield column, reduce(partial(combined, operator.mul), numbers) if numbers else None


def _steps(span: Span, factors: Mapping[str, Labels]) -> Integers | None:
    """How far each row's levels move it along the term's columns. None if it has no factor."""
    total, stride = None, 1
    for part in span.parts:
        if part.levels is not None:
            labels = factors[part.variable.key]
            places = places_among(labels, part.choices)
            steps = np.where(places < 0, _NO_COLUMN, places * stride).astype(np.int32)
            total = steps.take(labels.codes) if total is None else total + steps.take(labels.codes)
        stride *= part.size
    return total


def _sparse(entries: Sequence[Entry]) -> Sparse:
    columns = [np.int32(entry.column) + entry.steps for entry in entries]  # type: ignore[operator]
    size, count = len(columns[0]), len(entries)
    indices = columns[0] if count == 1 else np.column_stack(columns).ravel()
    values: Numbers | None = None
    if any(entry.values is not None for entry in entries):
        exact = any(isinstance(entry.values, Double) for entry in entries)
        values = Double(np.ones(size * count)) if exact else np.ones(size * count)
        for position, entry in enumerate(entries):
            if entry.values is not None:
                values[position::count] = entry.values
    return Sparse(np.arange(0, size * count + 1, count), indices, values)
