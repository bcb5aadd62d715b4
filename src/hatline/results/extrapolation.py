"""The warning that new rows lie far outside those that were fitted."""

from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.design.ranges import Ranges
from hatline.errors import listed, quoted
from hatline.sources.columns import as_times

MOST_NAMED = 3


@np.errstate(all="ignore")
def far_outside(reached: Ranges, design: Design) -> list[str]:
    """A value is far outside if it is beyond the fitted range by more than that range's width."""
    phrases = []
    for key, bounds in reached.bounds.items():
        (least, greatest), (low, high) = (
            pair.reshape(2, -1) for pair in (bounds, design.ranges.bounds[key])
        )
        below, above = low - least, greatest - high
        for j in np.flatnonzero((np.maximum(below, above) > high - low) & (high > low)):
            farthest = least[j] if below[j] > above[j] else greatest[j]
            value, first, last = _shown([farthest, low[j], high[j]], key in design.dates)
            name = quoted(design.name_of(key, int(j)))
            phrases.append(f"{name} reaches {value} but was fitted between {first} and {last}")
    if not phrases:
        return []
    return [
        f"Some new rows are far outside the fitted range: {listed(phrases, MOST_NAMED)}. "
        "Nothing in the data shows that the model holds there."
    ]


def _shown(values: list[float], are_dates: bool) -> list[str]:
    """With enough digits to tell the ends of the range apart."""
    _, low, high = values
    if are_dates:
        unit: Any = "D" if high - low > 5 else "s"
        return list(np.datetime_as_string(as_times(np.array(values)), unit))
    digits = 6 + max(int(np.log10(max(abs(low), abs(high))) - np.log10(high - low)), 0)
    return [f"{value:,.{min(digits, 17)}g}" for value in values]
