"""One file of delimited text, handed to Polars a piece at a time.

Reading the pieces here keeps memory flat, fixes the blocks' boundaries, and lets each piece be
checked for what Polars would pass over.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import NamedTuple
from unicodedata import normalize

import polars as pl

from hatline.errors import HatlineError, counted, listed
from hatline.sources.files.faults import (
    joined_rows,
    refuse_extra_cells,
    short_row,
    with_regular_quotes,
)
from hatline.sources.files.layout import find_layout
from hatline.sources.files.records import BadLine, records
from hatline.sources.files.stored import damaged
from hatline.sources.files.text import Text
from hatline.sources.lazy import BLOCK_CELLS, POLARS_ERRORS, claim_polars, first_line
from hatline.threads import in_order

_HEAD = 1 << 15
_HEAD_LINES = 20
_LARGEST_PIECE = 8 << 20


class _Parsed(NamedTuple):
    rows: pl.DataFrame
    empty_rows: int
    doubts: dict[str, tuple[int, BadLine]]  # by kind, each with the number of its piece


class DelimitedFile:
    def __init__(self, text: Text, sep: str | None) -> None:
        self.text, self.title, self.size = text, text.title, text.size
        head = self._head()
        if "\0" in head:
            line = head.count("\n", 0, head.index("\0")) + 1
            raise HatlineError(
                f"{text.place(line)}: there is a NUL character, which is not text. Remove it, "
                'or if the file is in UTF-16, give encoding="utf-16".'
            )
        with self._placing_faults(None):
            layout = find_layout(head, sep)
        if layout is None:
            raise HatlineError(f"{self.title} is empty.")
        self.layout, self.sep = layout, layout.sep
        header = [normalize("NFC", name) for name in layout.header]
        self.positions = _positions(header)
        self.names: Sequence[str] = list(self.positions)
        self.repeated = {header[at] for name, at in self.positions.items() if name != header[at]}
        cells = head.count(self.sep) + head.count("\n") + 1
        self._piece_size = min(BLOCK_CELLS * len(head) // cells + 1, _LARGEST_PIECE)
        self.expected_rows = self.size * head.count("\n") // len(head)
        self._empty_rows = 0
        self._doubts: dict[str, tuple[int, BadLine]] = {}

    def head_rows(self) -> list[list[str]]:
        rows = records(self._head(), self.sep)
        return [row.cells for row in rows if row.line >= self.layout.first_line]

    def batches(self, numeric: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        """The rows that are not empty, as text, in at least one batch.

        The columns at the positions `numeric` come as floats wherever that is safe.
        """
        claim_polars()
        pieces = self._pieces()
        tasks = (
            partial(self._parsed, piece, index, numeric)
            for index, piece in enumerate(chain([next(pieces, "")], pieces))
        )
        empty_rows = 0
        for batch, skipped, doubts in in_order(tasks):
            empty_rows, self._doubts = empty_rows + skipped, doubts | self._doubts
            yield batch
        self._empty_rows = empty_rows

    def count(self) -> int:
        return sum(batch.height for batch in self.batches())

    def locate(self, row: int) -> str:
        for index, piece in enumerate(self._pieces()):
            height = self._parsed(piece, index, ()).rows.height
            if row < height:
                filled = (record for record in records(piece, self.sep) if record.extent)
                return self._place(index, next(islice(filled, row, None)).line)
            row -= height
        return self.title

    def notes(self) -> list[str]:
        layout, notes = self.layout, self.text.notes()
        if layout.lines_above:
            lines = counted(layout.lines_above, "line")
            notes.append(f"Skipped {lines} above the header of {self.title}.")
        if self._empty_rows:
            notes.append(f"Skipped {counted(self._empty_rows, 'empty row')} in {self.title}.")
        if unnamed := [f"column {at + 1}" for at, name in enumerate(layout.header) if not name]:
            notes.append(f"Left out {listed(unnamed)} of {self.title}, for having no name.")
        return notes

    def warnings(self) -> list[str]:
        return [self._placed(index, doubt) for index, doubt in self._doubts.values()]

    def _head(self) -> str:
        head = ""
        for piece in self.text.pieces(_HEAD):
            head += piece
            if len(head) > _LARGEST_PIECE or (
                len(head) >= _HEAD and head.strip().count("\n") > _HEAD_LINES
            ):
                break
        return head.lstrip("\ufeff")

    def _pieces(self) -> Iterator[str]:
        return self.text.pieces(self._piece_size, skip=self.layout.first_line)

    def _parsed(self, piece: str, index: int, numeric: Collection[int]) -> _Parsed:
        with self._placing_faults(index):
            data, spans_lines = with_regular_quotes(piece, self.sep)
            batch, width = self._with_floats(data, numeric), len(self.layout.header)
            if batch is None:
                batch = self._as_text(data, piece)
            if not all(_blank(spare).all() for spare in batch.get_columns()[width:]):
                refuse_extra_cells(piece, self.sep, width)
        empty = _empty_rows(batch)
        rows = batch[:, :width] if empty is None else batch[:, :width].filter(~empty)
        doubts = {
            "joined": joined_rows(piece, self.sep) if spans_lines else None,
            "short": short_row(piece, self.sep, width) if self._is_padded(piece, rows) else None,
        }
        found = {kind: (index, doubt) for kind, doubt in doubts.items() if doubt}
        return _Parsed(rows, batch.height - rows.height, found)

    def _with_floats(self, data: bytes, numeric: Collection[int]) -> pl.DataFrame | None:
        if not numeric:
            return None
        try:
            batch = self._read(data, numeric)
        except POLARS_ERRORS:
            return None
        largest = (batch.to_series(position).abs().max() for position in numeric)
        rounded = any(isinstance(size, float) and 2.0**53 <= size <= 2.0**64 for size in largest)
        # Once parsed, a row of NA cannot be told from an empty one.
        return None if rounded or (b"N" in data and _empty_rows(batch) is not None) else batch

    def _as_text(self, data: bytes, piece: str) -> pl.DataFrame:
        try:
            return self._read(data)
        except POLARS_ERRORS:
            refuse_extra_cells(piece, self.sep, len(self.layout.header))
        try:
            return self._read(data, truncate=True)
        except POLARS_ERRORS as error:
            raise damaged(self.title, first_line(error)) from None

    def _read(
        self, data: bytes, numeric: Collection[int] = (), truncate: bool = False
    ) -> pl.DataFrame:
        # Every column is parsed, as selecting some turns off Polars' checks of the rest.
        schema = {
            f"{at}": pl.Float64 if at in numeric else pl.String for at in range(self.layout.fields)
        }
        # Polars takes the width, and any compression, from the first line: so it gets one of ours.
        header = self.sep.join(f'"{name}"' for name in schema).encode() + b"\n"
        return pl.read_csv(
            header + data,
            schema=schema,
            separator=self.sep,
            null_values={f"{at}": "NA" for at in numeric} if numeric and b"N" in data else None,
            truncate_ragged_lines=truncate,
            infer_schema_length=0,
        )

    def _is_padded(self, piece: str, rows: pl.DataFrame) -> bool:
        """Whether Polars may have filled out a short row, which it does without a word."""
        if not rows.to_series(rows.width - 1).has_nulls():
            return False
        texts = (column for column in rows if '"' in piece and column.dtype == pl.String)
        in_cells = sum(column.str.count_matches(self.sep, literal=True).sum() for column in texts)
        return piece.count(self.sep) - int(in_cells) != rows.height * (self.layout.fields - 1)

    def _placed(self, index: int | None, fault: BadLine) -> str:
        return f"{self._place(index, fault.line)}: {fault.problem}"

    def _place(self, index: int | None, line: int) -> str:
        """The place of a line within a piece, or within the head if there is no index."""
        if index is not None:
            earlier = islice(self._pieces(), index)
            line += self.layout.first_line + sum(piece.count("\n") for piece in earlier)
        return self.text.place(line + 1)

    @contextmanager
    def _placing_faults(self, index: int | None) -> Iterator[None]:
        try:
            yield
        except BadLine as fault:
            raise HatlineError(self._placed(index, fault)) from None


def _positions(header: Sequence[str]) -> dict[str, int]:
    """Where each named column is. A name that comes again is told apart by its place."""
    positions: dict[str, int] = {}
    for position, name in enumerate(header):
        while name in positions:
            name = f"{name} (column {position + 1})"
        if name:
            positions[name] = position
    return positions


def _blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    # Python strips four control characters that Polars does not, and line numbers rest on both.
    return ~column.str.contains(r"[^\s\x1c-\x1f]").fill_null(False)


def _empty_rows(batch: pl.DataFrame) -> pl.Series | None:
    """Which rows have no cell filled, or None if there is none."""
    empty = None
    for column in sorted(batch, key=lambda column: column.dtype == pl.String):
        empty = _blank(column) if empty is None else empty & _blank(column)
        if not empty.any():
            return None
    return empty
