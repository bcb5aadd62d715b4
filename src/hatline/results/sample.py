"""A sample of the rows that were fitted, for drawing: random ones, and those that lie furthest out.

A random sample alone would miss the one outlier or rare level that decides a fit.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from hatline.design.batch import Batch
from hatline.inference.influence import leverage
from hatline.linalg.double import Floats, Mask, Numbers, rounded
from hatline.passes.passes import Passes
from hatline.results.partial import own_columns
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane
from hatline.sources.columns import Labels

EXTREMES = 10  # rows with the largest residuals, and as many with the most leverage
EXTREMES_BY_TERM = 3  # rows that are furthest out in each term
MOST_TERMS = 40  # beyond these, the terms' extremes would crowd out the random rows


@dataclass(frozen=True)
class Sample:
    Z: Floats
    own: Floats  # for each slope, what the other columns leave of its column
    residuals: Floats
    leverages: Floats
    weights: Floats
    inputs: Floats  # a column for each key that was asked for; NaN if it is not one of numbers
    is_random: Mask
    is_extreme: Mask

    def rows_stood_for(self, count: int) -> Floats:
        """An extreme row stands for itself, and the random ones share the rest of the count."""
        extremes = int(self.is_extreme.sum())
        share = (count - extremes) / max(len(self.Z) - extremes, 1)
        return np.where(self.is_extreme, 1.0, share)


def sample_of(passes: Passes, basis: Basis, plane: Plane, keys: list[str], size: int) -> Sample:
    """About so many rows, or all of them if there are no more. The same ones each time."""
    sampler = _Sampler(basis, plane, own_columns(basis), keys, size / passes.tally.used)
    sample: Sample = passes.reduce(sampler, _merged, plane.exact or basis.exact)
    return sample


@dataclass(frozen=True)
class _Sampler:
    basis: Basis
    plane: Plane
    own: Numbers
    keys: list[str]
    share: float

    def __call__(self, batch: Batch) -> Sample:
        rows, basis, residuals = batch.rows, self.basis, self.plane.residuals(batch)
        weights = rows.all_weights()
        leverages = leverage(basis, batch)
        own = rows.times(basis.shift, self.own) if self.own.shape[1] <= MOST_TERMS else None
        is_extreme = _extremes(residuals, leverages, own, weights)
        is_random = np.random.default_rng(batch.usable.block.start).random(rows.size) < self.share
        places = np.flatnonzero(is_random | is_extreme)
        taken, inputs = rows.take(places), np.full((len(places), len(self.keys)), np.nan)
        for j, key in enumerate(self.keys):
            column = batch.usable.columns[key]
            if not isinstance(column, Labels) and getattr(column, "ndim", None) == 1:
                inputs[:, j] = rounded(column[places])
        return Sample(
            rounded(taken.matrix(np.zeros(rows.width))),
            taken.times(basis.shift, self.own),
            residuals[places],
            leverages[places],
            weights[places],
            inputs,
            is_random[places],
            is_extreme[places],
        )


def _merged(first: Sample, second: Sample) -> Sample:
    parts = [np.concatenate([getattr(s, f.name) for s in (first, second)]) for f in fields(Sample)]
    both = Sample(*parts)
    own = both.own if both.own.shape[1] <= MOST_TERMS else None
    parts[-1] = is_extreme = _extremes(both.residuals, both.leverages, own, both.weights)
    return Sample(*(part[both.is_random | is_extreme] for part in parts))


def _extremes(residuals: Floats, leverages: Floats, own: Floats | None, weights: Floats) -> Mask:
    """The rows that are among the largest by any measure, as the weights make them pull."""
    chosen, roots = np.full(len(weights), len(weights) <= EXTREMES), np.sqrt(weights)
    measures = [(residuals * roots, EXTREMES), (leverages, EXTREMES)]
    measures += [] if own is None else [(column * roots, EXTREMES_BY_TERM) for column in own.T]
    for values, count in measures if len(weights) > EXTREMES else ():
        chosen[np.argpartition(np.abs(values), -count)[-count:]] = True
    return chosen
