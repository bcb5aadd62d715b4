"""Numbers for the distinct values of a long column, by a compiled hash table in place of a sort."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.linalg import kernels
from hatline.linalg.double import Floats, Integers

SLOTS_A_VALUE = 4  # whole numbers whose range is within this each get a slot of their own
SPARE_SLOTS = 2**19  # while they fit in the cache, more slots mean fewer collisions
WHOLE = 2**53  # float64 holds every whole number up to here


@dataclass
class HashTable:
    keys: Floats  # the distinct values, numbered in order of appearance
    least: float  # NaN unless the slots are by distance from it
    slots: Integers

    @classmethod
    def of(cls, values: np.ndarray[Any, Any]) -> tuple[HashTable, Integers] | None:
        """With the number of each value. None unless they are whole numbers and kernels can run."""
        if values.dtype.kind not in "fiu" or not len(values) or not kernels.usable():
            return None
        from hatline.linalg.kernels import levels

        values = _plain(values)
        least, greatest = float(values.min()), float(values.max())
        if not (max(-least, greatest) < WHOLE and levels.are_whole(values)):
            return None
        size = greatest - least + 2
        if size > SLOTS_A_VALUE * len(values):
            least, size = math.nan, max(2 * len(values), min(4 * len(values), SPARE_SLOTS))
        slots = np.full(2 ** math.ceil(math.log2(size)), -1, np.int32)
        keys, codes = np.empty(len(values)), np.empty(len(values), np.int32)
        count = levels.number(values, least, slots, keys, True, codes)
        return cls(keys[:count].copy(), least, slots), codes

    def find(self, values: np.ndarray[Any, Any]) -> Integers:
        """The number of each value, or -1."""
        from hatline.linalg.kernels import levels

        codes = np.empty(len(values), np.int32)
        levels.number(_plain(values), self.least, self.slots, self.keys, False, codes)
        return codes

    def order(self) -> Integers:
        """The numbers in the order of their values."""
        if math.isnan(self.least):
            return np.argsort(self.keys).astype(np.int32)
        order: Integers = self.slots[self.slots >= 0]
        return order


def _plain(values: np.ndarray[Any, Any]) -> Floats:
    """The one type of array that the kernel is compiled for. It is only read."""
    view = np.ascontiguousarray(values, float).view()
    view.flags.writeable = False
    return view
