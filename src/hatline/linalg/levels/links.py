"""Which levels of two factors are connected by rows, directly or through other levels.

Within a connected part, a constant can be added to one factor's effects and taken from the
other's without changing any fitted value. So each part costs the dummies one of their rank.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from hatline.linalg.double import Integers, Mask
from hatline.linalg.levels.crossings import ByLevel, Crossings, Table, by_rows, dummies

FIRST_LOOK = 2  # rows of a table for each of its columns: in most panels they connect them all


@dataclass
class Links:
    """The connected parts for every two factors. Levels without rows are put in part 0."""

    used: list[Mask]  # by factor: which levels have rows
    counts: dict[tuple[int, int], int]
    parts: dict[tuple[int, int], Integers]  # [a, b] has the part of each level of a

    @cached_property
    def sizes(self) -> list[int]:
        return [int(np.count_nonzero(used)) for used in self.used]

    @classmethod
    def of(cls, crossings: Crossings) -> Links:
        links = cls([totals > 0 for totals in crossings.totals], {}, {})
        for pair in crossings.tables:
            a, b = sorted(pair, key=lambda factor: -len(crossings.totals[factor]))
            count, links.parts[a, b], links.parts[b, a] = _connected(
                by_rows(crossings.table(a, b)), links.used[a], links.used[b]
            )
            links.counts[a, b] = links.counts[b, a] = count
        return links

    def is_nested(self, a: int, b: int) -> bool:
        """Whether each level of a lies within one level of b."""
        return a == b or self.counts[a, b] == self.sizes[b]

    def needed(self, factors: Sequence[int]) -> list[int]:
        """The factors, largest first, without those whose levels are unions of another's."""
        chosen: list[int] = []
        for b in sorted(factors, key=lambda factor: -self.sizes[factor]):
            if not any(self.is_nested(a, b) for a in chosen):
                chosen.append(b)
        return chosen

    def partners(self, factors: Sequence[int]) -> list[tuple[int, int]]:
        """Each factor but the first, after the earlier one with which it makes the most parts."""
        return [
            (max(factors[:place], key=lambda a: self.counts[a, b]), b)
            for place, b in enumerate(factors[1:], 1)
        ]

    def most_rank(self, factors: Sequence[int]) -> int:
        """A bound on the rank of these factors' dummies, which is exact for one or two."""
        lost = sum(self.counts[pair] for pair in self.partners(factors))
        return sum(self.sizes[factor] for factor in factors) - lost

    def grounded(
        self, values: ByLevel, factors: Sequence[int], orders: Sequence[Integers]
    ) -> ByLevel:
        """Effects with the same fitted values, in which later factors are 0 once in each part.

        That is at the part's first level in `orders`, which lists the levels that have rows.
        """
        values = list(values)
        for a, b in reversed(self.partners(factors)):
            firsts = orders[b][np.unique(self.parts[b, a][orders[b]], return_index=True)[1]]
            constants = values[b][firsts]
            values[a] = values[a] + constants[self.parts[a, b]]
            values[b] = values[b] - constants[self.parts[b, a]]
        return values


def _connected(table: Table, rows_used: Mask, columns_used: Mask) -> tuple[int, Integers, Integers]:
    """The number of parts, and the part of each row and of each column."""
    height, width = table.shape
    for rows in (table[: FIRST_LOOK * width + 100], table):
        # A row connects one of its columns with all its others, which leaves a graph of columns.
        if isinstance(rows, np.ndarray):
            firsts = rows.argmax(axis=1)
        else:
            firsts = rows.indices.take(rows.indptr[:-1], mode="clip") if rows.nnz else None
        if firsts is None:
            continue
        graph = dummies(firsts, width).T.tocsr() @ rows
        labels = connected_components(graph, directed=False)[1]
        found, parts = np.unique(labels[columns_used], return_inverse=True)
        if len(found) == 1:
            return 1, np.zeros(height, np.int32), np.zeros(width, np.int32)
    of_columns = np.zeros(width, np.int32)
    of_columns[columns_used] = parts
    return len(found), of_columns[firsts] * rows_used, of_columns
