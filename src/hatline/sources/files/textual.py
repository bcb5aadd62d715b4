"""Delimited files and sheets as one table, whose columns' types come from their cells."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeAlias, TypeVar

import numpy as np
import polars as pl

from hatline.errors import BadRow, HatlineError, quoted
from hatline.options import FileOptions
from hatline.sources.columns import Column
from hatline.sources.files.base import FileSource
from hatline.sources.files.cells import converted
from hatline.sources.files.dates import parsed_dates
from hatline.sources.files.delimited import DelimitedFile
from hatline.sources.files.reading import GIVEN_FORMAT, Reading, decide, decimal_mark
from hatline.sources.files.shapes import missing_words, tally
from hatline.sources.files.totals import Totals
from hatline.sources.source import Block, Request, Role

T = TypeVar("T")
Use: TypeAlias = tuple[str, Role]  # a column, by the table's own name, and what it is wanted as


class _Misjudged(Exception):
    """A cell does not fit what the head of the file suggested."""

    def __init__(self, use: Use) -> None:
        self.use = use


class TextSource(FileSource[DelimitedFile]):
    def __init__(self, files: Sequence[DelimitedFile], options: FileOptions) -> None:
        super().__init__(files)
        self.options, self.missing = options, missing_words(options)
        self._readings: dict[Use, Reading] = {}
        self._shapes: dict[str, Counter[str]] = {}
        self._guesses: set[Use] = set()  # readings that a pass in `reduce` is putting to the test

    def resolve(self, name: str) -> str:
        own = super().resolve(name)
        for file, spelling in zip(self.files, self.spellings, strict=True):
            if spelling[own] in file.repeated:
                raise HatlineError(
                    f"{file.title} has more than one column named {quoted(own)}. Rename one."
                )
        return own

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        """Trusts the head of the file, and starts again if a later cell proves it wrong."""
        guesses = set(self._uses(request).values()) - self._readings.keys()
        self._readings |= {use: self._decide(use) for use in guesses}
        self._guesses |= guesses
        try:
            while True:
                try:
                    return super().reduce(function, merge, request)
                except _Misjudged as fault:
                    self._guesses.remove(fault.use)
                    self._survey([fault.use])
        except BaseException:
            for untested in guesses & self._guesses:
                del self._readings[untested]
            raise
        finally:
            self._guesses -= guesses

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        uses = self._uses(request)
        self.settle(request)
        dates = frozenset(name for name in uses if self._readings[uses[name]].kind == "dates")
        start = 0
        for file, spelling in zip(self.files, self.spellings, strict=True):
            positions = {name: file.positions[spelling[own]] for name, (own, _) in uses.items()}
            as_text = {positions[name] for name in uses if not self._is_plain(uses[name])}
            totals = Totals()
            for batch in file.batches(set(positions.values()) - as_text):
                columns = {
                    name: self._column(batch.to_series(positions[name]), uses[name], start)
                    for name in uses
                }
                floats = {uses[n][0]: c for n, c in columns.items() if n not in dates}
                totals.add(batch, {n: c for n, c in floats.items() if isinstance(c, np.ndarray)})
                yield partial(Block, columns, start, batch.height, self.large, dates)
                start += batch.height
            totals.check(start - 1)

    def frames(self) -> Iterator[pl.DataFrame]:
        has_row_labels = not any(file.layout.header[0] for file in self.files)
        for file, spelling in zip(self.files, self.spellings, strict=True):
            positions = {"": 0} if has_row_labels else {}
            positions |= {name: file.positions[spelling[name]] for name in self.names}
            for batch in file.batches():
                yield pl.DataFrame({name: batch.to_series(at) for name, at in positions.items()})

    def notes(self) -> list[str]:
        if self.scattered:
            return self.scattered.notes
        notes = [note for file in self.files for note in file.notes()]
        for (name, _), reading in sorted(self._readings.items(), key=lambda item: item[0]):
            if reading.patterns and not reading.patterns[0].startswith("%Y"):
                notes.append(f"Read the dates in {quoted(name)} as {quoted(reading.patterns[0])}.")
        return list(dict.fromkeys(notes))

    def warnings(self) -> list[str]:
        if self.scattered:
            return self.scattered.warnings
        doubts = [doubt for file in self.files for doubt in file.warnings()]
        numeric = {name for (name, _), r in self._readings.items() if r.kind == "numbers"}
        if self.files[0].sep == ";" and not self.options.decimal and not self._usual_mark:
            doubts += [
                f"In {self.title}, column {quoted(name)} has cells like 1.234, which were read as "
                'decimals. Give decimal="," if the point groups thousands, or else decimal=".".'
                for name in sorted(numeric)
                if self._shapes[name]["point or thousands"] and not decimal_mark(self._shapes[name])
            ]
        pattern = self.options.date_format
        if pattern and self._shapes and not any(s[GIVEN_FORMAT] for s in self._shapes.values()):
            doubts.append(f"No column used from {self.title} has dates like {quoted(pattern)}.")
        return doubts

    def _uses(self, request: Request) -> dict[str, Use]:
        return {name: (self.resolve(name), role) for name, role in request.items()}

    def _is_plain(self, use: Use) -> bool:
        """Whether Polars' own parser reads the column's numbers rightly."""
        reading = self._readings[use]
        return reading.kind == "numbers" and reading.decimal == "." and not self.options.na_values

    def _column(self, cells: pl.Series, use: Use, start: int) -> Column:
        try:
            return converted(cells, use[0], self._readings[use], self.missing, start)
        except BadRow:
            if use in self._guesses:
                raise _Misjudged(use) from None
            raise

    def settle(self, request: Request) -> None:
        """Chooses readings for a pass that cannot start again."""
        uses = set(self._uses(request).values()) - self._readings.keys()
        readings = {use: self._decide(use) for use in uses}
        firm = {use: reading for use, reading in readings.items() if self._is_firm(use, reading)}
        self._survey(list(readings.keys() - firm.keys()))
        self._readings |= firm

    def _is_firm(self, use: Use, reading: Reading) -> bool:
        """Whether a cell that does not fit the reading is a fault, whatever the rest hold."""
        name, role = use
        if role == "number" and reading.kind == "numbers":
            mark_known = self.options.decimal or self.files[0].sep == "," or self._usual_mark
            return bool(mark_known) and not self._shapes[name]["comma or thousands"]
        is_dated = bool(reading.patterns) and role != "category"
        return is_dated or (role, reading.kind) == ("text", "labels")

    def _survey(self, uses: Sequence[Use]) -> None:
        """Chooses readings from every cell of the columns."""
        shapes: dict[str, Counter[str]] = {name: Counter() for name, _ in uses}
        for frame in self.frames() if uses else ():
            for name in shapes:
                shapes[name] += self._tally(frame[name].drop_nulls().str.strip_chars().to_list())
        self._shapes |= shapes
        self._readings |= {use: replace(self._decide(use), wordy=False) for use in uses}
        for use in uses:
            if (use[1], self._readings[use].kind) == ("category", "dates") and not self._fits(use):
                self._readings[use] = Reading("labels")  # codes such as 20-45-77, or either order

    def _fits(self, use: Use) -> bool:
        try:
            for frame in self.frames():
                converted(frame[use[0]], use[0], self._readings[use], self.missing, 0)
        except BadRow:
            return False
        return True

    def _decide(self, use: Use) -> Reading:
        name, role = use
        if name not in self._shapes:
            self._shapes[name] = self._tally(self._head[name])
        shapes = self._shapes[name]
        usual_mark = None if decimal_mark(shapes) or shapes.keys() <= {"word"} else self._usual_mark
        return decide(shapes, role, self.options, usual_mark or ".")

    def _tally(self, cells: Sequence[str]) -> Counter[str]:
        shapes = tally(cells, self.missing)
        if pattern := self.options.date_format:
            shapes[GIVEN_FORMAT] = parsed_dates(pl.Series(cells, dtype=pl.String), pattern).count()
        return shapes

    @cached_property
    def _head(self) -> Mapping[str, list[str]]:
        rows, positions = self.files[0].head_rows(), self.files[0].positions
        return {name: [r[at] for r in rows if at < len(r)] for name, at in positions.items()}

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark that the head shows, across all its columns."""
        cells = [c for column in self._head.values() for c in column if "," in c or "." in c]
        return decimal_mark(tally(cells, self.missing))
