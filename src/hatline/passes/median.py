"""A median in bounded memory: exact once a window around it holds few enough values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats

MOST_VALUES = 2**15


@dataclass(slots=True)
class Window:
    below: int
    values: Floats  # in order
    counts: Floats  # how many values each stands for
    is_exact: bool = True  # whether those are all its equals

    @classmethod
    def of(cls, values: Floats, low: float, high: float) -> Window:
        is_below = values < low
        inside = np.sort(values[(values <= high) & ~is_below])
        return cls(int(np.count_nonzero(is_below)), inside, np.ones(len(inside)))._thinned()

    def __add__(self, other: Window) -> Window:
        order = np.argsort(values := np.concatenate([self.values, other.values]), kind="stable")
        counts = np.concatenate([self.counts, other.counts])
        below, is_exact = self.below + other.below, self.is_exact and other.is_exact
        return Window(below, values[order], counts[order], is_exact)._thinned()

    def middle(self, count: int) -> tuple[float, float] | None:
        """The two middle values of all `count`, or None if either is outside the window."""
        ranks = np.array([(count - 1) // 2, count // 2]) - self.below
        places = np.searchsorted(np.cumsum(self.counts), ranks, side="right")
        if ranks[0] < 0 or places[1] == len(self.values):
            return None
        return float(self.values[places[0]]), float(self.values[places[1]])

    def _thinned(self) -> Window:
        """Equal values are merged. If too many are left, one stands for each run of neighbours."""
        if len(self.values) <= MOST_VALUES:
            return self
        starts = np.flatnonzero(np.append(True, self.values[1:] != self.values[:-1]))
        step = -(-len(starts) // MOST_VALUES)
        starts, ends = starts[::step], np.append(starts[step::step], len(self.values))
        values, counts = self.values[(starts + ends) // 2], np.add.reduceat(self.counts, starts)
        return Window(self.below, values, counts, self.is_exact and step == 1)
