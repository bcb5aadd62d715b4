"""The rank of the dummies, and the combinations of levels that they cannot predict.

Connected parts settle both for two factors. More factors can depend on each other in further ways,
which are found by trial: take random effects v, and solve for the effects of the rows D v. What
the solution lacks of v is a random vector n with D n = 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats, Integers, Mask
from hatline.linalg.levels.crossings import ByLevel, Crossings
from hatline.linalg.levels.links import Links
from hatline.linalg.levels.system import DENSE_LEVELS, LevelSystem

NULL = 1e-5  # beside random effects of about 1, less than this is the solver's error
SOLVED = 1e-11  # and an error above this in each row means that it did not converge
TRIAL_CELLS = 2**22  # levels × trials: where more are needed, the rank is left as a bound
FEWEST_TRIALS = 8


@dataclass
class Rank:
    rank: int
    is_exact: bool  # or else it may be too high
    null: ByLevel | None  # one random vector n, if the connected parts do not account for all


def rank_of(
    counts: Crossings, links: Links, factors: Sequence[int], system: LevelSystem | None = None
) -> Rank:
    """Of these factors' dummies and a constant. `system` is theirs, if it is at hand."""
    factors = links.needed(factors)
    most = max(links.most_rank(factors), 1)
    if len(factors) < 3:
        return Rank(most, True, None)
    system = system or LevelSystem(counts, links, factors)
    levels = sum(map(len, system.crossings.totals))
    trials, limit = 1, min(max(TRIAL_CELLS // levels, FEWEST_TRIALS), 2 * DENSE_LEVELS)
    while True:
        if (null := _null_vectors(system, links, factors, trials)) is None:
            return Rank(most, False, None)
        stacked = np.vstack([null[b] for b in system.others])
        found = int((np.linalg.svd(stacked, compute_uv=False) > NULL * len(stacked) ** 0.5).sum())
        # Random vectors that only just span a space may be nearly dependent, so some are spare.
        is_exact = not found or found + 2 < trials
        if is_exact or trials == limit:
            return Rank(most - found, is_exact, [n[:, :1] for n in null] if found else None)
        trials = min(FEWEST_TRIALS * trials, limit)


def are_determined(links: Links, null: ByLevel | None, codes: Sequence[Integers]) -> Mask:
    """Whether each new row's effects add up to the same in every solution."""
    result = np.ones(len(codes[0]), bool)
    for a, b in links.counts:
        result &= links.parts[a, b][codes[a]] == links.parts[b, a][codes[b]]
    if null:
        result &= abs(sum(n[own, 0] for n, own in zip(null, codes, strict=True))) <= NULL
    return result


def _null_vectors(
    system: LevelSystem, links: Links, factors: Sequence[int], count: int
) -> ByLevel | None:
    """Random ones, less the part that the connected parts of two factors account for."""
    random, totals = np.random.default_rng(0), system.crossings.totals
    used = [(each > 0)[:, None] for each in totals]
    effects: list[Floats] = [np.zeros((len(each), count)) for each in totals]
    for b in system.others:
        effects[b] = random.standard_normal(effects[b].shape)
    solved, errors = system.solve(system.crossings.times(effects))
    if errors.max() > SOLVED * totals[0].sum() ** 0.5:
        return None
    null = [given - found for given, found in zip(effects, solved, strict=True)]
    null = links.grounded(null, factors, [np.flatnonzero(each) for each in used])
    return [values * mask for values, mask in zip(null, used, strict=True)]
