"""What the first pass gathers about absorbed factors: their levels, DᵀWZ and DᵀWD."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hatline.design.batch import Batch
from hatline.design.design import Design
from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Floats, Integers
from hatline.linalg.levels.crossings import (
    COMPILED_PAIRS,
    ByLevel,
    Crossings,
    Table,
    Tables,
    entries_of,
    with_entries,
)
from hatline.linalg.typical import typical_row
from hatline.passes.absorbed.numbering import Numbering
from hatline.passes.groups import add_rows
from hatline.threads import all_of

LOOSE_ROWS = 2**24  # the levels of so many rows may wait to be counted into the tables of pairs
MOST_CELLS = 2**28  # levels × columns, of which a few copies are held


class Loose(NamedTuple):
    """Rows that are not yet counted."""

    codes: list[Integers]  # their levels, by factor
    frequencies: Floats | None
    weights: Floats | None


@dataclass
class Pairs:
    """For each two factors, how many rows have each pair of levels, and with what weight."""

    counts: Tables
    weights: Tables  # none if the rows have no weights
    loose: list[Loose]

    def including(self, other: Pairs, numbers: Sequence[Integers], sizes: Sequence[int]) -> Pairs:
        """With the other's rows too, whose levels now have these numbers."""
        loose = [
            rows._replace(codes=list(map(np.take, numbers, rows.codes))) for rows in other.loose
        ]
        pairs = Pairs(dict(self.counts), dict(self.weights), self.loose + loose)
        for mine, theirs in ((pairs.counts, other.counts), (pairs.weights, other.weights)):
            for (a, b), table in theirs.items():
                rows, columns, values = entries_of(table)
                entries = numbers[a][rows], numbers[b][columns], values
                mine[a, b] = with_entries(mine.get((a, b)), (sizes[a], sizes[b]), [entries])
        return pairs.counted(sizes) if pairs.waiting > LOOSE_ROWS else pairs

    def counted(self, sizes: Sequence[int]) -> Pairs:
        """With no loose rows, and tables of these sizes."""
        pairs, is_large = list(combinations(range(len(sizes)), 2)), self.waiting >= COMPILED_PAIRS

        def grown(tables: Tables, values: Sequence[Floats | None]) -> Tables:
            def table(a: int, b: int) -> Table:
                parts = [
                    (rows.codes[a], rows.codes[b], v)
                    for rows, v in zip(self.loose, values, strict=True)
                ]
                return with_entries(tables.get((a, b)), (sizes[a], sizes[b]), parts)

            results = all_of([partial(table, *pair) for pair in pairs], is_large)
            return dict(zip(pairs, results, strict=True))

        weights = [rows.weights for rows in self.loose if rows.weights is not None]
        counts = grown(self.counts, [rows.frequencies for rows in self.loose])
        return Pairs(counts, grown(self.weights, weights) if weights or self.weights else {}, [])

    @property
    def waiting(self) -> int:
        return sum(len(rows.codes[0]) for rows in self.loose)


@dataclass
class LevelSums:
    names: tuple[str, ...]
    levels: list[Numbering]
    shift: Floats
    sums: ByLevel  # Σ w (z - shift), of which the first column is Σ w
    counts: list[Floats] | None  # of rows, if they have weights
    pairs: Pairs
    weight_range: tuple[float, float]

    def __add__(self, other: LevelSums) -> LevelSums:
        levels, numbers = zip(*map(Numbering.including, self.levels, other.levels), strict=True)
        sizes = _checked_sizes(self.names, levels, len(self.shift))
        moved = [sums + np.dot(sums[:, :1], [other.shift - self.shift]) for sums in other.sums]
        counts = None
        if self.counts and other.counts:
            counts = list(map(_added, self.counts, other.counts, numbers, sizes))
        weights = (*self.weight_range, *other.weight_range)
        return LevelSums(
            self.names,
            list(levels),
            self.shift,
            list(map(_added, self.sums, moved, numbers, sizes)),
            counts,
            self.pairs.including(other.pairs, numbers, sizes),
            (min(weights), max(weights)),
        )

    def spread(self, places: Integers, width: int) -> LevelSums:
        """Of a wider Z, whose other columns are zero."""
        _checked_sizes(self.names, self.levels, width)
        parts = [np.zeros((len(sums), width)) for sums in self.sums]
        shift = np.zeros(width)
        for wide, narrow in zip([shift, *parts], [self.shift, *self.sums], strict=True):
            wide[..., places] = narrow
        return replace(self, shift=shift, sums=parts)

    def select(self, columns: Integers) -> LevelSums:
        sums = [each.take(columns, axis=1) for each in self.sums]
        return replace(self, shift=self.shift[columns], sums=sums)

    def crossings(self) -> tuple[Crossings, Crossings]:
        """DᵀD and DᵀWD, which are one object if the rows have no weights."""
        self.pairs = self.pairs.counted([len(levels) for levels in self.levels])
        totals = [sums[:, 0].copy() for sums in self.sums]
        counts = Crossings(self.counts or totals, self.pairs.counts)
        return counts, Crossings(totals, self.pairs.weights) if self.counts else counts


def level_sums_of(design: Design, batch: Batch) -> LevelSums | None:
    """None if there are no rows."""
    rows, weights = batch.rows, batch.rows.weights
    if not rows.size:
        return None
    levels, codes = zip(
        *(
            Numbering.of(columns, rows.is_large)
            for columns in design.absorbed_columns(batch.usable)
        ),
        strict=True,
    )
    sizes, shift = _checked_sizes(design.absorbed, levels, rows.width), typical_row(rows)
    factors = np.ones(rows.size) if weights is None else weights
    sums = [rows.grouped(shift, factors, *each) for each in zip(codes, sizes, strict=True)]
    counts, span, frequencies = None, (1.0, 1.0), batch.usable.counts
    if weights is not None:
        counts = [np.bincount(c, frequencies, n) * 1.0 for c, n in zip(codes, sizes, strict=True)]
        span = float(weights.min()), float(weights.max())
    pairs = Pairs({}, {}, [Loose(list(codes), frequencies, weights)] if len(codes) > 1 else [])
    return LevelSums(design.absorbed, list(levels), shift, sums, counts, pairs, span)


def added(first: LevelSums | None, second: LevelSums | None) -> LevelSums | None:
    return first + second if first and second else first or second


def _added(mine: Floats, theirs: Floats, numbers: Integers, size: int) -> Floats:
    total = np.zeros((size, *mine.shape[1:]))
    total[: len(mine)] = mine
    add_rows(total, numbers, theirs)
    return total


def _checked_sizes(names: Sequence[str], levels: Sequence[Numbering], width: int) -> list[int]:
    sizes = [len(each) for each in levels]
    if sum(sizes) * width > MOST_CELLS:
        largest = quoted(names[sizes.index(max(sizes))])
        raise HatlineError(
            f"{largest} has at least {max(sizes):,} levels, each with an "
            f"effect on {width - 1:,} columns, and at most {MOST_CELLS:,} effects can be held. "
            'Use fewer predictors, or move a factor from among them to after the "|".'
        )
    return sizes
