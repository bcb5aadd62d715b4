"""Where a table ends. Footnotes are left out; what may be another table is refused."""

import re
from collections.abc import Sequence
from functools import cache

import polars as pl

from hatline.errors import quoted
from hatline.sources.describing.layout import Layout
from hatline.sources.describing.records import Record
from hatline.sources.describing.shapes import MISSING, holds_value, is_value, skeletons

_is_remark = re.compile(r"(?i)[#*†©]|(data )?(sources?|notes?|footnotes?)\b[^:,]{0,3}:").match
_is_detail = re.compile(
    r"(?i)(last )?(updated|exported|downloaded|created|generated|version)\b"
).match
_is_sentence = re.compile(r"^\w?[^\w\s]|[:\n]|\.$|(\S+\s+){3}").search
# These are also names and codes, so one of them alone says nothing.
may_be_summary = re.compile(
    r"(?i)\W*(all|n|count|min|max|s\.?[de]|sem|std|var|r?sd|cv|slope|intercept|r\^?[2²]|rsq)\W*"
).fullmatch

_MOST_SUSPECTS = 300
_FEWEST_ROWS = 4  # above a gap, to show which columns the table fills


class Doubt(Exception):
    """A row, counted among those that are not empty, that may not belong to the table."""

    def __init__(self, row: int, problem: str, labels: tuple[int, Sequence[str]] | None = None):
        self.row, self.problem = row, problem
        self.labels = labels  # for subtotals: the column that marks them, and its marks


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
    if len(suspects) > _MOST_SUSPECTS:  # the file is double spaced, and only a title stands out
        suspects = (lone & worded).arg_true().head(_MOST_SUSPECTS)
    for row in suspects:
        cells = batch.row(row)
        words = {at: c.strip() for at, c in enumerate(cells) if isinstance(c, str)}
        words = {at: c for at, c in words.items() if c not in MISSING and not holds_value(c)}
        misplaced = len(words.keys() & layout.numeric)
        is_title = lone[row] and row < batch.height - 1
        if is_title and not (follows_gap[row] or misplaced):
            is_title = row > 0 and batch.width > 2 and 0 in words and stands_out()[row]
        is_header = 2 * misplaced > len(layout.numeric) or words.get(0) == layout.header[0]
        is_figure = None in cells and any(map(may_be_summary, words.values()))
        is_detail = follows_gap[row] and _is_detail(words.get(0, ""))
        if words and (is_title or is_header or is_figure or is_detail):
            problem = f"{quoted(words[min(words)])} looks like the start of another table"
            raise Doubt(row - int(gap.head(row).sum()), problem)
    _refuse_other_columns(batch, gap, layout)


def _refuse_other_columns(batch: pl.DataFrame, gap: pl.Series, layout: Layout) -> None:
    """Rows after the only gap are another table if they all leave empty what all above it fill."""
    starts = (gap.shift(fill_value=False) & ~gap).arg_true()
    if len(starts) != 1:
        return
    above, below = batch.head(starts[0]).filter(~gap.head(starts[0])), batch.slice(starts[0])
    below = below.filter(~gap.slice(starts[0]))
    for name, upper, lower in zip(layout.header, above, below, strict=False):
        shares = {is_blank(upper).mean(), is_blank(lower).mean()}
        if shares == {0, 1} and above.height >= _FEWEST_ROWS:
            problem = f"{quoted(name)} is filled on only one side of the gap above"
            raise Doubt(above.height, f"{problem}, so this may be another table")


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    # Python strips four control characters that Polars does not, and line numbers rest on both.
    return ~column.str.contains(r"[^\s\x1c-\x1f]").fill_null(False)
