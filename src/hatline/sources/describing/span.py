"""The option range."""

import re
from dataclasses import dataclass

from hatline.options import FileOptions


@dataclass(frozen=True, slots=True)
class CellRange:
    """The option range, counted from 0 and without its ends. It is all, if there is no option."""

    top: int = 0
    bottom: int | None = None
    left: int = 0
    right: int | None = None


def column_number(letters: str) -> int:
    """1 for A, and 27 for AA."""
    return sum((ord(c) - ord("@")) * 26**place for place, c in enumerate(reversed(letters)))


def span_of(options: FileOptions) -> CellRange:
    if options.range is None:
        return CellRange()
    (left, top), (right, bottom) = re.findall(r"([A-Z]*)(\d*):", options.range.upper() + ":")
    last = int(bottom) if bottom else None
    return CellRange(
        int(top) - 1, last, max(column_number(left) - 1, 0), column_number(right) or None
    )
