"""Passes over a wide matrix. A solver makes dozens, so the blocks are kept where that is cheap."""

from __future__ import annotations

import operator
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from hatline.design.batch import Batch
from hatline.linalg import kernels
from hatline.linalg.double import Integers
from hatline.linalg.panels import Panels
from hatline.passes.folds import Folds
from hatline.passes.passes import Passes
from hatline.sources.source import merged_pairwise
from hatline.threads import in_order

T = TypeVar("T")

MOST_KEPT_CELLS = 2**27  # 1 GB. A larger file is read again for each pass
SHARED_CELLS = 2**18  # a pass over fewer is not worth handing to threads


@dataclass(frozen=True)
class WidePasses:
    passes: Passes
    steps: tuple[Callable[[Any], Panels], ...]  # from a batch to a block; they must pickle
    blocks: list[Panels] | None  # None if they are made anew in each pass
    folds: Folds | None
    threaded: bool = True

    @classmethod
    def of(cls, passes: Passes, folds: Folds | None = None, is_fresh: bool = True) -> WidePasses:
        """Unless `is_fresh`, the fit is over, and the rows may have changed since."""
        passes = folds.prepare(passes) if folds else passes.weighted_by_counts()
        streamed = cls(passes, (partial(_panels, folds),), None, folds)
        blocks, cells, source = list[Panels](), 0, copy(passes.rows)
        if source.in_memory and is_fresh:
            source.witness = None  # the blocks are views of what the first pass has just read
            passes = replace(passes, source=source, ordered=False)
        for block in passes.map(streamed.steps[0]):
            blocks.append(block)
            if (cells := cells + block.cells) > MOST_KEPT_CELLS and not source.in_memory:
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
            return self.sum(lambda block: block.cells)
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
