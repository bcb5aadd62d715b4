"""The least and the greatest value of each numeric input, which tell a prediction far outside."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hatline.linalg.double import Double, Floats, rounded

SAMPLED_ROWS = 256  # of a large block in memory, where reading all would slow the fit by half


@dataclass(frozen=True, slots=True)
class Ranges:
    bounds: Mapping[str, Floats] = field(default_factory=dict)  # [low, high], for X of each column
    is_sampled: bool = False  # if so, the true ranges may be wider
    is_rounded: bool = False  # as those of a saved model are

    @classmethod
    def of(cls, columns: Mapping[str, Any], keys: Iterable[str], sampled: bool) -> Ranges:
        """Of columns that have some rows. Gaps, and sparse matrices, are passed over."""
        bounds = {}
        for key in keys:
            if isinstance(column := columns[key], np.ndarray | Double):
                values = rounded(column)
                if sampled:
                    values = values[:: max(len(values) // SAMPLED_ROWS, 32) | 1]
                bounds[key] = np.array([np.fmin.reduce(values), np.fmax.reduce(values)], float)
        return cls(bounds, sampled)

    def __add__(self, other: Ranges) -> Ranges:
        bounds = {**self.bounds, **other.bounds}
        for key in self.bounds.keys() & other.bounds.keys():
            (low, high), (other_low, other_high) = self.bounds[key], other.bounds[key]
            bounds[key] = np.array([np.fmin(low, other_low), np.fmax(high, other_high)])
        return Ranges(bounds, self.is_sampled or other.is_sampled)

    def rounded_outward(self) -> dict[str, Floats]:
        """For a saved model, which must hold no row's value."""
        if self.is_sampled or self.is_rounded:
            return {} if self.is_sampled else dict(self.bounds)
        return {key: _outward(*bounds) for key, bounds in self.bounds.items()}


@np.errstate(all="ignore")
def _outward(low: Floats, high: Floats) -> Floats:
    """Strictly beyond both ends, by up to 2% of the range. NaN if that has no width."""
    step = 10 ** np.floor(np.log10((high - low) / 50))
    below, above = np.floor(low / step - 0.01) * step, np.ceil(high / step + 0.01) * step
    least = np.minimum(below, np.nextafter(low, -np.inf))
    return np.array([least, np.maximum(above, np.nextafter(high, np.inf))])
