"""Proof that every later pass over a source saw the rows that the first one did."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from hatline.errors import HatlineError
from hatline.linalg.checksums import row_checksums
from hatline.linalg.devices import DeviceMatrix
from hatline.linalg.double import Floats
from hatline.linalg.rows import Sparse
from hatline.linalg.rows.tables import with_checksum
from hatline.sources.columns import Column, Labels, SharedLevels

T = TypeVar("T")


class Witnessed(Protocol):
    """What is needed of a block."""

    columns: dict[str, Column]
    start: int
    size: int
    large: bool


# A sum over a block's rows, and what else shows their order; either may be None. Two passes agree
# if each block's fingerprint is the same, or else if the sums have the same total.
Fingerprint: TypeAlias = tuple[int | None, object]
# It runs a function on a block, and gives the result with the block's fingerprint.
Method: TypeAlias = Callable[[Callable[[Any], Any], Any], tuple[Any, list[Fingerprint]]]


class Witness:
    """Keeps the fingerprints of the first pass, and refuses a later one that differs."""

    def __init__(self, method: Method, remedy: str) -> None:
        self.method, self.remedy = method, remedy
        self.first: dict[frozenset[str], list[Fingerprint]] = {}  # by the columns that were read
        self.reordered = False

    def map(
        self, run: Callable[..., Any], function: Callable[[Any], T], request: Iterable[str]
    ) -> Iterator[T]:
        """Results by row must line up with the first pass's. It is refused after the last one."""
        seen = []
        for result, prints in run(partial(self.method, function), request):
            seen += prints
            yield result
        self._compare(request, seen)
        self.check_order()

    def reduce(
        self,
        run: Callable[..., tuple[T, Any]],
        function: Callable[[Any], T],
        merge: Callable[[T, T], T],
        request: Iterable[str],
    ) -> T:
        result, seen = run(partial(self.method, function), partial(_merged, merge), request)
        self._compare(request, seen)
        return result

    def check_order(self) -> None:
        if self.reordered:
            raise HatlineError(
                "The rows come in another order each time that they are read, and this depends on "
                f"their order. {self.remedy}"
            )

    def _compare(self, request: Iterable[str], seen: list[Fingerprint]) -> None:
        first = self.first.setdefault(frozenset(request), seen)
        if seen is first or seen == first:
            return
        total, sequence = seen[0]
        if total is None or _total(seen) != _total(first):
            raise HatlineError(
                "The data have changed since the fit first read them, so this would not belong "
                f"to it. {self.remedy}"
            )
        self.reordered |= sequence is not None


def by_columns(function: Callable[[Any], T], block: Witnessed) -> tuple[T, list[Fingerprint]]:
    """For rows that have a place. A small table is quicker to copy than to take a checksum of."""
    arrays: list[Any] = []
    for column in block.columns.values():
        arrays += (column,) if type(column) is np.ndarray else _arrays(column)
    if not block.large:
        return function(block), [(None, [array.tobytes("A") for array in arrays])]
    result, checksum = with_checksum(partial(function, block), arrays, block.start)
    return result, [(checksum, None)]


def by_columns_briefly(
    function: Callable[[Any], T], block: Witnessed
) -> tuple[T, list[Fingerprint]]:
    """For a table in many small parts, whose copies would add up to the whole."""
    # The first pass does not yet know where each part starts.
    result, (long,) = by_columns(lambda _: function(block), replace(block, start=0))  # type: ignore[type-var]
    return result, [(None, zlib.crc32(pickle.dumps(long)))]


def by_rows(function: Callable[[Any], T], block: Witnessed) -> tuple[T, list[Fingerprint]]:
    """For a query, whose rows may come in any order: each row's cells are hashed together."""
    parts: dict[int, Floats] = {}  # a column has low parts only in the blocks that need them
    for j, name in enumerate(sorted(block.columns)):
        parts |= dict(enumerate(_arrays(block.columns[name]), 2 * j))
    return function(block), [row_checksums(parts, block.size, block.large)]


def _arrays(column: Column | Sparse | DeviceMatrix) -> list[Any]:
    """Arrays that between them hold all of the column."""
    if isinstance(column, np.ndarray):
        return [column]
    if isinstance(column, Labels):
        return [_label_hashes(column)]
    if isinstance(column, DeviceMatrix):
        return [np.array([column.checksum()], float)]
    if isinstance(column, Sparse):
        values = [] if column.values is None else _arrays(column.values)
        return [column.starts, column.indices, *values]
    return [column.high, column.low + 0.0]  # which makes -0 into 0


def _label_hashes(labels: Labels) -> Floats:
    """A number for each row's text, since the codes may differ from pass to pass."""
    if isinstance(labels.levels, SharedLevels):
        return labels.codes.astype(float)
    texts = (level.encode("utf-8", "surrogatepass") for level in labels.levels)
    return np.array([*map(zlib.crc32, texts), -1], float).take(labels.codes)


def _merged(merge: Callable[[T, T], T], left: tuple[T, Any], right: tuple[T, Any]) -> Any:
    return merge(left[0], right[0]), left[1] + right[1]


def _total(prints: Iterable[Fingerprint]) -> int:
    return sum(total or 0 for total, _ in prints) % 2**64
