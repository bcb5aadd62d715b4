"""Which rows of a block can be used, and why the others cannot."""

from __future__ import annotations

from collections.abc import Callable, Container, Set
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from hatline.errors import BadRow, quoted, setting
from hatline.linalg.devices import DeviceMatrix
from hatline.linalg.double import Floats, Integers, Mask, rounded, widened
from hatline.linalg.rows import Sparse
from hatline.sources.columns import Column, Labels
from hatline.sources.source import Block

# "trust" passes over columns of numbers, whose gaps will show in the sums.
Missing: TypeAlias = Literal["drop", "error", "trust"]
NameOf: TypeAlias = Callable[[str, int], str]  # names column j of the matrix under a key
MOST_FREQUENT = 10**12


@dataclass(slots=True)
class Usable:
    """The usable rows of a block."""

    block: Block
    columns: dict[str, Column]
    size: int
    kept: Integers | None = None  # their positions in the block, if some are left out
    weights: Floats | None = None
    gaps: dict[str, int] = field(default_factory=dict)  # missing values by column
    weightless: int = 0  # rows with a weight or a frequency of 0
    counts: Floats | None = None  # how many observations each row stands for
    excluded: int = 0  # rows outside the subset

    @property
    def observations(self) -> int:
        return self.size if self.counts is None else int(self.counts.sum())

    @property
    def row_weights(self) -> Floats | None:
        """What each row counts for in a sum over the observations."""
        if self.counts is None or self.weights is None:
            return self.weights if self.counts is None else self.counts
        return self.weights * self.counts

    @property
    def positions(self) -> Integers:
        return np.arange(self.size) if self.kept is None else self.kept

    def row_numbers(self, rows: Integers) -> Integers:
        """The source's numbers for some of these rows."""
        return self.block.start + (rows if self.kept is None else self.kept[rows])

    def source_rows(self, rows: Integers) -> Integers:
        """The same, but as a person would find them: every copy of a row has that row's number."""
        numbers, origins = self.row_numbers(rows), self.block.origins
        return numbers if origins is None else origins[numbers - self.block.start]

    def places_of(self, numbers: Integers) -> Integers:
        """Which of these rows have one of the source's numbers."""
        places = numbers - self.block.start
        places = places[(places >= 0) & (places < self.block.size)]
        return places if self.kept is None else np.searchsorted(self.kept, places)

    def row_number(self, fault: Mask) -> int:
        """The source's number for the first row at fault."""
        return int(self.row_numbers(np.flatnonzero(fault))[0])

    def spread(self, values: Floats) -> Floats:
        """Values for the usable rows, placed among NaN for the others."""
        if self.kept is None:
            return values
        result = np.full((self.block.size, *values.shape[1:]), np.nan)
        result[self.kept] = values
        return result

    def only(self, keep: Mask) -> Usable:
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        columns = {name: take(column, rows) for name, column in self.columns.items()}
        kept = rows if self.kept is None else self.kept[rows]
        weights, counts = (None if v is None else v[rows] for v in (self.weights, self.counts))
        return replace(
            self, columns=columns, size=len(rows), kept=kept, weights=weights, counts=counts
        )


def in_subset(
    block: Block, key: str, condition: Floats, needed: Set[str], missing: Missing
) -> Usable:
    """The needed columns of the rows for which the condition holds."""
    columns = {name: column for name, column in block.columns.items() if name in needed}
    usable, holds, fails = Usable(block, columns, block.size), condition == 1, condition == 0
    usable.excluded = int(np.count_nonzero(fails))
    if unsettled := block.size - usable.excluded - int(np.count_nonzero(holds)):
        if (wrong := ~(holds | fails | np.isnan(condition))).any():
            raise BadRow(
                usable.row_number(wrong),
                f"the subset {quoted(key)} is {condition[wrong][0]:g}. Give a condition, "
                "such as age >= 18, or a truth value for each row.",
            )
        if missing == "error":
            raise _missing(usable.row_number(np.isnan(condition)), f"the subset {quoted(key)}")
        usable.gaps[key] = unsettled
    return usable.only(holds)


def complete(
    usable: Usable, distrusted: Container[str], missing: Missing, name_of: NameOf
) -> Usable | None:
    """The rows with every value present. None if trust is not warranted."""
    keep: Any = True
    for key, column in usable.columns.items():
        if missing == "trust" and not isinstance(column, Labels) and key not in distrusted:
            continue
        if (gaps := _gaps(column)) is None:
            continue
        if missing == "trust":
            return None
        rows, places, values = gaps
        if (infinite := np.isinf(values)).any():
            raise BadRow(
                int(usable.row_numbers(rows[infinite])[0]),
                f"column {quoted(name_of(key, places[infinite][0]))} is infinite, and no line can "
                "fit infinity. Correct the value, or make it missing to leave the row out.",
            )
        if missing == "error":
            column_name = quoted(name_of(key, places[0]))
            raise _missing(int(usable.row_numbers(rows)[0]), f"column {column_name}")
        for place, count in zip(*np.unique(places, return_counts=True), strict=True):
            usable.gaps[name_of(key, place)] = int(count)
        keep = np.ones(usable.size, bool) if keep is True else keep
        keep[rows] = False
    return usable if keep is True else usable.only(keep)


def with_weights(usable: Usable, key: str, weights: Floats) -> Usable:
    usable.weights = weights
    if weights.min(initial=1.0) > 0 and weights.max(initial=1.0) < np.inf:
        return usable
    rule = "Weights cannot be negative or infinite; a weight of 0 leaves its row out."
    return _without_zeros(usable, f"the weight in {quoted(key)}", weights, weights < np.inf, rule)


def with_counts(usable: Usable, key: str, counts: Floats) -> Usable:
    if (counts == 1).all():
        return usable
    usable.counts, is_whole = counts, (counts == np.floor(counts)) & (counts <= MOST_FREQUENT)
    rule = (
        f"Frequencies are whole numbers from 0 to {MOST_FREQUENT:,}. "
        f"For shares or precisions, use {setting('weights')}."
    )
    return _without_zeros(usable, f"the frequency in {quoted(key)}", counts, is_whole, rule)


def _without_zeros(usable: Usable, what: str, values: Floats, allowed: Mask, rule: str) -> Usable:
    if (wrong := ~allowed | (values < 0)).any():
        raise BadRow(usable.row_number(wrong), f"{what} is {values[wrong][0]:g}. {rule}")
    usable.weightless += int(np.count_nonzero(values == 0))
    return usable.only(values != 0)


def _missing(row: int, what: str) -> BadRow:
    remedy = f"Fill it in, or pass {setting('missing', 'drop')} to leave such rows out."
    return BadRow(row, f"{what} is missing. {remedy}")


def _gaps(column: Column | Sparse | DeviceMatrix) -> tuple[Integers, Integers, Floats] | None:
    """The row, the column and the value of each cell that is not a finite number or a label."""
    if isinstance(column, Labels):
        if column.codes.min(initial=0) >= 0:
            return None
        rows = np.flatnonzero(column.codes < 0)
        return rows, np.zeros_like(rows), np.full(len(rows), np.nan)
    if isinstance(column, DeviceMatrix):
        return column.gaps()
    values = rounded(widened(column.values) if isinstance(column, Sparse) else column)
    if (finite := np.isfinite(values)).all():
        return None
    cells = np.flatnonzero(~finite)
    if isinstance(column, Sparse):
        return (
            np.searchsorted(column.starts, cells, "right") - 1,
            column.indices[cells],
            values[cells],
        )
    rows, places = np.divmod(cells, finite[0].size)
    return rows, places, values[rows] if values.ndim == 1 else values[rows, places]


def take(column: Column, rows: Integers) -> Column:
    if isinstance(column, np.ndarray) and column.flags.c_contiguous:
        return column.take(rows, axis=0)
    if isinstance(column, np.ndarray) and column.ndim == 2:
        return np.array([part[rows] for part in column.T]).T.reshape(len(rows), column.shape[1])
    return column[rows]
