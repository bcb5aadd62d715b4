"""Prose, tables and equations, written once and rendered as text, Markdown, LaTeX or HTML."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from hatline.errors import printable
from hatline.present.grid import Grid, display_width
from hatline.present.markup import (
    html_text,
    latex_math,
    latex_text,
    markdown_text,
    notebook_markdown,
)
from hatline.terminal import encodable

WIDTH, TYPESET_WIDTH = 88, 64


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Matrix:
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Equation:
    """Our own symbols and numbers, in Unicode. Users' text never goes in one."""

    pieces: Sequence[str | Matrix]

    def text(self) -> str:
        return "\n\n".join(_side_by_side([*map(_drawn, line)]) for line in self._lines(WIDTH - 4))

    def latex(self) -> str:
        lines = [" ".join(map(_typeset, line)) for line in self._lines(TYPESET_WIDTH)]
        whole = r" \\[1ex] ".join(lines)
        return rf"\begin{{gathered}} {whole} \end{{gathered}}" if len(lines) > 1 else whole

    def _lines(self, width: int) -> list[list[str | Matrix]]:
        """A piece that would not fit starts a new line, with the one that leads up to it."""
        lines: list[list[str | Matrix]] = [[]]
        for piece in self.pieces:
            used = sum(display_width(_drawn(part)[0]) + 1 for part in [*lines[-1], piece])
            if used > width and len(lines[-1]) > 2:
                lines.append([lines[-1].pop()])
            lines[-1].append(piece)
        return lines


Block: TypeAlias = Heading | Equation | Grid | str


@dataclass(frozen=True, repr=False)
class Document:
    blocks: Sequence[Block]

    def text(self) -> str:
        return "\n\n".join(map(_as_text, self.blocks))

    def markdown(self) -> str:
        return "\n\n".join(map(_as_markdown, self.blocks))

    def latex(self) -> str:
        """The body of a document that uses the packages amsmath and booktabs."""
        return "\n\n".join(map(_as_latex, self.blocks))

    def html(self) -> str:
        """A fragment with its styles inline, which a word processor can take. It is all
        ASCII, since a fragment cannot declare its encoding."""
        markup = "\n".join(map(_as_html, self.blocks))
        return markup.encode("ascii", "xmlcharrefreplace").decode()

    def _repr_markdown_(self) -> str:
        return "\n\n".join(
            _as_markdown(block)
            if isinstance(block, Equation)
            else notebook_markdown(_as_markdown(block))
            for block in self.blocks
        )

    def __repr__(self) -> str:
        return encodable(self.text())


def _as_text(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{block.text}\n{'─' * len(block.text)}"
    if isinstance(block, str):
        return textwrap.fill(printable(block), WIDTH, break_on_hyphens=False)
    return textwrap.indent(block.text(), "    ")


def _as_markdown(block: Block) -> str:
    if isinstance(block, Heading):
        return f"### {block.text}"
    if isinstance(block, Equation):
        return f"$$\n{block.latex()}\n$$"
    return markdown_text(block) if isinstance(block, str) else block.markdown()


def _as_latex(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\subsection*{{{latex_text(block.text)}}}"
    if isinstance(block, Equation):
        return rf"\[ {block.latex()} \]"
    return latex_text(block) if isinstance(block, str) else block.latex()


def _as_html(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h3>{html_text(block.text)}</h3>"
    if isinstance(block, Equation):
        return "<pre>" + "\n".join(map(html_text, block.text().split("\n"))) + "</pre>"
    return f"<p>{html_text(block)}</p>" if isinstance(block, str) else block.html(ruled=True)


def _drawn(matrix: str | Matrix) -> list[str]:
    if isinstance(matrix, str):
        return [matrix]
    widths = [max(map(display_width, column)) for column in zip(*matrix.rows, strict=True)]
    sides = ["[]"] if len(matrix.rows) == 1 else ["⎡⎤", *["⎢⎥"] * (len(matrix.rows) - 2), "⎣⎦"]
    return [
        f"{side[0]} {'  '.join(map(str.rjust, row, widths))} {side[1]}"
        for side, row in zip(sides, matrix.rows, strict=True)
    ]


def _side_by_side(blocks: list[list[str]]) -> str:
    height, columns = max(map(len, blocks)), []
    for block in blocks:
        blank, above = " " * display_width(block[0]), (height - len(block)) // 2
        columns.append([blank] * above + block + [blank] * (height - len(block) - above))
    return "\n".join(" ".join(row).rstrip() for row in zip(*columns, strict=True))


def _typeset(piece: str | Matrix) -> str:
    if isinstance(piece, Matrix):
        rows = r" \\ ".join(" & ".join(map(_typeset, row)) for row in piece.rows)
        return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"
    piece = re.sub(r"(\d+)/(\d+)", r"\\tfrac{\1}{\2}", piece)
    piece = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", piece)
    return latex_math(piece.replace("   ", r" \qquad "))
