"""Passes over a wide matrix. A solver makes dozens, so the blocks are kept where that is cheap."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from hatline.design.design import Batch
from hatline.linalg import kernels
from hatline.linalg.double import Integers
from hatline.linalg.panels import Panels
from hatline.linalg.rows import Rows, Sparse
from hatline.passes.folds import Folds
from hatline.passes.passes import Passes
from hatline.sources.memory import MemorySource
from hatline.sources.source import merged_pairwise
from hatline.threads import in_order, thread_count

T = TypeVar("T")

MOST_KEPT_CELLS = 2**27  # 1 GB. A larger file is read again for each pass
SHARED_CELLS = 2**18  # a pass over fewer is not worth handing to threads
BLOCK_ENTRIES = 2**20  # sparse blocks of this size keep the threads busy and temporaries small


@dataclass(frozen=True)
class WidePasses:
    passes: Passes
    steps: tuple[Callable[[Any], Panels], ...]  # from a batch to a block; they must pickle
    blocks: list[Panels] | None  # None if they are made anew in each pass
    folds: Folds | None
    threaded: bool = True

    @classmethod
    def of(cls, passes: Passes, folds: Folds | None = None) -> WidePasses:
        passes = folds.prepare(passes) if folds else passes.weighted_by_counts()
        streamed = cls(passes, (partial(_panels, folds),), None, folds)
        blocks: list[Panels] = []
        is_free, cells = isinstance(passes.source, MemorySource), 0
        for parts in passes.map(partial(_in_parts, folds)):
            blocks += parts
            cells += sum(part.cells for part in parts)
            if cells > MOST_KEPT_CELLS and not is_free:
                return streamed
        return replace(streamed, blocks=blocks)

    @property
    def compiled(self) -> bool:
        return kernels.usable() if self.blocks is None else self.blocks[0].compiled

    def through(self, step: Callable[[Panels], Panels]) -> WidePasses:
        blocks = self.blocks and list(self._on_blocks(step))
        return replace(self, steps=(*self.steps, step), blocks=blocks)

    def select(self, columns: Integers) -> WidePasses:
        return self.through(partial(Panels.select, chosen=columns))

    def reduce(self, function: Callable[[Panels], T], merge: Callable[[T, T], T]) -> T:
        if self.blocks is None:
            return self.passes.reduce(partial(_chained, (*self.steps, function)), merge)
        return merged_pairwise(self._on_blocks(function), merge)

    def sum(self, function: Callable[[Panels], T]) -> T:
        total: T = self.reduce(function, operator.add)
        return total

    def cells(self) -> int:
        if self.blocks is None:
            return self.sum(operator.attrgetter("cells"))
        return sum(block.cells for block in self.blocks)

    def _on_blocks(self, function: Callable[[Panels], T]) -> list[T]:
        blocks = self.blocks or []
        if self.threaded and sum((block.whole or block).cells for block in blocks) > SHARED_CELLS:
            return list(in_order(partial(_chained, (function,), block) for block in blocks))
        return [function(block) for block in blocks]


def _chained(steps: tuple[Callable[[Any], Any], ...], value: Any) -> Any:
    with np.errstate(all="ignore"):
        for step in steps:
            value = step(value)
    return value


def _panels(folds: Folds | None, batch: Batch) -> Panels:
    return Panels.of(batch.rows, folds and folds.of(batch))


def _in_parts(folds: Folds | None, batch: Batch) -> list[Panels]:
    """A sparse block is cut into views, unless their sums would be larger than they are."""
    rows, labels = batch.rows, folds and folds.of(batch)
    entries = len(rows.sparse.indices) if rows.sparse else 0
    if entries < max(BLOCK_ENTRIES, 2 * rows.width):
        return [Panels.of(rows, labels)]
    threads = thread_count()
    count = threads * max(entries // (threads * max(BLOCK_ENTRIES, 8 * rows.width)), 1)
    spans = [slice(k * rows.size // count, (k + 1) * rows.size // count) for k in range(count)]
    return [Panels.of(_viewed(rows, span), folds and labels[span]) for span in spans]


def _viewed(rows: Rows, span: slice) -> Rows:
    assert rows.sparse
    starts, values = rows.sparse.starts[span.start : span.stop + 1], rows.sparse.values
    entries = slice(starts[0], starts[-1])
    values = None if values is None else values[entries]
    sparse = Sparse(starts - starts[0], rows.sparse.indices[entries], values)
    return replace(replace(rows, sparse=None).take(span), sparse=sparse)
