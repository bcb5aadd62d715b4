"""Coefficients as a plane: the residuals and fitted values that they give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, RESPONSE
from hatline.design.design import Design
from hatline.linalg.batches import combination
from hatline.linalg.double import Double, Floats, Numbers, rounded, widened, zeros

# Terms this many times the size of their sum leave it 13 digits in float64.
MOST_CANCELLATION = 1e3


def cancels(terms: Any, residuals: Any) -> Any:
    """Whether residuals made of terms this large must be computed in double-double."""
    return np.logical_not(terms <= MOST_CANCELLATION * residuals)


@dataclass(slots=True)
class Plane:
    """Coefficients, kept about a central point so that residuals lose nothing to large offsets."""

    shift: Floats
    direction: Numbers  # residuals = (Z - shift) direction; a Double where its terms cancel

    @property
    def exact(self) -> bool:
        return isinstance(self.direction, Double)

    def coefficients(self, design: Design) -> Floats:
        return 0.0 - unshifted(self.direction, self.shift)[design.coefficients]

    def residuals(self, batch: Batch) -> Floats:
        return batch.rows.times(self.shift, self.direction)

    def fitted(self, batch: Batch) -> Floats:
        direction = -self.direction
        direction[RESPONSE] = 0.0
        direction[ONES] += self.shift[RESPONSE]
        fitted = batch.rows.times(self.shift, direction)
        if batch.absorbed:
            fitted += batch.absorbed.fitted()
        return fitted if isinstance(batch.offset, float) else (fitted.T + batch.offset).T


def moved(plane: Plane, shift: Floats) -> Plane:
    """The same plane about another point."""
    if (shift == plane.shift).all():
        return plane
    direction = widened(plane.direction).copy()
    direction[ONES] += (widened(shift) - plane.shift) @ direction
    return Plane(shift, direction)


def side_by_side(planes: Sequence[Plane]) -> Plane:
    """One whose fitted values have a column for each of these, which share their inputs' shift."""
    shift = planes[0].shift.copy()
    shift[RESPONSE] = 0.0
    directions: Any = zeros((len(shift), len(planes)), any(plane.exact for plane in planes))
    for j, plane in enumerate(planes):
        directions[:, j] = plane.direction
    directions[ONES] -= np.array([plane.shift[RESPONSE] for plane in planes])
    return Plane(shift, directions)


def plane_through(coefficients: Floats, design: Design, shift: Floats) -> Plane:
    """The plane with these coefficients, exactly."""
    direction = Double([0.0] * (not design.intercept) + [*-coefficients, 1.0])
    direction[ONES] += direction @ shift
    return Plane(shift, direction)


def unshifted(combinations: Numbers, shift: Floats) -> Floats:
    """Combinations of the columns of Z - shift, as combinations of those of Z."""
    result = combinations.copy()
    result[ONES] -= combination(shift, result)
    return rounded(result)
