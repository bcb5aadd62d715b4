"""The grammar of delimited text. Polars parses the bulk; this reads the ends and finds faults."""

import re
from collections.abc import Iterator
from typing import NamedTuple

BLANKS = "space"  # the separator that is any run of spaces and tabs
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


class Record(NamedTuple):
    line: int  # of its first character, counted from 0
    text: str
    cells: list[str]  # without quotes or surrounding spaces

    @property
    def extent(self) -> int:
        """The number of cells, up to the last that is filled."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1]:
            extent -= 1
        return extent

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class BadLine(Exception):
    """A fault in a line, counted from 0 within the text that was being read."""

    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def records(text: str, sep: str, line: int = 0) -> Iterator[Record]:
    """Every record, empty ones too. A quote that does not enclose a whole cell is a character."""
    if sep == BLANKS:
        text, sep = single_spaced(text), " "
    mark, padding = re.escape(sep), "" if sep == " " else " *+"
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        written = text[start:end] if end >= 0 else text[start:]
        cells = written.split(sep)
        if '"' in written:
            cell = re.compile(rf"{padding}({_QUOTED}){padding}(?![^{mark}\n])|([^{mark}\n]*)")
            cells, end = [], start - 1
            while (not cells or text.startswith(sep, end)) and (match := cell.match(text, end + 1)):
                cells.append(match[1][1:-1].replace('""', '"') if match[1] else match[2])
                end = match.end()
            written = text[start:end]
        yield Record(line, written, list(map(str.strip, cells)))
        start, line = start + len(written) + 1, line + 1 + written.count("\n")


def single_spaced(text: str) -> str:
    """The text with one space between its cells, and none at either end of a line."""
    parts = re.split(rf"((?<!\S){_QUOTED}(?!\S))", text) if '"' in text else [text]
    for at in range(0, len(parts), 2):
        part = parts[at].replace("\t", " ")
        while "  " in part:
            part = part.replace("  ", " ")
        parts[at] = part.replace("\n ", "\n").replace(" \n", "\n")
    return "".join(parts).strip(" ")
