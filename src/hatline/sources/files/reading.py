"""Decides how to read a column of text, from the shapes of its cells and what it is wanted as."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from hatline.options import FileOptions
from hatline.sources.files.dates import ORDERS, settled_patterns
from hatline.sources.files.shapes import NUMBER_SHAPES
from hatline.sources.source import Role

GIVEN_FORMAT = "given format"  # counts cells that fit date_format, beside their own shapes


@dataclass(frozen=True, slots=True)
class Reading:
    """Any cell that does not fit is a fault, so a doubtful cell is refused by leaving it no fit."""

    kind: Literal["numbers", "dates", "truth values", "labels", "empty"]
    decimal: str = "."
    grouped: bool = False  # whether the other mark groups thousands
    patterns: tuple[str, ...] = ()  # of dates
    codes: bool = False  # labels of two capital letters, among which NA may be Namibia
    wordy: bool = False  # labels that were judged on a sample with no numbers


def decide(shapes: Counter[str], role: Role, options: FileOptions, usual_mark: str) -> Reading:
    """`usual_mark` is the decimal mark of the file's other columns."""
    filled = shapes.total() - _count(shapes, GIVEN_FORMAT, *ORDERS)
    numbers = _count(shapes, *NUMBER_SHAPES)
    dates = max(sum(n for name, n in shapes.items() if "%" in name), shapes[GIVEN_FORMAT])
    if role == "date":
        return _dates(shapes, options)
    if not filled:
        return Reading("labels" if role == "text" else "empty")
    if shapes["truth"] == filled - shapes["stray"] > 0 or (role == "number" and shapes["truth"]):
        return Reading("numbers" if numbers else "truth values")
    if role == "category" and numbers == filled and not shapes["long"]:
        reading = _numbers(shapes, options, usual_mark)
        if _fits_all(reading, shapes):
            return reading
    if role == "category" and dates == filled:
        return _dates(shapes, options)
    if role in ("any", "number"):
        quantities = numbers + _count(shapes, "amount", "measure", "stray")
        if 2 * dates >= filled and (dates > numbers or shapes[GIVEN_FORMAT] == filled):
            return _dates(shapes, options)
        if role == "number" or 2 * quantities >= filled:
            return _numbers(shapes, options, usual_mark)
    codes = shapes["code"] == filled and "NA" not in (options.na_values or ())
    return Reading("labels", codes=codes, wordy=role == "any" and not numbers)


def decimal_mark(shapes: Counter[str]) -> str | None:
    """The decimal mark, if some cells can be read in only one way."""
    points, commas = (_count(shapes, mark, f"grouped {mark}") for mark in ("point", "comma"))
    return None if not points + commas else "," if commas > points else "."


def _numbers(shapes: Counter[str], options: FileOptions, usual_mark: str) -> Reading:
    mark = options.decimal or decimal_mark(shapes) or usual_mark
    proved = shapes["grouped point" if mark == "." else "grouped comma"]
    return Reading("numbers", mark, grouped=bool(options.decimal or proved))


def _fits_all(reading: Reading, shapes: Counter[str]) -> bool:
    other = "comma" if reading.decimal == "." else "point"
    doubtful = 0 if reading.grouped else shapes[f"{other} or thousands"]
    return not doubtful + _count(shapes, other, f"grouped {other}")


def _dates(shapes: Counter[str], options: FileOptions) -> Reading:
    patterns = settled_patterns(shapes)
    if options.date_format:  # a year-first date means the same whatever the option says
        patterns = (options.date_format, *(p for p in patterns if p.startswith("%Y-%m-%d")))
    return Reading("dates", patterns=patterns)


def _count(shapes: Counter[str], *names: str) -> int:
    return sum(shapes[name] for name in names)
