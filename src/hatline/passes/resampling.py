"""Bootstrap draws, as the number of times that each row or cluster is drawn.

A count depends only on the seed, the draw, and the unit's place among the rows used or among the
sorted clusters. So it is the same in any pass, however the rows are split.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from hatline.design.batch import Batch
from hatline.design.design import Design
from hatline.design.screening import Usable
from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Floats, Integers
from hatline.options import Options
from hatline.passes.groups import Keys, groups_of, united
from hatline.passes.hashing import scrambled
from hatline.passes.passes import Passes
from hatline.passes.repeated import Repeated
from hatline.passes.tally import Tally
from hatline.sources.source import Block, Request, Source

DRAWS = 500
# Up to so many units, a draw takes exactly that many. Beyond, each count is Poisson with mean 1,
# which needs no table of all the units, and changes a variance by about 1 part in their number.
MOST_TABLED = 4096
MOST_CELLS_KEPT = 2**24  # a drawn table that is no larger is formed once for all its passes


@dataclass
class Resampling:
    draws: int
    seed: int
    count: int  # of the units
    firsts: dict[int, int]  # by the start of each block, the place of its first usable row
    cluster: str | None = None
    keys: Keys | None = None  # of the clusters

    @classmethod
    def of(cls, passes: Passes, options: Options) -> Resampling:
        cluster = options.cluster[0] if options.cluster else None
        draws, seed = options.draws or DRAWS, options.seed or 0
        if cluster is None:
            starts, sizes = np.array([*passes.map(_start_and_size)]).T
            firsts = dict(zip(starts.tolist(), (np.cumsum(sizes) - sizes).tolist(), strict=True))
            return cls(draws, seed, int(sizes.sum()), firsts)
        keys = passes.weighted_by_counts().reduce(partial(_keys, cluster), _united)
        return cls(draws, seed, at_least_two(len(keys[0]), cluster), {}, cluster, keys)

    def units(self, usable: Usable) -> Integers:
        """Which unit each row belongs to."""
        if self.cluster is None or self.keys is None:
            return self.firsts[usable.block.start] + np.arange(usable.size)
        keys, codes = groups_of([usable.columns[self.cluster]])
        return united(self.keys, keys)[2][codes] if usable.size else codes

    def counts(self, draws: range) -> Callable[[Integers], Floats]:
        """A function of some units, which gives a row for each and a column for each draw."""
        if self.count > MOST_TABLED:
            return partial(_poisson, draws, self.seed)
        table = np.empty((self.count, len(draws)))
        for column, draw in enumerate(draws):
            picks = scrambled(draw * self.count + np.arange(self.count), self.seed) % self.count
            table[:, column] = np.bincount(picks.astype(int), minlength=self.count)
        return table.__getitem__

    def drawn(self, passes: Passes, draw: int) -> Passes:
        """The table of one draw, written out. The passes must be those of a source, unchanged."""
        source, design, request = passes.rows, passes.design, passes.design.request()
        if passes.tally.repeats:
            source = Repeated.of(source, design.selection, passes.tally.used)
            design = design.without_frequencies()
        copies = partial(self._copies, design, self.counts(range(draw, draw + 1)))
        keeps = passes.tally.used * design.width <= MOST_CELLS_KEPT
        table = _DrawnTable(source, copies, request, keeps)
        return Passes(table, design, Tally(table.size, table.size, 0, {}, 0.0))

    def _copies(
        self, design: Design, counts: Callable[[Integers], Floats], block: Block
    ) -> Integers:
        usable, copies = design.usable(block, "drop"), np.zeros(block.size, int)
        copies[usable.positions] = counts(self.units(usable))[:, 0]
        return copies


class _DrawnTable(Repeated):
    """Its blocks have all the columns of the first request, among them any frequencies."""

    size: int

    def __init__(
        self, table: Source, copies: Callable[[Block], Integers], request: Request, keeps: bool
    ) -> None:
        super().__init__(table, copies, table.size or 0)
        self.request = request
        self.blocks = [read() for read in super().readers(request)] if keeps else []
        sizes = (b.size for b in self.blocks) if keeps else map(np.sum, table.map(copies, request))
        self.size = int(sum(sizes))

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        if not self.blocks:
            return super().readers(self.request)
        return (partial(self.blocks.__getitem__, place) for place in range(len(self.blocks)))


def at_least_two(count: int, cluster: str) -> int:
    if count < 2:
        raise HatlineError(
            f"{quoted(cluster)} has only one cluster in the rows used, and standard errors need "
            "at least two. Cluster by another column."
        )
    return count


def _start_and_size(batch: Batch) -> tuple[int, int]:
    return batch.usable.block.start, batch.usable.size


def _keys(cluster: str, batch: Batch) -> Keys:
    return groups_of([batch.usable.columns[cluster]])[0]


def _united(first: Keys, second: Keys) -> Keys:
    if len(first[0]) and len(second[0]):
        return united(first, second)[0]
    return first if len(first[0]) else second


def _poisson(draws: range, seed: int, units: Integers) -> Floats:
    """Each 64 random bits serve four draws."""
    words = np.arange(draws.start // 4, (draws.stop + 3) // 4)
    bits = scrambled((units.astype(np.int64)[:, None] << 20) + words, seed).view(np.uint16)
    return _poisson_table().take(bits[:, draws.start % 4 :][:, : len(draws)], mode="wrap")


@cache
def _poisson_table() -> Floats:
    """The count for each value of 16 random bits."""
    below = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(12)])
    return np.searchsorted(below, (np.arange(2**16) + 0.5) / 2**16).astype(float)
