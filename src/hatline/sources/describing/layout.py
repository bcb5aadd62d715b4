"""Where a table starts, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from hatline.errors import listed, quoted, setting
from hatline.options import FileOptions
from hatline.sources.describing.records import BadLine, Record
from hatline.sources.describing.shapes import MISSING, is_value, missing_words, skeletons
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
    is_comment: bool = False  # whether the header starts with #, and so may be only a remark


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
        for row, values in zip(self.rows, self.values, strict=True):
            if "" in row.cells[self.width : row.extent]:  # sums worked out beside the table
                values -= set(range(row.cells.index("", self.width), row.extent))
        body = [at for at in body if self.rows[at].extent >= self.width]
        counts = Counter(column for at in body for column in self.values[at])
        self.numeric = frozenset(column for column in counts if 2 * counts[column] >= len(body))

    def layout(self) -> Layout:
        """The header is the first wide row of names that has rows of data below it."""
        wide = [at for at in range(len(self.rows)) if self._is_wide(at)] or [0]
        if not self.numeric:
            return self.with_header(next((a for a in wide if not self._is_prose(a)), wide[0]))
        if self.values[0] and not self._words(0) and (layout := self._named_by_comment()):
            return layout
        header = None
        for at in wide:
            if self._is_names(at) if header is None else self._is_lower_header(at, header):
                header = at
            elif header is not None:
                break
        is_later = sum(len(self.values[at]) > 1 for at in wide if at < (header or 0)) > 2
        if header is None or is_later:  # names below rows of data start a second table
            if self.may_be_header(wide[0]):  # such as dose, 10, 20
                return self.with_header(wide[0])
            self._refuse_table_above(wide[0] if header is None else header)
            return self.without_header(wide[0])
        self._refuse_table_above(header)
        if header - 1 in wide:
            self._refuse_two_headers(header)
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
        line = rows[0].line
        return Layout(numbered(width), line, line, self.numeric, rows, has_header=False)

    def may_be_header(self, at: int) -> bool:
        return not self.numeric or bool(self._words(at) or self._series(at))

    def heads_labels(self, at: int) -> bool:
        """Whether it has a word above a column of labels, and is unlike those labels."""
        return len(self.values[at]) < self.rows[at].extent and not self._is_like_rest(at)

    def _named_by_comment(self) -> Layout | None:
        """NumPy writes its header as a comment, and some tables have a column named #."""
        if self.comment:
            start, *others = self.comment.cells
            for names in ([re.sub(r"^# ?(?!of |$| )", "", start), *others], others):
                if len(names) == self.width and (names is not others or start == "#"):
                    line, rows = self.comment.line, self.rows
                    return Layout(names, line, rows[0].line, self.numeric, rows, is_comment=True)
        return None

    def _is_wide(self, at: int) -> bool:
        row = self.rows[at]
        has_room = len(row.cells) >= self.width - (self.width > 2)  # R gives row names no name
        return has_room and (row.filled > 1 or row.extent == self.width < 3)

    def _words(self, at: int) -> list[int]:
        """The columns of numbers in which this row has a word."""
        cells = self.rows[at].cells
        unfilled = [j for j in self.numeric - self.values[at] if j < len(cells)]
        # The names may be listed as missing, to leave out a header that comes again further down.
        is_named = not at and len({cells[j] for j in unfilled}) == len(self.numeric) > 1
        missing = MISSING if is_named else self.missing
        return [j for j in unfilled if cells[j] not in missing and cells[j] not in "?.--"]

    def _is_names(self, at: int) -> bool:
        return bool(self._series(at) if self.values[at] else self._words(at))

    def _is_lower_header(self, at: int, upper: int) -> bool:
        """Below a row of names, only words are names again; or years, if that row is a band."""
        if self.values[at]:
            return self._series(at) in ("years", "dates") and not self._is_full(upper, at)
        return bool(self._words(at)) and not self._is_like_rest(at)

    def _is_full(self, at: int, below: int) -> bool:
        """A band has gaps or repeats."""
        names = self.rows[at].cells[: self.rows[at].extent]
        return all(names[1:]) and len(set(names)) == len(names) >= self.rows[below].extent

    def _series(self, at: int) -> str | None:
        """Numbers are names if they are years, dates, a count from 0, or a labelled scale."""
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

        found = pattern(row.cells) if columns else None
        return None if found and any(pattern(self.rows[j].cells) == found for j in below) else found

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
                "a table starts here, but there seems to be another above. Give "
                f"{range_of(line + 1)} for this one, or the lines of that one, such as "
                f"{range_of(start, line)}.",
            )

    def _refuse_two_headers(self, at: int) -> None:
        """A full row of names just above another may be the header, and not a title."""
        upper, lower = self.rows[at - 1 : at + 1]
        is_title = self.values[at - 1] or self._is_prose(at - 1) or upper.line + 1 < lower.line
        if self._is_full(at - 1, at) and not is_title:
            names = upper.cells[: upper.extent]
            cells = dict.fromkeys(quoted(lower.cells[j]) for j in sorted(self._words(at)))
            words = listed(list(cells), 3)
            raise BadLine(
                lower.line,
                f"this may be the header, or a row of units under it. If it is the header, give "
                f"{range_of(lower.line + 1)}. If not, give {range_of(lower.line + 2)}, "
                f"{setting('names', names)}; or list {words or 'its cells'} "
                f"in {setting('na_values')}.",
            )

    def _with_row_names(self, layout: Layout, at: int) -> Layout:
        """R writes a name before each row, and none for that column in the header."""
        header, rows = self.rows[at], list(takewhile(lambda row: row.filled > 1, layout.sample))
        firsts = [row.cells[0] for row in rows]
        if len(firsts) != len(set(firsts)) or {len(r.cells) - len(header.cells) for r in rows} != {
            1
        }:
            return layout
        counts = firsts == [str(number) for number in range(1, len(rows) + 1)]
        is_filled = any(row.cells[-1] for row in rows)
        # Bare numbers may be a column of their own, and a comma may be a decimal mark.
        is_sure = not rows[0].text.lstrip()[0].isdigit() or (counts and "," not in header.text)
        if is_filled and is_sure:
            return replace(layout, header=["", *header.cells])
        if is_filled or counts:
            raise BadLine(
                rows[0].line,
                f"the rows have {len(header.cells) + 1} fields, one more than the header. If they "
                f"start with R's row names, give {range_of(rows[0].line + 1)}, "
                f"{setting('names', ['row', *header.cells])}. "
                + (
                    "If another column lacks a name, give it one in the same way."
                    if is_filled
                    else f"If they end in a spare separator, give {range_of(header.line + 1)}."
                ),
            )
        return layout


def numbered(count: int) -> list[str]:
    return [f"V{number}" for number in range(1, count + 1)]


def range_of(first: int, last: int | None = None) -> str:
    """The option that chooses these lines, as a remedy."""
    return setting("range", f"{first}:{last or ''}")
