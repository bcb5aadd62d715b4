"""A sheet of a workbook as delimited text, so that one set of rules reads both."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TextIO
from xml.etree import ElementTree

import fastexcel
import polars as pl

from hatline.errors import HatlineError, counted, quoted, suggestion
from hatline.options import FileOptions
from hatline.sources.files.records import records
from hatline.sources.files.stored import StoredFile, damaged
from hatline.sources.files.text import Text
from hatline.sources.lazy import first_line

_FAULTS = (
    fastexcel.FastExcelError,
    ElementTree.ParseError,
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    NotImplementedError,
)


class SheetText(Text):
    def __init__(self, file: StoredFile, options: FileOptions) -> None:
        super().__init__(file, None)
        with file.open() as stream:
            data = stream.read()
        try:
            book = fastexcel.read_excel(data)
            sheet = _chosen_sheet(book, options.sheet, file.name)
            cells = _cells(book, sheet, options.decimal or ".")
            cells = _with_errors(cells, dict(_error_cells(data, sheet)))
        except _FAULTS as error:
            raise damaged(file.name, first_line(error)) from None
        self._text = cells.write_csv(include_header=False) if cells.width else ""
        self.size, self._notes = len(self._text), []
        if (sheets := len(book.sheet_names)) > 1:
            self.title = f"{file.name}, sheet {quoted(sheet)}"
            if options.sheet is None:
                self._notes.append(
                    f"Read {self.title}, one of {counted(sheets, 'sheet')}. "
                    "The option sheet chooses another."
                )

    def place(self, line: int) -> str:
        row = sum(record.line < line for record in records(self._text, ","))
        return f"{self.title}, row {row}"

    def notes(self) -> list[str]:
        return list(self._notes)

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        with self.file.open():  # fails if the file has changed
            yield io.StringIO(self._text)


def _chosen_sheet(book: fastexcel.ExcelReader, wanted: str | int | None, file: str) -> str:
    names = book.sheet_names
    if not names:
        raise HatlineError(f"{file} is empty.")
    if wanted is None:
        return names[0] if len(names) == 1 else max(names, key=partial(_promise, book))
    # A command line gives a sheet's number as text, so a name comes first and then a number.
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.casefold(): name for name in names}
    key = str(wanted).casefold()
    if isinstance(wanted, int) and wanted <= len(names):
        return names[wanted - 1]
    if key not in known:
        raise HatlineError(f"{file} has no sheet {quoted(wanted)}. {suggestion(key, names)}")
    return known[key]


def _promise(book: fastexcel.ExcelReader, name: str) -> tuple[bool, bool, bool]:
    """Ranks a sheet that holds a table above an empty one, a hidden one or a cover page."""
    sheet = book.load_sheet(name, header_row=None, dtypes="string")
    return sheet.height > 0, sheet.visible == "visible", sheet.width > 1 and sheet.height > 2


def _cells(book: fastexcel.ExcelReader, sheet: str, decimal: str) -> pl.DataFrame:
    """The cells as text, from the sheet's first row and its first column in use."""
    texts, floats = (
        pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))
        for dtype in ("string", "float")
    )
    return pl.DataFrame([_exact(text, floats[text.name], decimal) for text in texts])


def _exact(text: pl.Series, floats: pl.Series, decimal: str) -> pl.Series:
    """Puts back the digits that fastexcel drops: as text, it keeps only nine decimal places."""
    shown = text.cast(pl.Float64, strict=False)
    text = floats.cast(pl.String).zip_with((shown != floats).fill_null(False), text)
    text = text.str.replace(".", decimal, literal=True).zip_with(shown.is_not_null(), text)
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1").alias(floats.name)


def _error_cells(data: bytes, sheet: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Each cell such as #DIV/0! by row and column. Without PyArrow, fastexcel gives it as empty."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        content = archive.read(_sheet_path(archive, sheet))
    if not re.search(rb"""t=["']e["']""", content):
        return
    found, first_column = {}, None
    for _, cell in ElementTree.iterparse(io.BytesIO(content)):
        place = cell.tag.endswith("}c") and re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
        if place and (cell.findtext("{*}v") or cell.find("{*}is") is not None):
            column = sum((ord(c) - ord("@")) * 26**i for i, c in enumerate(reversed(place[1])))
            first_column = min(column, first_column or column)
            if cell.get("t") == "e":
                found[int(place[2]) - 1, column] = cell.findtext("{*}v", "")
        if cell.tag.endswith("}row"):
            cell.clear()
    for (row, column), text in found.items():
        yield (row, column - (first_column or 0)), text


def _sheet_path(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    target = {each.get("Id"): each.get("Target", "") for each in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _with_errors(cells: pl.DataFrame, errors: dict[tuple[int, int], str]) -> pl.DataFrame:
    columns = cells.get_columns()
    for position in {column for _, column in errors}:
        texts = {row: text for (row, column), text in sorted(errors.items()) if column == position}
        columns[position] = columns[position].scatter(list(texts), list(texts.values()))
    return pl.DataFrame(columns)
