"""Exact quantiles of a column of any length, in bounded memory.

The bits of a float can be arranged to sort as the float does. A pass counts the rows by those
bits, dropping as many of the last as keeps the counts few. If it had to drop any, the next pass
counts only within the bins that hold the quantiles. Two passes serve about 10⁸ distinct values.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hatline.linalg.double import Floats, Integers

MOST_BINS = 2**16
_SIGN = np.uint64(1 << 63)
Bits: TypeAlias = NDArray[Any]  # of uint64


@dataclass(frozen=True)
class Histogram:
    bins: Bits  # in order: the bits that the rows in each share
    counts: Integers
    dropped: int  # how many of the last bits the bins ignore

    @classmethod
    def of(cls, bins: Bits, counts: Any, dropped: int) -> Histogram:
        """From bins in any order, which may repeat. Without counts, each stands for one row."""
        if counts is None:
            bins, counts = np.sort(bins), np.ones(len(bins), np.int64)
        else:
            order = np.argsort(bins, kind="stable")
            bins, counts = bins[order], counts[order].astype(np.int64)
        if not len(bins):
            return cls(bins, counts, dropped)
        changes, further = bins[1:] ^ bins[:-1], 0
        if np.count_nonzero(changes) >= MOST_BINS:
            further = int(np.partition(changes, -MOST_BINS)[-MOST_BINS]).bit_length()
        starts = np.append(0, np.flatnonzero(changes >> further) + 1)
        return cls(bins[starts] >> further, np.add.reduceat(counts, starts), dropped + further)

    def __add__(self, other: Histogram) -> Histogram:
        dropped = max(self.dropped, other.dropped)
        bins = np.concatenate([part.bins >> (dropped - part.dropped) for part in (self, other)])
        return Histogram.of(bins, np.concatenate([self.counts, other.counts]), dropped)


@dataclass(frozen=True)
class Search:
    """R's default quantiles: each lies between two neighbouring values, which are sought."""

    probabilities: tuple[float, ...]
    count: int = 0  # of the rows, once a pass has told it
    bins: Bits | None = None  # for each value sought, the bin that it is known to be in
    ranks: Integers | None = None  # and how many of that bin's rows come before it
    dropped: int = 64

    def summary(self, x: Floats, counts: Floats | None) -> Histogram:
        bits = (x + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        bits = np.where(bits < _SIGN, bits | _SIGN, ~bits)
        if self.bins is not None:
            inside = np.isin(bits >> self.dropped, np.unique(self.bins))
            bits, counts = bits[inside], None if counts is None else counts[inside]
        return Histogram.of(bits, counts, 0)

    def narrowed(self, total: Histogram) -> Search:
        """After a pass that found some rows."""
        before = np.append(0, np.cumsum(total.counts))
        if self.bins is None or self.ranks is None:
            count = int(before[-1])
            places = self._places(count)
            ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.int64)
        else:
            count, coarse = self.count, total.bins >> (self.dropped - total.dropped)
            ranks = before[np.searchsorted(coarse, self.bins)] + self.ranks
        found = np.searchsorted(before, ranks, side="right") - 1
        bins, ranks = total.bins[found], ranks - before[found]
        return Search(self.probabilities, count, bins, ranks, total.dropped)

    def quantiles(self) -> Floats | None:
        """None while another pass is needed."""
        if self.bins is None or self.dropped:
            return None
        values = np.where(self.bins < _SIGN, ~self.bins, self.bins ^ _SIGN).view(np.float64)
        below, above = np.split(values, 2)
        result: Floats = below + self._places(self.count) % 1 * (above - below)
        return result

    def _places(self, count: int) -> Floats:
        return np.array([(count - 1) * share for share in self.probabilities])
