"""Where a table starts, and what its columns are called."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from hatline.errors import listed, quoted
from hatline.options import FileOptions
from hatline.sources.describing.records import BadLine, Record
from hatline.sources.describing.shapes import is_value, missing_words, skeletons
from hatline.sources.describing.span import span_of

_ROWS_SEEN, _MOST_ROWS_SEEN = 16, 400  # rows with values, and rows in all
_YEARS = range(1800, 2101)


@dataclass(frozen=True, slots=True)
class Layout:
    header: Sequence[str]  # a column without a name has ""
    top: int  # the line on which the table starts, counted from 0
    first_line: int  # of its rows
    numeric: frozenset[int]  # the columns whose first rows hold numbers or dates
    sample: Sequence[Record]  # those rows
    has_header: bool = True


def find_layout(head: Iterable[Record], options: FileOptions) -> Layout | None:
    """The layout, or None if there are no cells."""
    span = span_of(options)
    inside = takewhile(lambda row: span.bottom is None or row.line < span.bottom, head)
    cut = (row._replace(cells=row.cells[span.left : span.right]) for row in inside)
    top = _Top(cut if options.range else head, missing_words(options), not options.range)
    if not top.rows:
        return None
    if options.range:
        has_header = not options.names and (top.may_be_header(0) or top.heads_labels(0))
        layout = top.with_header(0) if has_header else top.without_header(0)
    else:
        layout = top.layout()
    if options.names is None:
        return layout
    names = list(options.names)
    if len(names) < len(layout.header) or len(names) > max(len(r.cells) for r in top.rows):
        raise BadLine(
            layout.top,
            f"the table has {len(layout.header)} columns, but names has {len(names)}. "
            "Give one name for each.",
        )
    return replace(layout, header=names)


class _Top:
    """The first rows of a file that are not empty, and which of their cells are values."""

    def __init__(self, head: Iterable[Record], missing: frozenset[str], comments: bool) -> None:
        self.missing, self.comment = missing, None
        self.rows: list[Record] = []
        self.values: list[set[int]] = []
        body: list[int] = []
        for row in (row for row in head if any(row.cells)):
            if comments and not self.rows and row.cells[0].startswith("#"):
                self.comment = row
                continue
            values = {at for at, form in enumerate(skeletons(row.cells)) if is_value(form)}
            body += [len(self.rows)] * bool(values)
            self.rows.append(row)
            self.values.append(values)
            # Lines such as "Latitude,45.7" above a table have values too, but seldom two.
            if len(self.rows) == _MOST_ROWS_SEEN or len(body) >= _ROWS_SEEN * (
                1 if len(values) > 1 else 4
            ):
                break
        if self.comment and not self.rows:
            self.rows, self.values, self.comment = [self.comment], [set()], None
        widths = Counter(self.rows[at].extent for at in body or range(len(self.rows)))
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        body = [at for at in body if self.rows[at].extent >= self.width]
        counts = Counter(column for at in body for column in self.values[at])
        self.numeric = frozenset(column for column in counts if 2 * counts[column] >= len(body))

    def layout(self) -> Layout:
        """The header is the first wide row of names that has rows of data below it."""
        wide = [at for at in range(len(self.rows)) if self._is_wide(at)] or [0]
        if not self.numeric:
            return self.with_header(next((a for a in wide if not self._is_prose(a)), wide[0]))
        header = None
        for at in wide:
            if self._is_names(at) and not (header is not None and self._is_like_rest(at)):
                header = at
            elif header is not None:
                break
        if header is None:
            return self._headless(wide[0])
        earlier = [at for at in wide if at < header and len(self.values[at]) > 1]
        if len(earlier) > 2 and self.may_be_header(wide[0]):
            return self.with_header(wide[0])  # a later row of names starts a second table
        self._refuse_table_above(header)
        if header - 1 in wide:
            self._refuse_two_headers(self.rows[header - 1], self.rows[header], header)
        return self._with_row_names(self.with_header(header, band=header > 0), header)

    def with_header(self, at: int, band: bool = False) -> Layout:
        row, below = self.rows[at], self.rows[at + 1 :]
        names = row.cells[: row.extent]
        if all(len(other.cells) == len(row.cells) for other in below):
            names = row.cells[: max(other.extent for other in (row, *below))]
        above = self.rows[at - 1]
        if band and above.line + 1 == row.line and above.filled > 1 and not self.values[at - 1]:
            # A name merged over both rows is written in the upper one.
            names = [name or "".join(above.cells[j : j + 1]) for j, name in enumerate(names)]
        return Layout(names, row.line, row.line + row.text.count("\n") + 1, self.numeric, below)

    def without_header(self, at: int) -> Layout:
        rows = self.rows[at:]
        width = max(self.width, *(row.extent for row in rows[:_ROWS_SEEN] if row.filled > 1), 1)
        names = [f"V{number}" for number in range(1, width + 1)]
        return Layout(names, rows[0].line, rows[0].line, self.numeric, rows, has_header=False)

    def may_be_header(self, at: int) -> bool:
        return not self.numeric or bool(self._words(at)) or self._numbers_are_names(at)

    def heads_labels(self, at: int) -> bool:
        """Whether it has a word above a column of labels, and is unlike those labels."""
        return len(self.values[at]) < self.rows[at].extent and not self._is_like_rest(at)

    def _headless(self, first: int) -> Layout:
        if self.may_be_header(first):  # names such as dose, 10, 20
            return self.with_header(first)
        self._refuse_table_above(first)
        layout = self.without_header(first)
        if self.comment and not first:  # NumPy writes its header as a comment
            start, *others = self.comment.cells
            for names in ([re.sub(r"^# ?(?!of |$| )", "", start), *others], others):
                if len(names) == self.width and (names is not others or start == "#"):
                    return replace(layout, header=names, top=self.comment.line, has_header=True)
        return layout

    def _is_wide(self, at: int) -> bool:
        row = self.rows[at]
        has_room = len(row.cells) >= self.width - (self.width > 2)  # R gives row names no name
        return has_room and (row.filled > 1 or row.extent == self.width < 3)

    def _words(self, at: int) -> list[int]:
        """The columns of numbers in which this row has a word."""
        cells = self.rows[at].cells
        unfilled = [j for j in self.numeric - self.values[at] if j < len(cells)]
        return [j for j in unfilled if cells[j] not in self.missing and cells[j] not in "?.--"]

    def _is_names(self, at: int) -> bool:
        return self._numbers_are_names(at) if self.values[at] else bool(self._words(at))

    def _numbers_are_names(self, at: int) -> bool:
        """Years or dates across the top, a count from 0, or a rising scale beside a label."""
        row, below = self.rows[at], range(at + 1, min(at + 4, len(self.rows)))
        columns = sorted(self.values[at])

        def pattern(cells: Sequence[str]) -> str | None:
            cells = [cells[j] for j in columns if j < len(cells)]
            if not all(map(str.isdecimal, cells)):
                dated = len(cells) > 1 and all(re.search(r"\d[-/]|[-/]\d{4}$", c) for c in cells)
                return "dates" if dated else None
            numbers = list(map(int, cells))
            if all(number in _YEARS for number in numbers):
                return "years"
            labelled = len(columns) < row.extent and not self._is_like_rest(at)
            if numbers == list(range(len(numbers))) and len(numbers) + labelled > 2:
                return "count"
            rising = len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
            return "scale" if rising and labelled else None

        found = columns and pattern(row.cells)
        return bool(found) and all(pattern(self.rows[j].cells) != found for j in below)

    def _is_like_rest(self, at: int) -> bool:
        """Whether a word in it comes again further down its column, but for its digits."""
        forms = [skeletons(row.cells) for row in self.rows[at:]]
        columns = [j for j, cell in enumerate(forms[0]) if cell and j not in self.values[at]]
        others = [form for form in forms[1:] if form != forms[0] or self.values[at]]
        return any(form[j : j + 1] == [forms[0][j]] for form in others for j in columns)

    def _is_prose(self, at: int) -> bool:
        """Whether its commas are a sentence's, with a space after each, unlike the next row's."""
        row, after = self.rows[at], self.rows[at + 1 : at + 2]
        return 0 < row.text.count(", ") == row.extent - 1 and all(", " not in r.text for r in after)

    def _refuse_table_above(self, at: int) -> None:
        if sum(len(values) > 1 for values in islice(self.values, at)) > 2:
            start, line = self.rows[0].line + 1, self.rows[at].line
            raise BadLine(
                line,
                f'a table starts here, but there seems to be another above. Give range="{line + 1}'
                f':" for this one, or the lines of that one, such as range="{start}:{line}".',
            )

    def _refuse_two_headers(self, upper: Record, lower: Record, at: int) -> None:
        """A band has gaps or repeats. A full row of names above another may be the header."""
        names = upper.cells[: upper.extent]
        is_full = all(names[1:]) and len(set(names)) == len(names) >= lower.extent
        is_title = self.values[at - 1] or self._is_prose(at - 1) or upper.line + 1 < lower.line
        if is_full and not is_title:
            words = listed([quoted(lower.cells[j]) for j in sorted(self._words(at))], 3)
            raise BadLine(
                lower.line,
                f"this may be the header, or a row of units under it. If it is the header, give "
                f'range="{lower.line + 1}:". If not, give range="{lower.line + 2}:", '
                f"names={spelled(names)}; or list {words or 'its cells'} in na_values.",
            )

    def _with_row_names(self, layout: Layout, at: int) -> Layout:
        """R writes a name before each row, and none for that column in the header."""
        header, rows = self.rows[at], list(takewhile(lambda row: row.filled > 1, layout.sample))
        firsts = [row.cells[0] for row in rows]
        if len(firsts) != len(set(firsts)) or {len(r.cells) - len(header.cells) for r in rows} != {
            1
        }:
            return layout
        if any(row.cells[-1] for row in rows):
            return replace(layout, header=["", *header.cells])
        if firsts == [str(number) for number in range(1, len(rows) + 1)]:
            raise BadLine(
                rows[0].line,
                "the rows count from 1 and have one field more than the header, so they start "
                f"with R's row names or end in a spare separator. For row names, give range=\""
                f'{rows[0].line + 1}:", names={spelled(["row", *header.cells])}. '
                f'If not, give range="{header.line + 1}:".',
            )
        return layout


def spelled(names: Sequence[str]) -> str:
    return json.dumps(list(names), ensure_ascii=False)
