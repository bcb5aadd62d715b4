"""Rows that are alone in a level, found from the counts without looking at the rows."""

from collections.abc import Iterator

import numpy as np

from hatline.linalg.double import Integers
from hatline.linalg.levels.crossings import Crossings


def singletons(counts: Crossings) -> Iterator[tuple[int, list[Integers]]]:
    """Sets of rows to drop in turn: the factor in which they are alone, and all their levels.

    Dropping some leaves others alone. Each level keeps the sum, over its rows, of their levels'
    numbers in every other factor, and once a single row is left, that sum is its level.
    """
    left = [totals.astype(np.int64) for totals in counts.totals]
    waiting = [[np.flatnonzero(each == 1)] for each in left]
    if not any(len(lists[0]) for lists in waiting):
        return
    factors = range(len(left))
    sums = {
        (a, b): (counts.table(a, b) @ np.arange(len(left[b]), dtype=float)).astype(np.int64)
        for a in factors
        for b in factors
        if a != b
    }
    while any(waiting):
        for a in (a for a in factors if waiting[a]):
            alone, waiting[a] = np.unique(np.concatenate(waiting[a])), []
            if not len(alone := alone[left[a][alone] == 1]):
                continue
            codes = [alone if b == a else sums[a, b][alone] for b in factors]
            for b, c in sums:
                np.subtract.at(sums[b, c], codes[b], codes[c])
            for b in factors:
                np.subtract.at(left[b], codes[b], 1)
                waiting[b].append(codes[b][left[b][codes[b]] == 1])
            yield a, codes
