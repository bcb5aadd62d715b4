"""What is typical of a block, from a few of its rows: its centre, and the steps between values."""

from __future__ import annotations

import math

import numpy as np

from hatline.linalg.double import Floats, Mask, rounded
from hatline.linalg.moments import coarse
from hatline.linalg.rows import Rows

SAMPLED_ROWS = 63  # of a block, to find its centre and its grain


def typical_row(rows: Rows) -> Floats:
    """The medians of a few rows, rounded so that a saved model holds no row's value.

    They leave whole numbers whole and a constant column exactly zero.
    """
    shift = np.zeros(rows.width)
    if rows.size:
        sample = _sorted_sample(rows)
        count = len(sample)
        spread = sample[3 * count // 4] - sample[count // 4]
        shift[slice(1, None) if rows.places is None else rows.places[1:]] = coarse(
            sample[count // 2], spread
        )
    return shift


def grain_of(rows: Rows) -> Floats:
    """For each column, the usual step between neighbouring values, times a usual √weight.

    A few huge rows cannot inflate it, so it tells if residuals are small beside ordinary rows.
    """
    grain = np.full(rows.width, math.inf)
    if rows.size > 1:
        weights = (
            np.ones(1) if rows.weights is None else rows.weights[:: rows.size // SAMPLED_ROWS + 1]
        )
        root = math.sqrt(np.quantile(weights, 0.25, method="lower"))
        sample = _sorted_sample(rows)
        steps, is_unsure, end = usual_step(sample), has_few_values(sample), 0
        for piece in rows.dense:
            end += 1 if piece.ndim == 1 else piece.shape[1]
            if piece.ndim == 1 and is_unsure[end - 1]:  # only a response, a vector, needs it
                steps[end - 1] = usual_step(np.unique(rounded(piece)).astype(float))
        grain[rows.dense_places[1:]] = root * steps
    return grain


def usual_step(ordered: Floats) -> Floats:
    """The median step between each sorted column's distinct values. Infinite if none differ.

    More values than a sample holds count as that many, so that steps do not shrink with the rows.
    """
    steps = np.diff(ordered, axis=0, append=ordered[-1:])
    counts = (steps > 0).sum(axis=0, keepdims=True)
    steps = np.sort(np.where(steps > 0, steps, math.inf), axis=0)
    median = np.take_along_axis(steps, np.maximum(counts - 1, 0) // 2, axis=0)
    usual: Floats = (median * np.maximum(counts / SAMPLED_ROWS, 1))[0]
    return usual


def has_few_values(ordered: Floats) -> Mask:
    """Whether a sorted sample has under three, so that a huge row may make its only step."""
    return np.asarray((np.diff(ordered, axis=0) > 0).sum(axis=0) < 2)


def _sorted_sample(rows: Rows) -> Floats:
    step = rows.size // (9 if rows.size < 1000 else SAMPLED_ROWS) | 1
    chosen = slice(step // 2, None, step)
    pieces = [p[chosen] if p.ndim == 2 else p[chosen, None] for p in map(rounded, rows.dense)]
    sample: Floats = np.concatenate(pieces, axis=1, dtype=float)
    sample.sort(axis=0)
    return sample
