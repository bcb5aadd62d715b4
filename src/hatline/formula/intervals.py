"""cut(): numbers sorted into intervals, which are named as R names them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hatline.formula.calls import items_of, numbers_in, truth
from hatline.formula.syntax import Node
from hatline.linalg.double import Floats
from hatline.sources.columns import Labels


@dataclass(frozen=True)
class Intervals:
    breaks: tuple[float, ...]
    names: tuple[str, ...]
    right: bool  # whether each holds its upper end, rather than its lower
    closed: bool  # whether the outermost also holds its other end

    @classmethod
    def of(cls, call: Node, arguments: dict[str, Node]) -> Intervals:
        node = arguments.get("breaks")
        breaks = numbers_in(node, "The breaks") if node else []
        if not node or len(breaks) < 2 or any(a >= b for a, b in pairwise(breaks)):
            raise (node or call).error(
                "cut() needs the ends of its intervals, in rising order: cut(x, c(0, 18, 65, Inf))."
            )
        right, closed = truth(arguments, "right", True), truth(arguments, "include.lowest", False)
        ends = [item.spelling.strip("\"'") for item in items_of(node)]
        names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
        if closed and right:
            names[0] = "[" + names[0][1:]
        elif closed:
            names[-1] = names[-1][:-1] + "]"
        return cls(tuple(breaks), tuple(names), right, closed)

    def labels(self, x: Floats) -> Labels:
        """Missing outside every interval."""
        breaks, last = np.array(self.breaks, x.dtype), len(self.names) - 1
        codes = np.searchsorted(breaks, x, side="left" if self.right else "right") - 1
        codes[codes > last] = -1
        if self.closed:
            codes[x == breaks[0 if self.right else -1]] = 0 if self.right else last
        return Labels(codes, self.names, range(len(self.names)))
