"""Sums over neighbouring rows, which add across blocks once the rows at the seam are known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats


@dataclass(slots=True)
class Serial:
    """`function` of a run of rows: a sum of terms that each involve rows at most `reach` apart."""

    function: Callable[[Floats], Floats]
    reach: int
    total: Floats
    head: Floats
    tail: Floats

    @classmethod
    def of(cls, function: Callable[[Floats], Floats], reach: int, rows: Floats) -> Serial:
        ends = rows[:reach].copy(), rows[max(len(rows) - reach, 0) :].copy()
        return cls(function, reach, function(rows), *ends)

    def __add__(self, later: Serial) -> Serial:
        function, reach = self.function, self.reach
        seam = function(np.vstack([self.tail, later.head]))
        seam -= function(self.tail) + function(later.head)
        head, tail = np.vstack([self.head, later.head]), np.vstack([self.tail, later.tail])
        total = self.total + later.total + seam
        return Serial(function, reach, total, head[:reach], tail[max(len(tail) - reach, 0) :])
