"""DᵀWD: the total weight of each level, and for each two factors a table of their pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array, csr_array

from hatline.linalg import kernels
from hatline.linalg.double import Floats, Integers

Table: TypeAlias = Any  # an ndarray, or a SciPy sparse array where most pairs do not occur
Tables: TypeAlias = dict[tuple[int, int], Table]  # for factors a < b
Entries: TypeAlias = tuple[Integers, Integers, Floats | None]  # rows, columns, values (or ones)
ByLevel: TypeAlias = list[
    np.ndarray[Any, Any]
]  # for each factor, a matrix with a row for each level

COMPILED_PAIRS = 2**17  # with fewer, a small fit would wait for the compiler longer than it saves
DENSE_CELLS_AN_ENTRY = 3  # up to here a dense table takes about the memory of a sparse one


@dataclass
class Crossings:
    totals: list[Floats]
    tables: Tables

    @property
    def sizes(self) -> list[int]:
        """How many levels of each factor have rows."""
        return [int(np.count_nonzero(totals)) for totals in self.totals]

    def table(self, a: int, b: int) -> Table:
        return self.tables[a, b] if a < b else self.tables[b, a].T

    def times(self, values: ByLevel) -> ByLevel:
        products = [totals[:, None] * own for totals, own in zip(self.totals, values, strict=True)]
        for (a, b), table in self.tables.items():
            products[a] += table @ values[b]
            products[b] += table.T @ values[a]
        return products


def with_entries(table: Table | None, shape: tuple[int, int], entries: Entries) -> Table:
    """A new table of this shape: the one given, padded with zeros, plus the entries."""
    rows, columns, values = entries
    table = np.zeros((0, 0)) if table is None else table
    if shape[0] < shape[1]:  # the factor with more levels runs down the rows in memory
        return with_entries(table.T, shape[::-1], (columns, rows, values)).T
    is_dense = isinstance(table, np.ndarray)
    if is_dense and table.shape == shape:
        result = table.copy()
    else:
        held = np.count_nonzero(table) if is_dense else table.nnz
        if shape[0] * shape[1] > DENSE_CELLS_AN_ENTRY * (held + len(rows)):
            return (
                _padded(table, shape) + _sparse(shape, entries) if held else _sparse(shape, entries)
            )
        gains = [(0, new - old) for new, old in zip(shape, table.shape, strict=True)]
        result = np.ascontiguousarray(
            np.pad(table, gains) if is_dense else _padded(table, shape).toarray()
        )
    cells = rows.astype(np.intp) * shape[1] + columns
    np.add.at(result.reshape(-1), cells, 1.0 if values is None else values)
    return result


def _padded(table: Table, shape: tuple[int, int]) -> Table:
    old = csr_array(table)
    starts = np.pad(old.indptr, (0, shape[0] - old.shape[0]), "edge")
    return csr_array((old.data, old.indices, starts), shape)


def _sparse(shape: tuple[int, int], entries: Entries) -> Table:
    rows, columns, values = entries
    if len(rows) < COMPILED_PAIRS or not kernels.usable():
        return csr_array((np.ones(len(rows)) if values is None else values, (rows, columns)), shape)
    from hatline.linalg.kernels import levels

    rows, columns = (each.astype(np.int32, copy=False) for each in (rows, columns))
    starts, values = np.zeros(shape[0] + 1, np.int32), np.empty(0) if values is None else values
    places, cells = levels.by_rows(rows, columns, values, shape[1], starts)
    return csr_array((cells, places, starts), shape)


def dummies(codes: Integers, count: int) -> Table:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), count))


def entries_of(table: Table) -> Entries:
    cells = coo_array(table)
    return cells.row, cells.col, cells.data


def dense(table: Table) -> Floats:
    return table if isinstance(table, np.ndarray) else np.asarray(table.toarray())


def by_rows(table: Table) -> Table:
    """The table in a form whose rows are quick to reach."""
    return table if isinstance(table, np.ndarray) else table.tocsr()


def reciprocal(totals: Floats) -> Floats:
    """1 / totals, and 0 for a level without rows."""
    return np.divide(1.0, totals, out=np.zeros(len(totals)), where=totals > 0)


def split_like(stacked: Floats, totals: Sequence[Floats]) -> ByLevel:
    """The rows of several factors' levels, one factor after another, taken apart again."""
    return np.split(stacked, np.cumsum([len(each) for each in totals]))[: len(totals)]
