"""Delimited files and sheets as one table, whose columns' kinds come from their cells.

A column is described from its first cells, and every cell is held to that description. One that
does not fit has the column described again from more of them, and is a fault only after all.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl

from hatline.errors import BadRow, HatlineError, listed, quoted
from hatline.linalg.double import Floats, rounded
from hatline.options import FileOptions
from hatline.sources.columns import Column, Labels, as_times
from hatline.sources.describing.ending import Doubt, Summaries
from hatline.sources.describing.kinds import Reading, decide, decimal_mark, respelled
from hatline.sources.describing.shapes import Evidence, missing_words
from hatline.sources.files import cells
from hatline.sources.files.base import FileSource
from hatline.sources.files.grid import Grid
from hatline.sources.files.spool import Spool
from hatline.sources.polars_columns import claim_polars
from hatline.sources.source import Block, Request, Role

T = TypeVar("T")
Use: TypeAlias = tuple[str, Role]  # a column, by the table's own name, and what it is wanted as

# How much of a column has been seen. ALL is also said of a reading that a whole pass has borne out.
FIRST_ROWS, FIRST_BATCH, ALL = range(3)
_SMALL = 1 << 20  # bytes; in such a table every column is searched for sums, used or not
_USUAL_SPELLING = r"^(-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9]|0)(\.0)?$|^\D*$"


class _Misjudged(Exception):
    def __init__(self, use: Use) -> None:
        self.use = use


class TextSource(FileSource[Grid]):
    def __init__(self, files: Sequence[Grid], options: FileOptions) -> None:
        super().__init__(files)
        self.options, self.missing = options, missing_words(options)
        self._text = self.resolved(options.text)
        self._evidence: dict[str, Evidence] = {}
        self._readings: dict[Use, Reading] = {}
        self._seen: dict[Use, int] = {}
        self._on_trial: set[Use] = set()  # in a pass that can start again
        self._spools: dict[frozenset[tuple[str, Role]], Spool] = {}
        self._expects_passes = False
        self._dates: dict[str, tuple[float, float]] = {}

    def resolve(self, name: str) -> str:
        first = self.files[0]
        try:
            own = super().resolve(name)
        except HatlineError as error:
            if first.layout.has_header == bool(re.fullmatch(r"V\d+", name)):
                top = first.number(first.layout.top)
                other = "data, give names" if first.layout.has_header else "the header, give names"
                raise HatlineError(
                    f"{error} If {first.line_word} {top} is {other} and "
                    f'range="{top + (not first.layout.has_header)}:".'
                ) from None
            raise
        for file, spelling in zip(self.files, self.spellings, strict=True):
            if spelling[own] in file.repeated:
                raise HatlineError(
                    f"{file.title} has more than one column named {quoted(own)}. Give each its own "
                    'with names, or choose among tables side by side, as in range="A1:C".'
                )
        return own

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        trial = {use for use in self._uses(request).values() if self._seen.get(use) != ALL}
        self._on_trial |= trial
        try:
            while True:
                try:
                    result = super().reduce(function, merge, request)
                except _Misjudged as fault:
                    self._survey([fault.use], self._seen[fault.use] + 1)
                else:
                    self._seen |= dict.fromkeys(trial, ALL)
                    return result
        finally:
            self._on_trial -= trial

    def settle(self, request: Request) -> None:
        """A pass that cannot start again has doubtful columns described from all their cells."""
        uses = set(self._uses(request).values())
        for use in uses:
            self._reading(use)
        trusted = set() if self.scattered else self._on_trial
        self._survey([use for use in uses - trusted if not self._is_firm(use)], ALL)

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

    def _parsed(self, request: Request) -> Iterator[Callable[[], Block]]:
        uses, start = self._uses(request), 0
        dates = frozenset(name for name in uses if self._readings[uses[name]].kind == "dates")
        for file, spelling in zip(self.files, self.spellings, strict=True):
            positions = {name: file.positions[spelling[own]] for name, (own, _) in uses.items()}
            readings = {name: self._readings[uses[name]] for name in uses}
            numeric = {positions[n]: r for n, r in readings.items() if r.kind == "numbers"}
            for name in (name for name in uses if readings[name] != numeric.get(positions[name])):
                numeric.pop(positions[name], None)
            summed = {} if self.options.range else self._summed(file, spelling) | numeric
            summaries = Summaries()
            durations = frozenset(name for name in uses if positions[name] in file.durations)
            for batch, is_last in file.batches(numeric):
                series = batch.get_columns()
                try:
                    values = {at: _floats(series[at], reading) for at, reading in summed.items()}
                    summaries.add(batch, values, is_last)
                except Doubt as doubt:
                    raise file.refusal(doubt) from None
                columns = {n: self._column(series[positions[n]], uses[n], start) for n in uses}
                for name in dates:
                    self._note_dates(uses[name][0], columns[name])
                yield partial(Block, columns, start, batch.height, self.large, dates, durations)
                start += batch.height

    def frames(self, typed: bool = False) -> Iterator[pl.DataFrame]:
        uses: list[Use] = [(name, "category") for name in self.names if typed]
        self._survey([use for use in uses if use[0] not in self._text], ALL)
        readings = {use[0]: self._readings[use] for use in uses if use in self._readings}
        has_row_labels = not any(file.layout.header[0] for file in self.files)
        for file, spelling in zip(self.files, self.spellings, strict=True):
            positions = {"": 0} if has_row_labels else {}
            positions |= {name: file.positions[spelling[name]] for name in self.names}
            for batch, _ in file.batches({}):
                frame = {name: batch.to_series(at) for name, at in positions.items()}
                for name, reading in readings.items():
                    if reading.kind in ("numbers", "dates") and not self._evidence[name].padded:
                        frame[name] = cells.typed(frame[name], name, reading, self.options)
                yield pl.DataFrame(frame)

    def notes(self) -> list[str]:
        if self.scattered:
            return self.scattered.notes
        notes = super().notes()
        for (name, role), reading in sorted(self._readings.items(), key=lambda item: item[0]):
            column = quoted(name)
            if reading.patterns and name in self._dates:
                first, last = (as_times(np.array(day // 1)) for day in self._dates[name])
                pattern = quoted(reading.patterns[0])
                notes.append(f"Read {column} as dates like {pattern}, from {first} to {last}.")
            if reading.kind == "numbers" and not reading.whole and reading.decimal == ",":
                notes.append(f"Read {column} with a decimal comma.")
            elif reading.grouped and not reading.whole and not self.options.decimal:
                notes.append(f"Read {column} with a decimal point, and commas between thousands.")
            if reading.unit:
                scale = ": 24% is 0.24" * (reading.unit == "%")
                notes.append(f"Read {column} as numbers in {quoted(reading.unit)}{scale}.")
            if role == "category" and (pair := self._evidence[name].respelled):
                notes.append(
                    f"Kept {listed(list(map(quoted, pair)))} apart, as labels in {column}."
                )
        return list(dict.fromkeys(notes))

    def warnings(self) -> list[str]:
        if self.scattered:
            return self.scattered.warnings
        patterns = [pattern for reading in self._readings.values() for pattern in reading.patterns]
        doubts, pattern = [], self.options.date_format
        if pattern and self._readings and pattern not in patterns:
            doubts.append(f"No column used from {self.title} has dates like {quoted(pattern)}.")
        if self.options.first_year and not re.search("%[yD]", "".join(patterns)):
            doubts.append(f"No column used from {self.title} has two-digit years for first_year.")
        return doubts

    def _uses(self, request: Request) -> dict[str, Use]:
        uses: dict[str, Use] = {}
        for name, role in request.items():
            own = self.resolve(name)
            uses[name] = own, "text" if own in self._text else role
        return uses

    def _column(self, series: pl.Series, use: Use, start: int) -> Column:
        reading, is_final = self._readings[use], self._seen[use] == ALL
        try:
            if reading.spelled and not is_final and series.dtype == pl.String:
                distinct = series.unique()
                if not distinct.str.contains(_USUAL_SPELLING).all():
                    raise BadRow(0, "another label may have the same value")
            return cells.converted(series, use[0], reading, self.options)
        except BadRow as fault:
            if use in self._on_trial and not is_final:
                raise _Misjudged(use) from None
            raise BadRow(start + fault.row, fault.problem) from None

    def _summed(self, file: Grid, spelling: Mapping[str, str]) -> dict[int, Reading]:
        """Enough of a reading to add up each column of a small table."""
        reading = Reading("numbers", self.options.decimal or self._usual_mark or ".", grouped=True)
        return dict.fromkeys(file.layout.numeric if file.size < _SMALL else (), reading)

    def _note_dates(self, name: str, column: Column) -> None:
        days = np.empty(0) if isinstance(column, Labels) else rounded(column)
        days = np.append(days[days == days], self._dates.get(name, ()))
        if len(days):
            self._dates[name] = days.min(), days.max()

    def _reading(self, use: Use) -> Reading:
        if use not in self._readings:
            if use[0] not in self._evidence:
                self._evidence[use[0]] = self._with(
                    self._blank(use[0]), self.files[0].sample(use[0])
                )
            self._readings[use], self._seen[use] = self._decided(use), FIRST_ROWS
        return self._readings[use]

    def _decided(self, use: Use) -> Reading:
        seen = self._evidence[use[0]]
        mark = None if decimal_mark(seen) or not seen.units else self._usual_mark
        return decide(seen, use[1], self.options, mark, self.files[0].sep)

    def _is_firm(self, use: Use) -> bool:
        """Whether a cell that does not fit the reading is a fault, whatever the rest hold."""
        (name, role), reading = use, self._readings[use]
        if self._seen[use] == ALL or role == "text":
            return True
        if role == "number" and reading.kind == "numbers" and not reading.wordy:
            return bool(reading.decimal) and not self._evidence[name].shapes["comma or thousands"]
        return role == "date" and bool(reading.patterns)

    def _survey(self, uses: Sequence[Use], extent: int) -> None:
        """Describes the columns again, from the first batch or from every one."""
        evidence = {name: self._blank(name) for name, _ in uses}
        labels: dict[str, set[str]] = {name: set() for name, role in uses if role == "category"}
        for frame in islice(self.frames() if uses else (), None if extent == ALL else 1):
            for name, seen in evidence.items():
                distinct = frame[name].drop_nulls().unique().str.strip_chars().to_list()
                self._with(seen, distinct)
                labels.get(name, set()).update(distinct)
        self._evidence |= evidence
        for use in uses:
            reading = self._decided(use)
            if use[1] == "category" and reading.kind != "labels":
                reading = self._as_category(
                    use[0], reading, pl.Series(list(labels[use[0]]), dtype=pl.String)
                )
            if extent == ALL and reading.kind == "labels":
                reading = replace(reading, wordy=False)
            self._readings[use], self._seen[use] = reading, extent

    def _as_category(self, name: str, reading: Reading, labels: pl.Series) -> Reading:
        """Labels are numbers or dates only if all of them are, and no number has two spellings."""
        with suppress(BadRow):  # codes such as 20-45-77
            cells.converted(labels, name, reading, self.options)
            if reading.kind == "numbers":
                self._evidence[name].respelled = respelled(labels, cells.numbers(labels, reading))
            if not self._evidence[name].respelled:
                return reading
        return Reading("labels")

    def _blank(self, name: str) -> Evidence:
        first = self.files[0]
        return Evidence(stored=first.positions[name] in first.stored_numbers)

    def _with(self, seen: Evidence, texts: Sequence[str]) -> Evidence:
        distinct = set(texts) - self.missing
        if pattern := self.options.date_format:
            seen.given_format += cells.dates(
                pl.Series(list(distinct), dtype=pl.String), pattern
            ).count()
        return seen.add(distinct)

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark that the first rows show, across all their columns."""
        rows = self.files[0].layout.sample
        marked = {cell for row in rows for cell in row.cells if "," in cell or "." in cell}
        return decimal_mark(Evidence().add(marked))


def _floats(series: pl.Series, reading: Reading) -> Floats:
    """NaN stands for whatever is not a number."""
    values = (
        cells.numbers(series.str.strip_chars(), reading) if series.dtype == pl.String else series
    )
    return values.to_numpy().astype(float, copy=False)
