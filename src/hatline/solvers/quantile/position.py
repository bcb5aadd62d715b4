"""A plane through given rows, and how finely its residuals can be told from 0.

Nothing here is taken from least squares or from a mean, so a huge value changes nothing unless the
plane passes through it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hatline.design.columns import RESPONSE
from hatline.linalg.double import Double, Floats, Integers, Numbers, rounded, widened
from hatline.linalg.rows import Rows
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane, cancels, moved

# A residual is a tie below these shares of the terms that make it:
DATA_ROUNDING = 2e-16  # the data's own rounding, where the plane is in double-double
PLAIN_ROUNDING = 1e-14  # float64's, with what the plane's own rows pass on to the others
EXACT_ROUNDING = 1e-29  # double-double's
FALSE_TIE = 1e-11  # of a row's own size: a residual this large is no tie, whatever the others' size
# A response so far below its terms is of a small group, and not near 0 by chance.
NO_ACCIDENT = 1e-7
DUST = 1e-10  # of a tie: a residual or coefficient this small is what double-double leaves of 0
LOST = EXACT_ROUNDING * 1e9  # a response this far below its terms keeps too few digits
MOST_CORRECTIONS = 25  # each gains about 15 digits, and float64 spans 300


@dataclass(slots=True)
class Position:
    plane: Plane  # in the precision that a pass needs
    exact_plane: Plane
    unit: float  # the typical size of a residual
    tolerance: float  # a residual this small is a tie


@dataclass
class Placer:
    """Makes positions, and remembers how fine or coarse their ties have had to be."""

    basis: Basis
    coarseness: float = 1.0  # grows if rounding keeps the search from settling
    finest: float = np.inf  # the tolerance of rows that are far smaller than the typical one
    has_lost_rows: bool = False  # whether some were too small even for double-double

    def through(
        self, Z: Numbers, counts: Floats, own: Integers, inverse: Floats
    ) -> tuple[Position, Floats]:
        """The plane through some of the rows, whose Q has this inverse, and all their residuals.

        Each row stands for so many of the table's.
        """
        while True:
            position, residuals = self._placed(Z, counts, own, inverse)
            if not self.finds_false_ties(position, Z, residuals):
                return position, residuals

    def finds_false_ties(self, position: Position, Z: Numbers, residuals: Floats) -> bool:
        """Rows far smaller than the rest may differ by less than the others' rounding.

        If some do, the tolerance is lowered to suit them.
        """
        responses, tolerance = np.abs(rounded(Z)[:, RESPONSE]), position.tolerance
        small = (residuals == 0) & (responses < tolerance / FALSE_TIE)
        self.has_lost_rows = False
        if not responses[small].any():
            return False
        plane, suspects, responses = position.exact_plane, Z[small], responses[small]
        gaps = np.abs(rounded((widened(suspects) - plane.shift) @ plane.direction))
        terms = np.abs(rounded(suspects)) @ np.abs(rounded(moved(plane, 0 * plane.shift).direction))
        self.has_lost_rows = len(np.unique(responses[responses < LOST * terms])) > 2
        sizes = np.where((responses > 0) & (responses < NO_ACCIDENT * terms), responses, terms)
        sizes = np.maximum(sizes, terms * (EXACT_ROUNDING / PLAIN_ROUNDING))
        is_false = (gaps > FALSE_TIE * sizes) & ((responses > 0) | (gaps > DUST * tolerance))
        finest = PLAIN_ROUNDING * float(sizes[is_false].min(initial=np.inf))
        is_finer = finest < self.finest / 2
        self.finest = finest if is_finer else self.finest
        return is_finer

    def _placed(
        self, Z: Numbers, counts: Floats, own: Integers, inverse: Floats
    ) -> tuple[Position, Floats]:
        rows = Rows(len(Z), Z.shape[1], [Z[:, 1:]])
        # Small rows keep their digits only about the origin, since the centre may be a huge row.
        basis, is_fine = self.basis, self.finest < np.inf
        shift = 0 * basis.shift if is_fine else basis.shift
        exact_plane = Plane(shift, self._direction(Z[own], shift, inverse))
        sizes, few = np.abs(rounded(exact_plane.direction)), slice(None, None, len(Z) // 256 + 1)
        terms = median(np.abs(rounded(Z)[few] - shift) @ sizes)
        # The copies of a row on the plane must be found on it too, however its terms cancel.
        largest = max(terms, float((np.abs(rounded(Z)[own] - shift) @ sizes).max()) / 30)
        terms = max(terms, DUST * largest)
        plane = Plane(shift, rounded(exact_plane.direction))
        residuals = rows.times(shift, plane.direction)
        # The more rows the plane passes through, the more it magnifies their rounding.
        rounding = PLAIN_ROUNDING * max(1.0, basis.rank / 10)
        residuals[own] = 0.0
        unit = typical(residuals, counts, rounding * terms)
        if basis.exact or is_fine or cancels(largest, unit):
            plane, rounding = exact_plane, DATA_ROUNDING
            residuals = rows.times(shift, plane.direction)
            residuals[own] = 0.0
            unit = typical(residuals, counts, rounding * terms) or terms
        size = min(max(terms, unit), self.finest / rounding)
        tolerance = self.coarseness * rounding * size
        residuals[np.abs(residuals) <= tolerance] = 0.0
        return Position(plane, exact_plane, min(unit, size) or 1.0, tolerance), residuals

    def _direction(self, own: Numbers, shift: Floats, inverse: Floats) -> Double:
        """From the flat plane, by corrections, until even the smallest of the rows lies on it."""
        shifted, direction = widened(own) - shift, Double(np.zeros(len(shift)))
        direction[RESPONSE] = 1.0
        gaps = shifted.high[:, RESPONSE]
        responses = np.abs([gaps, rounded(own)[:, RESPONSE]])
        smallest = responses[responses > 0].min(initial=self.finest / PLAIN_ROUNDING)
        for _ in range(MOST_CORRECTIONS):
            step: Numbers = self.basis.whitener @ (inverse @ gaps)
            if shift is not self.basis.shift:
                step = moved(Plane(self.basis.shift, step), shift).direction
            direction -= step
            if (worst := np.abs(gaps).max()) <= 100 * PLAIN_ROUNDING * smallest:
                break
            gaps = rounded(shifted @ direction)
            if not np.abs(gaps).max() < worst:
                break
        return direction


def typical(residuals: Floats, counts: Floats, tolerance: float) -> float:
    """The median size of those that are not ties, or 0 if all are."""
    sizes = np.abs(residuals)
    apart = np.flatnonzero(sizes > tolerance)
    few = apart[:: len(apart) // 1024 + 1]
    few = few[np.argsort(sizes[few])]
    below = np.cumsum(counts[few])
    return float(sizes[few[np.searchsorted(below, below[-1] / 2)]]) if len(few) else 0.0


def median(values: Floats) -> float:
    """The lower of the middle values, of about a thousand of them."""
    few = np.sort(values[:: len(values) // 1024 + 1])
    return float(few[(len(few) - 1) // 2])
