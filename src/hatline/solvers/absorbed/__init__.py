"""From passes over Z to passes over Z - DA, with the degrees of freedom that this takes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hatline.errors import HatlineError, counted, listed, quoted
from hatline.linalg.double import ROUNDING, Floats
from hatline.linalg.levels.crossings import ByLevel, Crossings
from hatline.linalg.levels.links import Links
from hatline.linalg.levels.rank import Rank, rank_of, trial_sums
from hatline.linalg.levels.singletons import without_singletons
from hatline.linalg.levels.system import TOLERANCE, LevelSystem
from hatline.passes.absorbed.effects import Effects
from hatline.passes.absorbed.review import Review, review_of
from hatline.passes.absorbed.sums import LevelSums, added, level_sums_of
from hatline.passes.passes import Passes
from hatline.solvers.absorbed.precision import Precision, raw_lengths
from hatline.solvers.absorbed.vanishing import vanished_columns, zeroed
from hatline.threads import one_blas_thread


@one_blas_thread()
def absorb(passes: Passes, clusters: Sequence[str] = ()) -> Passes:
    """The same rows but for singletons, less their effects."""
    design, once, tally = passes.design, passes.weighted_by_counts(), passes.tally
    found = passes.level_sums or once.reduce(partial(level_sums_of, design), added)
    assert found is not None
    counts, weighted, sums, dropped = without_singletons(*found.crossings(), found.sums)
    if dropped == tally.used:
        raise HatlineError(
            f"Every row is alone in its level of {_either(design.absorbed)}, or is once other "
            "such rows are dropped, so the effects leave nothing to fit. Absorb a coarser factor."
        )
    links, factors = Links.of(counts), range(len(found.levels))
    system = LevelSystem(weighted, links, factors)
    with np.errstate(all="ignore"):
        values, errors, rank = _solve(system, counts, links, [own[:, 1:] for own in sums])
        lengths = raw_lengths(passes)
        effects = Effects(design, found.levels, links, found.shift, rank.null, *lengths, values)
        precision, within = Precision(effects, system, errors, _error_of_sums(found, counts)), None
        others = [name for name in clusters if name not in design.absorbed]
        if not (dropped or others or design.endogenous):  # nothing else calls for a pass
            within = precision.moments_from(sums, passes.moments())
        on_batch = partial(review_of, effects, others, dropped > 0)
        once = replace(once, effects=effects)  # which the review removes by itself
        review = Review(within) if within else precision.refine(once, on_batch)
        effects.vanished = vanished_columns(effects, review.after, sums)
    among = [design.absorbed.index(name) for name in clusters if name not in others]
    free = [
        a for a in factors if not (review.is_nested(a) or any(links.is_nested(a, b) for b in among))
    ]
    unnested = rank if len(free) == len(factors) else rank_of(counts, links, free)
    effects.system, effects.notes = system, tuple(_notes(design.absorbed, dropped, rank, unnested))
    effects.is_first_nested = system.first not in free
    if dropped:
        used = tally.used - dropped
        tally = replace(tally, used=used, singletons=dropped, log_weights=review.log_weights)
    return replace(
        passes.through(effects, alike=True),
        tally=tally,
        known=zeroed(review.after, list(effects.vanished)),
        absorbed=rank.rank,
        nested=rank.rank - unnested.rank,
        effects=effects,
    )


def _solve(
    system: LevelSystem, counts: Crossings, links: Links, sums: ByLevel
) -> tuple[ByLevel, Floats, Rank]:
    """The rank comes from the counts. Without weights, its first trial is just one more column."""
    factors, width = range(len(sums)), sums[0].shape[1]
    if system.crossings is not counts or len(system.others) < 2:
        return *system.solve(sums), rank_of(counts, links, factors)
    trial = trial_sums(counts, links, factors)
    values, errors = system.solve(
        [np.vstack([s.T, t.T]).T for s, t in zip(sums, trial, strict=True)]
    )
    rank = rank_of(counts, links, factors, ([own[:, width:] for own in values], errors[width:]))
    return [own[:, :width].copy() for own in values], errors[:width], rank


def _error_of_sums(found: LevelSums, counts: Crossings) -> float:
    """As a share of DA. It grows with the longest sum, the longest chain, and uneven weights."""
    lightest, heaviest = found.weight_range
    longest = max(totals.max() for totals in counts.totals)
    chain = sum(counts.sizes) - max(counts.sizes)
    return min(TOLERANCE + ROUNDING * math.sqrt(longest + chain + 100 * heaviest / lightest), 1.0)


def _notes(names: Sequence[str], dropped: int, *ranks: Rank) -> Iterator[str]:
    if dropped:
        yield (
            f"Left out {counted(dropped, 'singleton')}. A row that is alone in its level of "
            f"{_either(names)} is fitted exactly by that effect, and says nothing of the slopes."
        )
    if not all(rank.is_exact for rank in ranks):
        yield (
            "The absorbed factors may depend on each other in more ways than were counted, so the "
            "degrees of freedom are a lower bound, and the standard errors may be a little high."
        )


def _either(names: Sequence[str]) -> str:
    return listed([quoted(name) for name in names], word="or")
