"""Newton steps by conjugate gradients, for a set of columns too large for A to be formed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Mask
from hatline.solvers.penalties.active_set import DAMPING, Curvature
from hatline.solvers.penalties.scaling import Restraint
from hatline.solvers.penalties.standardised import Standardised

MOST_PASSES = (
    20_000  # after these in one step, the solver gives up, and the fit says how far it got
)


@dataclass
class Unformed(Curvature):
    data: Standardised
    # Scaling the steps by these keeps the slopes the shortest that there are, in the data's units.
    metric: Floats | None = None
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
        preconditioner = active / (1 + l2) if self.metric is None else active * self.metric
        l2, active = np.maximum(l2, DAMPING), active * 1.0
        step, left = np.zeros(len(downhill)), downhill * active
        direction, size = np.zeros(len(downhill)), 1.0
        while max(left.max(), -left.min()) > enough and passes_left > 0:
            passes_left -= 1
            scaled = left * preconditioner
            size, before = float(left @ scaled), size
            direction *= size / before
            direction += scaled
            image = self._image(direction, l2)
            image *= active
            length = size / float(direction @ image)
            step += length * direction
            left -= length * image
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
        return l2 * u - self.data.pulls(u[None], None)[0][0]
