"""Effects to the digits that the slopes need.

An error in A leaves a little of D in Z - DA. That matters where the effects are far larger than
what they leave, or where the columns are close to dependent. Then what they leave is summed by
level and solved again, and A is held in double-double.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.errors import HatlineError, listed, quoted
from hatline.linalg.double import ROUNDING, Floats, Mask, rounded, widened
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


def refine(
    effects: Effects,
    system: LevelSystem,
    passes: Passes,
    on_batch: Callable[[bool, Batch], Review],
    errors: Floats,
    rounding: float,
) -> Review:
    """Improve the effects until their errors are harmless, and give the review of the last ones.

    `errors` are the solver's, by column. Rounding adds the share `rounding` of what it solved for.
    """
    crossings = system.crossings
    solved = _lengths_of([rounded(own) for own in effects.values], crossings)
    errors = errors + rounding * np.maximum(solved, effects.spreads[1:])
    errors += ROUNDING * effects.sizes[1:]  # which may be all that parts two columns
    for _ in range(MOST_REFINEMENTS):
        exact = effects.is_exact or bool(effects.design.endogenous)  # instruments need it anyway
        review = passes.sum(partial(on_batch, exact), exact)
        if not _is_in_range(review.after):
            review = passes.sum(partial(on_batch, True), exact=True)
        if review.before:
            effects.spreads, effects.sizes = review.before.lengths()
        is_finest = (errors <= FINEST * effects.spreads[1:]).all()
        if is_finest or _are_harmless(errors, review.after, ~have_vanished(effects, review.after)):
            return review
        left = rounded(passes.sum(partial(exact_sums, effects), exact=True))
        steps, errors = system.solve(split_like(left, crossings.totals))
        effects.values = [widened(a) + step for a, step in zip(effects.values, steps, strict=True)]
        errors += rounding * _lengths_of(steps, crossings)
    raise HatlineError(
        f"The effects of {listed([quoted(name) for name in effects.design.absorbed])} did not "
        "converge to 10 digits, because their levels are so weakly linked or the weights so "
        "uneven. Absorb fewer or coarser factors, or even out the weights."
    )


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
    lengths: Floats = peaks * np.sqrt(sum((own / peaks[:, None]) ** 2 @ t for own, t in pairs))
    return lengths


def _are_harmless(errors: Floats, moments: Moments, kept: Mask) -> bool:
    """An error in a column counts beside what all the other columns leave of it."""
    columns = np.flatnonzero(kept)[1:]
    if not len(columns):
        return True
    values, axes = np.linalg.eigh(moments.correlations(columns, intercept=False))
    inflation = axes**2 @ (1 / np.maximum(values, FINEST))
    shares = errors[columns - 1] / moments.lengths()[1][columns]
    return bool((shares**2 * inflation).max() <= HARMLESS**2)
