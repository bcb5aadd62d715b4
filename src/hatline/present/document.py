"""Prose, tables and equations, written once and rendered as text, Markdown or LaTeX."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from hatline.errors import printable
from hatline.present.grid import Grid, display_width
from hatline.present.markup import latex_math, latex_text, markdown_text

WIDTH = 88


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
        """The pieces side by side, and on a new line before an "=" that would not fit."""
        lines: list[list[list[str]]] = [[]]
        for piece in self.pieces:
            block = _drawn(piece) if isinstance(piece, Matrix) else [piece]
            used = sum(display_width(part[0]) + 1 for part in [*lines[-1], block])
            if used > WIDTH - 4 and len(lines[-1]) > 2:
                label = lines[-1].pop()
                lines.append([label])
            lines[-1].append(block)
        return "\n\n".join(map(_side_by_side, lines))

    def latex(self) -> str:
        return " ".join(map(_typeset, self.pieces))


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

    __repr__ = text
    _repr_markdown_ = markdown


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


def _drawn(matrix: Matrix) -> list[str]:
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
