"""The description of a table's columns, which grows surer as more of their cells are seen."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import numpy as np
import polars as pl

from hatline.errors import BadRow, Quoting, listed, quoted
from hatline.linalg.double import rounded
from hatline.options import FileOptions
from hatline.sources.columns import Column, Labels, as_times
from hatline.sources.describing.dates import SERIAL
from hatline.sources.describing.kinds import USUAL_SPELLING, Reading, decide, is_firm, respelled
from hatline.sources.describing.shapes import MOST_DOSES, Evidence, missing_words
from hatline.sources.files import cells
from hatline.sources.files.grid import CellGrid
from hatline.sources.source import Role

Use: TypeAlias = tuple[str, Role]  # a column, by the table's own name, and what it is wanted as
Frames: TypeAlias = Callable[[], Iterator[pl.DataFrame]]

# How much of a column has been seen. ALL is also said of a reading that a whole pass has borne out.
FIRST_ROWS, FIRST_BATCH, ALL = range(3)


class Readings(dict[Use, Reading]):
    """A column that is looked up for the first time is described from the first rows."""

    def __init__(self, first: CellGrid, options: FileOptions) -> None:
        self.first, self.options, self.missing = first, options, missing_words(options)
        self.evidence: dict[Use, Evidence] = {}
        self.seen: dict[Use, int] = {}
        self._days: dict[Use, tuple[float, float]] = {}  # the first and last of dates
        self._marks: Evidence | None = None

    def __missing__(self, use: Use) -> Reading:
        self.evidence[use] = self._taught(self._blank(use), self.first.sample(use[0]))
        self[use], self.seen[use] = self._decided(use), FIRST_ROWS
        return self[use]

    def is_firm(self, use: Use) -> bool:
        return is_firm(self[use], self.evidence[use], use[1]) or self.seen[use] == ALL

    def survey(self, uses: Sequence[Use], frames: Frames, extent: int = ALL) -> None:
        """Describes the columns again, from the first batch or from every one."""
        evidence = {use: self._blank(use) for use in uses}
        labels: dict[Use, set[str]] = {use: set() for use in uses if use[1] == "category"}
        for frame in islice(frames() if uses else (), None if extent == ALL else 1):
            for use in uses:
                distinct = frame[use[0]].drop_nulls().unique().str.strip_chars().to_list()
                self._taught(evidence[use], distinct)
                if use in labels:
                    labels[use].update(distinct)
        self.evidence |= evidence
        for use in uses:
            reading = self._decided(use)
            if (
                use in labels
                and reading.kind != "labels"
                and not self._keeps_labels(use, reading, labels[use])
            ):
                reading = Reading("labels")
            elif extent == ALL and reading.kind == "labels":
                reading = replace(reading, wordy=False)
            self[use], self.seen[use] = reading, extent

    def column(self, series: pl.Series, use: Use) -> Column:
        """Raises BadRow for a cell that does not fit the description."""
        reading = self[use]
        is_open = reading.spelled and self.seen[use] != ALL and series.dtype == pl.String
        if is_open and not series.unique().str.contains(USUAL_SPELLING).all():
            raise BadRow(0, "another label may have the same value")
        column = cells.converted(series, use[0], reading, self.options)
        if reading.shared_unit and isinstance(column, Labels) and len(column.levels) > MOST_DOSES:
            raise BadRow(0, "there are too many values for doses")
        if reading.kind == "dates" and not isinstance(column, Labels):
            days = np.append(rounded(column), self._days.get(use, ()))
            if not np.isnan(days).all():
                self._days[use] = np.nanmin(days), np.nanmax(days)
        return column

    def notes(self) -> Iterator[str]:
        for use in sorted(self):
            start = f"Read {quoted(use[0])}"
            full, bare = (", ".join(self._ways(use, quotes)) for quotes in (True, False))
            if full:
                yield Quoting(f"{start} {full}.", f"{start} {bare}.")

    def _ways(self, use: Use, quotes_cells: bool) -> Iterator[str]:
        reading, seen = self[use], self.evidence[use]
        if use in self._days:
            is_serial = reading.patterns[0] == SERIAL
            yield (
                "as spreadsheet dates"
                if is_serial
                else f"as dates like {quoted(reading.patterns[0])}"
            )
            if quotes_cells:
                first, last = (as_times(np.array(day // 1)) for day in self._days[use])
                yield f"from {first} to {last}"
        if reading.unit:
            yield f"as numbers in {quoted(reading.unit)}" + " (24% is 0.24)" * (reading.unit == "%")
        if reading.decimal == "," and not (reading.whole or seen.stored):
            yield "with a decimal comma"
        elif seen.count("grouped point", "comma or thousands") and reading.grouped:
            yield "with commas between thousands"
        if seen.respelled:
            pair = listed([quoted(label) for label in seen.respelled])
            yield f"as written, keeping {pair if quotes_cells else 'spellings of one number'} apart"
        if reading.shared_unit:
            yield "as categories; inside I() its cells would be numbers"

    def unused_options(self) -> Iterator[str]:
        patterns = [pattern for reading in self.values() for pattern in reading.patterns]
        if self and (pattern := self.options.date_format) and pattern not in patterns:
            yield f"dates like {quoted(pattern)}"
        if self.options.first_year and not re.search("%[yD]", "".join(patterns)):
            yield "two-digit years for first_year"

    def marks(self) -> Evidence:
        """What the first rows show of decimal marks and thousands, across all their columns."""
        if self._marks is None:
            texts = (cell for row in self.first.layout.sample for cell in row.cells)
            self._marks = Evidence().add({cell for cell in texts if "," in cell or "." in cell})
        return self._marks

    def _decided(self, use: Use) -> Reading:
        return decide(self.evidence[use], *use, self.options, self.marks, self.first.sep)

    def _keeps_labels(self, use: Use, reading: Reading, labels: Collection[str]) -> bool:
        """Labels are numbers or dates only if all of them are, and no number has two spellings."""
        series = pl.Series(sorted(labels), dtype=pl.String)
        try:
            values = cells.typed(series, use[0], reading, self.options)
        except BadRow:  # codes such as 20-45-77
            return False
        self.evidence[use].respelled = respelled(series, values) if reading.spelled else ()
        return not self.evidence[use].respelled

    def _blank(self, use: Use) -> Evidence:
        return Evidence(stored=self.first.positions[use[0]] in self.first.stored_numbers)

    def _taught(self, seen: Evidence, texts: Sequence[str]) -> Evidence:
        distinct = set(texts) - self.missing
        if (pattern := self.options.date_format) and pattern != SERIAL:
            series = pl.Series(list(distinct), dtype=pl.String)
            seen.given_format += cells.dates(series, pattern).count()
        return seen.add(distinct)
