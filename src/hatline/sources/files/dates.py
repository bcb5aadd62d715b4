"""The usual spellings of dates, as patterns for Polars to parse with."""

import re
from collections import Counter

import polars as pl

from hatline.errors import HatlineError, quoted
from hatline.sources.lazy import POLARS_ERRORS, first_line

# In a pattern, these stand for the day and the month until their order is known.
_FIRST, _SECOND = "%<", "%>"
ORDERS = ("day first", "month first")

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
# Spellings whose digits have all been made 1, and the patterns that they call for.
_DAYS = {
    r"1111([-/.])11?\1(?:11?)": r"%Y\1%m\1%d",
    r"11?([-/.])11?\1(?:1111)": rf"{_FIRST}\1{_SECOND}\1%Y",
    r"11?(/)11?/11": f"{_FIRST}/{_SECOND}/%y",
    r"11([-.])11\1(?:11)": rf"{_FIRST}\1{_SECOND}\1%y",
    rf"11?(\.? |[-/]|){_MONTH}(,? |[-/]|)1111": r"%d\1%B\2%Y",
    rf"11?([-/ ]){_MONTH}\1(?:11)": r"%d\1%B\1%y",
    rf"{_MONTH}([- ])11?(,? |-)1111": r"%B\1%d\2%Y",
    rf"1111([-/ ]){_MONTH}\1(?:11?)": r"%Y\1%B\1%d",
}
_TIME = r"(T|,? )11?:11(:11(?:\.1+)?)?( ?[AaPp][Mm])?(Z| UTC| ?[-+]11(?::?11)?)?$"


def date_pattern(skeleton: str) -> str | None:
    """The pattern for a cell whose digits have all been made 1, if it is a date."""
    clock = ""
    if time := re.search(_TIME, skeleton):
        gap, seconds, half, zone = time.groups("")
        clock = gap + ("%I:%M" if half else "%H:%M") + (":%S%.f" if seconds else "")
        clock += (half[:-2] + "%p" if half else "") + re.sub("[-+].*", "%#z", zone)
        skeleton = skeleton[: time.start()]
    for spelling, pattern in _DAYS.items():
        if match := re.fullmatch(spelling, skeleton):
            return match.expand(pattern) + clock
    return None


def order_evidence(cells: str) -> Counter[str]:
    """How many cells, each with a NUL before it, can be read in only one order."""
    over_twelve = r"(?:1[3-9]|2\d|3[01])"
    patterns = (rf"\0{over_twelve}[-/.]\d\d?[-/.]\d", rf"\0\d\d?[-/.]{over_twelve}[-/.]\d")
    return Counter({o: len(re.findall(p, cells)) for o, p in zip(ORDERS, patterns, strict=True)})


def needs_order(pattern: str) -> bool:
    return _FIRST in pattern


def ordered(pattern: str, day_first: bool) -> str:
    first, second = ("%d", "%m") if day_first else ("%m", "%d")
    return pattern.replace(_FIRST, first).replace(_SECOND, second)


def settled_patterns(shapes: Counter[str]) -> tuple[str, ...]:
    """The patterns among the shapes, commonest first, without any whose order stays unknown."""
    day_first, month_first = (shapes[order] for order in ORDERS)
    return tuple(
        ordered(pattern, day_first >= month_first)
        for pattern, _ in shapes.most_common()
        if "%" in pattern
        # Where dates are written with dots, the day comes first.
        and (day_first or month_first or not needs_order(pattern) or f"{_FIRST}." in pattern)
    )


def parsed_dates(cells: pl.Series, pattern: str) -> pl.Series:
    """The cells as times in UTC, and null where they do not fit the pattern."""
    try:
        times = cells.str.to_datetime(pattern, time_unit="us", strict=False)
    except POLARS_ERRORS as error:
        raise HatlineError(
            f"The date_format {quoted(pattern)} cannot be used: {first_line(error)}. "
            'Give a pattern such as "%d/%m/%Y".'
        ) from None
    times = times.dt.replace_time_zone(None)
    # %Y also takes two digits, and would put 24 in the first century.
    return times.set(times.dt.year() < 100, None) if "%Y" in pattern else times
