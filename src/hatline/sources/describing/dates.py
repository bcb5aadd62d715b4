"""The usual spellings of dates, as patterns for Polars to parse with."""

import re
from collections import Counter
from collections.abc import Collection

# In a pattern, these stand for the day and the month until their order is known.
_FIRST, _SECOND = "%<", "%>"
# Two digits are taken for these years. With any other, the century is in doubt.
USUAL_YEARS = range(1970, 2030)
# The date_format of a spreadsheet's count of days, in which 1970-01-01 is this number.
SERIAL, SERIAL_OF_1970 = "serial", 25569

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
_WEEKDAY = re.compile(r"(?i:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?(,? )")
# Spellings whose digits have all been made 1, and the patterns that they call for.
_DAYS = {
    r"1111([-/.])11?\1(?:11?)": r"%Y\1%m\1%d",
    r"11?([-/.])11?\1(?:1111)": rf"{_FIRST}\1{_SECOND}\1%Y",
    r"11?(/)11?/11": f"{_FIRST}/{_SECOND}/%y",
    r"11([-.])11\1(?:11)": rf"{_FIRST}\1{_SECOND}\1%y",
    rf"11?(\.? |[-/]|){_MONTH}(,? |[-/]|)1111": r"%d\1%B\2%Y",
    rf"11?([-/ ]|){_MONTH}\1(?:11)": r"%d\1%B\1%y",
    rf"{_MONTH}([- ])11?(,? |-)1111": r"%B\1%d\2%Y",
    rf"1111([-/ ]){_MONTH}\1(?:11?)": r"%Y\1%B\1%d",
    r"1111([-/M])11?": r"%Y\1%m",
    r"11?([-/])1111": r"%m\1%Y",
    rf"{_MONTH}(,? |[-/]|)1111": r"%B\1%Y",
    rf"1111([-/ ]){_MONTH}": r"%Y\1%B",
    rf"{_MONTH}-11": "%B-%y",
    "1111年11?月11?日": "%Y年%m月%d日",
    "1{8}": "%Y%m%d",
}
_TIME = r"(T|,? )11?(:?)11(:?11(?:\.1+)?)?( ?[AaPp][Mm])?(Z| UTC| ?[-+]11(?::?11)?)?$"

_YEAR, _MM, _DD = r"(?:1[89]|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_COMPACT = {"%Y%m%d": re.compile(_YEAR + _MM + _DD), "%Y%m": re.compile(_YEAR + _MM)}
_is_month = re.compile(rf"{_YEAR}[-/M](?:{_MM}|[1-9])|(?:{_MM}|[1-9])[-/]{_YEAR}").fullmatch


def date_pattern(skeleton: str) -> str | None:
    """The pattern for a cell whose digits have all been made 1, if it may be a date."""
    if weekday := _WEEKDAY.match(skeleton):  # as in a spreadsheet's long date
        pattern = date_pattern(skeleton[weekday.end() :])
        return pattern and f"%A{weekday[1]}{pattern}"
    spellings = [(skeleton, "")]
    if time := re.search(_TIME, skeleton):
        gap, colon, seconds, half, zone = time.groups("")
        clock = f"{gap}{'%I' if half else '%H'}{colon}%M" + (f"{colon}%S%.f" if seconds else "")
        clock += (half[:-2] + "%p" if half else "") + re.sub("[-+].*", "%#z", zone)
        spellings.append((skeleton[: time.start()], clock))
    for day, clock in spellings:
        for spelling, pattern in _DAYS.items():
            if match := re.fullmatch(spelling, day):
                return match.expand(pattern) + clock
    return None


def compact_pattern(cells: Collection[str]) -> str | None:
    """The pattern of whole numbers that are all dates, such as 20240325 or 202403."""
    return next((p for p, form in _COMPACT.items() if all(map(form.fullmatch, cells))), None)


def are_months(cells: Collection[str]) -> bool:
    """Whether cells like 2001-02 are months, and not codes or seasons that span two years."""
    months = list(filter(_is_month, cells))
    seasons = all(cell[:4].isdigit() and f"{int(cell[:4]) + 1}"[2:] == cell[5:] for cell in months)
    return 2 * len(months) > len(cells) and not seasons


def order_evidence(joined: str) -> Counter[bool]:
    """How many cells, each with a NUL before it, must have the day first, and how many second."""
    over_twelve = r"(?:1[3-9]|2\d|3[01])"
    first, second = rf"\0{over_twelve}[-/.]\d\d?[-/.]\d", rf"\0\d\d?[-/.]{over_twelve}[-/.]\d"
    return Counter({True: len(re.findall(first, joined)), False: len(re.findall(second, joined))})


def needs_order(pattern: str) -> bool:
    return _FIRST in pattern


def ordered(pattern: str, day_first: bool) -> str:
    first, second = ("%d", "%m") if day_first else ("%m", "%d")
    return pattern.replace(_FIRST, first).replace(_SECOND, second)


def settled_patterns(shapes: Counter[str], day_first: Counter[bool]) -> tuple[str, ...]:
    """The patterns among the shapes, commonest first, without any whose order stays unknown."""
    return tuple(
        ordered(pattern, day_first[True] >= day_first[False])
        for pattern, _ in shapes.most_common()
        if "%" in pattern
        # Where dates are written with dots, the day comes first.
        and (day_first.total() or not needs_order(pattern) or f"{_FIRST}." in pattern)
    )
