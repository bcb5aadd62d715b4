"""Refuses a workbook that would abort the process.

fastexcel takes 32 bytes for every cell up to a sheet's last row and column, filled or not, and
offers no way to ask how many that is.
"""

import io
import re
import zipfile
from collections.abc import Sequence

from hatline.errors import HatlineError
from hatline.sources.describing.span import column_number

_MOST_CELLS_UNFILLED = 1 << 23
_LEAST_BYTES_A_CELL = 9  # of XML, if it is filled
_SMALL_SHEET = 1 << 16  # bytes of XML
_has_far_cell = re.compile(rb'r="[A-Z](?:[A-Z]|\d{6})').search


def refuse_stray_cells(data: bytes, title: str) -> None:
    """A sheet says how far it reaches. Where that is far or in doubt, its cells are looked at."""
    if not data.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    for part in archive.infolist():
        if not re.fullmatch(r"xl/worksheets/[^/]*", part.filename):
            continue
        most = max(_MOST_CELLS_UNFILLED, part.file_size // _LEAST_BYTES_A_CELL)
        with archive.open(part) as stream:
            text = stream.read(_SMALL_SHEET)
            stated = re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', text)
            if stated and len(text) == _SMALL_SHEET and _extent(stated)[0] <= most:
                continue
            text += stream.read()
        filled = rb'c [^>]*?r="([A-Z]+)(\d+)"[^>/]*>'
        cells, corner = _extent(re.findall(filled, text) if _has_far_cell(text) else [])
        if cells > most:
            raise HatlineError(
                f"{title} has a sheet that reaches to {corner} but is nearly all empty, and would "
                "take too much memory. Clear the stray cells: Ctrl+End goes to the last."
            )


def _extent(places: Sequence[tuple[bytes, bytes]]) -> tuple[int, str]:
    """The number of cells up to the last row and column of these, and that corner."""
    column = max({column.decode() for column, _ in places}, key=column_number, default="A")
    row = max((int(row) for _, row in places), default=1)
    return column_number(column) * row, f"{column}{row}"
