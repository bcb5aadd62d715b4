"""The warning that new rows lie far outside those that were fitted."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hatline.design.ranges import Ranges
from hatline.errors import listed, quoted
from hatline.passes.passes import Passes
from hatline.sources.columns import as_times

MOST_NAMED = 3


def extrapolation_warning(reached: Ranges, passes: Passes) -> str | None:
    """`reached` are the ranges of the new rows."""
    # A sample's ranges are narrower than the true ones, which are only sought if they may matter.
    if not any(_far_outside(reached, passes.design.ranges)):
        return None
    design, phrases = passes.design, []
    for key, place, (value, low, high) in _far_outside(reached, passes.ranges()):
        if low < high:  # a constant column has no coefficient, which is warned of already
            shown = _shown([value, low, high], key in design.dates)
            name = quoted(design.name_of(key, place))
            phrases.append(f"{name} reaches {shown[0]} but was fitted between {listed(shown[1:])}")
    if not phrases:
        return None
    return (
        f"Some new rows are far outside the fitted range: {listed(phrases, MOST_NAMED)}. "
        "Nothing in the data shows that the model holds there."
    )


def _far_outside(reached: Ranges, fitted: Ranges) -> Iterator[tuple[str, int, list[float]]]:
    """Each column that goes beyond the fitted range by more than that range's width."""
    for key in (key for key in reached.bounds if key in fitted.bounds):
        least, greatest = reached.bounds[key].reshape(2, -1)
        low, high = fitted.bounds[key].reshape(2, -1)
        with np.errstate(all="ignore"):
            below, above = low - least, greatest - high
            places = np.flatnonzero(np.maximum(below, above) > high - low)
        for j in places.tolist():
            yield key, j, [least[j] if below[j] > above[j] else greatest[j], low[j], high[j]]


def _shown(values: list[float], are_dates: bool) -> list[str]:
    """With enough digits to tell the ends of the range apart."""
    _, low, high = values
    if are_dates:
        unit: Any = "D" if high - low > 5 else "s"
        return list(np.datetime_as_string(as_times(np.array(values)), unit))
    digits = 6 + max(int(np.log10(max(abs(low), abs(high))) - np.log10(high - low)), 0)
    return [f"{value:,.{min(digits, 17)}g}" for value in values]
