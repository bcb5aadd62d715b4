"""The moments of many groups of rows, as a batch, each about a row of its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.linalg.batches import as_slice
from hatline.linalg.double import ROUNDING, Floats, Integers, rounded
from hatline.linalg.moments import Moments
from hatline.linalg.rows import Rows

CACHED_CELLS = 2**17  # so many cells of moments are worked on at a time, to stay in the cache


@dataclass(slots=True)
class GroupMoments:
    """Packed, with a column for each group. A few at a time are unpacked as a batch of Moments."""

    counts: Integers
    shifts: Floats
    triangles: Floats  # the lower one, by rows
    rounding_scales: Floats

    def __getitem__(self, groups: slice) -> Moments:
        counts, gram = self.counts[groups], symmetric(self.triangles[:, groups], len(self.shifts))
        scales, error = self.rounding_scales[:, groups], running_error(counts)
        return Moments(counts, self.shifts[:, groups], gram, scales, None, error)

    def batches(self) -> list[slice]:
        step = max(CACHED_CELLS // len(self.shifts) ** 2, 1)
        return [slice(first, first + step) for first in range(0, len(self.counts), step)]

    def merged(
        self, here: Integers, other: GroupMoments, there: Integers, count: int
    ) -> GroupMoments:
        """Both added, with their groups at these places among `count`."""
        parts = [np.zeros((*part.shape[:-1], count), part.dtype) for part in self._parts()]
        total, lower = GroupMoments(*parts), np.tril_indices(len(self.shifts))
        for whole, part in zip(parts, self._parts(), strict=True):
            whole[..., as_slice(here)] = part
        for batch in other.batches():
            places, added = as_slice(there[batch]), [part[..., batch] for part in other._parts()]
            if total.counts[places].any():  # with rows in order, few groups are in two blocks
                mine, theirs = total[places], other[batch]
                # A group that has no rows on one side can have any centre there.
                mine.shift = np.where(mine.count > 0, mine.shift, theirs.shift)
                theirs.shift = np.where(theirs.count > 0, theirs.shift, mine.shift)
                both = mine + theirs
                added = [both.count, both.shift, both.gram[lower], both.rounding_scale]
            for whole, part in zip(parts, added, strict=True):
                whole[..., places] = part
        return total

    def _parts(self) -> list[Any]:
        return [self.counts, self.shifts, self.triangles, self.rounding_scales]


def group_moments(rows: Rows, groups: Integers, count: int) -> GroupMoments:
    width, origin = rows.width, np.zeros(rows.width)
    # For each group: its count in the place of the ones' shift, the other shifts, and the triangle.
    sums = np.zeros((count, width + width * (width + 1) // 2))
    if rows.compiled:
        from hatline.linalg.kernels.grams import group_grams

        start = 0
        for chunk in [rows] if rows.sparse is None else rows.chunks(2**20 // width):
            formed = [rounded(chunk.matrix(origin))[:, 1:]] if chunk.sparse else chunk.dense
            dense = Rows(chunk.size, width, list(formed))
            weights = np.empty(0) if chunk.weights is None else np.array(chunk.weights)
            own = groups[start : start + chunk.size].astype(np.int64, copy=False)
            group_grams(dense.for_kernels(origin)[0], width, weights, own, sums)
            start += chunk.size
    else:
        Z, (present, first) = rounded(rows.matrix(origin)), np.unique(groups, return_index=True)
        sums[present, 1:width] = Z[first, 1:]
        Z -= sums[groups, :width]
        sums[:, 0] = np.bincount(groups, minlength=count)
        weighted = Z if rows.weights is None else Z * rows.weights[:, None]
        for cell, (j, k) in enumerate(zip(*np.tril_indices(width), strict=True), width):
            sums[:, cell] = np.bincount(groups, weighted[:, j] * Z[:, k], count)
    shifts, triangles = np.split(sums.T.copy(), [width])
    counts, diagonal = shifts[0].astype(np.int64), np.cumsum(np.arange(1, width + 1)) - 1
    shifts[0] = 0.0
    return GroupMoments(counts, shifts, triangles, triangles[diagonal])


def symmetric(triangles: Floats, width: int) -> Floats:
    """Whole matrices from the cells of their lower triangles, taken by rows."""
    j = np.arange(width)
    row, column = np.maximum(j, j[:, None]), np.minimum(j, j[:, None])
    matrices: Floats = triangles[row * (row + 1) // 2 + column]
    return matrices


def running_error(lengths: Integers) -> Floats:
    """Of a float64 sum of so many terms, which if they repeat all round the same way."""
    return ROUNDING * (5 + lengths / 5)
