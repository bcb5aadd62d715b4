"""One file of delimited text, handed to Polars a piece at a time.

Reading the pieces here keeps memory flat, fixes the blocks' boundaries, and lets each piece be
checked for what Polars would pass over.
"""

import csv
import io
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from hatline.errors import HatlineError, counted, quoted, setting
from hatline.options import FileOptions
from hatline.sources.describing.ending import Doubt, is_blank, is_footnote
from hatline.sources.describing.kinds import Reading
from hatline.sources.describing.layout import range_of
from hatline.sources.describing.records import BLANKS, Record, records, single_spaced
from hatline.sources.describing.separator import split_head
from hatline.sources.describing.shapes import missing_words
from hatline.sources.describing.span import span_of
from hatline.sources.files.grid import CellBatch, CellGrid, empty_in
from hatline.sources.files.stored import StoredFile
from hatline.sources.files.text import Text
from hatline.sources.lazy import BLOCK_CELLS
from hatline.sources.polars_columns import POLARS_ERRORS, claim_polars
from hatline.threads import in_order

_HEAD, _HEAD_LINES = 1 << 15, 20
_LARGEST_PIECE = 8 << 20
_MOST_COLUMNS = 1_000_000


class DelimitedFile(CellGrid):
    def __init__(self, file: StoredFile, options: FileOptions) -> None:
        super().__init__(file, options)
        self.text, self.span, self.size = Text(file, options.encoding), span_of(options), file.size
        head = self._head()
        self.sep, rows = split_head(head, options.sep, self.span.top)
        self.describe(rows)
        self._mark = " " if self.sep == BLANKS else self.sep
        self._end = self.span.left + len(self.layout.header)
        self._fields = max([self._end, *(len(row.cells) for row in self.layout.sample)])
        lines = head.count("\n") + 1
        self._piece_size = min(BLOCK_CELLS * len(head) // (lines * self._end) + 1, _LARGEST_PIECE)
        self.expected_rows = self.size * lines // len(head)

    def raw_batches(self, numeric: Mapping[int, Reading]) -> Iterator[CellBatch]:
        claim_polars()
        return in_order(self._tasks(numeric))

    def line_of(self, row: int) -> int:
        line = self.layout.first_line
        for piece in self._pieces():
            lines = piece.count(b"\n")
            if row <= lines or b'"' in piece or not self._is_full(piece):
                for record in self._records(piece):
                    if any(record.cells[self.span.left : self._end]) and (row := row - 1) < 0:
                        return line + record.line
            else:
                row -= lines
            line += lines
        return line

    def _is_full(self, piece: bytes) -> bool:
        """Whether every line surely starts with a cell, which saves splitting them."""
        starts = np.frombuffer(b"\n" + piece, np.uint8)
        starts = starts[1:][starts[:-1] == ord("\n")]
        is_cell = (starts > ord(" ")) & (starts < 0x80) & (starts != ord(self._mark))
        return not self.span.left and bool(is_cell.all())

    def _head(self) -> str:
        head = ""
        for piece in self.text.pieces(_HEAD, self.span.top):
            head += self.text.decoded(piece)
            rows = head.rpartition("\n#")[2]  # comments may go on for long
            if len(head) > _LARGEST_PIECE or rows.strip().count("\n") > _HEAD_LINES:
                break
        if "\0" in head:
            line = self.span.top + head.count("\n", 0, head.index("\0"))
            raise HatlineError(
                f"{self.place(line)}: there is a NUL character, which is not text. "
                f"If the file is in UTF-16, give {setting('encoding', 'utf-16')}."
            )
        if len(head) > _MOST_COLUMNS and max(map(_most_fields, head.split("\n"))) > _MOST_COLUMNS:
            raise HatlineError(f"{self.title} has a line of more than {_MOST_COLUMNS:,} fields.")
        return head

    def _pieces(self) -> Iterator[bytes]:
        size = min(self._piece_size, self.size + 1)  # a buffer costs time even if it is not filled
        for piece in self.text.pieces(size, self.layout.first_line, self.span.bottom):
            yield single_spaced(self.text.decoded(piece)).encode() if self.sep == BLANKS else piece

    def _records(self, piece: bytes) -> Iterator[Record]:
        return records(self.text.decoded(piece), self._mark)

    def _tasks(self, numeric: Mapping[int, Reading]) -> Iterator[Callable[[], CellBatch]]:
        types = {
            self.span.left + at: pl.Float64() if reading.decimal else pl.Int64()
            for at, reading in numeric.items()
            if reading.decimal != "," and not (reading.unit or reading.spelled)
            if at < len(self.layout.header)
        }
        whole = [at for at in types if numeric[at - self.span.left].whole]
        pieces, index = self._pieces(), 0
        piece = next(pieces)
        for index, following in enumerate(pieces, 1):
            yield partial(self._parsed, piece, index - 1, types, whole, False)
            piece = following
        yield partial(self._parsed, self._without_footnotes(piece), index, types, whole, True)

    def _without_footnotes(self, piece: bytes) -> bytes:
        end = cut = len(piece)
        self.footnotes = 0
        while end and not self.options.range:
            start = piece.rfind(b"\n", 0, end - 1) + 1
            if piece.count(b'"', start, end) % 2 and piece.count(b'"', 0, start) % 2:
                start = piece.rfind(b"\n", 0, piece.rfind(b'"', 0, start)) + 1  # one long cell
            row = next(self._records(piece[start:end]))
            if row.filled and not is_footnote(row, self.layout):
                break
            cut, end = start if row.filled else cut, start
            self.footnotes += bool(row.filled)
        return piece[:cut]

    def _parsed(
        self,
        piece: bytes,
        index: int,
        types: Mapping[int, pl.DataType],
        whole: list[int],
        is_last: bool,
    ) -> CellBatch:
        """Polars reads a regular piece. Any other is checked and rewritten for it first."""
        batch = None
        if self._has_regular_quotes(piece):
            batch = self._read(piece, types) if types else None
            if batch is None or _has_lost(batch, piece, whole):
                batch = self._read(piece, {})
        if batch is None or not self._is_even(batch, piece):
            batch = self._read(self._rewritten(piece, index), {})
            assert batch is not None
        batch = batch.rechunk()
        inside = batch.width == self._end and not self.span.left
        return CellBatch(batch if inside else batch[:, self.span.left : self._end], is_last)

    def _read(self, piece: bytes, types: Mapping[int, pl.DataType]) -> pl.DataFrame | None:
        schema = {f"{at}": types.get(at, pl.String()) for at in range(self._fields)}
        has_gaps = types and b"N" in piece and "NA" in missing_words(self.options)
        # Polars takes the width, and any compression, from the start. A line of ours settles both,
        # at the cost of a copy.
        is_bare = bool(types) and not piece.startswith((b"x", b"(", b"\x1f"))
        header = b"" if is_bare else self._mark.join(schema).encode() + b"\n"
        try:  # every column is parsed, as selecting some turns off Polars' checks of the rest
            return pl.read_csv(
                header + piece,
                has_header=not is_bare,
                schema=schema,
                separator=self._mark,
                null_values={f"{at}": "NA" for at in types} if has_gaps else None,
                infer_schema_length=0,
            )
        except POLARS_ERRORS:
            return None

    def _has_regular_quotes(self, piece: bytes) -> bool:
        """Whether all quotes enclose whole cells, and none has lines that look like rows."""
        if b'"' not in piece:
            return True
        codes = np.frombuffer(b"\n" + piece + b"\n", np.uint8)
        quotes = np.flatnonzero(codes == ord('"'))
        outer = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
        if not np.isin(outer, list(f'{self._mark}\n"'.encode())).all():
            return False
        places = np.searchsorted(quotes, np.flatnonzero(codes == ord("\n")))
        closing, line_ends = np.unique(places[places % 2 == 1], return_counts=True)
        mark = self._mark.encode()
        return not len(quotes) % 2 and all(
            piece.count(mark, quotes[at - 1], quotes[at] - 1) != count * (self._fields - 1)
            for at, count in zip(closing.tolist(), line_ends.tolist(), strict=True)
        )

    def _is_even(self, batch: pl.DataFrame, piece: bytes) -> bool:
        """Whether no row has a cell too many, or too few, which Polars would fill in silence."""
        spare = batch.get_columns()[self._end :] if self.span.right is None else []
        if not all(is_blank(column).all() for column in spare):
            return False
        if self.options.range or not batch.to_series(self._end - 1).has_nulls():
            return True
        texts = (column for column in batch if b'"' in piece and column.dtype == pl.String)
        in_cells = sum(column.str.count_matches(self._mark, literal=True).sum() for column in texts)
        marks = piece.count(self._mark.encode()) - int(in_cells)
        if marks == batch.height * (self._fields - 1):
            return True
        # An empty line has none. Within quotes it is no row, so it cannot be counted there.
        empty_lines = 0 if b'"' in piece else piece.split(b"\n")[:-1].count(b"")
        return marks == (batch.height - empty_lines) * (self._fields - 1)

    def _rewritten(self, piece: bytes, index: int) -> bytes:
        rows, text = [], io.StringIO()
        for row in self._records(piece):
            if problem := self._fault_in(row):
                earlier = sum(each.count(b"\n") for each in islice(self._pieces(), index))
                line = self.layout.first_line + earlier + row.line
                if line == self.layout.first_line and row.extent < self._end:
                    raise self.refusal(Doubt(0, problem.removesuffix(".")))
                if line == self.layout.first_line and row.extent > self._end:
                    raise HatlineError(f"{self.place(line)}: {problem}")
                top, is_narrow = self.layout.top + 1, row.extent <= self._end
                raise HatlineError(
                    f"{self.place(line)}: {problem} Give {range_of(top, line)} if the table ends "
                    "above it"
                    + (f", or {range_of(top)} to take it as it stands." if is_narrow else ".")
                )
            rows.append(row.cells[: self._end] if row.filled else [])
        csv.writer(text, delimiter=self._mark, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()

    def _fault_in(self, row: Record) -> str | None:
        count, width = len(row.cells), counted(len(self.layout.header), "column")
        if row.extent > self._end and self.span.right is None:
            return (
                f"the row {quoted(row.text)} has {row.extent} fields, but the table has {width}. "
                f"A cell that holds {quoted(self._mark)} needs quotes, unless {setting('sep')} is "
                "wrong. To leave out further columns, give the cells, as in "
                f"{setting('range', 'A1:C')}."
                + " For columns of fixed width, fit what pandas.read_fwf(path) gives."
                * (self.sep == BLANKS)
            )
        if self.options.range or not row.filled:
            return None
        if count < self._end:
            return (
                f"the row {quoted(row.text)} has {counted(count, 'field')}, but the table has "
                f"{width}, so it may be cut short or belong to something else."
            )
        lines = row.text.split("\n")
        if len(lines) > 1 and all(line.count(self._mark) == count - 1 > 0 for line in lines):
            return "a quote, which may be a stray one, opens a cell whose lines look like rows."
        return None


def _most_fields(line: str) -> int:
    return 1 + max(map(line.count, ",;|\t "))


def _has_lost(batch: pl.DataFrame, piece: bytes, whole: list[int]) -> bool:
    """Whether parsing rounded a long whole number, or made a row of NA look like an empty one."""
    columns = (batch.to_series(at) for at in whole)
    largest = (column.abs().max() for column in columns if column.dtype == pl.Float64)
    if any(isinstance(size, float) and 2.0**53 <= size <= 2.0**64 for size in largest):
        return True
    return empty_in(batch) is not None and b"N" in piece
