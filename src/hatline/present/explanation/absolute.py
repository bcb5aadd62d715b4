"""Absolute error and quantiles: the rows that the fit passes through, and why no move helps."""

from collections.abc import Iterator

import numpy as np

from hatline.errors import listed
from hatline.present.document import Block, Equation, Heading
from hatline.present.explanation.notation import ROWS_SHOWN, Notation, shown
from hatline.present.grid import Grid


def error(s: Notation) -> Iterator[Block]:
    model, (below, above) = s.worked.model, map(shown, s.worked.slopes)
    is_quantile = bool(model.options.quantile)
    yield Heading(f"The {s.error}")
    yield f"The best coefficients make the {model.objective_name} as small as it can be."
    yield Equation([f"{s.cost} = {s.sigma('ρ(y - ŷ)' if is_quantile else '|y - ŷ|')}"])
    yield (
        f"An example's loss{' ρ' * is_quantile} is its residual times a slope: s = {above} if it "
        f"is above the fit, and s = {below} if it is below. So {s.E} is made of straight pieces, "
        "which meet in corners where residuals are zero. A corner has no derivative to set to "
        "zero, but the lowest point is at one."
    )


def solution(s: Notation) -> Iterator[Block]:
    worked, estimate = s.worked, s.worked.model.estimate
    if "row" in estimate.table:
        yield from _corner(s)
    else:
        yield "Here the fit passes through every example."
        yield s.line(worked.w)
    yield Heading("The residuals and their losses")
    yield s.residuals(worked.examples, worked.objective)
    ending = [f"The losses add up to {shown(worked.objective)}.", *estimate.notes]
    yield " ".join([*ending, *estimate.warnings])


def _corner(s: Notation) -> Iterator[Block]:
    worked, table, (below, above) = s.worked, s.worked.model.estimate.table, s.worked.slopes
    order, span = np.argsort(table["row"]), f"{shown(below)} and {shown(above)}"
    rows = worked.examples_of(worked.plane, table["row"][order].astype(int))
    yield Heading("The examples that the fit passes through")
    yield (
        "A corner is fixed by as many examples as there are coefficients. The best one passes "
        f"through {listed([f'row {number + 1}' for number in rows.rows])}:"
    )
    left, right = s.values(rows.X), s.values(rows.y)
    yield Equation([left, s.unknowns(), "=", right, f"   {s.w} =", s.values(worked.w)])
    yield s.line(worked.w)
    yield Heading("Why no move improves it")
    yield (
        "Each example pulls the fit towards itself with its slope s. One that lies on the fit "
        f"can hold it with any s between {span}. The pulls cancel in every direction,"
    )
    yield Equation([",   ".join(f"{s.sigma('s', s.xs[j])} = 0" for j in s.written)])
    yield "when the examples that fix the corner take these slopes:"
    pairs = zip(rows.rows, table["balance"][order], strict=True)
    cells = [[str(number + 1), shown(round(slope, 7))] for number, slope in pairs]
    yield Grid(["row", "s"], cells[:ROWS_SHOWN] + [["⋮", "⋮"]] * (len(cells) > ROWS_SHOWN))
    yield (
        f"All are between {span}. So any move adds at least as much loss at the examples on the "
        "fit as it saves at the others. (Any further example that lies on the fit was given "
        f"{shown(below)} or {shown(above)}.)"
    )
