"""From passes over Z to passes over Z - DA, with A solved to the digits that the slopes need."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hatline.design.columns import ONES
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.linalg.double import ROUNDING, Floats, Mask, rounded, widened
from hatline.linalg.levels.crossings import ByLevel, Crossings, reciprocal
from hatline.linalg.levels.links import Links
from hatline.linalg.levels.rank import Rank, rank_of
from hatline.linalg.levels.singletons import without_singletons
from hatline.linalg.levels.system import TOLERANCE, LevelSystem
from hatline.linalg.moments import Moments, in_range
from hatline.passes.absorbed.effects import Effects, Vanished
from hatline.passes.absorbed.review import Review, exact_sums, review_of
from hatline.passes.absorbed.sums import LevelSums, added, level_sums_of
from hatline.passes.passes import Passes
from hatline.solvers.normal_equations import ALIASED, ALIASED_PRODUCT, FEW_ROUNDINGS

HARMLESS = 3e-11  # the error in DA that may stay, beside the shortest combination of Z - DA
FINEST = 1e-23  # or beside Z itself: double-double sums by level resolve little more
MOST_REFINEMENTS = 8


def absorb(passes: Passes, clusters: Sequence[str] = ()) -> Passes:
    """The same rows but for singletons, less their effects. It takes one pass, or a few."""
    design, once = passes.design, passes.weighted_by_counts()
    found = passes.level_sums or once.reduce(partial(level_sums_of, design), added)
    assert found is not None
    counts, weighted, sums, dropped = without_singletons(*found.crossings(), found.sums)
    if not counts.sizes[0]:
        raise HatlineError(
            f"Every row is alone in its level of {_either(design.absorbed)}, or is once other "
            "such rows are dropped, so the effects leave nothing to fit. Absorb a coarser factor."
        )
    links, everything = Links.of(counts), range(len(found.levels))
    system = LevelSystem(weighted, links, everything)
    rank = rank_of(system if weighted is counts else LevelSystem(counts, links, everything), links)
    with np.errstate(all="ignore"):
        spreads, sizes = _raw_lengths(passes, passes.moments())
        effects = Effects(
            design, found.levels, links, found.shift, rank.null, spreads, sizes, system
        )
        review = _solve(effects, once, sums, _error_of_sums(found, counts), clusters, dropped > 0)
    free = [factor for factor in everything if not review.is_nested(factor)]
    unnested = rank if len(free) == len(everything) else _rank_among(counts, links, free)
    effects.notes = tuple(_notes(design.absorbed, dropped, rank, unnested))
    tally = replace(passes.tally, used=passes.tally.used - dropped, singletons=dropped)
    tally.log_weights = review.log_weights if dropped else tally.log_weights
    return replace(
        passes.through(effects, alike=True),
        tally=tally,
        known=review.after,
        absorbed=rank.rank,
        nested=rank.rank - unnested.rank,
        effects=effects,
    )


def _solve(
    effects: Effects,
    passes: Passes,
    sums: ByLevel,
    rounding: float,
    clusters: Sequence[str],
    drops_rows: bool,
) -> Review:
    """Fill in the effects. What they leave is summed by level and solved again while it matters."""
    system = effects.system
    assert system is not None
    values, errors = system.solve([each[:, 1:] for each in sums])
    effects.values, lengths = list(values), _lengths_of(values, system.crossings)
    errors += rounding * np.maximum(lengths, effects.spreads[1:])
    errors += ROUNDING * effects.sizes[1:]  # which may be all that parts two columns
    for _ in range(MOST_REFINEMENTS):
        on_batch = partial(review_of, effects, clusters, drops_rows)
        review = passes.sum(partial(on_batch, effects.is_exact), effects.is_exact)
        if not _is_in_range(review.after):
            review = passes.sum(partial(on_batch, True), exact=True)
        if review.before:
            effects.spreads, effects.sizes = review.before.lengths()
        vanished = _vanished(effects, review.after)
        if (errors <= FINEST * effects.spreads[1:]).all() or _are_harmless(
            errors, review.after, ~vanished
        ):
            effects.vanished = {
                j: Vanished(_absorber(effects, sums, j), _leeway(effects, j))
                for j in np.flatnonzero(vanished).tolist()
            }
            review.after = _zeroed(review.after, ~vanished)
            return review
        left = np.split(
            rounded(passes.sum(partial(exact_sums, effects), exact=True)),
            np.cumsum([len(v) for v in values[:-1]]),
        )
        steps, errors = system.solve(left)
        effects.values = [
            widened(old) + step for old, step in zip(effects.values, steps, strict=True)
        ]
        errors += rounding * _lengths_of(steps, system.crossings)
    raise HatlineError(
        f"The effects of {listed([quoted(name) for name in effects.design.absorbed])} did not "
        "converge to 10 digits, because their levels are so weakly linked or the weights so "
        "uneven. Absorb fewer or coarser factors, or even out the weights."
    )


def _raw_lengths(passes: Passes, moments: Moments) -> tuple[Floats, Floats]:
    return (moments if _is_in_range(moments) else passes.moments(exact=True)).lengths()


def _is_in_range(moments: Moments) -> bool:
    """Whether float64 held the squares. Those of 0 may have underflowed, unless all else is 0."""
    is_zero = ~rounded(moments.gram).any(axis=0)
    return moments.exact or in_range(moments.rounding_scale[~is_zero])


def _error_of_sums(found: LevelSums, counts: Crossings) -> float:
    """Rounding grows with the longest sum, the longest chain of levels, and uneven weights."""
    lightest, heaviest = found.weight_range
    longest = max(totals.max() for totals in counts.totals)
    chain = sum(counts.sizes) - max(counts.sizes)
    return min(TOLERANCE + ROUNDING * math.sqrt(longest + chain + 100 * heaviest / lightest), 1.0)


def _lengths_of(values: ByLevel, crossings: Crossings) -> Floats:
    """Of each column of DA, or more if the factors' effects cancel."""
    peaks = np.max([abs(own).max(axis=0) for own in values], axis=0) + np.finfo(float).tiny
    squares = [t @ (own / peaks) ** 2 for t, own in zip(crossings.totals, values, strict=True)]
    lengths: Floats = peaks * np.sqrt(np.sum(squares, axis=0))
    return lengths


def _vanished(effects: Effects, within: Moments) -> Mask:
    """Predictors by the rule for aliased columns; responses only if what is left is rounding."""
    columns = effects.design.columns
    spreads, sizes = effects.spreads, effects.sizes
    shares = np.where(
        False if columns.products is None else columns.products, ALIASED_PRODUCT, ALIASED
    ) * np.ones(columns.width)
    shares[columns.responses] = 0.0
    vanished: Mask = within.lengths()[1] <= np.maximum(shares * spreads, FEW_ROUNDINGS * sizes)
    vanished[ONES] = False
    return vanished


def _are_harmless(errors: Floats, moments: Moments, kept: Mask) -> bool:
    """An error in a column counts beside what all the other columns leave of it."""
    columns = np.flatnonzero(kept)[1:]
    if not len(columns):
        return True
    values, axes = np.linalg.eigh(moments.correlations(columns, intercept=False))
    inflation = axes**2 @ (1 / np.maximum(values, FINEST))
    shares = errors[columns - 1] / moments.lengths()[1][columns]
    return bool((shares**2 * inflation).max() <= HARMLESS**2)


def _zeroed(moments: Moments, kept: Mask) -> Moments:
    columns = np.flatnonzero(kept)
    return moments if kept.all() else moments.select(columns).spread(columns, len(kept))


def _leeway(effects: Effects, column: int) -> float:
    """How far a usual row may be from what the effects imply, by the rule for aliased columns."""
    length = ALIASED * effects.spreads[column] + 16 * FEW_ROUNDINGS * effects.sizes[column]
    return float(length / effects.sizes[ONES])


def _absorber(effects: Effects, sums: ByLevel, column: int) -> str:
    """The first factor that absorbs the column by itself, or else all of them."""
    names, spread = effects.design.absorbed, effects.spreads[column] or 1.0
    for name, own in zip(names, sums, strict=True):
        means = own[:, column] * reciprocal(own[:, 0])
        between = own[:, 0] @ ((means - own[:, column].sum() / own[:, 0].sum()) / spread) ** 2
        if between >= 1 - 1e-9 or not effects.spreads[column]:
            return quoted(name)
    return listed([quoted(name) for name in names])


def _rank_among(counts: Crossings, links: Links, factors: Sequence[int]) -> Rank:
    """Of some of the factors' dummies, with a constant."""
    if len(needed := links.needed(factors)) < 3:
        return Rank(max(links.most_rank(needed), 1), True, None)
    return rank_of(LevelSystem(counts, links, factors), links)


def _notes(names: Sequence[str], dropped: int, *ranks: Rank) -> list[str]:
    notes = []
    if dropped:
        notes.append(
            f"Left out {counted(dropped, 'singleton')}: rows that are alone in their level of "
            f"{_either(names)}, so that its effect would fit them exactly."
        )
    if not all(rank.is_exact for rank in ranks):
        notes.append(
            "The absorbed factors depend on each other in more ways than were counted, so the "
            "degrees of freedom are a lower bound, and the standard errors may be a little high."
        )
    return notes


def _either(names: Sequence[str]) -> str:
    return listed([quoted(name) for name in names], word="or")
