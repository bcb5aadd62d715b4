"""The moments of many groups at once, each about a row of its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats, Integers, rounded
from hatline.linalg.rows import Rows


@dataclass(slots=True)
class GroupMoments:
    """A column for each group."""

    counts: Integers
    shifts: Floats
    grams: Floats  # the lower triangle, by rows

    @classmethod
    def of(cls, rows: Rows, groups: Integers, count: int) -> GroupMoments:
        width, origin = rows.width, np.zeros(rows.width)
        counts, shifts = np.zeros(count, np.int64), np.zeros((count, width))
        grams = np.zeros((count, width * (width + 1) // 2))
        if rows.compiled:
            from hatline.linalg.kernels.grams import group_grams

            start = 0
            for chunk in [rows] if rows.sparse is None else rows.chunks(2**20 // width):
                formed = [rounded(chunk.matrix(origin))[:, 1:]] if chunk.sparse else chunk.dense
                dense = Rows(chunk.size, width, list(formed))
                weights = np.empty(0) if chunk.weights is None else np.array(chunk.weights)
                own = groups[start : start + chunk.size].astype(np.int64, copy=False)
                group_grams(dense.for_kernels(origin)[0], weights, own, shifts, grams, counts)
                start += chunk.size
        else:
            Z, (present, first) = rounded(rows.matrix(origin)), np.unique(groups, return_index=True)
            shifts[present, 1:] = Z[first, 1:]
            counts += np.bincount(groups, minlength=count)
            Z -= shifts[groups]
            weighted = Z if rows.weights is None else Z * rows.weights[:, None]
            for cell, (j, k) in enumerate(_cells(width)):
                grams[:, cell] = np.bincount(groups, weighted[:, j] * Z[:, k], count)
        return cls(counts, shifts.T.copy(), grams.T.copy())

    def __getitem__(self, groups: slice) -> GroupMoments:
        return GroupMoments(self.counts[groups], self.shifts[:, groups], self.grams[:, groups])

    def merged(
        self, here: Integers, other: GroupMoments, there: Integers, count: int
    ) -> GroupMoments:
        """Both, with their groups at these places among `count`."""
        counts, shifts = np.zeros(count, np.int64), np.zeros((len(self.shifts), count))
        # Rows in no order put every group in every block, and then nothing has to move.
        mine, theirs = (slice(None) if len(at) == count else at for at in (here, there))
        counts[mine] = self.counts
        is_new = counts[theirs] == 0
        counts[theirs] += other.counts
        for j, shift in enumerate(shifts):
            shift[mine] = self.shifts[j]
            shift[theirs] = np.where(is_new, other.shifts[j], shift[theirs])
        # Each zⱼ gains δⱼ, so the product of two gains δⱼ hₖ + hⱼ δₖ, where h = Σ z + δ Σ 1 / 2.
        cells, delta = _cells(len(shifts)), other.shifts - shifts[:, theirs]
        half = other.grams[[k == 0 for _, k in cells]] + delta * (other.grams[0] / 2)
        grams = np.zeros((len(cells), count))
        for gram, own, added, (j, k) in zip(grams, self.grams, other.grams, cells, strict=True):
            gram[mine] = own
            gram[theirs] += added + delta[j] * half[k] + half[j] * delta[k]
        return GroupMoments(counts, shifts, grams)


def _cells(width: int) -> list[tuple[int, int]]:
    return [(j, k) for j in range(width) for k in range(j + 1)]
