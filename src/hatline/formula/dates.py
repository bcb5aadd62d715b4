"""Dates in formulas: written in quotes, and taken apart by the calendar of their time zone."""

from __future__ import annotations

import datetime as dt
import re
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.formula.syntax import Node
from hatline.linalg.double import Double, Floats, Integers, Numbers, widened
from hatline.sources.columns import Labels, as_times, days, distinct_with_codes

PARTS = ("year", "month", "weekday", "hour")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?)?)?")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_DAY = 86_400  # seconds
_FIRST, _LAST = -719_000 * _DAY, 2_932_000 * _DAY  # just inside the years that Python can name


def is_date(text: str) -> bool:
    return bool(_ISO.fullmatch(text))


def date_value(node: Node, zone: dt.tzinfo | None = None) -> Double:
    """A date in quotes, as days since 1970-01-01 in UTC."""
    try:
        moment = np.array([node.value], "M8[us]")
        if zone is not None:
            moment = moment - np.timedelta64(moment.item().replace(tzinfo=zone).utcoffset())
    except (ValueError, AttributeError):
        raise node.error(f"There is no such date as {quoted(node.value)}.") from None
    return widened(days(moment))[0]


def as_dates(column: Labels, name: str) -> Numbers:
    """A column of text such as 2024-03-31, as days."""
    try:
        if all(map(is_date, column.levels)):
            return days(np.array([*column.levels, "NaT"], dtype="M8[us]"))[column.codes]
    except ValueError:
        pass
    raise HatlineError(
        f"The model takes {quoted(name)} as dates. Give dates, or text such as 2024-03-31."
    )


def part_of(part: str, dates: Numbers, zone: dt.tzinfo | None) -> Floats:
    """Months count from 1 for January, weekdays from 1 for Monday, and hours from 0."""
    exact = widened(dates)
    absent = ~np.isfinite(exact.high)
    times = as_times(np.where(absent, 0.0, exact.high + 1j * exact.low))
    seconds = times.astype("M8[s]").view(np.int64)
    if zone is not None:
        seconds = seconds + _offsets(seconds, zone)
    values: Any
    if part == "hour":
        values = seconds // 3600 % 24
    elif part == "weekday":
        values = (seconds // _DAY + 3) % 7 + 1  # 1970-01-01 was a Thursday
    else:
        months = seconds.view("M8[s]").astype("M8[M]").view(np.int64)
        values = months % 12 + 1 if part == "month" else months // 12 + 1970
    return np.where(absent, np.nan, values)


def _offsets(seconds: Integers, zone: dt.tzinfo, step: int = _DAY) -> Integers:
    """How far the zone's clocks are ahead of UTC. Only where they change is a closer look taken."""

    def offset(second: int) -> int:
        second = min(max(second, _FIRST), _LAST)
        ahead = (_EPOCH + dt.timedelta(seconds=second)).astimezone(zone).utcoffset()
        return int(ahead.total_seconds()) if ahead else 0

    periods, codes = distinct_with_codes(seconds // step)
    ends = [[offset(start), offset(start + step - 1)] for start in (periods * step).tolist()]
    first, last = np.array(ends, np.int64).reshape(-1, 2).T
    result: Integers = first[codes]
    if (changing := (first != last)[codes]).any():
        result[changing] = _offsets(seconds[changing], zone, step // 96 or 1)
    return result
