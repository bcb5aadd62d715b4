"""The rank of the dummies, and the combinations of levels that they cannot predict.

Connected parts settle both for two factors. More factors can depend on each other in further ways,
which are found by trial: take random effects v, and solve for the effects of the rows D v. What
the solution lacks of v is a random vector n with D n = 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from hatline.linalg.double import Integers, Mask
from hatline.linalg.levels.crossings import ByLevel, Crossings
from hatline.linalg.levels.links import Links
from hatline.linalg.levels.system import DENSE_LEVELS, LevelSystem, Solved

NULL = 1e-5  # beside random effects of about 1, less than this is the solver's error
SOLVED = 1e-11  # and an error above this in each row means that it did not converge
TRIAL_CELLS = 2**22  # levels × trials: where more are needed, the rank is left as a bound
FEWEST_TRIALS = 8


@dataclass
class Rank:
    rank: int
    is_exact: bool  # or else it may be too high
    null: ByLevel | None  # one random vector n, if the connected parts do not account for all


def trial_sums(counts: Crossings, links: Links, factors: Sequence[int], count: int = 1) -> ByLevel:
    """DᵀD v for so many trials."""
    return counts.times(_random_effects(counts, links.needed(factors), count))


def rank_of(
    counts: Crossings, links: Links, factors: Sequence[int], solved: Solved | None = None
) -> Rank:
    """Of these factors' dummies and a constant. `solved` is from `trial_sums`, if at hand."""
    factors = links.needed(factors)
    most, trials = max(links.most_rank(factors), 1), 1
    if len(factors) < 3:
        return Rank(most, True, None)
    system = cache(partial(LevelSystem, counts, links, factors))
    limit = min(max(TRIAL_CELLS // sum(map(len, counts.totals)), FEWEST_TRIALS), 2 * DENSE_LEVELS)
    while True:
        values, errors = solved or system().solve(trial_sums(counts, links, factors, trials))
        if errors.max() > SOLVED * counts.totals[0].sum() ** 0.5:
            return Rank(most, False, None)
        null = list(map(np.subtract, _random_effects(counts, factors, trials), values))
        # Take out the part that the connected parts of two factors account for.
        null = links.grounded(null, factors, list(map(np.flatnonzero, links.used)))
        stacked = np.vstack([null[b][links.used[b]] for b in factors[1:]])
        found = int((np.linalg.svd(stacked, compute_uv=False) > NULL * len(stacked) ** 0.5).sum())
        # Random vectors that only just span a space may be nearly dependent, so some are spare.
        is_exact = not found or found + 2 < trials
        if is_exact or trials == limit:
            return Rank(most - found, is_exact, [n[:, :1].copy() for n in null] if found else None)
        trials, solved = min(FEWEST_TRIALS * trials, limit), None


def are_determined(links: Links, null: ByLevel | None, codes: Sequence[Integers]) -> Mask:
    """Whether each new row's effects add up to the same in every solution."""
    result = np.ones(len(codes[0]), bool)
    for a, b in links.counts:
        result &= links.parts[a, b][codes[a]] == links.parts[b, a][codes[b]]
    if null:
        result &= abs(sum(n[own, 0] for n, own in zip(null, codes, strict=True))) <= NULL
    return result


def _random_effects(counts: Crossings, factors: Sequence[int], count: int) -> ByLevel:
    """The largest factor's would be found exactly, so they are 0."""
    draw = np.random.default_rng(0).standard_normal
    return [
        (draw if factor in factors[1:] else np.zeros)((len(totals), count))
        for factor, totals in enumerate(counts.totals)
    ]
