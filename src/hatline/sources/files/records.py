"""The grammar of delimited text. Polars parses the bulk; this reads the head and finds faults."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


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
    mark, pad = re.escape(sep), _padding(sep)
    cell = re.compile(rf"{pad}({_QUOTED}){pad}(?![^{mark}\n])|([^{mark}\n]*)")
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


def with_regular_quotes(text: str, sep: str) -> tuple[bytes, bool]:
    """The text as Polars can be trusted to split it, and whether any cell spans lines."""
    data = text.encode()
    if '"' not in text:
        return data, False
    codes = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    outer = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if len(quotes) % 2 or not np.isin(outer, list(f'{sep}\n"'.encode())).all():
        data = _unpadded(text, sep).encode()
    quotes_before_line_ends = np.searchsorted(quotes, np.flatnonzero(codes == ord("\n")))
    return data, bool((quotes_before_line_ends % 2).any())


def _unpadded(text: str, sep: str) -> str:
    """Removes the spaces around quoted cells, and refuses stray quotes."""
    edges = ("", sep, "\n")

    def mended(match: re.Match[str]) -> str:
        before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        if match[1] and before in edges and after in edges:
            return match[1]
        if match[1] and before not in edges and sep not in match[1] and "\n" not in match[1]:
            return match[0]  # a phrase in quotes within a cell
        raise BadLine(
            text.count("\n", 0, match.start()),
            'there is a stray quote ("), so the cells cannot be told apart. Remove it, or put the '
            'cell in quotes and double those inside, as in "12"" pipe".',
        )

    pad = _padding(sep)
    return re.sub(rf'(?:(?<! ){pad})?({_QUOTED}){pad}|"', mended, text)


def _padding(sep: str) -> str:
    return "" if sep == " " else " *+"
