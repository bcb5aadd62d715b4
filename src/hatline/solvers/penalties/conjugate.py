"""Newton steps by conjugate gradients, for a set of columns too large for A to be formed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Mask
from hatline.solvers.penalties.active_set import DAMPING, OPTIMAL, Curvature
from hatline.solvers.penalties.scaling import LARGEST_REACH, STIFFEST, Restraint
from hatline.solvers.penalties.standardised import Standardised

# After these in one step, the solver gives up, and the fit says how far it got.
MOST_PASSES = 20_000
STEADYING = 1e-3  # a ridge of this share of a row's squares keeps X Xᵀ far from singular


@dataclass
class Unformed(Curvature):
    data: Standardised
    is_spent: bool = False
    has_start = True

    def __post_init__(self) -> None:
        self.usable = self.data.scales[self.data.columns.predictors] > 0

    def times(self, u: Floats) -> Floats:
        return -self.data.pulls(u[None], None)[0][0] if u.any() else 0.0 * u

    def newton_step(
        self, downhill: Floats, l2: Floats, active: Mask, bounds: Floats, enough: float
    ) -> Floats:
        passes_left = 0 if self.is_spent else MOST_PASSES
        preconditioner, is_held = active / (1 + l2), ~active
        l2 = l2 if l2.min(initial=1.0) > DAMPING else np.maximum(l2, DAMPING)
        step, left = np.zeros(len(downhill)), downhill * active
        direction, size = np.zeros(len(downhill)), 1.0
        while max(left.max(), -left.min()) > enough and passes_left > 0:
            passes_left -= 1
            scaled = left * preconditioner
            size, before = float(left @ scaled), size
            direction *= size / before
            direction += scaled
            image = self._image(direction, l2)
            np.putmask(image, is_held, 0.0)
            length = size / float(direction @ image)
            step += length * direction
            left -= length * image
            del scaled, image
        if not passes_left:
            self.is_spent = True
        if (wrong := step * bounds < 0).any():  # without those it is still a way down
            step[wrong] = 0.0
            step *= float(step @ downhill) / float(step @ self._image(step, l2))
        return step

    def approach(self, b: Floats, restraint: Restraint, u: Floats, enough: float) -> Floats:
        if restraint.is_signed and self.data.has_compressed_columns:
            from hatline.linalg.kernels.coordinates import descend_columns

            descend_columns(*self._columns, b, u := u.copy(), (*restraint,), enough)
        return u

    @cached_property
    def _columns(self) -> tuple[Any, int]:
        return self.data.compressed_columns()

    def _image(self, u: Floats, l2: Floats) -> Floats:
        return l2 * u - self.data.pulls(u[None], None)[0].ravel()


def ridges_together(data: Standardised, ratios: Floats, response: int, ridges: Floats) -> Floats:
    """A row of u for each ridge, from one run of conjugate gradients, for more columns than rows.

    Every step stays among the combinations of the rows, so a ridge of 0 gives the shortest slopes.
    """
    own, responses = data.columns.predictors, np.array([response])
    is_usable, nothing = data.scales[own] > 0, np.zeros((1, len(ratios)))
    typical = np.median(ratios[is_usable][:: len(ratios) // 1000 + 1])
    squares = is_usable * np.clip(typical / ratios, 1 / LARGEST_REACH, LARGEST_REACH) ** 2
    strengths = np.minimum(ridges * typical * typical, STIFFEST)
    if data.rows.blocks and strengths.min() > STEADYING * squares.sum() / data.count:
        # Among the rows the vectors are short. (X Xᵀ + ridge) α = y, and u comes from Xᵀα.
        y = data.residuals(nothing, responses)[0]
        return data.overlaps(_shifted(data.kernel(squares), y, strengths, 1.0)) * squares
    b = data.pulls(nothing, responses)[0][0]
    return _shifted(Unformed(data).times, b, strengths, np.where(is_usable, squares, 1.0))


def _shifted(times: Callable[[Floats], Floats], b: Floats, shifts: Floats, scales: Any) -> Floats:
    """For each shift, the x with (M + shift / scales) x = b, where `times` multiplies by M.

    With `scales` as the preconditioner, what each leaves of b is a multiple of what the least
    shift leaves, so one run serves them all (Jegerlehner's method).
    """
    least = int(np.argmin(shifts))
    left, diagonal, excess = b.copy(), shifts[least] / scales, shifts - shifts[least]
    x, directions = np.zeros((len(shifts), len(b))), np.tile(left * scales, (len(shifts), 1))
    multiples, changes = np.ones((2, len(shifts)))
    size, momentum = float(left @ directions[least]), 0.0
    for _ in range(MOST_PASSES):
        if not (is_unsettled := multiples * abs(left).max(initial=0.0) > OPTIMAL / 2).any():
            break
        image = times(directions[least]) + diagonal * directions[least]
        length = size / float(directions[least] @ image)
        changes = 1 / (1 + length * (excess + momentum * (1 - changes)))
        multiples = multiples * changes * is_unsettled
        left -= length * image
        scaled = left * scales
        size, before = float(left @ scaled), size
        for k in np.flatnonzero(is_unsettled):
            x[k] += length * changes[k] * directions[k]
            directions[k] *= size / before * changes[k] ** 2
            directions[k] += multiples[k] * scaled
        momentum = size / before / length
    return x
