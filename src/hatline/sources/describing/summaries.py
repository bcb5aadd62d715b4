"""Rows that sum up the others: totals, subtotals, means and the like."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from hatline.errors import quoted
from hatline.linalg.double import Floats
from hatline.sources.describing.ending import Doubt, may_be_summary
from hatline.sources.describing.layout import Layout
from hatline.sources.describing.shapes import holds_value

_SUM = r"(?:grand ?|sub-?)?tota(?:l[es]?|al|ux)|sum[am]?e?|somme|(?:ins)?gesamt|overall|合计|合計"
_MEAN = "means?|averages?|avg|moyenne|mittelwert|promedio"
_SPREAD = r"median|m(?:in|ax)imum|variance|st(?:andar)?d?\.? ?(?:dev|err)\w*"
_is_summary = re.compile(
    rf"(?i:(?:^\W*|\s(?=\w+\W*$))(?:{_SUM}|{_MEAN}|{_SPREAD})\b)|^All( [a-z]+| \w+s)?$"
).search
_is_only_summary = re.compile(rf"(?i:\W*(?:{_SUM}|{_MEAN})\W*)|All( [a-z]+)?").fullmatch

_ROWS_AT_THE_END = 8
_ROWS_AT_THE_TOP = 300  # searched for subtotals in any file
_LABEL_COLUMNS = 4  # and its label in one of the first few columns of text
_FEWEST_ROWS_SUMMED = 4  # fewer add up to the next too often by chance
_COLUMNS_A_COINCIDENCE = 20  # in a wide table of rounded figures, some sums match by chance
_CENTRAL = 0.003  # standard deviations: one row in 400 is so near the mean of a column
_TOWERING = 3  # a total of many rows is at least this many times the largest of its neighbours
_EXACT, _PRINTED = 1e-9, 1e-3  # how near a sum must be, without a label and with one

Cells = Sequence[object]


class Summaries:
    """Watches a table's rows go by, for those that sum up the others."""

    def __init__(self, layout: Layout) -> None:
        others = (at for at in range(1, len(layout.header)) if at not in layout.numeric)
        self.labels = [0, *islice(others, _LABEL_COLUMNS)]
        self.rows, self.starts_with_words = 0, 0 not in layout.numeric
        self.sums: Floats | float = 0.0
        self.counts: Floats | float = 0.0
        self.first: tuple[Cells, Floats] | None = None

    def add(self, batch: pl.DataFrame, numbers: Mapping[int, Floats], is_last: bool) -> None:
        """`numbers` are some of its columns, the same ones each time."""
        if not (numbers and batch.height):
            self.rows += batch.height
            return
        with np.errstate(all="ignore"):
            sums = np.array([column.sum() for column in numbers.values()])
            counts = np.full(len(sums), float(batch.height))
            for at, column in enumerate(numbers.values() if np.isnan(sums).any() else ()):
                sums[at], counts[at] = np.nansum(column), (column == column).sum()
            self.sums, self.counts = self.sums + sums, self.counts + counts
            if not self.rows:
                self.first = batch.row(0), np.array([column[0] for column in numbers.values()])
            # Subtotals stand above their groups or below them, so one is first or last.
            if self._has_label([batch.row(0)] * (not self.rows) + [batch.row(-1)] * is_last):
                self._refuse_subtotal(batch, numbers, batch.height)
            elif not self.rows:
                self._refuse_subtotal(batch, numbers, _ROWS_AT_THE_TOP)
            if not self.rows:
                self._refuse_first(batch)
            self.rows += batch.height
            if is_last:
                end = np.array([column[-_ROWS_AT_THE_END:] for column in numbers.values()]).T
                self._refuse_ends(batch, end)

    def _refuse_first(self, batch: pl.DataFrame) -> None:
        """Agencies put the whole above its parts, also of rates, and may number the columns."""
        cells = batch.row(0)
        for at in self.labels:
            label = cells[at]
            is_whole = isinstance(label, str) and _is_only_summary(label)
            if is_whole and batch.height > 2 and (batch.to_series(at) == label).sum() == 1:
                raise Doubt(0, f"{quoted(label)} looks like a totals row for those below it")
        texts = [str(cell).strip().removesuffix(".0") for cell in cells]
        if self.starts_with_words and texts == [f"{at + 1}" for at in range(max(len(cells), 3))]:
            raise Doubt(0, "this looks like a row that numbers the columns")

    def _has_label(self, rows: Sequence[Cells]) -> bool:
        cells = (row[at] for row in rows for at in self.labels)
        return any(isinstance(cell, str) and _is_summary(cell) for cell in cells)

    def _refuse_subtotal(
        self, batch: pl.DataFrame, numbers: Mapping[int, Floats], size: int
    ) -> None:
        """A row with a summary's label, if it sums up the rows between it and another such."""
        for at in (at for at in self.labels if batch.dtypes[at] == pl.String):
            column = batch.to_series(at).head(size).to_list()
            labels = sorted(cell for cell in set(column) if cell and _is_summary(cell))
            marked = [row for row, cell in enumerate(column) if cell in labels] if labels else []
            bounds = [-1, *marked[:2], len(column)]
            for before, row, after in zip(bounds, bounds[1:], bounds[2:], strict=False):
                for span in (slice(before + 1, row), slice(row + 1, after)):
                    own = np.array([values[row] for values in numbers.values()])
                    rows = np.array([values[span] for values in numbers.values()])
                    sums = np.nansum(rows, 1)
                    found = _matches(own, sums, _PRINTED).any() or (
                        _matches(own, sums / (rows == rows).sum(1), _PRINTED).all()
                    )
                    if rows.shape[1] > 1 and found:
                        problem = (
                            f"{quoted(column[row])} looks like a totals row or another summary"
                        )
                        is_inside = len(marked) > 1 or 0 < row < batch.height - _ROWS_AT_THE_END
                        raise Doubt(self.rows + row, problem, (at, labels) if is_inside else None)

    def _refuse_ends(self, batch: pl.DataFrame, end: Floats) -> None:
        rows, first = batch.tail(len(end)).rows(), self.rows - len(end)
        present = end == end
        above = self.sums - np.where(present, end, 0.0)[::-1].cumsum(0)[::-1]
        counts = self.counts - present[::-1].cumsum(0)[::-1]
        are_sums, are_means = (
            _matches(end, above, _PRINTED),
            _matches(end, above / counts, _PRINTED),
        )
        start = _labelled_end(batch, rows)
        for at in np.flatnonzero((are_sums | are_means)[:start].any(1)).tolist():
            # Without an empty label to mark it, a mean must be exact and have a fraction.
            exact = _matches(end[at], above[at] / counts[at], _EXACT)
            is_mean = (are_means[at] | ~present[at]).all() and (
                _lacks_label(rows[at], rows[0]) or (exact & (end[at] % 1 != 0)).sum() > 1
            )
            is_mean |= at == len(rows) - 1 and _is_central(rows[at], end, above[at] / counts[at])
            if first + at >= _FEWEST_ROWS_SUMMED - 1 and (
                is_mean or _is_total(rows[at], rows[0], end[at], above[at], first + at)
            ):
                start = min(start, at)
        if start < len(rows):
            raise Doubt(first + start, "this looks like a totals row, or a mean of the rows above")
        if self.first and self.rows > _FEWEST_ROWS_SUMMED:
            cells, values = self.first
            if _is_total(cells, rows[-1], values, self.sums - values, self.rows - 1):
                raise Doubt(0, "this looks like a totals row for those below it")


def may_end_in_total(rows: pl.DataFrame, numbers: Floats) -> bool:
    """Whether one of the last rows towers over those before it, in some columns' `numbers`.

    As for a total itself, that takes two columns, or one and no label of its own.
    """
    sizes = np.nan_to_num(np.abs(numbers))
    end, rest = sizes[-_ROWS_AT_THE_END:], sizes[:-_ROWS_AT_THE_END]
    counts = (end > _TOWERING * rest.max(0, initial=1.0)).sum(1)
    return any(
        counts[at] > 1 or _lacks_label(cells, rows.row(0)) or _has_summary_label(cells)
        for at in np.flatnonzero(counts).tolist()
        for cells in [rows.row(at - len(end))]
    )


def _has_summary_label(cells: Cells) -> bool:
    return any(_is_summary(c) or may_be_summary(c) for c in cells if isinstance(c, str))


def _labelled_end(batch: pl.DataFrame, rows: Sequence[Cells]) -> int:
    """Where the last rows begin that have labels such as Mean and SD, which no other row has."""
    start, is_sure = len(rows), False
    for at in reversed(range(len(rows))):
        labels = [
            cell
            for column, cell in enumerate(rows[at])
            if isinstance(cell, str)
            and (_is_summary(cell) or may_be_summary(cell))
            and (batch.to_series(column) == cell).sum() == 1
        ]
        if not labels:
            break
        start, is_sure = at, is_sure or start < len(rows) or any(map(_is_summary, labels))
    return start if is_sure else len(rows)


def _is_total(cells: Cells, usual: Cells, values: Floats, sums: Floats, count: int) -> bool:
    """One sum is enough beside a summary's label or none at all. Otherwise it takes two or more."""
    labels = [cell for cell in cells if isinstance(cell, str)]
    if _has_summary_label(cells):
        return bool(_matches(values, sums, _PRINTED).any())
    if _lacks_label(cells, usual):
        return bool(_matches(values, sums, _EXACT).any())
    # Published figures are rounded. But so nearly is each of 1, 2, 4, 8, … the sum of those before.
    tolerance = _PRINTED if any(not holds_value(label) for label in labels) else _EXACT
    by_chance = 1 + len(values) // _COLUMNS_A_COINCIDENCE
    return count >= _FEWEST_ROWS_SUMMED and _matches(values, sums, tolerance).sum() > by_chance


def _is_central(cells: Cells, end: Floats, means: Floats) -> bool:
    """Whether the last row has a name, and is nearer every column's mean than chance allows."""
    is_named = isinstance(cells[0], str) and not holds_value(cells[0])
    if not is_named or len(end) <= _FEWEST_ROWS_SUMMED or len(means) < 2:
        return False
    return bool((np.abs(end[-1] - means) < _CENTRAL * end[:-1].std(0)).all())


def _lacks_label(cells: Cells, usual: Cells) -> bool:
    return cells[0] in (None, "") and usual[0] not in (None, "")


def _matches(values: Floats, sums: Floats, tolerance: float) -> Any:
    # A column of zeros and two ones also has a row that is the sum of the rest.
    size = np.abs(values)
    return (np.abs(values - sums) <= tolerance * size) & (size != 0) & (size != 1) & (size < np.inf)
