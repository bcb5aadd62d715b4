"""What delimited text and a sheet share: rows of cells, and a description of the table in them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple
from unicodedata import normalize

import polars as pl

from hatline.errors import HatlineError, as_term, counted, listed, setting
from hatline.options import FileOptions
from hatline.sources.describing.ending import Doubt, is_blank, refuse_second_table
from hatline.sources.describing.kinds import Reading
from hatline.sources.describing.layout import Layout, find_layout, range_of
from hatline.sources.describing.records import BadLine, Record
from hatline.sources.files.stored import StoredFile


class CellBatch(NamedTuple):
    cells: pl.DataFrame
    is_last: bool


class CellGrid(ABC):
    line_word = "line"
    sep = ","
    stored_numbers: frozenset[int] = frozenset()  # the columns that need no parsing
    durations: frozenset[int] = frozenset()  # those of them that count days
    _gap = 0  # the number of rows above the first empty one
    expected_rows: int
    size: int

    def __init__(self, file: StoredFile, options: FileOptions) -> None:
        self.file, self.title, self.options = file, file.name, options
        self.rows = self.empty_rows = self.footnotes = 0  # as the last whole pass found them

    def describe(self, head: Iterable[Record]) -> None:
        try:
            layout = find_layout(head, self.options)
        except BadLine as fault:
            raise HatlineError(f"{self.place(fault.line)}: {fault.problem}") from None
        if layout is None:
            inside = f" in the range {self.options.range}" * bool(self.options.range)
            raise HatlineError(f"{self.title} is empty{inside}.")
        self.layout: Layout = layout
        header = [normalize("NFC", name) for name in layout.header]
        self.positions = _positions(header)
        self.names: Sequence[str] = list(self.positions)
        self.repeated = {header[at] for name, at in self.positions.items() if name != header[at]}

    def add_partitions(self, partitions: Mapping[str, str | None]) -> None:
        """Columns that the file's folders name, after its own."""
        self.partitions = {
            name: cell for name, cell in partitions.items() if name not in self.names
        }
        self.positions |= zip(self.partitions, count(len(self.layout.header)), strict=False)
        self.names = list(self.positions)

    def sample(self, name: str) -> list[str]:
        """The first cells of a column."""
        if name in self.partitions:
            return [self.partitions[name] or ""]
        at = self.positions[name]
        return [row.cells[at] for row in self.layout.sample if at < len(row.cells)]

    @abstractmethod
    def raw_batches(self, numeric: Mapping[int, Reading]) -> Iterator[CellBatch]:
        """The lines between the header and any footnotes, in at least one batch.

        Cells are text, but the columns `numeric` may come as numbers.
        """

    @abstractmethod
    def line_of(self, row: int) -> int:
        """The line, from 0, of a row that is counted among those that are not empty."""

    def batches(self, numeric: Mapping[int, Reading]) -> Iterator[CellBatch]:
        """The rows that are not empty."""
        rows = empty_rows = 0
        gap: int | None = None
        for cells, is_last in self.raw_batches(numeric):
            empty = empty_in(cells)
            if not self.options.range:
                with self.refusing(rows):
                    refuse_second_table(cells, empty, self.layout)
            if empty is not None and gap is None:
                gap = rows + int(empty.arg_true()[0])
            filled = cells if empty is None else cells.filter(~empty)
            rows, empty_rows = rows + filled.height, empty_rows + cells.height - filled.height
            for name, cell in self.partitions.items():
                filled = filled.with_columns(pl.lit(cell, pl.String).alias(f"folder {name}"))
            yield CellBatch(filled, is_last)
        self.rows, self.empty_rows, self._gap = rows, empty_rows, gap or 0

    @contextmanager
    def refusing(self, rows_before: int = 0) -> Iterator[None]:
        """Turns a doubt about a row into a refusal that offers the ranges with and without it."""
        try:
            yield
        except Doubt as doubt:
            doubt.row += rows_before
            raise self.refusal(doubt) from None

    def refusal(self, doubt: Doubt) -> HatlineError:
        top, line = self.number(self.layout.top), self.line_of(doubt.row)
        names = [name or f"V{at}" for at, name in enumerate(self.layout.header, 1)]
        named = f", {setting('names', names)}"
        same = named * (not self.layout.has_header or self.layout.is_comment)
        top = self.number(self.layout.first_line) if same else top
        if doubt.labels and self.layout.header[doubt.labels[0]]:
            column, labels = doubt.labels
            tests = (f"{as_term(names[column])} != {label.strip()!r}" for label in labels)
            subset = setting("subset", " & ".join(tests))
            without = f"{range_of(top)}{same}, {subset} to leave such rows out"
        elif doubt.row:
            last = self.number(self.line_of(doubt.row - 1))
            without = f"{range_of(top, last)}{same} to end above it"
        else:
            without = f"{range_of(self.number(line) + 1)}{named} to start below it"
        return HatlineError(
            f"{self.place(line)}: {doubt.problem}. Give {without}, or {range_of(top)}{same} to "
            "take every row as data."
        )

    def number(self, line: int) -> int:
        """What a person would call a line."""
        return line + 1

    def place(self, line: int) -> str:
        return f"{self.title}, {self.line_word} {self.number(line)}"

    def count(self) -> int:
        return sum(batch.cells.height for batch in self.batches({}))

    def locate(self, row: int) -> str:
        return self.place(self.line_of(row))

    def notes(self) -> list[str]:
        layout, word, title, notes = self.layout, self.line_word, self.title, []
        if self.options.range or layout.top or self.footnotes:
            last = self.number(self.line_of(self.rows - 1)) if self.footnotes else None
            above = "the header" if layout.has_header else "the table"
            skipped = [f"{counted(layout.top, word)} above {above}"] * bool(layout.top)
            skipped += [f"{counted(self.footnotes, word)} of notes below"] * bool(self.footnotes)
            span = self.options.range or f"{self.number(layout.top)}:{last or ''}"
            why = f", skipping {listed(skipped)}" * (not self.options.range)
            notes.append(f"Read the range {span} of {title}{why}.")
        if not (layout.has_header or self.options.names):
            notes.append(f"{title} has no header, so its columns are V1 to V{len(self.names)}.")
        elif layout.has_header and self.options.names:
            notes.append(f"The names given replace the header of {title}.")
        if self.empty_rows:
            skipped_rows = f"Skipped {counted(self.empty_rows, 'empty row')} in {title}"
            if 0 < self._gap < self.rows:
                line = self.number(self.line_of(self._gap))
                skipped_rows += f", and took {word} {line} and those below as the same table"
            notes.append(f"{skipped_rows}.")
        if unnamed := [f"{at + 1}" for at, name in enumerate(layout.header) if not name]:
            columns = "columns" if len(unnamed) > 1 else "column"
            notes.append(f"Left out {columns} {listed(unnamed)} of {title}, for having no name.")
        return notes


def empty_in(batch: pl.DataFrame) -> pl.Series | None:
    """Which rows have no cell filled, or None if there is none."""
    columns = batch.get_columns()
    if any(not column.has_nulls() and column.dtype != pl.String for column in columns):
        return None
    empty = None
    for column in sorted(columns, key=lambda column: column.dtype == pl.String):
        empty = is_blank(column) if empty is None else empty & is_blank(column)
        if not empty.any():
            return None
    return empty


def _positions(header: Sequence[str]) -> dict[str, int]:
    """Where each named column is. A name that comes again is told apart by its place."""
    positions: dict[str, int] = {}
    for position, name in enumerate(header):
        while name in positions:
            name = f"{name} (column {position + 1})"
        if name:
            positions[name] = position
    return positions
