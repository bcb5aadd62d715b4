"""A sheet of a workbook, with its cells as fastexcel reads them."""

import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, count
from typing import Any

import fastexcel
import polars as pl

from hatline.errors import HatlineError, counted, quoted, suggestion
from hatline.options import FileOptions
from hatline.sources.describing.ending import is_footnote
from hatline.sources.describing.kinds import Reading
from hatline.sources.describing.records import Record
from hatline.sources.describing.shapes import missing_words
from hatline.sources.describing.span import span_of
from hatline.sources.files.grid import CellBatch, CellGrid, empty_in
from hatline.sources.files.stored import StoredFile, damaged
from hatline.sources.files.stray_cells import refuse_stray_cells
from hatline.sources.polars_columns import POLARS_ERRORS, first_line

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}
_BYTES_A_CELL = 9
_REPEAT = "\x1f"  # fastexcel numbers a name that comes again, after this
_DURATION = "days "  # marks the name of a column of durations


class Sheet(CellGrid):
    line_word = "row"
    _cells: pl.DataFrame

    def __init__(self, file: StoredFile, options: FileOptions) -> None:
        super().__init__(file, options)
        with file.open() as stream:
            self._data = stream.read()
        self._notes: list[str] = []
        with self._book() as book:
            refuse_stray_cells(self._data, file.name)
            self._name, sheet = self._chosen(book)
            self._read(book, sheet)
        rows = len(self._cells)
        while rows and not options.range:
            (row,) = self._records(self._cells[rows - 1].rows())
            if row.filled and not is_footnote(row, self.layout):
                break
            rows, self.footnotes = rows - 1, self.footnotes + bool(row.filled)
        self._cells = self._cells.head(rows)
        types = self._cells.dtypes
        self.stored_numbers = frozenset(at for at, kind in enumerate(types) if kind == pl.Float64)
        self.durations = frozenset(at for at, c in enumerate(self._cells) if _DURATION in c.name)
        self.expected_rows, self.size = rows, rows * len(types) * _BYTES_A_CELL

    def raw_batches(self, numeric: Mapping[int, Reading]) -> Iterator[CellBatch]:
        self.file.check_unchanged()
        kept = self.stored_numbers & numeric.keys()
        columns = [c if at in kept else self._text(c) for at, c in enumerate(self._cells)]
        yield CellBatch(pl.DataFrame(columns), True)

    def line_of(self, row: int) -> int:
        empty = empty_in(self._cells)
        return self.layout.first_line + (row if empty is None else int((~empty).arg_true()[row]))

    def number(self, line: int) -> int:
        return line + 1 + self._rows_above

    def notes(self) -> list[str]:
        return self._notes + super().notes()

    def _read(self, book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> None:
        """Each load parses the whole sheet, so one that starts with its header is loaded once."""
        options, span, columns = self.options, span_of(self.options), sheet.selected_columns
        names = [column.name.partition(_REPEAT)[0] for column in columns]
        is_plain = all(column.column_name_from == "looked_up" for column in columns) and any(
            column.dtype == "float" and not column.name[-1].isdigit() for column in columns
        )
        if is_plain and not options.range:
            self._cells = self._typed(book, sheet, {})
            rows = self._records(self._cells.iter_rows(buffer_size=32), 1)
            self.describe(chain([Record(0, "", list(map(str.strip, names)))], rows))
            if self.layout.first_line == 1:
                return
        self._rows_above = 0
        sheet = book.load_sheet(self._name, header_row=None, skip_rows=0, dtypes="string")
        # Column letters count from A, and fastexcel from the first column in use.
        shift = columns[0].absolute_index if columns and (span.left or span.right) else 0
        head = pl.DataFrame(sheet).slice(span.top).iter_rows()
        self.describe(self._records(((None,) * shift + row for row in head), span.top))
        first, last = self.layout.first_line, min(span.bottom or sheet.height, sheet.height)
        rows_wanted = {"header_row": None, "skip_rows": first, "n_rows": last - first}
        cells = self._typed(book, self._load(book, self._name, rows_wanted), rows_wanted)
        width = len(self.layout.header)
        padded = [None] * shift + cells.get_columns() + [None] * width
        self._cells = pl.DataFrame(
            pl.Series(f"empty {at}", [None] * len(cells), pl.String) if c is None else c
            for at, c in enumerate(padded[span.left : span.left + width])
        )

    def _typed(
        self, book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, rows: Mapping[str, Any]
    ) -> pl.DataFrame:
        """Columns of numbers as floats, durations in days, and all others as exact text."""
        table, errors = sheet.to_arrow_with_errors()
        columns = [pl.Series(f"{at}", column) for at, column in enumerate(table.columns)]
        again: dict[str, pl.DataFrame] = {}

        def reloaded(kind: Any, at: int) -> pl.Series:
            if kind not in again:
                again[kind] = pl.DataFrame(book.load_sheet(self._name, dtypes=kind, **rows))
            return again[kind].to_series(at)

        for at, column in enumerate(columns):
            if column.dtype == pl.Duration:
                columns[at] = _days(column).alias(_DURATION + column.name)
            elif column.dtype != pl.Float64:
                text = column.dt.to_string("%F %T%.f") if column.dtype == pl.Datetime else column
                text = text.cast(pl.String).str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
                shown = text.cast(pl.Float64, strict=False)
                if shown.count():  # as text, fastexcel keeps only nine decimal places
                    exact = reloaded("float", at)
                    text = self._text(exact).zip_with((shown != exact).fill_null(False), text)
                    marked = text.str.replace(".", self.options.decimal or ".", literal=True)
                    text = marked.zip_with(shown.is_not_null(), text)
                years = text.str.extract(r"^(\d{4})-\d\d-\d\d").cast(int)
                if years.count() and years.drop_nulls().is_in([1899, 1900]).all():
                    # A time of day, or a duration among other cells, passes for a date in 1899.
                    text = self._text(_days(reloaded("duration", at))).zip_with(years > 0, text)
                    column = column.alias(_DURATION + column.name)
                columns[at] = text.alias(column.name)
        # A cell such as #DIV/0!, or a word such as None among numbers, came as empty.
        lost: dict[int, dict[int, str]] = {}
        for error in errors.errors if errors else ():
            (row, at), found = error.offset_position, re.search(r'\("?(.*?)"?\)', error.detail)
            word = found[1] if found else "?"
            word = _ERRORS.get(word, f"#{word.upper()}!") if "'Error(" in error.detail else word
            if word not in missing_words(self.options):
                lost.setdefault(at, {})[row] = word
        for at, words in lost.items():
            columns[at] = self._text(columns[at]).scatter(list(words), list(words.values()))
        return pl.DataFrame(columns)

    def _text(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.Float64:
            return column
        text = column.cast(pl.String).str.strip_suffix(".0")
        return text.str.replace(".", self.options.decimal or ".", literal=True)

    @staticmethod
    def _records(rows: Iterable[Sequence[Any]], line: int = 0) -> Iterator[Record]:
        for number, row in zip(count(line), rows):
            cells = [repr(c).removesuffix(".0") if type(c) is float else c or "" for c in row]
            yield Record(number, "", list(map(str.strip, cells)))

    @cached_property
    def _rows_above(self) -> int:
        """The empty rows at the top, which a first load passes over without a count."""
        with self._book() as book:
            whole = book.load_sheet(self._name, header_row=None, skip_rows=0, dtypes="string")
            return whole.height - book.load_sheet(self._name, dtypes="string").height - 1

    def _chosen(self, book: fastexcel.ExcelReader) -> tuple[str, fastexcel.ExcelSheet]:
        """The sheet asked for, or else the first that is visible and is not a cover page."""
        names, wanted = book.sheet_names, self.options.sheet
        if wanted is not None:
            # A command line gives a sheet's number as text, so a name comes before a number.
            known = {str(number): name for number, name in enumerate(names, 1)}
            known |= {name.casefold(): name for name in names if isinstance(wanted, str)}
            if (key := str(wanted).casefold()) not in known:
                problem = f"{self.title} has no sheet {quoted(wanted)}."
                raise HatlineError(f"{problem} {suggestion(key, names)}")
        best: tuple[tuple[bool, ...], str, fastexcel.ExcelSheet] | None = None
        for name in names if wanted is None else [known[key]]:
            sheet = self._load(book, name, {})
            promise = (
                sheet.width > 0,
                sheet.visible == "visible",
                min(sheet.width, sheet.height) > 1,
            )
            best = best if best and best[0] >= promise else (promise, name, sheet)
            if all(promise):
                break
        if best is None:
            raise HatlineError(f"{self.title} is empty.")
        if len(names) > 1:
            self.title += f", sheet {quoted(best[1])}"
            note = f"Read {self.title}, one of {counted(len(names), 'sheet')}."
            self._notes += [f"{note} The option sheet chooses another."] * (wanted is None)
        return best[1:]

    @staticmethod
    def _load(book: fastexcel.ExcelReader, name: str, rows: Mapping[str, Any]) -> Any:
        try:
            return book.load_sheet(
                name, schema_sample_rows=None, duplicate_column_separator=_REPEAT, **rows
            )
        except fastexcel.UnsupportedColumnTypeCombinationError:
            return book.load_sheet(name, dtypes="string", **rows)

    @contextmanager
    def _book(self) -> Iterator[fastexcel.ExcelReader]:
        log = logging.getLogger("fastexcel.types.dtype")  # it reports each empty column

        def nothing(_: object) -> bool:
            return False

        log.addFilter(nothing)
        try:
            yield fastexcel.read_excel(self._data)
        except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, *POLARS_ERRORS) as error:
            raise damaged(self.file.name, first_line(error)) from None
        finally:
            log.removeFilter(nothing)


def _days(durations: pl.Series) -> pl.Series:
    return durations.dt.total_milliseconds() / 86_400_000
