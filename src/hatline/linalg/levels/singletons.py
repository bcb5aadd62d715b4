"""Rows that are alone in a level, found from the counts without looking at the rows."""

from collections.abc import Iterator

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.linalg.levels.crossings import ByLevel, Crossings, with_entries


def without_singletons(
    counts: Crossings, weighted: Crossings, sums: ByLevel
) -> tuple[Crossings, Crossings, ByLevel, int]:
    """DᵀD, DᵀWD and DᵀWZ of the other rows, and how many were dropped.

    The sums of a level with a single row are that row, so it can be taken out of its other levels.
    """
    rounds = list(_singletons(counts))
    if not rounds:
        return counts, weighted, sums, 0
    sums, weights = [own.copy() for own in sums], []
    for factor, codes in rounds:
        rows = sums[factor][codes[factor]]
        weights.append(rows[:, 0])
        for own, levels in zip(sums, codes, strict=True):
            np.subtract.at(own, levels, rows)
    codes = [np.concatenate(each) for each in zip(*(codes for _, codes in rounds), strict=True)]
    left = _without(counts, codes, np.ones(len(codes[0])))
    for own, totals in zip(sums, left.totals, strict=True):
        own[totals == 0] = 0.0
    if weighted is counts:
        return left, left, sums, len(codes[0])
    # Weights leave rounding behind, where the counts show that nothing is left.
    tables = _without(weighted, codes, np.concatenate(weights)).tables
    tables = {pair: abs(table) * (left.tables[pair] > 0) for pair, table in tables.items()}
    return left, Crossings([own[:, 0].copy() for own in sums], tables), sums, len(codes[0])


def _without(crossings: Crossings, codes: list[Integers], weights: Floats) -> Crossings:
    return Crossings(
        [
            t - np.bincount(own, weights, len(t))
            for t, own in zip(crossings.totals, codes, strict=True)
        ],
        {
            (a, b): with_entries(table, table.shape, [(codes[a], codes[b], -weights)])
            for (a, b), table in crossings.tables.items()
        },
    )


def _singletons(counts: Crossings) -> Iterator[tuple[int, list[Integers]]]:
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
