"""Faults in delimited text that Polars would pass over, or report without their line."""

import re

import numpy as np

from hatline.errors import counted, quoted
from hatline.sources.files.records import QUOTED, BadLine, padding, records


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

    pad = padding(sep)
    return re.sub(rf'(?:(?<! ){pad})?({QUOTED}){pad}|"', mended, text)


def refuse_extra_cells(text: str, sep: str, width: int) -> None:
    for row in records(text, sep):
        if row.extent > width:
            raise BadLine(
                row.line,
                f"the row {quoted(row.text)} has {row.extent} fields, but the header names "
                f"{counted(width, 'column')}. Put quotes around any cell that holds {quoted(sep)}, "
                "name the extra columns, or give the right separator with sep.",
            )


def short_row(text: str, sep: str, width: int) -> BadLine | None:
    for row in records(text, sep):
        if row.extent and len(row.cells) < width:
            return BadLine(
                row.line,
                f"the row has {counted(len(row.cells), 'field')}, but the header names {width} "
                "columns. In such rows the last columns were read as missing. Check that no cell "
                "is out of place.",
            )
    return None


def joined_rows(text: str, sep: str) -> BadLine | None:
    """A quoted cell that may be whole rows between two stray quotes, such as ditto marks."""
    for row in records(text, sep):
        lines = row.text.split("\n")
        if len(lines) > 1 and all(line.count(sep) == len(row.cells) - 1 > 0 for line in lines):
            return BadLine(
                row.line,
                "a quote opens a cell that runs over lines which look like rows of their own. "
                "If it is a stray quote, remove it.",
            )
    return None
