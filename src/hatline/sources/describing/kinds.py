"""How a column is to be read, from the shapes of its cells and what it is wanted as."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from hatline.options import FileOptions
from hatline.sources.describing.dates import settled_patterns
from hatline.sources.describing.shapes import NUMBERS, Evidence, is_sign
from hatline.sources.source import Role


@dataclass(frozen=True, slots=True)
class Reading:
    """Any cell that does not fit is a fault, so a doubtful cell is refused by leaving it no fit."""

    kind: Literal["numbers", "dates", "truth values", "labels", "empty"]
    decimal: str | None = "."  # None while it is in doubt, and only whole numbers fit
    grouped: bool = False  # whether the other mark groups thousands
    unit: str = ""  # what stands beside every number, such as % or $
    shared_unit: bool = False  # whether every cell has a unit that may make it a label
    whole: bool = False  # whether the numbers seen were all whole, so that some may be very long
    spelled: bool = False  # whether these are labels, each spelled as its number usually is
    patterns: tuple[str, ...] = ()  # of dates
    codes: bool = False  # labels of two capital letters, among which NA may be Namibia
    wordy: bool = False  # whether no number was seen among its cells


def decide(seen: Evidence, role: Role, options: FileOptions, mark: str | None, sep: str) -> Reading:
    """`mark` is the decimal mark that the table's other columns show."""
    filled, numbers = seen.shapes.total(), seen.count(*NUMBERS)
    dated = max(sum(n for shape, n in seen.shapes.items() if "%" in shape), seen.given_format)
    is_dates = (2 * dated >= filled and dated > numbers) or seen.given_format == filled
    if role == "date":
        return _dates(seen, options)
    if role == "text":
        return Reading("labels")
    if not filled:
        return Reading("empty")
    if seen.shapes["truth"] and (role == "number" or seen.count("truth", "stray") == filled):
        return Reading("numbers" if numbers else "truth values")
    if role == "category":
        if numbers == filled and seen.units == {""} and not seen.shapes["long"]:
            reading = _numbers(seen, options, mark, sep)
            if _fits_all(reading, seen):
                return replace(reading, spelled=True)
        if dated == filled:
            return _dates(seen, options)
    elif is_dates or (role == "any" and len(seen.compact) == 1 and None not in seen.compact):
        return _dates(seen, options)
    elif role == "number":
        return replace(_numbers(seen, options, mark, sep), wordy=not numbers)
    elif 2 * (numbers + seen.count("stray")) > filled and _share_a_unit(seen):
        reading = _numbers(seen, options, mark, sep)
        if is_sign(reading.unit) or not reading.unit:
            return reading
        if numbers == filled:  # 10mg may be a dose or a level, so no cell is left a fit
            return replace(reading, unit="", shared_unit=True)
    codes = seen.shapes["code"] == filled and "NA" not in (options.na_values or ())
    return Reading("labels", codes=codes, wordy=role == "any" and not numbers)


def decimal_mark(seen: Evidence) -> str | None:
    """The decimal mark, if some cells can be read in only one way."""
    points, commas = (seen.count(mark, f"grouped {mark}") for mark in ("point", "comma"))
    return None if not points + commas else "," if commas > points else "."


def respelled(spellings: Iterable[str], values: Iterable[object]) -> tuple[str, ...]:
    """Two labels for one number, if there are any. But 2 and 2.0 are how programs differ."""
    first: dict[object, str] = {}
    for spelling, value in zip(spellings, values, strict=True):
        other = first.setdefault(value, spelling)
        if value is not None and len({s.removesuffix(".0") for s in (other, spelling)}) > 1:
            return tuple(sorted((other, spelling)))
    return ()


def _share_a_unit(seen: Evidence) -> bool:
    """Classes such as 5A, 5B and 6A are labels. A few units among plain numbers are slips."""
    return len(seen.units) == 1 or "" in seen.units or any(map(is_sign, seen.units))


def _numbers(seen: Evidence, options: FileOptions, usual: str | None, sep: str) -> Reading:
    unit = min(seen.units) if len(seen.units) == 1 else ""
    given = options.decimal or ("." if unit in ("$", "£") and not decimal_mark(seen) else None)
    mark = given or ("." if seen.stored else decimal_mark(seen) or usual)
    if mark is None:
        # 1.234 is a decimal, but not for sure beside 950, or where commas may be decimal marks.
        pointed, whole = seen.shapes["point or thousands"], seen.shapes["whole"]
        mark = None if (sep == ";" or whole) and (pointed or sep != ",") else "."
    grouped = bool(given or seen.shapes["grouped comma" if mark == "," else "grouped point"])
    return Reading("numbers", mark, grouped, unit, whole=seen.shapes.keys() <= {"whole", "long"})


def _fits_all(reading: Reading, seen: Evidence) -> bool:
    if reading.decimal is None:
        return reading.whole
    other = "comma" if reading.decimal == "." else "point"
    doubtful = 0 if reading.grouped else seen.shapes[f"{other} or thousands"]
    return not doubtful + seen.count(other, f"grouped {other}")


def _dates(seen: Evidence, options: FileOptions) -> Reading:
    patterns = (*settled_patterns(seen.shapes, seen.day_first), *filter(None, seen.compact))
    if options.date_format:  # a year-first date means the same whatever the option says
        patterns = (options.date_format, *(p for p in patterns if p.startswith("%Y-%m-%d")))
    return Reading("dates", patterns=patterns)
