"""Effects to the digits that the slopes need.

An error in A leaves a little of D in Z - DA. That matters where the effects are far larger than
what they leave, or where the columns are close to dependent. Then what they leave is summed by
level and solved again, and A is held in double-double.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES
from hatline.errors import HatlineError, listed, quoted
from hatline.linalg.double import ROUNDING, Floats, rounded, widened
from hatline.linalg.levels.crossings import ByLevel, Crossings, split_like
from hatline.linalg.levels.system import LevelSystem
from hatline.linalg.moments import TINIEST, Moments, in_range
from hatline.passes.absorbed.effects import Effects
from hatline.passes.absorbed.review import Review, exact_sums
from hatline.passes.passes import Passes
from hatline.solvers.absorbed.vanishing import have_vanished

HARMLESS = 3e-11  # the error in DA that may stay, beside the shortest combination of Z - DA
FINEST = 1e-23  # or beside Z itself: double-double sums by level resolve little more
MOST_REFINEMENTS = 8
LEAST_LEFT = 1e-2  # of a column's squares, for their difference to keep enough digits


class Precision:
    """Keeps the length of the error in each column of DA."""

    def __init__(
        self, effects: Effects, system: LevelSystem, errors: Floats, rounding: float
    ) -> None:
        """`errors` are the solver's. Rounding adds the share `rounding` of what it solved for."""
        self.effects, self.system, self.rounding = effects, system, rounding
        solved = _lengths_of([rounded(own) for own in effects.values], system.crossings)
        self.sizes = np.maximum(solved, effects.spreads[1:])
        # The data's own rounding may be all that parts two columns.
        self.errors = errors + rounding * self.sizes + ROUNDING * effects.sizes[1:]

    def moments_from(self, sums: ByLevel, raw: Moments) -> Moments | None:
        """Those of Z - DA as ZᵀWZ - AᵀDᵀWZ, which spares a pass, unless too much of it cancels."""
        if raw.exact:
            return None
        raw = raw.about(self.effects.shift)
        pairs = zip(self.effects.values, sums, strict=True)
        explained = np.sum([rounded(values).T.dot(own)[:, 1:] for values, own in pairs], axis=0)
        gram, scale = rounded(raw.gram), raw.rounding_scale
        gram[1:, 1:] -= (explained + explained.T) / 2
        gram[ONES, 1:] = gram[1:, ONES] = 0.0
        scale[1:] = np.maximum(scale[1:], self.sizes**2)
        if not (gram.diagonal() > LEAST_LEFT * scale).all():
            return None
        error = raw.plain_error + (self.errors / self.sizes).max()
        moments = Moments(raw.count, np.zeros(len(gram)), gram, scale, None, error)
        return moments if self._is_enough(moments) else None

    def refine(self, passes: Passes, on_batch: Callable[[bool, Batch], Review]) -> Review:
        """Improve the effects until their errors are harmless, and review the rows with them."""
        effects, crossings = self.effects, self.system.crossings
        for _ in range(MOST_REFINEMENTS):
            exact = effects.is_exact or bool(effects.design.endogenous)  # instruments need it too
            review = passes.sum(partial(on_batch, exact), exact)
            if not _is_in_range(review.after):
                review = passes.sum(partial(on_batch, True), exact=True)
            if review.before:
                effects.spreads, effects.sizes = review.before.lengths()
            if (self.errors <= FINEST * effects.spreads[1:]).all() or self._is_enough(review.after):
                return review
            left = rounded(passes.sum(partial(exact_sums, effects), exact=True))
            steps, errors = self.system.solve(split_like(left, crossings.totals))
            effects.values = list(map(operator.add, map(widened, effects.values), steps))
            self.errors = errors + self.rounding * _lengths_of(steps, crossings)
        raise HatlineError(
            f"The effects of {listed([quoted(name) for name in effects.design.absorbed])} did not "
            "converge to 10 digits, because their levels are so weakly linked or the weights so "
            "uneven. Absorb fewer or coarser factors, or even out the weights."
        )

    def _is_enough(self, within: Moments) -> bool:
        """An error in a column counts beside what all the other columns leave of it."""
        columns = np.flatnonzero(~have_vanished(self.effects, within))[1:]
        if not len(columns):
            return True
        values, axes = np.linalg.eigh(within.correlations(columns, intercept=False))
        inflation = axes**2 @ (1 / np.maximum(values, FINEST))
        shares = self.errors[columns - 1] / within.lengths()[1][columns]
        return bool((shares**2 * inflation).max() <= HARMLESS**2)


def raw_lengths(passes: Passes) -> tuple[Floats, Floats]:
    return passes.moments(exact=not _is_in_range(passes.moments())).lengths()


def _is_in_range(moments: Moments) -> bool:
    """Whether float64 held the squares. Those of 0 may have underflowed, unless all else is 0."""
    is_zero = ~rounded(moments.gram).any(axis=0)
    return moments.exact or in_range(moments.rounding_scale[~is_zero])


def _lengths_of(values: ByLevel, crossings: Crossings) -> Floats:
    """Of each column of DA, or more if the factors' effects cancel."""
    columns = [np.ascontiguousarray(own.T) for own in values]
    peaks = np.max([abs(own).max(axis=1) for own in columns], axis=0) + TINIEST
    pairs = zip(columns, crossings.totals, strict=True)
    lengths: Floats = peaks * np.sqrt(
        sum(np.dot((own / peaks[:, None]) ** 2, t) for own, t in pairs)
    )
    return lengths
