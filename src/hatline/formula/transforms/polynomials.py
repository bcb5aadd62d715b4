"""poly(): the polynomials that are orthogonal on a column, learnt in one pass.

A Gauss quadrature of d + 1 points has the same moments as its block, up to the power 2d + 1.
So blocks are merged by pooling their few points, and no power of x is ever summed.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from itertools import accumulate, repeat
from typing import Any, ClassVar, Self

import numpy as np

from hatline.errors import quoted
from hatline.formula.calls import truth, whole_number
from hatline.formula.syntax import Node
from hatline.formula.transforms.transform import Transform
from hatline.linalg.double import Double, Floats, Numbers, lengths, rounded

HIGHEST_DEGREE = 100
# A polynomial that is this much shorter than those before it is only rounding: x has no more
# distinct values.
EXHAUSTED = 1e-11


@dataclass(frozen=True)
class Recurrence:
    """spreads[k] p[k+1] = (x - origin - centres[k]) p[k] - spreads[k-1] p[k-1], with p[0] = 1."""

    degree: int
    count: int
    origin: float
    centres: tuple[float, ...]
    spreads: tuple[float, ...]  # fewer than the degree if x has too few distinct values

    @classmethod
    def of(cls, x: Numbers, counts: Floats | None, degree: int) -> Recurrence:
        if not len(x):
            return cls(degree, 0, 0.0, (0.0,), ())
        origin = float(np.median(rounded(x)[:: len(x) // 63 + 1]))
        masses = np.ones(len(x)) if counts is None else counts
        steps = _lanczos(rounded(x - origin), masses, degree)
        return cls(degree, int(masses.sum()), origin, *steps)

    def __add__(self, other: Recurrence) -> Recurrence:
        if not (self.count and other.count):
            return self if self.count else other
        (points, masses), (other_points, other_masses) = self._quadrature(), other._quadrature()
        points = np.concatenate([points, other_points + (other.origin - self.origin)])
        steps = _lanczos(points, np.concatenate([masses, other_masses]), self.degree)
        return Recurrence(self.degree, self.count + other.count, self.origin, *steps)

    def about_mean(self) -> Recurrence:
        """The same polynomials. The first origin is some row's value, which no model may keep."""
        mean = self.origin + self.centres[0]
        centres = Double(self.centres) + (Double(self.origin) - mean)
        return replace(self, origin=mean, centres=tuple(centres.high.tolist()))

    def roots(self, degree: int) -> Floats:
        """Those of one polynomial, less the origin: the eigenvalues of the recurrence up to it."""
        return np.linalg.eigvalsh(self._matrix()[:degree, :degree])

    def _matrix(self) -> Floats:
        return np.diag(self.centres) + np.diag(self.spreads, -1)

    def _quadrature(self) -> tuple[Floats, Floats]:
        points, vectors = np.linalg.eigh(self._matrix())
        return points, self.count * vectors[0] ** 2


@dataclass(frozen=True)
class Polynomials(Transform):
    degree: int = 1
    raw: bool = False
    recurrence: Recurrence | None = None

    is_product: ClassVar[bool] = True

    @classmethod
    def of(cls, call: Node, arguments: dict[str, Node]) -> Self:
        given = arguments.get("degree")
        degree = whole_number(given, HIGHEST_DEGREE, "The degree of poly()") if given else 1
        return cls(call, arguments["x"], degree, truth(arguments, "raw", False))

    @property
    def size(self) -> int:
        return self.degree

    @property
    def is_learnt(self) -> bool:
        return self.raw or self.recurrence is not None

    @property
    def without_learning(self) -> str:
        instead = f"poly({self.argument.spelling}, {self.degree}, raw=True)"
        return f"Write {instead}: the fitted values are the same."

    def summary(self, x: Numbers, counts: Floats | None) -> Recurrence:
        return Recurrence.of(x, counts, self.degree)

    def learn(self, total: Recurrence) -> Self:
        if not total.count:
            raise self.call.error(
                "There are no usable rows for this polynomial. "
                "A fit needs rows with every column of the model present and defined."
            )
        if len(total.spreads) < self.degree:
            raise self.call.error(
                f"A polynomial of degree {self.degree} needs {self.degree + 1} distinct "
                f"values, but the usable rows of {quoted(self.argument.spelling)} have "
                f"{len(total.spreads) + 1}. Lower the degree."
            )
        return replace(self, recurrence=total.about_mean())

    def apply(self, x: Any) -> list[Any]:
        """From degree 1 up. Unless raw, each has a sum of squares of 1 on the rows learnt from."""
        if (learnt := self.recurrence) is None:
            return list(accumulate(repeat(x, self.degree), operator.mul))
        x, centres, spreads = x - learnt.origin, learnt.centres, learnt.spreads
        values = [(x - centres[0]) / spreads[0]]
        for k in range(1, self.degree):
            before = values[-2] if k > 1 else 1.0
            values.append(((x - centres[k]) * values[-1] - before * spreads[k - 1]) / spreads[k])
        return [value / np.sqrt(float(learnt.count)) for value in values]

    def as_data(self) -> dict[str, Any]:
        assert self.recurrence
        learnt = self.recurrence.about_mean()
        lists = {"centres": list(learnt.centres), "spreads": list(learnt.spreads)}
        return {"count": learnt.count, "origin": learnt.origin} | lists

    def with_data(self, data: dict[str, Any]) -> Self:
        steps = tuple(data["centres"]), tuple(data["spreads"])
        learnt = Recurrence(self.degree, data["count"], data["origin"], *steps)
        return replace(self, recurrence=learnt)


def _lanczos(x: Floats, masses: Floats, degree: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    current, previous = np.sqrt(masses / masses.sum()), np.zeros(len(x))
    centres: list[float] = []
    spreads: list[float] = []
    while True:
        moved = x * current
        centres.append(float(moved @ current))
        if len(spreads) == degree:
            break
        rest = moved - centres[-1] * current - (spreads[-1] if spreads else 0.0) * previous
        spread = float(lengths(rest))
        if spread <= EXHAUSTED * max([float(lengths(moved)), *spreads]):
            break
        spreads.append(spread)
        previous, current = current, rest / spread
    return tuple(centres), tuple(spreads)
