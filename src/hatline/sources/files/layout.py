"""Finds the separator and the header from the head of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from hatline.errors import quoted
from hatline.sources.files.records import BadLine, Record, records
from hatline.sources.files.shapes import MISSING

_SEPARATORS = "\t;|,"  # a comma comes last, being the likeliest to occur within cells
_RECORDS_SEEN = 60
_is_value = re.compile(r"[-+−]?[.,]?\d[\d.,/:eE+-]*").fullmatch


@dataclass(frozen=True, slots=True)
class Layout:
    sep: str
    header: Sequence[str]  # up to the last name; a column without one has ""
    fields: int  # in the longest record seen, counting the empty ones after trailing separators
    lines_above: int
    first_line: int  # of the rows, from 0


def find_layout(head: str, sep: str | None) -> Layout | None:
    """The layout, or None if the text holds no cells."""
    declared = re.match(r'\s*"?sep=([\t -!#-~])"?[ \t,;|]*$', head, re.IGNORECASE | re.MULTILINE)
    skipped = declared[0].count("\n") + 1 if declared else 0
    candidates = sep or (declared and declared[1]) or [s for s in _SEPARATORS if s in head] or ","
    tables = {each: _filled_records(head, each, skipped) for each in candidates}
    sep = max(tables, key=lambda each: _merit(tables[each]))
    if not (rows := tables[sep]):
        return None
    header, *body = rows[_header_index(rows) :]
    _check_header(header, body)
    fields = max(len(row.cells) for row in [header, *body])
    first_line = header.line + header.text.count("\n") + 1
    return Layout(sep, header.cells[: header.extent], fields, header.line, first_line)


def _filled_records(head: str, sep: str, first_line: int) -> list[Record]:
    filled = (row for row in records(head, sep) if row.extent and row.line >= first_line)
    return list(islice(filled, _RECORDS_SEEN))


def _merit(rows: Sequence[Record]) -> tuple[bool, int, int]:
    """The right separator splits the header into names, and sets the numbers free."""
    if not rows:
        return False, 0, 0
    header = rows[_header_index(rows)]
    split = [row for row in rows if len(row.cells) > 1]
    in_values = sum(len(cell) for row in split for cell in row.cells if _is_value(cell))
    return header.extent > 1 and 2 * len(split) > len(rows), in_values, len(split)


def _header_index(rows: Sequence[Record]) -> int:
    extents = Counter(row.extent for row in rows[len(rows) // 2 :])
    width = max(extents, key=lambda extent: (extents[extent], extent))
    index = next(i for i, row in enumerate(rows) if row.extent >= width)
    while index + 2 < len(rows) and _is_title(rows[index : index + 3], width):
        index += 1
    if index and (values := _values(rows[index])):
        # Rows of data, unless they are names such as years under a title of one cell.
        above = rows[index - 1]
        if values == _filled(rows[index]) or (_filled(above) > 1 and not _values(above)):
            return index - 1
    return index


def _is_title(rows: Sequence[Record], width: int) -> bool:
    """Whether the first of three rows, though wide enough to be the header, is a title."""
    row, below, further = rows
    if below.extent < width:
        return (row.text.startswith("#") and below.text.startswith("#")) or _is_prose(row, further)
    if _values(below) or not _values(further) or MISSING.intersection(filter(None, below.cells)):
        return False
    set_apart = below.line - row.line > further.line - below.line
    sparse = 2 * _filled(row) <= _filled(below)
    return set_apart or sparse or _values(row) > 0 or row.text[0] == "#" or _is_prose(row, below)


def _is_prose(row: Record, other: Record) -> bool:
    """Whether its commas are a sentence's, with a space after each, unlike the other row's."""
    spaced = row.text.count(", ")
    return 0 < spaced == row.extent - 1 and ", " not in other.text and not _values(other)


def _check_header(header: Record, body: Sequence[Record]) -> None:
    numbered = [str(number) for number in range(header.extent)]
    if _values(header) == header.extent and (header.extent < 3 or header.cells != numbered):
        raise BadLine(
            header.line,
            f"the table starts with numbers ({quoted(header.text)}) where the names of its "
            "columns should be. Add a line of names above them.",
        )
    if len(body) < 3 or _values(body[0]):
        return
    units = [
        (name, cell)
        for column, (name, cell) in enumerate(zip(header.cells, body[0].cells, strict=False))
        if cell not in MISSING and all(_has_value(row, column) for row in body[1:4])
    ]
    if len(units) > 1:
        raise BadLine(
            body[0].line,
            f"column {quoted(units[0][0])} holds {quoted(units[0][1])} above its numbers, so this "
            "looks like a row of units or a second header. Keep only the line of names.",
        )


def _has_value(row: Record, column: int) -> bool:
    return column < len(row.cells) and bool(_is_value(row.cells[column]))


def _values(row: Record) -> int:
    return sum(1 for cell in row.cells if _is_value(cell))


def _filled(row: Record) -> int:
    return len(row.cells) - row.cells.count("")
