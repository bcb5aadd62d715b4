"""What separates the cells of delimited text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice

from hatline.sources.describing.records import BLANKS, Record, records
from hatline.sources.describing.shapes import is_value, skeletons

_SEPARATORS = "\t;|,"  # a comma comes last, being the likeliest to occur within cells
_ROWS_SEEN = 60
_declared = re.compile(r'(?im)\s*"?sep=([\t -!#-~])"?[ \t,;|]*$').match


def split_head(head: str, given: str | None, line: int) -> tuple[str, Iterator[Record]]:
    """The separator that sets the most numbers free, and the records, counted from `line`."""
    declared = _declared(head)
    first = line + declared[0].count("\n") + 1 if declared else 0

    def split(sep: str) -> Iterator[Record]:
        return dropwhile(lambda row: row.line < first, records(head, sep, line))

    sep = given or (declared[1] if declared else None)
    marks = [sep for sep in _SEPARATORS if sep in head] or [","]
    if sep is None and len(marks) == 1:
        counts = {text.count(marks[0]) for text in head.split("\n", 3)[:3]}
        is_even = len(counts) == 1 and 0 not in counts and "  " not in head
        sep = marks[0] if is_even or " " not in head else None
    sep = sep or max([*marks, BLANKS], key=lambda sep: _merit(split(sep), sep))
    return sep, split(sep)


def _merit(head: Iterator[Record], sep: str) -> tuple[bool, int]:
    """Whether most rows are split, and how many characters of them are numbers or dates."""
    filled = (row for row in head if row.extent and not row.text.startswith("#"))
    rows = list(islice(filled, _ROWS_SEEN))
    split = [row for row in rows if row.extent > 1]
    if sep == BLANKS:
        # Text has spaces in its cells, so they separate only if the rows come out even and clean.
        width = Counter(row.extent for row in split).most_common(1)
        split = [row for row in split if row.extent == width[0][0] and not _has_marks(row)]
    cells = [cell for row in split for cell in row.cells]
    free = sum(len(form) for form in skeletons(cells) if is_value(form))
    is_table = 2 * len(split) > len(rows)
    return (is_table, free) if sep != BLANKS or (is_table and free) else (False, -1)


def _has_marks(row: Record) -> bool:
    words = [form for form in skeletons(row.cells) if not is_value(form)]
    return '"' not in row.text and any(mark in word for word in words for mark in _SEPARATORS)
