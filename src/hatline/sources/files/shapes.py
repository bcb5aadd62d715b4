"""What cells look like. Counting their shapes is the evidence for how to read a column."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from hatline.options import FileOptions
from hatline.sources.files.dates import date_pattern, order_evidence

MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "Null", "NaN", "nan"])
GAPS = " \u00a0\u202f\u2009'’"  # group thousands, and are never a decimal mark

_EXPONENT = r"(?:[eE][-+]?1+)?"
# Patterns for a cell whose digits have all been made 1. The first that matches is its shape.
_NUMBERS = {
    "long": "1{19,}",
    "whole": rf"1+{_EXPONENT}|1{{1,3}}(?:[{GAPS}]111)+|(?i:inf|infinity|nan)",
    "point or thousands": r"1{1,3}\.111",
    "comma or thousands": r"1{1,3},111",
    "point": rf"(?:1[1{GAPS}]*\.1*|\.1+){_EXPONENT}",
    "comma": rf"(?:1[1{GAPS}]*)?,1+{_EXPONENT}",
    "grouped point": r"1{1,3}(?:,11)*(?:,111)+(?:\.1*)?",
    "grouped comma": r"1{1,3}(?:\.111)+(?:,1*)?",
}
NUMBER_SHAPES = tuple(_NUMBERS)

_AMOUNT = rf"[-+−]?[.,]?1[1.,{GAPS}]*"
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|(?:USD|EUR|GBP|CHF) )"
_OTHERS = {
    "truth": "(?i:true|false)",
    "code": "[A-Z]{2}",
    "error": r"#[A-Z/1]+[!?]|#{3,}",
    "amount": rf"[-−(]?{_CURRENCY} ?{_AMOUNT}\)?|{_AMOUNT}[%$€£¥₹]|\({_AMOUNT}\)|{_AMOUNT}-",
    "measure": rf"{_AMOUNT}(?!st$|nd$|rd$|th$)(?:°|[^\W\d])[^\W\d]{{0,7}}1?(?:/\w+)?",
}
_DIGITS_TO_ONES = str.maketrans("023456789", "1" * 9)
_FEW_LEVELS = 12


def missing_words(options: FileOptions) -> frozenset[str]:
    """The option adds to the usual words, unless it lists the empty cell: then it is complete."""
    if options.na_values is None:
        return MISSING
    given = frozenset(word.strip() for word in options.na_values)
    return given | {""} if "" in given or not given else given | MISSING


def tally(cells: Iterable[str], missing: frozenset[str]) -> Counter[str]:
    """How many of these stripped cells have each shape. A date's shape is its pattern."""
    filled = [cell for cell in cells if cell not in missing]
    if not filled:
        return Counter()
    # As one string, a column shrinks to its few distinct skeletons at the speed of C.
    joined = "\0" + "\0".join(filled)
    # No group of thousands starts with a zero, and none has four digits.
    unpadded = re.sub(r"\0[-+−]?0(?=[.,])", "\0" + "0000", joined)
    shapes: Counter[str] = Counter()
    for skeleton, count in Counter(unpadded.translate(_DIGITS_TO_ONES)[1:].split("\0")).items():
        shapes[_skeleton_shape(skeleton)] += count
    if shapes["measure"] and len(set(filled)) <= min(_FEW_LEVELS, len(filled) // 2):
        shapes["word"] += shapes.pop("measure")  # a few doses, such as 10mg, are categories
    if any("%" in name for name in shapes):
        shapes.update(order_evidence(joined))
    return +shapes


def shape(cell: str) -> str:
    return next(iter(tally([cell], frozenset())))


@lru_cache(maxsize=1024)
def _skeleton_shape(skeleton: str) -> str:
    unsigned = skeleton[1:] if skeleton.startswith(("-", "+", "−")) else skeleton
    if unsigned.isdigit() and unsigned.isascii() and len(unsigned) < 19:
        return "whole"
    if "1" in skeleton or len(skeleton) < 10:
        for name, pattern in _NUMBERS.items():
            if re.fullmatch(pattern, unsigned):
                return name
    if "1" in skeleton and (date := date_pattern(skeleton)):
        return date
    return next((name for name in _OTHERS if re.fullmatch(_OTHERS[name], skeleton)), "word")
