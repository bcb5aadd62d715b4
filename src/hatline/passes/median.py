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

    @classmethod
    def of(cls, values: Floats, low: float, high: float) -> Window:
        is_below = values < low
        inside = np.sort(values[(values <= high) & ~is_below])
        return cls(int(np.count_nonzero(is_below)), inside, np.ones(len(inside)))._thinned()

    def __add__(self, other: Window) -> Window:
        order = np.argsort(values := np.concatenate([self.values, other.values]), kind="stable")
        counts = np.concatenate([self.counts, other.counts])
        return Window(self.below + other.below, values[order], counts[order])._thinned()

    def middle(self, count: int) -> tuple[float, float] | None:
        """The two middle values of all `count`, or None if either is outside the window."""
        ranks = np.array([(count - 1) // 2, count // 2]) - self.below
        places = np.searchsorted(np.cumsum(self.counts), ranks, side="right")
        if ranks[0] < 0 or places[1] == len(self.values):
            return None
        return float(self.values[places[0]]), float(self.values[places[1]])

    @property
    def is_exact(self) -> bool:
        return bool(self.counts.max() == 1)

    def _thinned(self) -> Window:
        if (step := -(-len(self.values) // MOST_VALUES)) <= 1:
            return self
        starts = np.arange(0, len(self.values), step)
        middles = np.minimum(starts + step // 2, len(self.values) - 1)
        return Window(self.below, self.values[middles], np.add.reduceat(self.counts, starts))
