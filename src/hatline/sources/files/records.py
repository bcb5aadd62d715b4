"""The grammar of delimited text. Polars parses the bulk; this reads the head and finds faults."""

import re
from collections.abc import Iterator
from typing import NamedTuple

QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


class Record(NamedTuple):
    line: int  # of its first character, counted from 0 within the text
    text: str
    cells: list[str]  # without quotes or surrounding spaces

    @property
    def extent(self) -> int:
        """The number of cells, up to the last that is filled."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1]:
            extent -= 1
        return extent


class BadLine(Exception):
    """A fault in a line, counted from 0 within the text that was being read."""

    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def records(text: str, sep: str) -> Iterator[Record]:
    """Every record, empty ones too. A quote that does not enclose a whole cell is a character."""
    mark, pad = re.escape(sep), padding(sep)
    cell = re.compile(rf"{pad}({QUOTED}){pad}(?![^{mark}\n])|([^{mark}\n]*)")
    start = line = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        cells = text[start:end].split(sep)
        if text.find('"', start, end) >= 0:
            cells, end = [], start - 1
            while (not cells or text.startswith(sep, end)) and (match := cell.match(text, end + 1)):
                cells.append(match[1][1:-1].replace('""', '"') if match[1] else match[2])
                end = match.end()
        yield Record(line, text[start:end], [each.strip() for each in cells])
        start, line = end + 1, line + 1 + text.count("\n", start, end)


def padding(sep: str) -> str:
    return "" if sep == " " else " *+"
