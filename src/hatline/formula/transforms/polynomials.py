"""The polynomials orthogonal on a column, learnt in one pass. Degree 1 centres and scales it.

A Gauss quadrature of d + 1 points has the same moments as its block, up to the power 2d + 1.
So blocks are merged by pooling their few points, and no power of x is ever summed.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats, Numbers, lengths, rounded


@dataclass(frozen=True)
class Polynomials:
    """spreads[k] p[k+1] = (x - origin - centres[k]) p[k] - spreads[k-1] p[k-1], with p[0] = 1."""

    count: int
    origin: float
    centres: tuple[float, ...]
    spreads: tuple[float, ...]  # fewer than were asked for if x has too few distinct values

    def centred(self, x: Numbers) -> Numbers:
        return x - self.origin - self.centres[0]

    def at(self, x: Numbers) -> list[Numbers]:
        """Each polynomial from degree 1 up, with a sum of squares of 1 on the learnt rows."""
        x = x - self.origin
        values = [(x - self.centres[0]) / self.spreads[0]]
        for k in range(1, len(self.spreads)):
            before = values[-2] if k > 1 else 1.0
            step = (x - self.centres[k]) * values[-1] - before * self.spreads[k - 1]
            values.append(step / self.spreads[k])
        return [value / np.sqrt(self.count) for value in values]

    def merged(self, other: Polynomials, degree: int) -> Polynomials:
        if not (self.count and other.count):
            return self if self.count else other
        (points, masses), (other_points, other_masses) = self._quadrature(), other._quadrature()
        points = np.concatenate([points, other_points + (other.origin - self.origin)])
        recurrence = _lanczos(points, np.concatenate([masses, other_masses]), degree)
        return Polynomials(self.count + other.count, self.origin, *recurrence)

    def _quadrature(self) -> tuple[Floats, Floats]:
        points, vectors = np.linalg.eigh(np.diag(self.centres) + np.diag(self.spreads, -1))
        return points, self.count * vectors[0] ** 2


def polynomials_on(x: Numbers, degree: int) -> Polynomials:
    if not len(x):
        return Polynomials(0, 0.0, (0.0,), ())
    origin = float(np.median(rounded(x)[:: len(x) // 63 + 1]))
    return Polynomials(len(x), origin, *_lanczos(rounded(x - origin), np.ones(len(x)), degree))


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
        if spread <= 1e-11 * max([float(lengths(moved)), *spreads]):
            break
        spreads.append(spread)
        previous, current = current, rest / spread
    return tuple(centres), tuple(spreads)
