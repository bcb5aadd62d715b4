"""Rows repeated as often as their frequencies say, so that a method need know nothing of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from hatline.design.screening import take
from hatline.design.selection import Selection
from hatline.errors import HatlineError, setting
from hatline.linalg.double import Integers
from hatline.sources.memory import LARGE_CELLS
from hatline.sources.source import Block, Request, Source
from hatline.sources.wrappers import Wrapper

MOST_REPEATED = 2 * 10**9
BLOCK_CELLS = 2**21


class Repeated(Wrapper):
    """The table that a user would make by keeping the subset and repeating its rows."""

    def __init__(self, table: Source, copies: Callable[[Block], Integers], size: int) -> None:
        super().__init__(table)
        self.copies, self.size = copies, size

    @staticmethod
    def of(table: Source, selection: Selection, size: int) -> Repeated:
        if selection.frequencies and size > MOST_REPEATED:
            raise HatlineError(
                f"This goes through the rows one observation at a time, and the frequencies add up "
                f"to {size:,}, where the limit is {MOST_REPEATED:,}. Least squares and quantiles "
                f"have no limit with their usual errors; or give these as {setting('weights')}."
            )
        return Repeated(table, selection.copies, size)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        width = len(request) + self.matrix_width
        step, large = max(BLOCK_CELLS // width, 1), (self.size or 0) * width >= LARGE_CELLS
        start = 0
        for block, ends in self.table.map(partial(_with_ends, self.copies), request):
            total = int(ends[-1]) if len(ends) else 0
            for first in range(0, total, step):
                copies = range(first, min(first + step, total))
                yield partial(_repeated, block, ends, copies, start, large)
            start += total


def _with_ends(copies: Callable[[Block], Integers], block: Block) -> tuple[Block, Integers]:
    """After each row, how many observations the block has had."""
    return block, np.cumsum(copies(block))


def _repeated(block: Block, ends: Integers, copies: range, start: int, large: bool) -> Block:
    first, last = np.searchsorted(ends, [copies.start, copies.stop - 1], side="right")
    counts = np.diff(np.minimum(ends[first : last + 1], copies.stop), prepend=copies.start)
    rows = np.repeat(np.arange(first, last + 1), counts)
    return replace(
        block,
        columns={name: take(column, rows) for name, column in block.columns.items()},
        start=start + copies.start,
        size=len(rows),
        large=large or block.large,
        origins=block.start + rows,
    )
