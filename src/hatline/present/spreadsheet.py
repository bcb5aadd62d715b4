"""Workbooks in which numbers are numbers, and text is text whatever it looks like."""

import datetime as dt
import io
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from numbers import Integral, Real
from typing import IO, Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.image import Image

from hatline.errors import HatlineError, quoted
from hatline.present.grid import display_width

# Excel's limits:
MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 2**20, 2**14, 2**15 - 1
EXACT_BELOW = 10**15  # it keeps 15 digits of a number
FIRST_DAY = dt.date(1900, 3, 1)  # before it, spreadsheets disagree or have no dates

_PATTERNS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}
ROWS_AN_INCH, POINTS_A_LINE, LETTERS_A_LINE = 4.8, 15, 55
NARROWEST, WIDEST = 12, 70  # columns, in letters


class Workbook:
    def __init__(self, book: Any) -> None:
        self.book, self.bold = book, book.add_format({"bold": True})
        self.wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        self.times = {kind: book.add_format({"num_format": p}) for kind, p in _PATTERNS.items()}

    def add_table(
        self,
        name: str,
        header: Sequence[str],
        rows: Iterable[Sequence[Any]],
        is_prose: bool = False,
    ) -> None:
        """A sheet, written as the rows come. The long texts of prose wrap in their cells."""
        if len(header) > MOST_COLUMNS:
            raise _too_large(f"{MOST_COLUMNS:,} columns")
        sheet, widths = self.book.add_worksheet(name), [display_width(title) for title in header]
        sheet.freeze_panes(1, 0)
        sheet.fit_to_pages(1, 0)
        for column, title in enumerate(header):
            self._write_text(sheet, 0, column, title, self.bold)
        for number, row in enumerate(rows, 1):
            if number >= MOST_ROWS:
                raise _too_large(f"{MOST_ROWS - 1:,} rows")
            if is_prose:  # not every spreadsheet makes room for wrapped lines by itself
                longest = max(display_width(str(value)) for value in row)
                sheet.set_row(number, POINTS_A_LINE * math.ceil(longest / LETTERS_A_LINE))
            for column, value in enumerate(row):
                self._write(sheet, number, column, value, self.wrapped if is_prose else None)
                if isinstance(value, str | dt.datetime):
                    widths[column] = max(widths[column], display_width(str(value)))
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(max(width + 2, NARROWEST), WIDEST))

    def add_pictures(self, name: str, pictures: Iterable[tuple[str, bytes]]) -> None:
        """A sheet of PNG images with their descriptions, one below another."""
        sheet, row = self.book.add_worksheet(name), 0
        sheet.fit_to_pages(1, 0)
        for description, png in pictures:
            image = Image(io.BytesIO(png))
            sheet.insert_image(row, 0, image, {"description": description})
            row += 1 + math.ceil(image.height / image.y_dpi * ROWS_AN_INCH)

    def _write(self, sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, Real | Decimal) and _is_held_as_number(value):
            sheet.write_number(row, column, float(value))
        elif type(value) in self.times and _is_held_as_time(value):
            sheet.write_datetime(row, column, value, self.times[type(value)])
        elif value is not None and value == value:  # NaN leaves the cell empty
            self._write_text(sheet, row, column, str(value), style)

    def _write_text(self, sheet: Any, row: int, column: int, text: str, style: Any) -> None:
        if len(text) > MOST_CHARACTERS:
            raise _too_large(f"{MOST_CHARACTERS:,} characters in a cell, unlike {quoted(text, 20)}")
        text = text.encode("utf-8", "backslashreplace").decode()
        if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, unless in pieces
            sheet.write_rich_string(row, column, *text[:2], text[2:])
        else:
            sheet.write_string(row, column, text, style)


@contextmanager
def workbook(stream: IO[bytes]) -> Iterator[Workbook]:
    with tempfile.TemporaryDirectory(prefix="hatline-") as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        book = xlsxwriter.Workbook(stream, options | {"remove_timezone": True})
        yield Workbook(book)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError behind it


def _is_held_as_number(value: Any) -> bool:
    """A whole number that would lose digits, such as an identifier, is kept as text."""
    return abs(int(value)) < EXACT_BELOW if isinstance(value, Integral) else math.isfinite(value)


def _is_held_as_time(value: Any) -> bool:
    if isinstance(value, dt.timedelta):
        return value >= dt.timedelta()
    return not isinstance(value, dt.date) or value.toordinal() >= FIRST_DAY.toordinal()


def _too_large(limit: str) -> HatlineError:
    return HatlineError(f"A sheet holds at most {limit}. Write a .csv or .parquet file.")
