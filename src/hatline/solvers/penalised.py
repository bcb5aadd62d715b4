"""Ridge, lasso and nonnegative least squares, from the moments alone.

On centred columns and a response scaled to unit variance, the problem is to minimise
½ uᵀ(A + diag(l₂))u - bᵀu + Σ l₁|u|. While the signs of u stay fixed, that is a quadratic. So Newton
steps solve it exactly on an active set, which changes until the optimality conditions hold.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.linalg.double import ROUNDING, Floats, Mask, Numbers, rounded, scaled, widened
from hatline.linalg.elimination import orthogonalise
from hatline.linalg.moments import Moments
from hatline.solvers.plane import Plane

OPTIMAL = 1e-13  # the largest gradient left, as a correlation with the response


@dataclass(slots=True)
class Standardised:
    moments: Moments
    means: Numbers  # of Z - shift, in the moments' units; zeros without an intercept
    gram: Numbers  # of the scaled columns and response, over the total weight
    spreads: Floats  # what they were scaled by, in the moments' units; 1 for a constant
    sizes: Floats  # the spreads in the data's units
    deviations: Floats  # what a slope is multiplied by before it is penalised

    @classmethod
    def of(cls, moments: Moments, intercept: bool, standardize: bool) -> Standardised:
        weight, units = float(rounded(moments.gram)[0, 0]), moments.units - moments.units[0]
        centred = moments.centred_squares()
        varies = centred > (1e-27 if moments.exact else 1e-13) * moments.rounding_scale
        varies &= centred > (4 * ROUNDING) ** 2 * moments.raw_squares()
        moments = moments if intercept else moments.about(np.zeros(len(units)))
        means = moments.gram[0] / moments.gram[0, 0] * float(intercept)
        gram = moments.gram / moments.gram[0, 0] - means[:, None] * means
        usable = varies if intercept else rounded(gram).diagonal() > 0
        spreads = np.sqrt(np.where(usable, rounded(gram).diagonal(), 1.0))
        gram = (gram * (usable & usable[:, None]) / spreads / spreads[:, None])[1:, 1:]
        deviations = np.ldexp(np.where(varies, np.sqrt(centred / weight), spreads), units)[1:-1]
        deviations = np.where(usable[1:-1] & standardize, deviations, 1.0)
        sizes = np.where(usable, np.ldexp(spreads, units), 1.0)[1:]
        return cls(moments, means, gram, spreads[1:], sizes, deviations)

    @property
    def largest_lasso(self) -> float:
        """The least penalty that keeps every slope at 0."""
        pulls = abs(rounded(self.gram)[:-1, -1]) * self.sizes[:-1] / self.deviations
        return float(pulls.max(initial=0.0) * self.sizes[-1])

    def solve(
        self, ridge: float, lasso: float, nonnegative: bool, start: Floats
    ) -> tuple[Floats, float]:
        """The minimum, and how far the optimality conditions are from holding there."""
        ratios = self.deviations / self.sizes[:-1]
        l1, l2 = lasso * ratios / self.sizes[-1], np.minimum((ridge**0.5 * ratios) ** 2, 1e300)
        A = rounded(self.gram)[:-1, :-1].copy()
        A.flat[:: len(A) + 1] += l2
        return _active_set(A, rounded(self.gram)[:-1, -1], l1, nonnegative, start)

    def polished(self, u: Floats, ridge: float, lasso: float, nonnegative: bool) -> Numbers:
        """The same active set solved in double-double, for columns that are nearly dependent."""
        signed, ratios = bool(lasso or nonnegative), self.deviations / self.sizes[:-1]
        active = np.flatnonzero(u if signed else rounded(self.gram).diagonal()[:-1])
        if not (self.moments.exact and len(active)):
            return u
        A = self.gram[np.ix_(active, active)] + np.diag(ridge * ratios[active] ** 2)
        b = self.gram[active, -1] - lasso * ratios[active] / self.sizes[-1] * np.sign(u[active])
        result = orthogonalise(A, lambda _, square, __: not square > 1e-24)
        exact = widened(np.zeros(len(u)))
        exact[active] = (result.recipes @ b / result.squares) @ result.recipes
        holds = result.kept.all() and not (signed and (exact.high * u < 0).any())
        return exact if holds and np.isfinite(exact.high).all() else u

    def plane(self, u: Numbers) -> Plane:
        """For one solution, or for a row of directions for each row of them."""
        direction: Any = widened(np.ones((*u.shape[:-1], len(self.means))))
        direction[..., 1:-1] = -u * (self.spreads[-1] / self.spreads[:-1])
        direction[..., 0] = -(direction[..., 1:] @ self.means[1:])
        direction = scaled(direction, self.moments.units[-1] - self.moments.units)
        return Plane(self.moments.shift, direction if self.moments.exact else direction.high)


def ridge_planes(problems: Sequence[Standardised], ridge: float) -> list[Plane] | None:
    """(A + diag(l₂)) u = b for each b. None if the penalty is lost in the rounding of A."""
    first = problems[0]
    penalties = ridge * (first.deviations / first.sizes[:-1]) ** 2
    least = 1e-18 if first.moments.exact else 1e-6
    A = first.gram[:-1, :-1] + np.diag(penalties)
    result = orthogonalise(A, lambda _, square, __: not least < square < 1e100)
    if not result.kept.all():
        return None
    recipes = result.recipes
    return [
        problem.plane((recipes @ problem.gram[:-1, -1] / result.squares) @ recipes)
        for problem in problems
    ]


def _active_set(
    A: Floats, b: Floats, l1: Floats, nonnegative: bool, u: Floats
) -> tuple[Floats, float]:
    signed = nonnegative or bool(l1.any())
    for _ in range(200 + 20 * len(b)):
        downhill = b - A @ u
        signs = np.where(u != 0, np.sign(u), 1.0 if nonnegative else np.sign(downhill))
        downhill -= l1 * signs
        faults = np.where(u != 0, abs(downhill), downhill * signs)
        fault = float(faults.max(initial=0.0))
        if fault <= OPTIMAL + 8 * ROUNDING * abs(u).sum():
            return u, 0.0
        # The set at most doubles at a time, so that it stays near the size of the answer.
        active = u != 0 if signed else A.diagonal() > 0
        entering = np.argsort(np.where(active, 0.0, -faults))[: max(10, int(active.sum()))]
        active[entering[faults[entering] > OPTIMAL]] = True
        step = _newton_step(A, downhill, active, signs * (u == 0) * signed)
        u = _within_signs(A, downhill, u, step, signs) if signed else u + step
    return u, fault


def _newton_step(A: Floats, downhill: Floats, active: Mask, bounds: Floats) -> Floats:
    """Without any column that would enter with the wrong sign."""
    while True:
        step, block = np.zeros(len(A)), A[active][:, active]
        # Where columns are dependent, this makes the step long, and it stops at a change of sign.
        block.flat[:: len(block) + 1] += 16 * ROUNDING * len(block)
        step[active] = np.linalg.solve(block, downhill[active])
        if not (wrong := step * bounds < 0).any():
            return step
        active = active & ~wrong


def _within_signs(A: Floats, downhill: Floats, u: Floats, step: Floats, signs: Floats) -> Floats:
    """Slopes that would change sign stop at 0: many at once if that helps, or else the first."""
    reaches = np.where(step * signs < 0, abs(u / step), np.inf)
    first = min(float(reaches.min()), 1.0)
    safe = np.where(reaches <= first, -u, first * step)
    for share in (1.0, 0.5, 0.1, 0.01):
        move = np.where(reaches <= share, -u, share * step)
        if share > first and move @ (downhill - A @ move / 2) > safe @ (downhill - A @ safe / 2):
            return u + move
    return u + safe
