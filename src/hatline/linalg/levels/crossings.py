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
            if values[a].any():
                products[b] += table.T.dot(values[a])
        return products


def with_entries(table: Table | None, shape: tuple[int, int], parts: Sequence[Entries]) -> Table:
    """A new table of this shape: the one given, padded with zeros, plus the entries."""
    table = np.zeros((0, 0)) if table is None else table
    if shape[0] < shape[1]:  # the factor with more levels runs down the rows in memory
        return with_entries(table.T, shape[::-1], [(b, a, values) for a, b, values in parts]).T
    count, is_dense = sum(len(rows) for rows, _, _ in parts), isinstance(table, np.ndarray)
    compiled = count >= COMPILED_PAIRS and kernels.usable()
    held = table.size  # a sparse table's size counts only its entries
    if is_dense and table.shape != shape:
        held = np.count_nonzero(table)
    if shape[0] * shape[1] > DENSE_CELLS_AN_ENTRY * (held + count):
        added = _sparse(shape, parts, compiled) if parts else 0
        return _padded(table, shape) + added if held or not parts else added
    result = np.zeros(shape) if is_dense else _padded(table, shape).toarray()
    if is_dense:
        result[: table.shape[0], : table.shape[1]] = table
    for rows, columns, values in parts:
        if compiled:
            from hatline.linalg.kernels.levels import add_entries

            add_entries(*_for_kernels(rows, columns, values), result)
        else:
            np.add.at(result, (rows, columns), 1.0 if values is None else values)
    return result


def _padded(table: Table, shape: tuple[int, int]) -> Table:
    old = csr_array(table)
    starts = np.pad(old.indptr, (0, shape[0] - old.shape[0]), "edge")
    return csr_array((old.data, old.indices, starts), shape)


def _sparse(shape: tuple[int, int], parts: Sequence[Entries], compiled: bool) -> Table:
    joined: list[Any] = [
        each[0] if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)
    ]
    rows, columns, values = joined
    if not compiled:
        return csr_array((np.ones(len(rows)) if values is None else values, (rows, columns)), shape)
    from hatline.linalg.kernels import levels

    starts = np.zeros(shape[0] + 1, np.int32)
    places, cells = levels.by_rows(*_for_kernels(rows, columns, values), shape[1], starts)
    return csr_array((cells, places, starts), shape)


def _for_kernels(
    rows: Integers, columns: Integers, values: Floats | None
) -> tuple[Integers, Integers, Floats]:
    """The one type of array that they are compiled for. No values means ones."""
    rows, columns = (np.require(each, np.int32, ("C", "W")) for each in (rows, columns))
    return rows, columns, np.require([] if values is None else values, float, ("C", "W"))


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
