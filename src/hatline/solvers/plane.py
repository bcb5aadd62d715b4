"""Coefficients as a plane: the residuals and fitted values that they give."""

from __future__ import annotations

from dataclasses import dataclass

from hatline.design.design import Batch, Design
from hatline.linalg.double import Double, Floats, Numbers, rounded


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
        direction[-1] = 0.0
        direction[0] += self.shift[-1]
        fitted = batch.rows.times(self.shift, direction)
        return fitted if isinstance(batch.offset, float) else fitted + batch.offset


def plane_through(coefficients: Floats, design: Design, shift: Floats) -> Plane:
    """The plane with these coefficients, exactly."""
    direction = Double([0.0] * (not design.intercept) + [*-coefficients, 1.0])
    direction[0] += direction @ shift
    return Plane(shift, direction)


def unshifted(combinations: Numbers, shift: Floats) -> Floats:
    """Combinations of the columns of Z - shift, as combinations of those of Z."""
    result = rounded(combinations).copy()
    result[0] = rounded(combinations[0] - shift @ combinations)
    return result
