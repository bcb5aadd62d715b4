"""A table of text cells, drawn for a terminal or a page. Cells are always shown as text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hatline.errors import printable
from hatline.present.markup import html_text, latex_text, markdown_text

GAP = "   "
ROWS_A_PAGE = 42  # in LaTeX's article class
DIGIT_SPACE, POINT_SPACE = "\N{FIGURE SPACE}", "\N{PUNCTUATION SPACE}"
# A figure, cut at its decimal point. It may be in brackets, and be followed by marks.
_FIGURE = re.compile(r"(\(?[-<]?\d[\d,]*)((?:\.\d+)?(?:e[-+]\d+)?\)?[*†]*)")


@dataclass(frozen=True)
class Grid:
    """The first column holds labels and is set left; the others hold figures and are set right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    rules: Sequence[int] = ()  # the rows that have a line above them
    at_points: bool = False  # whether to line figures up at their points, and centre other cells

    def text(self) -> str:
        cells = [
            [printable(cell) for cell in row] for row in (self.header, *self._padded(" ", " "))
        ]
        widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
        rule = "─" * (sum(widths) + len(GAP) * (len(widths) - 1))
        lines = []
        for number, row in enumerate(cells, -1):
            spare = [width - display_width(cell) for cell, width in zip(row, widths, strict=True)]
            before = [0, *(room // 2 if self.at_points else room for room in spare[1:])]
            placed = zip(before, row, spare, strict=True)
            lines.append(GAP.join(" " * b + cell + " " * (s - b) for b, cell, s in placed).rstrip())
            if number + 1 in (0, *self.rules):
                lines.append(rule)
        return "\n".join(lines)

    def html(self, ruled: bool = False) -> str:
        """If `ruled`, each cell carries its own lines, so that they survive pasting."""

        def line(cells: Sequence[str], tag: str, number: int) -> str:
            style = ";padding:1pt 8pt" if ruled else ""
            if ruled and number in (-1, 0, *self.rules):
                style += ";border-top:1px solid"
            if ruled and number == len(self.rows) - 1:
                style += ";border-bottom:1px solid"
            sides = ["left", *["center" if self.at_points else "right"] * (len(cells) - 1)]
            tags = (
                f'<{tag} style="text-align:{side}{style}">{html_text(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(tags)}</tr>"

        rows = self._padded(DIGIT_SPACE, POINT_SPACE)
        body = "".join(line(row, "td", number) for number, row in enumerate(rows))
        opening = '<table style="border-collapse:collapse">' if ruled else "<table>"
        return f"{opening}<thead>{line(self.header, 'th', -1)}</thead><tbody>{body}</tbody></table>"

    def markdown(self) -> str:
        header, *rows = (map(markdown_text, row) for row in (self.header, *self.rows))
        rule = [":---", *["---:"] * (len(self.header) - 1)]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    def latex(self) -> str:
        """For the package booktabs. A table cannot run over a page, so a long one is in parts."""
        starts = [0]
        for number, row in enumerate(self.rows):
            if (
                number - starts[-1] >= ROWS_A_PAGE and row[0]
            ):  # an unlabelled row goes with the last
                starts.append(number)
        return "\n\n".join(self._tabular(*ends) for ends in pairwise([*starts, len(self.rows)]))

    def _tabular(self, start: int, stop: int) -> str:
        column, typeset = ("r@{}l", _two_columns) if self.at_points else ("r", latex_text)
        lines = [rf"\begin{{tabular}}{{l{column * (len(self.header) - 1)}}}", r"\toprule"]
        for number, (label, *cells) in enumerate((self.header, *self.rows[start:stop]), start - 1):
            shown = map(_spanning if self.at_points and number < start else typeset, cells)
            lines.append(" & ".join([latex_text(label), *shown]) + r" \\")
            if number + 1 in (start, *self.rules) and number + 1 < stop:
                lines.append(r"\midrule")
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])

    def _padded(self, digit_space: str, point_space: str) -> Sequence[Sequence[str]]:
        """The rows, with the figures of each column made equally wide on each side of the point."""
        if not self.at_points:
            return self.rows

        def blank(longest: str, own: str) -> str:
            missing = sum(map(_is_wide, longest)) - sum(map(_is_wide, own))
            narrow = len(longest) - len(own) - missing
            if digit_space == point_space or min(missing, narrow) < 0:
                return digit_space * (len(longest) - len(own))
            return digit_space * missing + point_space * narrow

        labels, *columns = map(list, zip(*self.rows, strict=True))
        for column in columns:
            found = {
                i: parts for i, cell in enumerate(column) if (parts := _FIGURE.fullmatch(cell))
            }
            left, right = (max((p[k] for p in found.values()), key=len, default="") for k in (1, 2))
            for i, parts in found.items():
                column[i] = blank(left, parts[1]) + parts[0] + blank(right, parts[2])
        return list(zip(labels, *columns, strict=True))


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    widths = (
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )
    return sum(widths)


def _is_wide(character: str) -> bool:
    """Whether it is about as wide as a digit."""
    return character not in ".,()-"


def _two_columns(cell: str) -> str:
    """A figure's whole part goes in one LaTeX column, and the rest in the next."""
    if not (parts := _FIGURE.fullmatch(cell)):
        return _spanning(cell)
    rest = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", parts[2])
    rest = re.sub(r"[*†]+", lambda marks: "{}^{" + marks[0].replace("†", r"\dagger") + "}", rest)
    return f"${parts[1].replace(',', '{,}').replace('<', '{<}')}$ & {rest and f'${rest}$'}"


def _spanning(cell: str) -> str:
    return rf"\multicolumn{{2}}{{c}}{{{latex_text(cell)}}}" if cell else "&"
