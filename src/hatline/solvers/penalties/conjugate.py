"""Newton steps by conjugate gradients, for a set of columns too large for A to be formed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Mask
from hatline.solvers.penalties.active_set import DAMPING, OPTIMAL, Curvature
from hatline.solvers.penalties.scaling import LARGEST_REACH, STIFFEST, Restraint
from hatline.solvers.penalties.standardised import Standardised

MOST_PASSES = (
    20_000  # after these in one step, the solver gives up, and the fit says how far it got
)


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


def ridges_together(data: Standardised, ratios: Floats, b: Floats, ridges: Floats) -> Floats:
    """A row of u for each ridge, from one run of conjugate gradients for the weakest.

    With the penalty as the preconditioner, the others' gradients are multiples of its own
    (Jegerlehner's shifted method). Every step also stays among the combinations of the rows, so
    that a ridge of 0 gives the shortest slopes.
    """
    typical = np.median(ratios[data.scales[data.columns.predictors] > 0])
    metric = np.clip(ratios / typical, 1 / LARGEST_REACH, LARGEST_REACH) ** 2
    strengths = np.minimum(ridges * typical * typical, STIFFEST)
    weakest = int(np.argmin(strengths))
    left, l2, excess = b.copy(), strengths[weakest] * metric, strengths - strengths[weakest]
    u, directions = np.zeros((len(ridges), len(b))), np.tile(left / metric, (len(ridges), 1))
    multiples, changes = np.ones((2, len(ridges)))
    size, momentum = float(left @ directions[weakest]), 0.0
    for _ in range(MOST_PASSES):
        unsettled = np.flatnonzero(multiples * abs(left).max(initial=0.0) > OPTIMAL / 2)
        if not len(unsettled):
            break
        image = l2 * directions[weakest] - data.pulls(directions[weakest][None], None)[0][0]
        length = size / float(directions[weakest] @ image)
        changes = 1 / (1 + length * (excess + momentum * (1 - changes)))
        multiples = multiples * changes * np.isin(np.arange(len(ridges)), unsettled)
        left -= length * image
        scaled = left / metric
        size, before = float(left @ scaled), size
        for k in unsettled:
            u[k] += length * changes[k] * directions[k]
            directions[k] *= size / before * changes[k] ** 2
            directions[k] += multiples[k] * scaled
        momentum = size / before / length
    return u
