"""The least and the greatest value of each numeric input, which tell a prediction far outside."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hatline.linalg.devices import DeviceMatrix
from hatline.linalg.double import Double, Floats

SAMPLED_ROWS = 64
_LONG_ROW = 1024  # cells. NumPy reduces a few long rows many times faster than many short ones


@dataclass(frozen=True, eq=False)
class Ranges:
    bounds: Mapping[str, Floats] = field(default_factory=dict)  # [low, high], for X of each column
    is_partial: bool = False  # if so, the true ranges may be wider: not every row was looked at
    is_rounded: bool = False  # as those of a saved model are

    @classmethod
    def of(cls, columns: Mapping[str, Any], keys: Iterable[str], rows: Any = None) -> Ranges:
        """Of these rows, or of all. There must be some, with no gaps. Sparse X is passed over."""
        bounds = {}
        for key in keys:
            if (values := _numbers(columns.get(key))) is not None:
                bounds[key] = _ends(values if rows is None else values[rows])
        return cls(bounds, is_partial=rows is not None)

    def __add__(self, other: Ranges) -> Ranges:
        bounds = {**self.bounds, **other.bounds}
        for key in self.bounds.keys() & other.bounds.keys():
            (low, high), (other_low, other_high) = self.bounds[key], other.bounds[key]
            bounds[key] = np.array([np.minimum(low, other_low), np.maximum(high, other_high)])
        return Ranges(bounds, self.is_partial or other.is_partial)

    @cached_property
    @np.errstate(all="ignore")
    def near(self) -> dict[str, tuple[Floats, Floats]]:
        """Each range widened on both sides by its own width. What lies beyond is far outside."""
        return {key: (lo - (hi - lo), hi + (hi - lo)) for key, (lo, hi) in self.bounds.items()}

    def are_near(self, columns: Mapping[str, Any], rows: Any) -> bool:
        for key, (low, high) in self.near.items():
            if (values := _numbers(columns.get(key))) is not None:
                values = values[rows].ends() if isinstance(values, DeviceMatrix) else values[rows]
                if np.count_nonzero(values < low) or np.count_nonzero(values > high):
                    return False
        return True

    def rounded_outward(self) -> dict[str, Floats]:
        """For a saved model, which must hold no row's value."""
        return {key: b if self.is_rounded else _outward(*b) for key, b in self.bounds.items()}


UNSEEN = Ranges(is_partial=True)


def sample_of(size: int) -> slice:
    return slice(None, None, size // SAMPLED_ROWS | 1)


def _numbers(column: Any) -> Any:
    """None for a column of labels, or a sparse matrix."""
    if isinstance(column, Double):
        return column.high
    return column if isinstance(column, np.ndarray | DeviceMatrix) else None


def _ends(values: Floats | DeviceMatrix) -> Floats:
    if isinstance(values, DeviceMatrix):
        return values.ends()
    width = values.size // len(values)
    run = _LONG_ROW // max(width, 1)
    if values.ndim == 2 and values.flags.c_contiguous and width and 1 < run < len(values) // 4:
        whole = len(values) // run * run
        folded = values[:whole].reshape(-1, run * width)
        ends = np.reshape([folded.min(axis=0), folded.max(axis=0)], (-1, width))
        values = np.vstack([ends, values[whole:]])
    return np.array([values.min(axis=0), values.max(axis=0)], float)


@np.errstate(all="ignore")
def _outward(low: Floats, high: Floats) -> Floats:
    """Strictly beyond both ends, by up to 2% of the range. NaN if that has no width."""
    step = 10 ** np.floor(np.log10((high - low) / 50))
    below, above = np.floor(low / step - 0.01) * step, np.ceil(high / step + 0.01) * step
    least = np.minimum(below, np.nextafter(low, -np.inf))
    return np.array([least, np.maximum(above, np.nextafter(high, np.inf))])
