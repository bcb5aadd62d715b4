"""Columns that are already in memory: arrays, lists, and the series of any frame."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hatline.errors import BadRow, HatlineError, quoted
from hatline.linalg.rows.tables import adds_up
from hatline.sources.columns import Labels, SharedLevels
from hatline.sources.conversion import as_column, sliceable
from hatline.sources.source import Block, Request, Source
from hatline.sources.witness import Witness, by_columns
from hatline.threads import in_order, thread_count

LARGE_CELLS = 2**18  # from here on, compiled code repays a process that fits more than once
BLOCK_CELLS = 2**21  # 16 MB
# A long table of plain columns has longer blocks, of which copies are still small beside it.
BLOCKS_A_THREAD, MOST_BLOCK_ROWS, MOST_BLOCK_CELLS = 8, 2**21, 2**25
LONGEST_WORK = 2**31  # in a block that is only read: about a second, so that Ctrl-C is prompt
FEWEST_BLOCK_ROWS = 4096  # so that a block's moments cost more to form than to merge

# The `block_rows` of the sources that are opened in this context.
BLOCK_ROWS: ContextVar[int | None] = ContextVar("block_rows", default=None)


class MemorySource(Source):
    """Blocks are views of the caller's columns. Only what is not floating point is converted."""

    size: int
    block_rows: int | None  # if given, the job counts as large and has blocks of this size
    in_memory, only_reads, blocks_a_thread = True, False, BLOCKS_A_THREAD
    matrix: str | None = None  # the one column that may have two dimensions
    coded: Mapping[str, Labels] = {}

    def __init__(self, table: Any, names: Mapping[str, Any], size: int, index: Any = None) -> None:
        """`table[names[name]]` is a column of `size` rows."""
        self.table, self.keys, self.size, self.index = table, names, size, index
        self.names, self.block_rows = list(names), BLOCK_ROWS.get()
        self.witness = Witness(by_columns, "Fit again.")

    @cached_property
    def threads(self) -> int:
        """As at the first pass, so that every pass has the same blocks."""
        return thread_count()

    def resolve(self, name: str) -> str:
        return name if name in self.keys else super().resolve(name)

    def expect_identifiers(self, names: Sequence[str]) -> None:
        """Text is turned into codes once, and not in every block of every pass."""
        super().expect_identifiers(names)
        columns = {name: self.column(name) for name in names}
        texts = [name for name, own in columns.items() if _holds_text(own, name)]
        coded = in_order(partial(_coded, columns[name], name) for name in texts)
        self.coded = {name: own for name, own in zip(texts, coded, strict=True) if own}

    def expect_groups(self) -> None:
        self.blocks_a_thread = 1

    def column(self, name: str) -> Any:
        if name in self.coded:
            return self.coded[name]
        column = self.table[self.keys[self.resolve(name)]]
        if type(column) is not np.ndarray:
            column = sliceable(column, name)
        if getattr(column, "ndim", 1) != 1 and name != self.matrix:
            raise HatlineError(f"{quoted(name)} has the shape {column.shape}. Give one column.")
        if len(column) != self.size:
            raise HatlineError(
                f"{quoted(name)} has {len(column):,} rows, but {quoted(self.names[0])} has "
                f"{self.size:,}. Every column needs one value for each row."
            )
        return column

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        columns = {name: self.column(name) for name in request}
        width = len(columns) + (self.matrix_width - 1 if self.matrix in columns else 0) or 1
        if (cells := self.size * width) < LARGE_CELLS and not self.block_rows:
            return iter([partial(block_of, columns, 0, self.size, False)])
        threads = self.threads if cells >= 4 * LARGE_CELLS else 1
        rows = self._rows_a_block(columns.values(), width, threads)
        blocks = self.size / max(rows, FEWEST_BLOCK_ROWS)
        step = -(-self.size // (threads * max(round(blocks / threads), 1)))
        return (partial(block_of, columns, *span) for span in self.spans(step, True))

    def in_long_blocks(self) -> Source:
        if self.size < 2 * FEWEST_BLOCK_ROWS:
            return self
        source = copy(self)
        source.only_reads = True
        return source

    def _rows_a_block(self, columns: Iterable[Any], width: int, threads: int) -> float:
        """Each block takes some Python, which threads cannot share. So they are as long as the
        memory for what a pass makes from them allows.
        """
        if self.only_reads and all(type(each) is np.ndarray and adds_up(each) for each in columns):
            return LONGEST_WORK / (width * min(width, 64))
        share = self.size / (threads * self.blocks_a_thread) if self.is_read_plainly else 0
        return max(min(share, MOST_BLOCK_ROWS, MOST_BLOCK_CELLS / width), BLOCK_CELLS / width)

    def spans(self, step: int, large: bool) -> Iterator[tuple[int, int, bool]]:
        """The start, size and largeness of each block, as proposed unless `block_rows` is set."""
        if self.block_rows:
            step, large = self.block_rows, True
        for start in range(0, self.size or 1, step):
            yield start, min(step, self.size - start), large


class OneBlock(Source):
    """Columns that are already converted, and that nothing else can change."""

    def __init__(self, block: Block) -> None:
        self.block, self.names = block, list(block.columns)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield lambda: self.block


def _holds_text(column: Any, name: str) -> bool:
    return bool(_coded(column[:1], name))


def _coded(column: Any, name: str) -> Labels | None:
    with suppress(BadRow):  # a pass will meet it too, and say where it is
        if isinstance(labels := as_column(column, name, 0).column, Labels):
            return replace(labels, levels=SharedLevels(labels.levels))
    return None


def block_of(columns: Mapping[str, Any], start: int, size: int, large: bool) -> Block:
    read = {}
    for name, column in columns.items():
        is_whole = not isinstance(column, Labels) and len(column) == size
        read[name] = as_column(column if is_whole else column[start : start + size], name, start)
    return Block.of(read, start, size, large)
