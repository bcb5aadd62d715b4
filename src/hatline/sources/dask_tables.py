"""Dask frames and arrays as sources. On a worker, each partition is a source in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import dask
import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.sources.conversion import library_of
from hatline.sources.memory import MemorySource
from hatline.sources.scattered import Scattered
from hatline.sources.source import Block, Request, Source
from hatline.sources.witness import Method, Witness, by_columns_briefly, by_rows

T = TypeVar("T")


class DaskSource(Source):
    def __init__(
        self, names: Sequence[str], parts: Callable[[list[str]], list[Any]], method: Method
    ) -> None:
        """`parts(names)` promises a source for each partition, with at least those columns."""
        self.names, self._parts, self._scattered = names, parts, Scattered()
        self.witness = Witness(method, "Call persist() on the Dask collection, and fit the result.")

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        return (partial(_itself, block) for block in self.run(_itself, request))

    def run(self, function: Callable[[Block], T], request: Request) -> Iterator[T]:
        return self._scattered.map(self._parts_for(request), function, request)

    def run_and_merge(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        return self._scattered.reduce(self._parts_for(request), function, merge, request)

    def _parts_for(self, request: Request) -> list[Any]:
        return self._parts(list(dict.fromkeys(map(self.resolve, request))) or [self.names[0]])


def dask_frame_source(
    frame: Any, more: Mapping[str, Any], opener: Callable[[Any], MemorySource]
) -> DaskSource:
    """`opener` makes the source of one partition."""
    for name, column in more.items():
        if library_of(column) != "dask" or not hasattr(column, "index"):
            raise HatlineError(f"With a Dask frame as X, {quoted(name)} must be a Dask series.")
    frame = frame.assign(**more) if more else frame
    keys = opener(dict.fromkeys(frame.columns, ())).keys

    def parts(names: list[str]) -> list[Any]:
        partitions = frame[[keys[name] for name in names]].to_delayed()
        opened = dask.delayed(_partition, pure=False)
        return [opened(opener, number, part) for number, part in enumerate(partitions)]

    return DaskSource(list(keys), parts, by_rows)


def dask_matrix_source(
    X: Any, more: Mapping[str, Any], opener: Callable[..., Source]
) -> DaskSource:
    """The other columns are cut where X is."""
    matrix = _as_array(X)
    matrix = (matrix[:, None] if matrix.ndim == 1 else matrix).rechunk({1: -1})
    pieces = {}
    for name, given in more.items():
        column = _as_array(given)
        column = column[:, 0] if column.shape[1:] == (1,) else column
        if column.shape != matrix.shape[:1]:
            raise HatlineError(
                f"{quoted(name)} has the shape {column.shape}, but X has {len(matrix):,} rows. "
                "Give one value for each row."
            )
        pieces[name] = column.rechunk(matrix.chunks[:1]).to_delayed()
    opened = dask.delayed(_partition, pure=False)
    parts = [
        opened(opener, number, rows, {name: pieces[name][number] for name in pieces})
        for number, rows in enumerate(matrix.to_delayed().ravel())
    ]
    source = DaskSource(["X", *more], lambda _: parts, by_columns_briefly)
    source.matrix_width = matrix.shape[1]
    return source


def _as_array(values: Any) -> Any:
    import dask.array

    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    if not isinstance(values, dask.array.Array):
        return dask.array.from_array(np.asarray(values), name=False)
    return values.copy().compute_chunk_sizes() if np.isnan(values.shape).any() else values


def _partition(opener: Callable[..., Source], number: int, *data: Any) -> Source:
    source = opener(*data)
    source.row_word = f"Partition {number + 1}, row"
    return source


def _itself(block: Block) -> Block:
    return block
