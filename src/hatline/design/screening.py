"""Which rows of a block can be used, and why the others cannot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from hatline.errors import BadRow, quoted
from hatline.formula.evaluation import as_numbers
from hatline.linalg.double import Floats, Integers, Mask, rounded, widened
from hatline.linalg.rows import Sparse
from hatline.sources.columns import Column, Labels
from hatline.sources.source import Block

# "trust" passes over columns of numbers, whose gaps will show in the sums.
Missing: TypeAlias = Literal["drop", "error", "trust"]


@dataclass(slots=True)
class Usable:
    """The usable rows of a block."""

    block: Block
    columns: dict[str, Column]
    size: int
    kept: Integers | None = None  # their positions in the block, if some are left out
    weights: Floats | None = None
    gaps: dict[str, int] = field(default_factory=dict)  # missing values by column
    weightless: int = 0

    @property
    def positions(self) -> Integers:
        return np.arange(self.size) if self.kept is None else self.kept

    def row_numbers(self, rows: Integers) -> Integers:
        """The source's numbers for some of these rows."""
        return self.block.start + (rows if self.kept is None else self.kept[rows])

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
        columns = {name: _take(column, rows) for name, column in self.columns.items()}
        kept = rows if self.kept is None else self.kept[rows]
        weights = None if self.weights is None else self.weights[rows]
        return Usable(self.block, columns, len(rows), kept, weights, self.gaps, self.weightless)


def screened(
    block: Block,
    weights: str | None,
    labels: Sequence[str],
    missing: Missing,
    name_of: Callable[[str, int], str],
) -> Usable | None:
    """The rows with every value present and a positive weight. None if trust is not warranted.

    `name_of(key, j)` names column j of one of the block's matrices.
    """
    usable = Usable(block, block.columns, block.size)
    keep: Any = True
    for key, column in block.columns.items():
        if (
            missing == "trust"
            and key != weights
            and key not in labels
            and not isinstance(column, Labels)
        ):
            continue
        if (gaps := _gaps(column)) is None:
            continue
        if missing == "trust":
            return None
        rows, places, values = gaps
        _refuse_faults(block, key, rows, places, np.isinf(values), missing, name_of)
        for place, count in zip(*np.unique(places, return_counts=True), strict=True):
            usable.gaps[name_of(key, place)] = int(count)
        keep = np.ones(block.size, bool) if keep is True else keep
        keep[rows] = False
    if weights is not None:
        usable.weights = rounded(as_numbers(block.columns[weights], weights)).astype(
            float, copy=False
        )
        if not usable.weights.min(initial=1.0) > 0:
            if (negative := usable.weights < 0).any():
                raise BadRow(
                    usable.row_number(negative),
                    f"the weight in {quoted(weights)} is {usable.weights[negative][0]:g}. "
                    "Weights cannot be negative; a weight of 0 leaves its row out.",
                )
            usable.weightless = int(np.sum((usable.weights == 0) & keep))
            keep &= usable.weights != 0
    return usable if keep is True else usable.only(keep)


def _gaps(column: Column | Sparse) -> tuple[Integers, Integers, Floats] | None:
    """The row, the column and the value of each cell that is not a finite number or a label."""
    if isinstance(column, Labels):
        if column.codes.min(initial=0) >= 0:
            return None
        rows = np.flatnonzero(column.codes < 0)
        return rows, np.zeros_like(rows), np.full(len(rows), np.nan)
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


def _refuse_faults(
    block: Block,
    key: str,
    rows: Integers,
    places: Integers,
    infinite: Mask,
    missing: Missing,
    name_of: Callable[[str, int], str],
) -> None:
    if infinite.any():
        first = np.argmax(infinite)
        raise BadRow(
            block.start + int(rows[first]),
            f"column {quoted(name_of(key, places[first]))} is infinite, and no line can fit "
            "infinity. Correct the value, or make it missing to leave the row out.",
        )
    if missing == "error":
        raise BadRow(
            block.start + int(rows[0]),
            f"column {quoted(name_of(key, places[0]))} is missing. "
            'Fill it in, or pass missing="drop" to leave such rows out.',
        )


def _take(column: Column, rows: Integers) -> Column:
    if isinstance(column, np.ndarray) and column.flags.c_contiguous:
        return column.take(rows, axis=0)
    if isinstance(column, np.ndarray) and column.ndim == 2:
        return np.array([part[rows] for part in column.T]).T.reshape(len(rows), column.shape[1])
    return column[rows]
