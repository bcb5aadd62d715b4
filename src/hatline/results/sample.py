"""A sample of the rows that were fitted, for drawing: random ones, and those that lie furthest out.

A random sample alone would miss the one outlier or rare level that decides a fit.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.linalg.double import Floats, Mask, Numbers, rounded
from hatline.passes.passes import Passes
from hatline.solvers.plane import Plane
from hatline.sources.columns import Labels

MOST_EXTREMES = 5  # rows, by each measure
MEASURES_AT_ONCE = 16  # which bounds the memory that a block takes


@dataclass(frozen=True)
class Sample:
    Z: Floats
    measures: Floats  # a column for each combination that was asked for, and last the residuals
    weights: Floats
    inputs: Floats  # a column for each key that was asked for; NaN if it is not one of numbers
    is_random: Mask
    is_extreme: Mask

    def rows_stood_for(self, count: int) -> Floats:
        """An extreme row stands for itself, and the random ones share the rest of the count."""
        extremes = int(self.is_extreme.sum())
        share = (count - extremes) / max(len(self.Z) - extremes, 1)
        return np.where(self.is_extreme, 1.0, share)


def sample_of(
    passes: Passes, plane: Plane, shift: Floats, combinations: Numbers, keys: list[str], size: int
) -> Sample:
    """About so many rows, or all of them if there are no more. The same ones each time.

    It holds the rows with the largest residuals from the plane, and those with the largest values
    of each column of (Z - shift) combinations.
    """
    extremes = min(max(size // (10 * combinations.shape[1]), 1), MOST_EXTREMES)
    share = size / passes.tally.used
    on_batch = partial(_sampled, plane, shift, combinations, keys, share, extremes)
    is_exact = plane.exact or not isinstance(combinations, np.ndarray)
    sample: Sample = passes.reduce(on_batch, partial(_merged, extremes), is_exact)
    return sample


def _sampled(
    plane: Plane,
    shift: Floats,
    combinations: Numbers,
    keys: list[str],
    share: float,
    extremes: int,
    batch: Batch,
) -> Sample:
    rows, residuals = batch.rows, plane.residuals(batch)
    weights = np.ones(rows.size) if rows.weights is None else rows.weights
    is_random = np.random.default_rng(batch.usable.block.start).random(rows.size) < share
    is_extreme = _furthest(residuals[:, None], weights, extremes)
    for first in range(0, combinations.shape[1], MEASURES_AT_ONCE):
        measures = rows.times(shift, combinations[:, first : first + MEASURES_AT_ONCE])
        is_extreme |= _furthest(measures, weights, extremes)
    places = np.flatnonzero(is_random | is_extreme)
    taken, inputs = rows.take(places), np.full((len(places), len(keys)), np.nan)
    for j, key in enumerate(keys):
        column = batch.usable.columns[key]
        if not isinstance(column, Labels) and getattr(column, "ndim", None) == 1:
            inputs[:, j] = rounded(column[places])
    return Sample(
        rounded(taken.matrix(np.zeros(rows.width))),
        np.column_stack([taken.times(shift, combinations), residuals[places]]),
        weights[places],
        inputs,
        is_random[places],
        is_extreme[places],
    )


def _merged(extremes: int, first: Sample, second: Sample) -> Sample:
    parts = [np.concatenate([getattr(s, f.name) for s in (first, second)]) for f in fields(Sample)]
    both = Sample(*parts)
    parts[-1] = is_extreme = _furthest(both.measures, both.weights, extremes)
    return Sample(*(part[both.is_random | is_extreme] for part in parts))


def _furthest(measures: Floats, weights: Floats, count: int) -> Mask:
    """The rows that are among the `count` largest of any column, as the weights make them pull."""
    chosen = np.full(len(weights), len(weights) <= count)
    if len(weights) > count:
        sizes = np.abs(measures.T, order="C") * np.sqrt(weights)
        chosen[np.argpartition(sizes, -count, axis=1)[:, -count:]] = True
    return chosen
