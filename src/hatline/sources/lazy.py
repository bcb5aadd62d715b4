"""A Polars LazyFrame as a source, and the one place where Polars is asked to stream."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import polars as pl

from hatline.errors import HatlineError, printable
from hatline.sources.polars_columns import from_polars
from hatline.sources.source import Block, Request, Source

BLOCK_CELLS = 1_500_000
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)

_first_user: int | None = None  # the process in which Polars started its threads


class LazySource(Source):
    """A caller's query, run again on each pass for only the columns requested."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        claim_polars()
        self.frame = frame
        try:
            self.names = frame.collect_schema().names()
        except POLARS_ERRORS as error:
            raise _failure(error) from error

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        own = {name: self.resolve(name) for name in request}
        wanted = list(dict.fromkeys(own.values())) or self.names[:1]
        start = 0
        try:
            for batch in batches(self.frame.select(pl.selectors.by_name(wanted))):
                # The length is not known ahead, but a full block suggests many more.
                large = start > 0 or batch.height == _block_rows(batch.width)
                yield partial(block_of, batch, own, start, large)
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
    read = {name: from_polars(batch[own[name]], name) for name in own}
    dates = frozenset(name for name, (_, is_date) in read.items() if is_date)
    return Block({name: read[name][0] for name in read}, start, batch.height, large, dates)


def claim_polars() -> None:
    """Refuse in a forked child, where Polars would wait for ever on its parent's threads."""
    global _first_user
    _first_user = _first_user or os.getpid()
    if _first_user != os.getpid():
        raise HatlineError(
            "This process was forked from one that has read data with Polars, which would hang "
            'here. Start the workers with multiprocessing.get_context("spawn").'
        )


def first_line(error: BaseException) -> str:
    return printable(str(error).strip().partition("\n")[0].rstrip("."))


def _block_rows(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1)


def _failure(error: BaseException) -> HatlineError:
    return HatlineError(f"Polars could not run the LazyFrame: {first_line(error)}.")
