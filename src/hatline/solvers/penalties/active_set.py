"""The exact minimum of ½ uᵀ(A + diag(l₂))u - bᵀu + Σ l₁|u|.

While the signs of u stay fixed, that is a quadratic. So Newton steps solve it on an active set,
which changes until the optimality conditions hold. A `Curvature` stands for A, formed or not.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import ROUNDING, Floats, Mask
from hatline.solvers.penalties.scaling import Restraint

OPTIMAL = 1e-13  # the largest gradient left, as a correlation with the response
# The least l₂ in a Newton step. Where columns are dependent, a step is then long but not endless,
# and it stops at a change of sign.
DAMPING = 16 * ROUNDING
# An iterative Newton step cuts the gradient by this much: while the set changes, and afterwards.
ROUGH_STEP, FINE_STEP = 0.1, 1e-4
SHARES = 1.0, 0.5, 0.1, 0.01  # of a step, which are tried in turn
SPARE = 10  # slopes too many, each of which may cost a Newton step to remove


class Curvature(ABC):
    """A: the correlations of the columns, with zeros for one that does not vary."""

    usable: Mask
    # Whether to take a step however slight the gradient: along nearly dependent columns, a slight
    # one may lead far.
    insists = False
    rank = np.inf  # at most. Without a ridge, a minimum needs no more slopes than this
    has_start = False  # whether `approach` gets so near that every column at fault may enter

    @abstractmethod
    def times(self, u: Floats) -> Floats:
        """A u."""

    @abstractmethod
    def newton_step(
        self, downhill: Floats, l2: Floats, active: Mask, bounds: Floats, enough: float
    ) -> Floats:
        """The step of the active slopes to the minimum, or until no gradient exceeds `enough`.

        Where `bounds` has a sign, the step has that sign or is 0.
        """

    @abstractmethod
    def approach(self, b: Floats, restraint: Restraint, u: Floats, enough: float) -> Floats:
        """A better start than u, if there is a cheap one."""


@dataclass
class Formed(Curvature):
    matrix: Floats
    compiled: bool = False
    rank: float = np.inf

    def __post_init__(self) -> None:
        self.usable, self.has_start = self.matrix.diagonal() > 0, self.compiled

    def times(self, u: Floats) -> Floats:
        return self.matrix @ u

    def solve(self, pulls: Floats, l2: Floats, active: Mask) -> Floats:
        """(A + diag(l₂))⁻¹ among the active columns, times a vector or each row of a matrix."""
        places = np.flatnonzero(active)
        block = self.matrix.take(places, axis=0).take(places, axis=1)
        block.flat[:: len(block) + 1] += np.maximum(l2[places], DAMPING * len(block))
        result = np.zeros(pulls.shape)
        result[..., places] = np.linalg.solve(block, pulls[..., places].T).T
        return result

    def newton_step(
        self, downhill: Floats, l2: Floats, active: Mask, bounds: Floats, enough: float
    ) -> Floats:
        while (wrong := (step := self.solve(downhill, l2, active)) * bounds < 0).any():
            active = active & ~wrong
        return step

    def approach(self, b: Floats, restraint: Restraint, u: Floats, enough: float) -> Floats:
        if self.compiled and restraint.is_signed:
            from hatline.linalg.kernels.coordinates import descend

            descend(self.matrix, b.copy(), nearer := u.copy(), (*restraint,), enough)
            if restraint.has_ridge or np.count_nonzero(nearer) <= self.rank + SPARE:
                return nearer
        return u


def faults_of(pulls: Floats, restraint: Restraint, u: Floats) -> tuple[Floats, Floats, Floats]:
    """The sign that each slope has or would take; the way downhill; and how steep that is, where
    the slope may go that way. `pulls` is b - (A + diag(l₂))u."""
    is_active = u != 0
    signs = np.sign(np.where(is_active, u, 1.0 if restraint.nonnegative else pulls))
    downhill = pulls - restraint.l1 * signs
    return signs, downhill, np.where(is_active, abs(downhill), downhill * signs)


def rounding_at(u: Floats) -> float:
    """Of the gradient, in which terms of this size cancel."""
    return 8 * ROUNDING * float(np.linalg.norm(u, 1))


def minimum(
    curvature: Curvature, b: Floats, restraint: Restraint, start: Floats, tolerance: float
) -> tuple[Floats, float]:
    """The minimum, and 0; or else the gradient that is left."""
    start = curvature.approach(b, restraint, start, tolerance)
    return change_to_minimum(curvature, b, restraint, np.zeros(len(b)), start, tolerance)


def change_to_minimum(
    curvature: Curvature,
    pulls: Floats,
    restraint: Restraint,
    origin: Floats,
    change: Floats,
    tolerance: float,
) -> tuple[Floats, float]:
    """From an origin with these pulls. Kept apart from it, the change may be far smaller."""
    signed, l2, is_stuck, share = restraint.is_signed, restraint.l2, False, 1.0
    for count in range(200 + 20 * len(pulls)):
        u, left = origin + change, pulls - curvature.times(change) - l2 * change
        signs, downhill, faults = faults_of(left, restraint, u)
        fault, allowed = float(faults.max(initial=0.0)), tolerance + rounding_at(change)
        if is_stuck or (fault <= allowed and (count or not curvature.insists)):
            break
        active = u != 0 if signed else curvature.usable.copy()
        entering = np.flatnonzero(~active & (faults > allowed))
        # The set at most doubles, and so stays near the size of the answer.
        room = len(u) if curvature.has_start else max(SPARE, int(active.sum()))
        if not restraint.has_ridge:
            room = int(min(room, max((curvature.rank - active.sum()) / 2, 1)))
        if share < SHARES[-1] and faults[active].max(initial=0.0) > allowed:
            room = 0  # a step was cut short, and newcomers could cut every later one short too
        if len(entering) > room:
            entering = entering[np.argpartition(-faults[entering], room)[:room]]
        active[entering] = True
        enough = max(fault * signed * (ROUGH_STEP if len(entering) else FINE_STEP), allowed / 2)
        step = curvature.newton_step(downhill, l2, active, signs * (u == 0) * signed, enough)
        is_stuck = not step @ ((1 + l2) * downhill) > (ROUGH_STEP * allowed) ** 2 / (len(u) + 1)
        share, stopped = _within_signs(curvature, l2, downhill, u, step, signs * signed)
        change = np.where(stopped, -origin, change + share * step)
    return change, 0.0 if fault <= allowed else fault


def _within_signs(
    curvature: Curvature, l2: Floats, downhill: Floats, u: Floats, step: Floats, signs: Floats
) -> tuple[float, Mask]:
    """The share of the step to take, and the slopes that would change sign and so stop at 0:
    many at once if that helps, or else the first."""
    reaches = np.where(step * signs < 0, abs(u / step), np.inf)
    first = float(reaches.min(initial=1.0))
    least_gain = float(step @ downhill) * first * (1 - first / 2)  # the step ends at a minimum
    for share in filter(first.__lt__, SHARES):
        move = np.where(reaches <= share, -u, share * step)
        if move @ (downhill - (curvature.times(move) + l2 * move) / 2) > least_gain:
            return share, reaches <= share
    return first, reaches <= first
