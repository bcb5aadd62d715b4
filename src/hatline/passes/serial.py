"""Sums over neighbouring rows, which add across blocks once the rows at the seam are known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats, Numbers


@dataclass(slots=True)
class Serial:
    """`function` of a run of rows: a sum of terms that each involve rows at most `reach` apart."""

    function: Callable[[Floats], Numbers]
    reach: int
    total: Numbers
    head: Floats
    tail: Floats

    @classmethod
    def of(cls, function: Callable[[Floats], Numbers], reach: int, rows: Floats) -> Serial:
        ends = np.array(rows[:reach]), np.array(rows[max(len(rows) - reach, 0) :])
        return cls(function, reach, function(rows), *ends)

    def __add__(self, later: Serial) -> Serial:
        function, reach = self.function, self.reach
        joined = np.vstack([self.tail, later.head])
        seam = function(joined) - function(self.tail) - function(later.head)
        # A run that is shorter than the reach stands whole in `joined`.
        head = self.head if len(self.head) == reach else joined[:reach]
        tail = later.tail if len(later.tail) == reach else joined[-reach:]
        return Serial(function, reach, self.total + later.total + seam, head, tail)
