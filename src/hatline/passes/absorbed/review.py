"""What a pass finds of the rows once the effects are known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hatline.design.batch import Batch
from hatline.linalg.double import Double, Integers, exponent_above, widened
from hatline.linalg.moments import Moments
from hatline.passes.absorbed.effects import Effects
from hatline.passes.groups import Keys, groups_of, sortable, united
from hatline.passes.tally import Tally
from hatline.sources.columns import Column, Labels

FIRST_ROWS = 4096  # these nearly always show it if a factor is not nested in the clusters


@dataclass(slots=True)
class Review:
    after: Moments  # of Z - DA
    # If singletons were dropped, for the other rows: the moments of Z, and Σ log w.
    before: Moments | None = None
    log_weights: float = 0.0
    # By factor and column of clusters: the pairs that occur, while no level has two clusters.
    nests: dict[tuple[int, str], Keys] = field(default_factory=dict)

    def __add__(self, other: Review) -> Review:
        if not (self.after.count and other.after.count):
            return self if self.after.count else other
        nests = {
            key: united(pairs, other.nests[key])[0]
            for key, pairs in self.nests.items()
            if key in other.nests
        }
        return Review(
            self.after + other.after,
            self.before and other.before and self.before + other.before,
            self.log_weights + other.log_weights,
            {key: pairs for key, pairs in nests.items() if _is_nest(pairs)},
        )

    def is_nested(self, factor: int) -> bool:
        return any(own == factor for own, _ in self.nests)


def review_of(
    effects: Effects, clusters: Sequence[str], drops_rows: bool, exact: bool, batch: Batch
) -> Review:
    batch, codes = effects.coded(batch)
    review = Review(effects.removed(batch, codes).moments(exact))
    if drops_rows:
        review.before, review.log_weights = batch.moments(exact), Tally.of(batch.usable).log_weights
    for name in clusters:
        for factor, own in enumerate(codes):
            if pairs := _nest(own, batch.usable.columns[name], batch.rows.is_large):
                review.nests[factor, name] = pairs
    return review


def _nest(codes: Integers, clusters: Column, large: bool) -> Keys | None:
    """The levels and their clusters, if every row is in the same cluster as one of its level."""
    values = clusters.codes if isinstance(clusters, Labels) else sortable(clusters)
    chosen = np.full(codes.max(initial=0) + 1, -1)
    for size in (min(FIRST_ROWS, len(codes)), len(codes)):
        chosen[codes[:size]] = np.arange(size)
        if not np.array_equal(values.take(chosen.take(codes[:size])), values[:size]):
            return None
    rows = chosen[chosen >= 0]
    return groups_of([codes[rows], clusters[rows]], large)[0]


def _is_nest(pairs: Keys) -> bool:
    return bool(np.diff(pairs[0]).all())


def exact_sums(effects: Effects, batch: Batch) -> Double:
    """DᵀW(Z - DA) in double-double, with one factor's levels after another's.

    Adding and taking away a large power of two leaves each term's leading bits, whose sums
    float64 holds exactly. The rest is so small that its rounding does not matter.
    """
    batch, codes = effects.coded(batch)
    rows, starts = batch.rows, np.cumsum([0, *map(len, effects.values)])
    within = rows.less_effects(effects.shift, [widened(own) for own in effects.values], codes)
    sums = Double(np.zeros((starts[-1], rows.width - 1)))
    places = np.concatenate([own + start for own, start in zip(codes, starts, strict=False)])
    for j in range(rows.width - 1):
        terms = widened(within[:, j]) * (1.0 if rows.weights is None else rows.weights)
        large = np.ldexp(1.5, exponent_above(abs(terms.high).sum()) + 2)
        leading = (terms.high + large) - large
        for part in (leading, (terms.high - leading) + terms.low):
            sums[:, j] += np.bincount(places, np.tile(part, len(codes)), starts[-1])
    return sums
