"""Delimited files and sheets as one table.

Every cell is held to the description of its column. One that does not fit has the column described
again from more of its cells, and is a fault only when all of them have been seen.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from hatline.errors import BadRow, HatlineError, quoted, setting
from hatline.linalg.double import Floats, rounded
from hatline.options import FileOptions
from hatline.sources.columns import Column, Labels
from hatline.sources.describing.kinds import Reading, decimal_mark
from hatline.sources.describing.layout import numbered, range_of
from hatline.sources.describing.summaries import Summaries, may_end_in_total
from hatline.sources.files import cells
from hatline.sources.files.base import FileSource
from hatline.sources.files.grid import CellGrid
from hatline.sources.files.readings import ALL, FIRST_BATCH, FIRST_ROWS, Readings, Use
from hatline.sources.files.spool import Spool
from hatline.sources.polars_columns import claim_polars
from hatline.sources.source import Block, Request, Role

T = TypeVar("T")

_SMALL_TABLE = 1 << 20  # bytes; in such a table it costs little to add up the unused columns too
_NEIGHBOURS = 200  # the rows that a total is expected to tower over


class _Misjudged(Exception):
    def __init__(self, use: Use, extent: int) -> None:
        self.use, self.extent = use, extent  # how much of the column must be looked at


class TextSource(FileSource[CellGrid]):
    def __init__(self, files: Sequence[CellGrid], options: FileOptions) -> None:
        super().__init__(files)
        self.options, self.readings = options, Readings(files[0], options)
        self._text = self.resolved(options.text)
        self._on_trial: set[Use] = set()  # in a pass that can start again
        self._spools: dict[frozenset[tuple[str, Role]], Spool] = {}
        self._expects_passes = False

    def resolve(self, name: str) -> str:
        first = self.files[0]
        try:
            own = name if name in first.positions else super().resolve(name)
        except HatlineError as error:
            has_header = first.layout.has_header
            if first.layout.is_comment and name in (usual := numbered(len(first.names))):
                return first.names[usual.index(name)]
            top = first.number(first.layout.top)
            if has_header and top > 1 and not (self.options.names or self.options.range):
                raise HatlineError(
                    f"{error} Those are the names in {first.line_word} {top}. If the header is "
                    f"another, give {setting('range')} from there, or from the data with "
                    f"{setting('names')}."
                ) from None
            if has_header != bool(re.fullmatch(r"V\d+", name)) or self.options.names:
                raise
            raise HatlineError(
                f"{error} If {first.line_word} {top} is {'data' if has_header else 'the header'}, "
                f"give {setting('names')} and {range_of(top + (not has_header))}."
                + (f" If it is a title, give {range_of(top + 1)}." if has_header else "")
            ) from None
        for file, spelling in zip(self.files, self.spellings, strict=True):
            if spelling[own] in file.repeated:
                raise HatlineError(
                    f"{file.title} has more than one column named {quoted(own)}. Give each its own "
                    f"with {setting('names')}, or choose among tables side by side, as in "
                    f"{setting('range', 'A1:C')}."
                )
        return own

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        seen = self.readings.seen
        trial = {use for use in self._uses(request).values() if seen.get(use) != ALL}
        self._on_trial |= set() if self.scattered else trial
        try:
            while True:
                try:
                    result = super().reduce(function, merge, request)
                except _Misjudged as fault:
                    self.readings.survey([fault.use], self.frames, fault.extent)
                else:
                    seen |= dict.fromkeys(trial, ALL)
                    return result
        finally:
            self._on_trial -= trial

    def settle(self, request: Request) -> None:
        """A pass that cannot start again has doubtful columns described from all their cells."""
        uses = set(self._uses(request).values()) - self._on_trial
        self.readings.survey([use for use in uses if not self.readings.is_firm(use)], self.frames)

    def expect_passes(self) -> None:
        self._expects_passes = True

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        """Blocks are kept if that is free, if more passes are expected, or on a second pass."""
        claim_polars()
        if self.is_part:
            return self._parsed(request)
        spool = self._spools.setdefault(frozenset(request.items()), Spool())
        if spool.readers:
            for file in self.files:
                file.file.check_unchanged()
            return iter(spool.readers)
        self.settle(request)
        is_wanted = not self.large or self._expects_passes or spool.has_passed
        return spool.keeping(self._parsed(request), is_wanted, self.large)

    def frames(self, typed: bool = False) -> Iterator[pl.DataFrame]:
        uses: list[Use] = [(n, "category") for n in self.names if typed and n not in self._text]
        readings = Readings(self.files[0], self.options)  # apart, as the notes are of the model's
        readings.survey(uses, self.frames)
        has_row_labels = not any(file.layout.header[0] for file in self.files)
        for file, spelling in zip(self.files, self.spellings, strict=True):
            positions = {"": 0} if has_row_labels else {}
            positions |= {name: file.positions[spelling[name]] for name in self.names}
            for batch, _ in file.batches({}):
                frame = {name: batch.to_series(at) for name, at in positions.items()}
                for use, reading in readings.items():
                    if reading.kind in ("numbers", "dates") and not readings.evidence[use].padded:
                        frame[use[0]] = cells.typed(frame[use[0]], use[0], reading, self.options)
                yield pl.DataFrame(frame)

    def notes(self) -> list[str]:
        if self.scattered:
            return self.scattered.notes
        return list(dict.fromkeys([*super().notes(), *self.readings.notes()]))

    def warnings(self) -> list[str]:
        unused = self.readings.unused_options()
        return [f"No column used from {self.title} has {what}." for what in unused]

    def _uses(self, request: Request) -> dict[str, Use]:
        owns = {name: self.resolve(name) for name in request}
        return {n: (own, "text" if own in self._text else request[n]) for n, own in owns.items()}

    def _parsed(self, request: Request) -> Iterator[Callable[[], Block]]:
        uses, start = self._uses(request), 0
        readings = {name: self.readings[use] for name, use in uses.items()}
        dates = frozenset(name for name in uses if readings[name].kind == "dates")
        for file, spelling in zip(self.files, self.spellings, strict=True):
            positions = {name: file.positions[spelling[own]] for name, (own, _) in uses.items()}
            as_text = {positions[name] for name in uses if readings[name].kind != "numbers"}
            numeric = {positions[n]: readings[n] for n in uses if positions[n] not in as_text}
            durations = frozenset(name for name in uses if positions[name] in file.durations)
            summed, unused = self._summed(file, numeric)
            summaries, is_suspect = Summaries(file.layout), False
            for batch, is_last in file.batches(numeric):
                series, columns = batch.get_columns(), dict[str, Column]()
                try:
                    for name, use in uses.items():
                        columns[name] = self._column(series[positions[name]], use, start)
                finally:  # a totals row is the better explanation of a cell that does not fit
                    read = {positions[name]: column for name, column in columns.items()}
                    values = {at: _floats(read.get(at, series[at]), summed[at]) for at in summed}
                    is_first = not summaries.rows
                    with file.refusing():
                        summaries.add(batch, values, is_last)
                if unused:
                    ends = [batch.head(_NEIGHBOURS).reverse()] * is_first
                    ends += [batch.tail(_NEIGHBOURS)] * is_last
                    is_suspect |= any(_may_end_in_total(rows, unused) for rows in ends)
                yield partial(Block, columns, start, batch.height, self.large, dates, durations)
                start += batch.height
            if is_suspect:
                _refuse_totals(file, summed | unused)

    def _column(self, series: pl.Series, use: Use, start: int) -> Column:
        try:
            return self.readings.column(series, use)
        except BadRow as fault:
            if use not in self._on_trial or self.readings.seen[use] == ALL:
                raise BadRow(start + fault.row, fault.problem) from None
            is_early = self.large and not start and self.readings.seen[use] == FIRST_ROWS
            raise _Misjudged(use, FIRST_BATCH if is_early else ALL) from None

    def _summed(
        self, file: CellGrid, numeric: dict[int, Reading]
    ) -> tuple[dict[int, Reading], dict[int, Reading]]:
        """The columns that are added up in the search for totals, and those only glanced at."""
        if self.options.range:
            return {}, {}
        places = [at for at in file.positions.values() if at in file.layout.numeric]
        if not (places := [at for at in places if at not in numeric]):
            return {at: reading for at, reading in numeric.items() if not reading.spelled}, {}
        mark = self.options.decimal or decimal_mark(self.readings.marks()) or "."
        others = dict.fromkeys(places, Reading("numbers", mark, grouped=True))
        if file.size <= _SMALL_TABLE:
            return numeric | others, {}
        return {at: reading for at, reading in numeric.items() if not reading.spelled}, others


def _may_end_in_total(rows: pl.DataFrame, columns: dict[int, Reading]) -> bool:
    """The columns are text, with one reading for all, so that they are parsed in one call."""
    values = _floats(pl.concat(map(rows.to_series, columns)), next(iter(columns.values())))
    return may_end_in_total(rows, values.reshape(len(columns), rows.height).T)


def _refuse_totals(file: CellGrid, columns: dict[int, Reading]) -> None:
    """A pass of its own, for a large file that shows a sign of one in a column that is not used."""
    summaries = Summaries(file.layout)
    for batch, is_last in file.batches({}):
        values = {at: _floats(batch.to_series(at), columns[at]) for at in columns}
        with file.refusing():
            summaries.add(batch, values, is_last)


def _floats(column: Column | pl.Series, reading: Reading) -> Floats:
    """NaN stands for whatever is not a number."""
    if isinstance(column, Labels):
        return np.full(len(column.codes), np.nan)
    if not isinstance(column, pl.Series):
        return rounded(column)
    if column.dtype == pl.String:
        column = cells.numbers(column.str.strip_chars(), reading)
    return column.to_numpy().astype(float, copy=False)
