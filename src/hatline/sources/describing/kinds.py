"""How a column is to be read, from the shapes of its cells and what it is wanted as."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from hatline.options import FileOptions
from hatline.sources.describing.dates import SERIAL, settled_patterns
from hatline.sources.describing.shapes import MOST_DOSES, NUMBERS, Evidence, is_sign
from hatline.sources.source import Role

# No two labels that are spelled like this are one number, but for 2 and 2.0.
USUAL_SPELLING = r"^(-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9]|0)(\.0)?$|^\D*$"
# Such as date, SaleDate and date_of_birth, but not sales_to_date or visits_per_day.
_names_a_date = re.compile(
    r"(?i:^day)$|(?i:(?<![^\W_])(?<!to.)(date|datum|fecha)(?![^\W_]))|[a-z](?<!To)Date$"
).search


@dataclass(frozen=True, slots=True)
class Reading:
    """Any cell that does not fit is a fault, so a doubtful cell is refused by leaving it no fit."""

    kind: Literal["numbers", "dates", "truth values", "labels", "empty"]
    decimal: str | None = "."  # None while it is in doubt, and only whole numbers fit
    grouped: bool = False  # whether the other mark groups thousands
    unit: str = ""  # what stands beside every number, such as % or $
    whole: bool = False  # whether the numbers seen were all whole, so that some may be very long
    shared_unit: bool = False  # whether every cell has a unit that may make it a label
    spelled: bool = False  # whether these numbers are labels, whose spelling matters
    patterns: tuple[str, ...] = ()  # of dates
    bare: bool = False  # whether the dates are plain numbers, in a format that is not known
    codes: bool = False  # labels of two capital letters, among which NA may be Namibia
    wordy: bool = False  # whether no number was seen among its cells


def decide(
    seen: Evidence,
    name: str,
    role: Role,
    options: FileOptions,
    marks: Callable[[], Evidence],
    sep: str,
) -> Reading:
    """`marks` gives the evidence of the table's other columns on its decimal mark."""
    filled, numbers = seen.shapes.total(), seen.count(*NUMBERS)
    dated = max(sum(n for shape, n in seen.shapes.items() if "%" in shape), seen.given_format)
    if seen.bare_dates and (role == "date" or (role != "text" and _names_a_date(name))):
        if options.date_format == SERIAL:
            return Reading("dates", patterns=(SERIAL,))
        is_settled = seen.given_format == filled or None not in seen.compact
        if role in ("date", "any") and options.decimal != "." and not is_settled:
            return Reading("dates", bare=True)
    if role == "date":
        return _dates(seen, options)
    if role == "text":
        return Reading("labels")
    if not filled:
        return Reading("empty")
    if "truth" in seen.shapes and (role == "number" or seen.count("truth", "stray") == filled):
        return Reading("numbers" if numbers else "truth values")
    if role == "category":
        if numbers == filled and seen.units == {""} and "long" not in seen.shapes:
            return replace(_numbers(seen, options, marks, sep), spelled=True)
        return _dates(seen, options) if dated == filled else _labels(seen, options, wordy=False)
    # One or two numbers that a model takes as numbers may look like 202403 by chance.
    is_compact = len(seen.compact) == 1 and None not in seen.compact and options.decimal != "."
    if is_compact and (role == "any" or filled > 2):
        return _dates(seen, options)
    if (2 * dated >= filled and dated > numbers) or seen.given_format == filled:
        return _dates(seen, options)
    if role == "number":
        return _numbers(seen, options, marks, sep)
    # Classes such as 5A, 5B and 6A are labels. A few units among plain numbers are slips.
    are_alike = len(seen.units) == 1 or "" in seen.units or any(map(is_sign, seen.units))
    if are_alike and 2 * (numbers + seen.count("stray")) > filled:
        reading = _numbers(seen, options, marks, sep)
        if not reading.unit or is_sign(reading.unit):
            return reading
        if numbers == filled and len(seen.measures) <= MOST_DOSES:
            return Reading("labels", shared_unit=True)
        if numbers == filled:  # they may be quantities or labels, so no cell is left a fit
            return replace(reading, unit="", shared_unit=True)
    return _labels(seen, options, wordy=not numbers)


def is_firm(reading: Reading, seen: Evidence, role: Role) -> bool:
    """Whether a cell that does not fit the reading is a fault, whatever the unseen ones hold."""
    if role == "number" and reading.kind == "numbers" and not reading.wordy:
        return bool(reading.decimal) and "comma or thousands" not in seen.shapes
    return role == "text" or (role == "date" and bool(reading.patterns))


def decimal_mark(seen: Evidence) -> str | None:
    """The decimal mark, if some cells can be read in only one way."""
    points, commas = seen.count("point", "grouped point"), seen.count("comma", "grouped comma")
    return None if not points + commas else "," if commas > points else "."


def respelled(spellings: Iterable[str], values: Iterable[object]) -> tuple[str, ...]:
    """Two labels for one number, if there are any. But 2 and 2.0 are how programs differ."""
    first: dict[object, str] = {}
    for spelling, value in zip(spellings, values, strict=True):
        other = first.setdefault(value, spelling)
        if value is not None and other.removesuffix(".0") != spelling.removesuffix(".0"):
            return other, spelling
    return ()


def _numbers(
    seen: Evidence, options: FileOptions, marks: Callable[[], Evidence], sep: str
) -> Reading:
    unit, own = min(seen.units) if len(seen.units) == 1 else "", decimal_mark(seen)
    given = options.decimal or ("." if unit in ("$", "£") and not own else None)
    mark = given or ("." if seen.stored else own or decimal_mark(marks()))
    if mark is None:
        # 1.234 is a decimal, but not for sure beside 950, or where commas may be decimal marks.
        pointed, whole = "point or thousands" in seen.shapes, "whole" in seen.shapes
        mark = None if (sep == ";" or whole) and (pointed or sep != ",") else "."
    proof = "grouped comma" if mark == "," else "grouped point"
    grouped = bool(given) or proof in seen.shapes or (not own and proof in marks().shapes)
    whole = seen.shapes.keys() <= {"whole", "long"}
    return Reading("numbers", mark, grouped, unit, whole, wordy=not seen.units)


def _labels(seen: Evidence, options: FileOptions, wordy: bool) -> Reading:
    codes = seen.shapes.keys() == {"code"} and "NA" not in (options.na_values or ())
    return Reading("labels", codes=codes, wordy=wordy)


def _dates(seen: Evidence, options: FileOptions) -> Reading:
    patterns = (*settled_patterns(seen.shapes, seen.day_first), *filter(None, seen.compact))
    if (
        options.date_format and options.date_format != SERIAL
    ):  # a year-first date means the same whatever the option says
        patterns = (options.date_format, *(p for p in patterns if p.startswith("%Y-%m-%d")))
    return Reading("dates", patterns=patterns)
