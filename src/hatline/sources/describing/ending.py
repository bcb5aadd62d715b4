"""Where a table ends. Footnotes are left out; what may be a summary or another table is refused."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from hatline.errors import quoted
from hatline.linalg.double import Floats
from hatline.sources.describing.layout import Layout
from hatline.sources.describing.records import Record
from hatline.sources.describing.shapes import MISSING, is_value, skeletons

_is_remark = re.compile(r"(?i)[#*†©]|(data )?(sources?|notes?|footnotes?)\b[^:,]{0,3}:").match
_is_detail = re.compile(
    r"(?i)(last )?(updated|exported|downloaded|created|generated|version)\b"
).match
_is_sentence = re.compile(r"^\w?[^\w\s]|[:\n]|\.$|(\S+\s+){3}").search
_SUM = r"(?:grand ?|sub-?)?tota(?:l[es]?|al|ux)|sum[am]?e?|somme|(?:ins)?gesamt|overall|合计|合計"
_MEAN = "means?|averages?|avg|moyenne|mittelwert|promedio"
_SPREAD = r"median|m(?:in|ax)imum|variance|st(?:andar)?d?\.? ?(?:dev|err)\w*"
_is_summary = re.compile(rf"(?i)(?:^\W*|\s(?=\w+\W*$))(?:{_SUM}|{_MEAN}|{_SPREAD})\b").search
# These are also names and codes, so one of them alone says nothing.
_may_be_summary = re.compile(
    r"(?i)\W*(all|n|count|min|max|s\.?[de]|sem|std|var|r?sd|cv)\W*"
).fullmatch

SMALL_TABLE = 1 << 20  # bytes; in such a table every column is searched for totals, used or not
_ROWS_AT_THE_END = 8
_ROWS_AT_THE_TOP = 300  # a file with subtotals has one among these
_LABEL_COLUMNS = 4  # and its label in one of the first few columns of text
_FEWEST_ROWS_SUMMED = 4  # fewer add up to the next too often by chance
_EXACT, _PRINTED = 1e-9, 1e-3  # how near a sum must be, without a label and with one

Cells = Sequence[object]


class Doubt(Exception):
    """A row, counted among those that are not empty, that may not belong to the table."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def is_footnote(row: Record, layout: Layout) -> bool:
    """Whether a row at the very end is a remark, and not an observation with missing values."""
    cells = [(at, cell) for at, cell in enumerate(row.cells) if cell]
    if len(layout.header) < 2 or any(cell in MISSING for _, cell in cells):
        return False
    (column, first), values = cells[0], sum(map(is_value, skeletons(row.cells)))
    is_short = len(row.cells) < len(layout.header)
    if len(cells) == 1:
        is_misplaced = not column and (0 in layout.numeric or bool(_is_sentence(first)))
        return not values and (is_short or is_misplaced)
    is_prose = ", " in row.text and not any(", " in other.text for other in layout.sample[:1])
    return bool(_is_remark(first)) and (is_short or is_prose or not values)


def refuse_second_table(batch: pl.DataFrame, empty: pl.Series | None, layout: Layout) -> None:
    """A title, or after an empty row a header or a summary, starts something else."""
    columns = batch.get_columns()
    if batch.width < 2 or (empty is None and sum(c.has_nulls() for c in columns) < batch.width - 1):
        return
    gap = pl.repeat(False, batch.height, eager=True) if empty is None else empty
    follows_gap, texts = gap.shift(fill_value=False), pl.col(pl.String)
    lone, worded = batch.select(
        lone=pl.sum_horizontal(pl.exclude(pl.String).is_not_null(), texts != "") == 1,
        worded=pl.any_horizontal(False, texts.str.contains(r"\pL")),
    ).fill_null(False)

    @cache
    def stands_out() -> pl.Series:
        """Labels unlike any other, in a column where those of the data are alike but for digits."""
        is_unique = columns[0].str.replace_all(r"\d+", "1").is_unique() & ~gap
        return is_unique & (2 * (is_unique & ~lone).sum() < batch.height - 1)

    suspects = ((lone | follows_gap) & ~gap & worded).arg_true()
    if len(suspects) > _ROWS_AT_THE_TOP:  # the file is double spaced, and only a title stands out
        suspects = (lone & worded).arg_true().head(_ROWS_AT_THE_TOP)
    for row in suspects:
        cells = batch.row(row)
        words = {at: c.strip() for at, c in enumerate(cells) if isinstance(c, str)}
        words = {at: c for at, c in words.items() if c not in MISSING and not _is_value(c)}
        misplaced = len(words.keys() & layout.numeric)
        is_title = lone[row] and row < batch.height - 1
        if is_title and not (follows_gap[row] or misplaced):
            is_title = row > 0 and batch.width > 2 and 0 in words and stands_out()[row]
        is_header = 2 * misplaced > len(layout.numeric) or words.get(0) == layout.header[0]
        is_figure = None in cells and any(map(_may_be_summary, words.values()))
        is_detail = follows_gap[row] and _is_detail(words.get(0, ""))
        if words and (is_title or is_header or is_figure or is_detail):
            problem = f"{quoted(words[min(words)])} looks like the start of another table"
            raise Doubt(row - int(gap.head(row).sum()), problem)


class Summaries:
    """Watches a table's rows go by, for those that sum up the others."""

    def __init__(self, layout: Layout) -> None:
        others = (at for at in range(1, len(layout.header)) if at not in layout.numeric)
        self.labels = [0, *islice(others, _LABEL_COLUMNS)]
        self.rows = 0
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
                top = np.array([column[:_ROWS_AT_THE_TOP] for column in numbers.values()]).T
                self.first = batch.row(0), top[0]
                self._refuse_subtotal(batch, top)
            self.rows += batch.height
            if is_last:
                end = np.array([column[-_ROWS_AT_THE_END:] for column in numbers.values()]).T
                self._refuse_ends(batch, end)

    def _refuse_subtotal(self, batch: pl.DataFrame, top: Floats) -> None:
        """The first row with a summary's label, if it sums up the rows just above or below it."""
        texts = (c for c in map(batch.to_series, self.labels) if c.dtype == pl.String)
        for column in (text.head(len(top)).to_list() for text in texts):
            labels = {cell for cell in set(column) if cell and _is_summary(cell)}
            marked = [row for row, cell in enumerate(column) if cell in labels] if labels else []
            for row, end in zip(marked[:1], [*marked[1:], len(top)], strict=False):
                for rows in (top[:row], top[row + 1 : end]):
                    sums, means = np.nansum(rows, 0), np.nansum(rows, 0) / (rows == rows).sum(0)
                    found = _matches(top[row], sums, _PRINTED).any() or (
                        _matches(top[row], means, _PRINTED).all()
                    )
                    if len(rows) > 1 and found:
                        raise Doubt(
                            row, f"{quoted(column[row])} looks like a totals row or another summary"
                        )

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


def _labelled_end(batch: pl.DataFrame, rows: Sequence[Cells]) -> int:
    """Where the last rows begin that have labels such as Mean and SD, which no other row has."""
    start, is_sure = len(rows), False
    for at in reversed(range(len(rows))):
        labels = [
            cell
            for column, cell in enumerate(rows[at])
            if isinstance(cell, str)
            and (_is_summary(cell) or _may_be_summary(cell))
            and (batch.to_series(column) == cell).sum() == 1
        ]
        if not labels:
            break
        start, is_sure = at, is_sure or start < len(rows) or any(map(_is_summary, labels))
    return start if is_sure else len(rows)


def _is_total(cells: Cells, usual: Cells, values: Floats, sums: Floats, count: int) -> bool:
    """One sum is enough beside a summary's label or none at all. Otherwise it takes two."""
    labels = [cell for cell in cells if isinstance(cell, str)]
    if any(_is_summary(cell) or _may_be_summary(cell) for cell in labels):
        return bool(_matches(values, sums, _PRINTED).any())
    if _lacks_label(cells, usual):
        return bool(_matches(values, sums, _EXACT).any())
    return count >= _FEWEST_ROWS_SUMMED and _matches(values, sums, _EXACT).sum() > 1


def _lacks_label(cells: Cells, usual: Cells) -> bool:
    return cells[0] in (None, "") and usual[0] not in (None, "")


def _matches(values: Floats, sums: Floats, tolerance: float) -> Any:
    # A column of zeros and two ones also has a row that is the sum of the rest.
    size = np.abs(values)
    return (np.abs(values - sums) <= tolerance * size) & (size != 0) & (size != 1) & (size < np.inf)


def _is_value(cell: str) -> bool:
    return is_value(skeletons([cell])[0])
