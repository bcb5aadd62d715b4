"""What cells look like. Counting their shapes is the evidence for how to read a column."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from hatline.options import FileOptions
from hatline.sources.files.dates import date_pattern, order_evidence

MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "Null", "NaN", "nan"])
GAPS = " \u00a0\u202f\u2009'’"  # group thousands, and are never a decimal mark

# A cell's skeleton has one sign for all digits, and one each for gaps and currencies.
_TO_SKELETON = str.maketrans(f"023456789{GAPS}€£¥₹", f"{'1' * 9}{' ' * len(GAPS)}$$$$")

_EXPONENT = r"(?:[eE][-+]?1+)?"
_NUMBERS = {  # the first that matches a skeleton is its shape
    "long": "1{19,}",
    "whole": rf"1+{_EXPONENT}|1{{1,3}}(?: 111)+",
    "point or thousands": r"1{1,3}\.111",
    "comma or thousands": r"1{1,3},111",
    "point": rf"(?:1[1 ]*\.1*|\.1+){_EXPONENT}",
    "comma": rf"(?:1[1 ]*)?,1+{_EXPONENT}",
    "grouped point": r"1{1,3}(?:,11)*(?:,111)+(?:\.1*)?",
    "grouped comma": r"1{1,3}(?:\.111)+(?:,1*)?",
}
NUMBER_SHAPES = tuple(_NUMBERS)

_NUMBER = r"[-+]?[.,]?1[1., ]*"
_CURRENCY = r"(?:[A-Z]{0,2}\$|(?:USD|EUR|GBP|CHF) )"
_QUANTITIES = {
    "amount": rf"[-(]?{_CURRENCY} ?{_NUMBER}\)?|{_NUMBER}[%$-]|\({_NUMBER}\)",
    "measure": rf"{_NUMBER}(?!st$|nd$|rd$|th$)(?:°|[^\W\d])[^\W\d]{{0,7}}1?(?:/\w+)?",
}
_WORDS = {"true": "truth", "false": "truth", "inf": "whole", "infinity": "whole", "nan": "whole"}
_FEW_LEVELS = 12
# A word without digits, or a limit of detection such as <0.5.
_may_replace_a_number = re.compile(rf"[^1]*|[<>≤≥]=? ?{_NUMBER}").fullmatch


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
    joined = "\0" + "\0".join(filled).replace("−", "-")
    # No group of thousands starts with a zero, and none has four digits.
    unpadded = re.sub(r"\0[-+]?0(?=[.,])", "\0" + "0000", joined)
    skeletons = Counter(unpadded.translate(_TO_SKELETON)[1:].split("\0"))
    shapes: Counter[str] = Counter()
    for skeleton, count in skeletons.items():
        shapes[_skeleton_shape(skeleton)] += count
    if shapes["measure"] and len(set(filled)) <= min(_FEW_LEVELS, len(filled) // 2):
        shapes["word"] += shapes.pop("measure")  # a few doses, such as 10mg, are categories
    elif shapes["word"] and any(shapes[name] for name in NUMBER_SHAPES):
        words = [skeleton for skeleton in skeletons if _skeleton_shape(skeleton) == "word"]
        if all(map(_may_replace_a_number, words)) and len(set(filled)) > 3 * len(words):
            shapes["stray"] += shapes.pop("word")  # however often "?" comes among varied numbers
    if any("%" in name for name in shapes):
        shapes.update(order_evidence(joined))
    return +shapes


def shape(cell: str) -> str:
    return next(iter(tally([cell], frozenset())))


@lru_cache(maxsize=1024)
def _skeleton_shape(skeleton: str) -> str:
    unsigned = skeleton[1:] if skeleton.startswith(("-", "+")) else skeleton
    if skeleton.startswith("#") and skeleton.endswith(("!", "?", "##")):
        return "stray"  # a spreadsheet's error, such as #DIV/0!
    if "1" not in skeleton:
        is_code = len(skeleton) == 2 and skeleton.isalpha() and skeleton.isupper()
        return "code" if is_code else _WORDS.get(unsigned.lower(), "word")
    return (
        _first_match(_NUMBERS, unsigned)
        or (skeleton.count("1") > 2 and date_pattern(skeleton))
        or _first_match(_QUANTITIES, skeleton)
        or "word"
    )


def _first_match(patterns: Mapping[str, str], text: str) -> str | None:
    return next((name for name in patterns if re.fullmatch(patterns[name], text)), None)
