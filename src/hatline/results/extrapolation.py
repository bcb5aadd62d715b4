"""The warning that new rows lie far outside those that were fitted."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hatline.design.ranges import Ranges, sample_of
from hatline.design.screening import Usable
from hatline.errors import listed, quoted
from hatline.passes.passes import Passes
from hatline.sources.columns import as_times

MOST_NAMED, MOST_INSPECTED = 3, 1000


def first_ranges(passes: Passes) -> Ranges:
    """To judge new rows by. Those of a sample do, until a row seems far outside them."""
    return passes.design.ranges if passes.design.ranges.bounds else passes.ranges()


def suspects(fitted: Ranges, usable: Usable, extremes: list[Any]) -> Ranges | None:
    """The ranges of a block of new rows, if it seems to go far outside.

    Of many rows, only a sample and those with the extreme predictions are looked at.
    """
    rows: Any = slice(None)
    if usable.size > MOST_INSPECTED:
        rows = np.hstack([*extremes, np.arange(*sample_of(usable.size).indices(usable.size))])
    if fitted.are_near(usable.columns, rows):
        return None
    return Ranges.of(usable.columns, fitted.bounds, rows)


def extrapolation_warning(reached: Ranges, passes: Passes) -> str | None:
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
    """Each such column's key and place, its farthest value, and its fitted range."""
    for key in (key for key in reached.bounds if key in fitted.bounds):
        least, greatest = reached.bounds[key].reshape(2, -1)
        low, high = fitted.bounds[key].reshape(2, -1)
        below, above = least < fitted.near[key][0], greatest > fitted.near[key][1]
        for j in np.flatnonzero(below | above).tolist():
            yield key, j, [greatest[j] if above[j] else least[j], low[j], high[j]]


def _shown(values: list[float], are_dates: bool) -> list[str]:
    """With enough digits to tell the ends of the range apart."""
    _, low, high = values
    if are_dates:
        unit: Any = "D" if high - low > 5 else "s"
        return list(np.datetime_as_string(as_times(np.array(values)), unit))
    digits = 6 + max(int(np.log10(max(abs(low), abs(high))) - np.log10(high - low)), 0)
    return [f"{value:,.{min(digits, 17)}g}" for value in values]
