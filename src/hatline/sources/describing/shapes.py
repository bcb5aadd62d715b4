"""What cells look like. The shapes of a column's distinct cells are the evidence for its kind."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from hatline.options import FileOptions
from hatline.sources.describing import dates

MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "Null", "NaN", "nan"])
MOST_DOSES = 7  # so few values with a unit, such as 10mg and 20mg, are the levels of a factor
GAPS = " \u00a0\u202f\u2009'’"  # group thousands, and are never a decimal mark

# A cell's skeleton has one sign for all digits, and one each for gaps and minus signs.
_TO_SKELETON = str.maketrans(f"023456789{GAPS}−", f"{'1' * 9}{' ' * len(GAPS)}-")
_EXPONENT = r"(?:[eE][-+]?1+)?"
NUMBERS = {  # the first that matches a skeleton is its shape
    "long": "1{19,}",
    "whole": rf"1+{_EXPONENT}|1{{1,3}}(?: 111)+",
    "point or thousands": r"1{1,3}\.111",
    "comma or thousands": r"1{1,3},111",
    "point": rf"(?:1[1 ]*\.1*|\.1+){_EXPONENT}",
    "comma": rf"(?:1[1 ]*)?,1+{_EXPONENT}",
    "grouped point": r"1{1,3}(?:,11)*(?:,111)+(?:\.1*)?",
    "grouped comma": r"1{1,3}(?:\.111)+(?:,1*)?",
}
_NUMBER = rf"[-+−]?[.,]?\d(?:[\d.,{GAPS}]*\d)?"
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF"
_UNIT = r"[%$€£¥₹]|(?!st$|nd$|rd$|th$)(?:°|[^\W\d])[^\W\d]{0,7}\d?(?:/\w+)?"
_with_unit = re.compile(rf"[-+−(]?({_CURRENCY})\s?\(?{_NUMBER}\)?|\(?{_NUMBER}\s?({_UNIT})\)?")
# A limit of detection, a sign written oddly, a number with a flag, or a spreadsheet's error.
_is_stray = re.compile(
    rf"[<>≤≥]=? ?{_NUMBER}|\({_NUMBER}\)|{_NUMBER}[-*]+|#.*(?:[!?]|##)"
).fullmatch
_WORDS = {"true": "truth", "false": "truth", "inf": "whole", "infinity": "whole", "nan": "whole"}
# Days from 1954 to 2064, as a spreadsheet counts them; or digits run together, as in 03252024.
_may_be_date = re.compile(r"[2-5]\d{4}([.,]\d+)?|\d{6}|\d{3,4}(19|20)\d\d").fullmatch
_NUMBERED_MONTHS = re.compile("%Y[-/M]%m|%m[-/]%Y")


@dataclass(slots=True)
class Evidence:
    shapes: Counter[str] = field(default_factory=Counter)  # a date's shape is its pattern
    units: set[str] = field(default_factory=set)  # of the numbers, with "" for none
    measures: set[str] = field(default_factory=set)  # some of the cells that have a unit
    day_first: Counter[bool] = field(default_factory=Counter)
    compact: set[str | None] = field(default_factory=set)  # the date pattern of whole numbers
    stored: bool = False  # whether a sheet holds them as numbers, whose marks are in no doubt
    padded: bool = False  # whether some cell starts with a spare zero, as codes do
    bare_dates: bool = False  # whether all are numbers that may be dates without their format
    given_format: int = 0  # the cells that fit the option date_format
    respelled: tuple[str, ...] = ()  # two spellings of one number, such as 3.1 and 3.10

    def count(self, *shapes: str) -> int:
        return sum([count for shape, count in self.shapes.items() if shape in shapes])

    def add(self, cells: Collection[str]) -> Evidence:
        """Takes in distinct cells, which are stripped and not missing."""
        shapes = _shapes(cells)
        units = {""} if shapes.keys() & NUMBERS.keys() else set()
        if "measure" in shapes:
            found = [(cell, unit) for cell in cells if (unit := unit_of(cell))]
            units |= {unit for _, unit in found}
            del shapes["measure"]
            self.measures.update(cell for cell, _ in found[: MOST_DOSES + 1])
            shapes += _shapes([cell.replace(unit, "").strip("() \u00a0") for cell, unit in found])
        for pattern in [shape for shape in shapes if "%" in shape]:
            if _NUMBERED_MONTHS.fullmatch(pattern) and not dates.are_months(cells):
                shapes["word"] += shapes.pop(pattern)
            elif dates.needs_order(pattern):
                self.day_first += dates.order_evidence("\0" + "\0".join(cells))
        if "whole" in shapes:
            self.padded |= any(cell[0] == "0" and cell[1:].isdigit() for cell in cells)
        if cells:
            self.bare_dates = (self.bare_dates or not self.shapes) and all(map(_may_be_date, cells))
            self.compact.add(dates.compact_pattern(cells) if "whole" in shapes else None)
        self.shapes.update(shapes)
        self.units |= units
        return self


def missing_words(options: FileOptions) -> frozenset[str]:
    """The option adds to the usual words, unless it lists the empty cell: then it is complete."""
    if options.na_values is None:
        return MISSING
    given = frozenset(word.strip() for word in options.na_values)
    return given | {""} if "" in given or not given else given | MISSING


def shape(cell: str) -> str:
    return next(iter(_shapes([cell])))


def disguised(labels: Sequence[str]) -> str | None:
    """What a frame's labels would all be, had they come from a file."""
    if not holds_value(labels[0].strip()):
        return None
    seen = Evidence().add({label.strip() for label in labels})
    if all("%" in shape for shape in seen.shapes):
        return "dates"
    if seen.count(*NUMBERS) == seen.shapes.total() and all(map(is_sign, seen.units)):
        return "percentages" if seen.units == {"%"} else "money"
    return None


def skeletons(cells: Iterable[str]) -> list[str]:
    # As one string, cells are translated at the speed of C.
    return "\0".join(cells).translate(_TO_SKELETON).split("\0")


@lru_cache(maxsize=4096)
def is_value(skeleton: str) -> bool:
    """Whether a cell is a number, a date, or a sum of money or a percentage."""
    found = _shape(skeleton)
    return found in NUMBERS or "%" in found or (found == "measure" and is_sign(unit_of(skeleton)))


def holds_value(cell: str) -> bool:
    return is_value(skeletons([cell])[0])


def unit_of(cell: str) -> str:
    match = _with_unit.fullmatch(cell)
    return match[1] or match[2] if match else ""


def is_sign(unit: str) -> bool:
    """Percentages and money are surely numbers. With another unit, 10mg may be a category."""
    return unit == "%" or bool(re.fullmatch(_CURRENCY, unit))


def _shapes(cells: Collection[str]) -> Counter[str]:
    # No group of thousands starts with a zero, so 0.125 is given the skeleton of 1111.111.
    joined = re.sub(r"\0[-+−]?0(?=[.,])", "\0" + "0000", "\0" + "\0".join(cells))
    shapes: Counter[str] = Counter()
    for skeleton, count in Counter(skeletons([joined[1:]]) if cells else ()).items():
        shapes[_shape(skeleton)] += count
    return shapes


@lru_cache(maxsize=4096)
def _shape(skeleton: str) -> str:
    unsigned = skeleton[1:] if skeleton.startswith(("-", "+")) else skeleton
    if "1" not in skeleton and not skeleton.startswith("#"):
        is_code = len(skeleton) == 2 and skeleton.isalpha() and skeleton.isupper()
        return "code" if is_code else _WORDS.get(unsigned.lower(), "word")
    return (
        next((name for name, form in NUMBERS.items() if re.fullmatch(form, unsigned)), None)
        or (skeleton.count("1") > 1 and dates.date_pattern(skeleton))
        or ("measure" if unit_of(skeleton) else "stray" if _is_stray(skeleton) else "word")
    )
