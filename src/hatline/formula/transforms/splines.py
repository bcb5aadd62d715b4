"""bs() and ns(): R's B-splines and natural cubic splines.

Between two knots each column is a polynomial. Their coefficients are worked out once, so that a
row costs a search among the knots and Horner's rule.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hatline.errors import quoted
from hatline.formula.calls import numbers_in, whole_number
from hatline.formula.dual import in_float64, plain
from hatline.formula.syntax import Node
from hatline.formula.transforms.quantiles import Histogram, Search
from hatline.formula.transforms.transform import Transform
from hatline.linalg.double import Floats, Numbers

MOST_COLUMNS, HIGHEST_DEGREE = 500, 10


@dataclass(frozen=True)
class Spline(Transform):
    degree: int
    knot_count: int
    knots: tuple[float, ...] | None  # the inner ones. If not given, they are quantiles
    ends: tuple[float, ...] | None  # the boundary knots. If not given, the least and greatest x
    search: Search

    @classmethod
    def of(cls, call: Node, arguments: dict[str, Node]) -> Self:
        df, given = arguments.get("df"), arguments.get("degree")
        degree = whole_number(given, HIGHEST_DEGREE, "The degree of bs()") if given else 3
        knots, ends = (_sorted(arguments, name) for name in ("knots", "Boundary.knots"))
        if df and knots is not None:
            raise df.error("The knots decide the number of columns. Give df or knots, not both.")
        if ends is not None and (len(ends) != 2 or ends[0] == ends[1]):
            raise arguments["Boundary.knots"].error("Give two boundary knots, as in c(0, 100).")
        least = 1 if call.value == "ns" else degree
        count = whole_number(df, MOST_COLUMNS, "df", least) - least if df else len(knots or ())
        search = Search(tuple(np.linspace(0, 1, count + 2).tolist()))
        spline = cls(call, arguments["x"], degree, count, knots if count else (), ends, search)
        return spline._checked()

    @property
    def is_natural(self) -> bool:
        return self.call.value == "ns"

    @property
    def size(self) -> int:
        return self.knot_count + (1 if self.is_natural else self.degree)

    @property
    def is_learnt(self) -> bool:
        return self.knots is not None and self.ends is not None

    @property
    def without_learning(self) -> str:
        return "Give its knots=c(...) and Boundary.knots=c(low, high)."

    def summary(self, x: Numbers, counts: Floats | None) -> Histogram:
        values = plain(x)
        if self.ends:
            inside = (values >= self.ends[0]) & (values <= self.ends[1])
            values, counts = values[inside], None if counts is None else counts[inside]
        if self.knots is not None and len(values):  # only the ends are wanted
            values, counts = np.array([values.min(), values.max()]), None
        return self.search.summary(values, counts)

    def learn(self, total: Histogram) -> Self:
        if not len(total.bins):
            raise self.call.error("There are no usable rows to place this spline's knots among.")
        search = self.search.narrowed(total)
        if (quantiles := search.quantiles()) is None:
            return replace(self, search=search)
        low, high = self.ends or quantiles[[0, -1]].tolist()
        if low == high:
            raise self.call.error(
                f"{quoted(self.argument.spelling)} is the same in every row used, so no spline "
                "can be fitted to it. Leave the term out."
            )
        knots = _moved_inside(quantiles[1:-1], low, high) if self.knots is None else self.knots
        return replace(self, knots=knots, ends=(low, high))._checked()

    def apply(self, x: Any) -> list[Any]:
        starts, widths, coefficients = self.pieces
        piece = np.searchsorted(starts[1:], plain(x), side="right")
        # The coefficients have only float64's digits, so more would be wasted on the rest.
        along, columns = in_float64((x - starts[piece]) / widths[piece]), []
        for powers in coefficients:
            value = powers[-1].take(piece)
            for power in powers[-2::-1]:
                value = along * value + power.take(piece)
            columns.append(value)
        return columns

    def as_data(self) -> dict[str, Any]:
        return {"knots": list(self.knots or ()), "boundary_knots": list(self.ends or ())}

    def with_data(self, data: dict[str, Any]) -> Self:
        return replace(self, knots=tuple(data["knots"]), ends=tuple(data["boundary_knots"]))

    def _checked(self) -> Self:
        if self.knots and self.ends:
            (low, high), first, last = self.ends, self.knots[0], self.knots[-1]
            if first <= low or last >= high:
                raise self.call.error(
                    f"The knots must lie strictly between {low:g} and {high:g}, the ends of "
                    f"{quoted(self.argument.spelling)}. Move them, or give df in their place."
                )
        return self

    @cached_property
    def pieces(self) -> tuple[Floats, Floats, Floats]:
        """Where each piece starts, its width, and coefficients[column, power, piece]."""
        assert self.knots is not None and self.ends
        (low, high), order = self.ends, self.degree + 1
        breaks = np.unique([low, *self.knots, high])
        starts, widths = breaks[:-1], np.diff(breaks)
        knots = np.array([low] * order + [*self.knots] + [high] * order)
        basis = _b_splines(knots, order, starts, widths)[1:]  # the intercept spans the first
        if not self.is_natural:
            return starts, widths, basis  # beyond the ends, the outer pieces go on
        # Keep the combinations that have no curvature at either end, as R chooses them.
        curvatures = np.column_stack([basis[:, 2, 0], basis[:, 2:, -1] @ [1, 3]])
        curvatures[:-3, 1] = 0.0  # but for rounding, whose sign would turn the reflection about
        basis = np.tensordot(np.linalg.qr(curvatures, "complete").Q[:, 2:].T, basis, 1)
        # Beyond the ends they are straight lines.
        below, above = np.zeros((2, len(basis), order, 1))
        below[:, :2, 0] = basis[:, :2, 0]
        above[:, :2, 0] = basis[:, :, -1] @ np.array([np.ones(order), np.arange(order)]).T
        widths = np.array([widths[0], *widths, widths[-1]])
        return np.array([low, *breaks]), widths, np.concatenate([below, basis, above], axis=2)


def _b_splines(knots: Floats, order: int, starts: Floats, widths: Floats) -> Floats:
    """Cox and de Boor's recursion, on polynomials in (x - start) / width for each piece."""
    basis = np.zeros((len(knots) - 1, order, len(starts)))
    basis[:, 0] = (knots[:-1, None] <= starts) & (starts < knots[1:, None])
    for degree in range(1, order):
        firsts, spans = knots[:-degree, None, None], knots[degree:] - knots[:-degree]
        # Each spline times the line that rises from 0 to 1 across the knots that it spans.
        rising = (starts - firsts) * basis + widths * np.roll(basis, 1, axis=1)
        rising /= np.where(spans > 0, spans, 1.0)[:, None, None]
        basis = rising[:-1] + (basis - rising)[1:]
    return basis


def _moved_inside(knots: Floats, low: float, high: float) -> tuple[float, ...]:
    """Ties may put quantiles on an end. As in R, they move an eighth of the way to the next."""
    inner = knots[(knots > low) & (knots < high)]
    knots = np.where(knots == low, low + (inner.min(initial=high) - low) / 8, knots)
    knots = np.where(knots == high, high - (high - knots[knots < high].max(initial=low)) / 8, knots)
    return tuple(knots.tolist())


def _sorted(arguments: dict[str, Node], name: str) -> tuple[float, ...] | None:
    if (node := arguments.get(name)) is None:
        return None
    values = numbers_in(node, name)
    if len(values) > MOST_COLUMNS or not all(map(math.isfinite, values)):
        raise node.error(f"{name} must be finite, and at most {MOST_COLUMNS} in number.")
    return tuple(sorted(values))
