"""A Polars LazyFrame as a source, and the one place where Polars is asked to stream."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar

import polars as pl

from hatline.errors import HatlineError
from hatline.sources.columns import Typed
from hatline.sources.memory import OneBlock
from hatline.sources.polars_columns import (
    POLARS_ERRORS,
    claim_polars,
    first_line,
    from_polars,
    text_labels,
)
from hatline.sources.source import Block, Request, Source
from hatline.sources.witness import Witness, by_rows

T = TypeVar("T")

BLOCK_CELLS = 1_500_000


class LazySource(Source):
    """A caller's query, run again on each pass for only the columns requested."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        claim_polars()
        self.frame = frame
        self.kept: dict[frozenset[str], Callable[[], Block]] = {}  # first runs that made one block
        self.witness = Witness(by_rows, "Call collect() on the query, and fit the result.")
        try:
            self.names = frame.collect_schema().names()
        except POLARS_ERRORS as error:
            raise _failure(error) from error

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        """A short result is kept, since the means of a `group_by` round differently on each run."""
        if (read := self.kept.get(frozenset(request))) is None:
            return super().reduce(function, merge, request)
        source = OneBlock(read())
        source.witness = self.witness  # it may be a view of the caller's arrays
        return source.reduce(function, merge, request)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        own = {name: self.resolve(name) for name in request}
        wanted = list(dict.fromkeys(own.values())) or self.names[:1]
        start = 0
        try:
            for batch in batches(self.frame.select(pl.selectors.by_name(wanted))):
                # The length is not known ahead, but a full block suggests many more.
                large = start > 0 or batch.height == _block_rows(batch.width)
                read = partial(block_of, batch, own, start, large)
                if not large:
                    self.kept.setdefault(frozenset(request), read)
                yield read
                start += batch.height
        except POLARS_ERRORS as error:
            raise _failure(error) from error


def batches(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """The rows in at least one batch, cut at the same places however Polars delivers them."""
    claim_polars()
    held = pl.DataFrame(schema=frame.collect_schema())
    rows, any_given = _block_rows(held.width), False
    for batch in frame.collect_batches(chunk_size=rows):
        held = held.vstack(batch) if held.height else batch
        while held.height >= rows:
            yield held.head(rows)
            held, any_given = held.slice(rows), True
    if held.height or not any_given:
        yield held


def block_of(batch: pl.DataFrame, own: Mapping[str, str], start: int, large: bool) -> Block:
    """The batch as a block. `own` gives the batch's name for each name requested."""
    read = {name: _typed(batch[own[name]], name) for name in own}
    return Block.of(read, start, batch.height, large)


def _typed(series: pl.Series, name: str) -> Typed:
    return Typed(text_labels(series)) if series.dtype == pl.String else from_polars(series, name)


def _block_rows(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1)


def _failure(error: BaseException) -> HatlineError:
    return HatlineError(f"Polars could not run the LazyFrame: {first_line(error)}.")
