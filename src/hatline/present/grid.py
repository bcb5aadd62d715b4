"""A table of text cells, drawn for a terminal or a page. Cells are always shown as text."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from hatline.errors import printable
from hatline.present.markup import html_text, latex_text, markdown_text


@dataclass(frozen=True)
class Grid:
    """The first column holds labels and is set left; the others hold figures and are set right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        cells = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
        lines = []
        for row in cells:
            pads = [" " * (width - display_width(c)) for c, width in zip(row, widths, strict=True)]
            figures = (pad + cell for pad, cell in zip(pads[1:], row[1:], strict=True))
            lines.append("   ".join([row[0] + pads[0], *figures]).rstrip())
        lines.insert(1, "─" * (sum(widths) + 3 * (len(widths) - 1)))
        return "\n".join(lines)

    def html(self) -> str:
        def line(cells: Sequence[str], tag: str) -> str:
            sides = ["left", *["right"] * (len(cells) - 1)]
            return (
                "<tr>"
                + "".join(
                    f'<{tag} style="text-align:{side}">{html_text(cell)}</{tag}>'
                    for side, cell in zip(sides, cells, strict=True)
                )
                + "</tr>"
            )

        body = "".join(line(row, "td") for row in self.rows)
        return f"<table><thead>{line(self.header, 'th')}</thead><tbody>{body}</tbody></table>"

    def markdown(self) -> str:
        header, *rows = (map(markdown_text, row) for row in (self.header, *self.rows))
        rule = [":---", *["---:"] * (len(self.header) - 1)]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    def latex(self) -> str:
        """A table for the package booktabs."""
        header, *rows = (" & ".join(map(latex_text, r)) + r" \\" for r in (self.header, *self.rows))
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        lines = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines)


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    widths = (
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )
    return sum(widths)
