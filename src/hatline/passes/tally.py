"""How many rows were read and used, and why the others were left out."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from hatline.design.screening import Usable


@dataclass(slots=True)
class Tally:
    """What became of the rows."""

    read: int
    used: int  # with each row counted as often as its frequency says
    weightless: int
    gaps: dict[str, int]
    log_weights: float  # their sum, for the likelihood
    excluded: int = 0  # by the subset
    repeats: int = 0  # how many of those used are further copies of a row
    singletons: int = 0  # alone in a level of an absorbed factor, which only the whole can tell

    @classmethod
    def of(cls, usable: Usable) -> Tally:
        log_weights = 0.0
        if usable.weights is not None:
            logs = np.log(usable.weights)
            log_weights = float(logs.sum() if usable.counts is None else logs @ usable.counts)
        counts = usable.block.size, usable.observations, usable.weightless
        return cls(*counts, usable.gaps, log_weights, usable.excluded, counts[1] - usable.size)

    @property
    def incomplete(self) -> int:
        left_out = self.excluded + self.weightless + self.singletons
        return self.read - left_out - (self.used - self.repeats)

    def unevenness(self, total_weight: float) -> float:
        """The weights' mean over their geometric mean, which one huge weight hardly moves."""
        return total_weight / self.used / math.exp(self.log_weights / self.used)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.read + other.read,
            self.used + other.used,
            self.weightless + other.weightless,
            dict(Counter(self.gaps) + Counter(other.gaps)),
            self.log_weights + other.log_weights,
            self.excluded + other.excluded,
            self.repeats + other.repeats,
        )
