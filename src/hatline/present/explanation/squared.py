"""Squared error: from its derivatives to the normal equations and their solution."""

from collections.abc import Iterator

import numpy as np

from hatline.errors import setting
from hatline.present.document import Block, Equation, Heading
from hatline.present.explanation.notation import Notation, operand, shown


def error(s: Notation) -> Iterator[Block]:
    yield Heading(f"The {s.error}")
    yield "The best coefficients make the sum of the squared residuals as small as it can be."
    yield Equation([f"{s.cost} = {s.sigma('(y - ŷ)²')} = {s.sigma(f'(y - ({s.plane(s.ws)}))²')}"])
    if s.is_ml:
        yield (
            "Many courses divide this by the number of examples n, or by 2n. That divides the "
            "gradient too, and leaves the best coefficients as they are."
        )


def solution(s: Notation) -> Iterator[Block]:
    worked = s.worked
    yield Heading("Its derivatives, set to zero")
    yield f"{s.E} is a bowl, so its lowest point is where it is flat in every direction."
    for j in s.columns:
        slope = "⋮" if j is None else f"{s.derivative(j)} = -2 {s.sigma(s.xs[j], '(y - ŷ)')} = 0"
        yield Equation([slope])
    yield from _normal_equations(s)
    yield from _solved(s)
    if s.has_intercept and len(s.names) == 2:
        yield from _from_the_means(s)
    yield Heading("The residuals and their squares")
    yield s.residuals(worked.examples, worked.objective)
    yield f"The squares add up to {shown(worked.objective)}. No other coefficients give less."


def _normal_equations(s: Notation) -> Iterator[Block]:
    def total(first: str, second: str) -> str:
        product = f"{first}²" if first and first == second else first + second
        return f"Σ{s.v}{product}".strip() if product or s.v else "n"

    worked, rows = s.worked, s.worked.examples
    yield Heading(f"The same equations as {s.A} {s.w} = {s.b}")
    yield "Write out ŷ, and move the sums that hold y to the right: the normal equations."
    left = s.matrix(lambda j, k: total(s.xs[min(j, k)], s.xs[max(j, k)]))
    yield Equation([left, s.unknowns(), "=", s.vector(lambda j: total(s.xs[j], "y"))])
    if not s.is_ml:
        yield (
            "Here b is the right-hand side, not the intercept. The explorer and most machine-"
            f"learning courses call the intercept b; {setting('notation', 'ml')} does too."
        )
    yield Heading("The data as X and y")
    ones = f", and a column of ones for {s.ws[0]}" * s.has_intercept
    yield f"X has a row for each example{ones}."
    yield Equation(["X =", s.values(rows.X, s.rows), "   y =", s.values(rows.y, s.rows)])
    A, b = (s.XX, s.Xy) if s.is_ml else (f"A = {s.XX}", f"b = {s.Xy}")
    yield Heading(f"{A} and {b}")
    diagonal = " V has the row weights on its diagonal." * bool(s.v)
    yield f"Multiplying the columns with each other gives exactly those sums.{diagonal}"
    yield Equation([f"{A} =", s.values(worked.A), f"   {b} =", s.values(worked.b)])


def _solved(s: Notation) -> Iterator[Block]:
    worked, A = s.worked, f"({s.A})" if s.is_ml else s.A
    determinant, inverse = worked.determinant, s.values(worked.inverse)
    answer = f"{s.w} = {A}⁻¹{s.b}"
    yield Heading(f"Solve: {answer}")
    if determinant and len(s.names) == 2:
        (a, b), (_, d) = worked.A
        yield (
            "To invert a 2 × 2 matrix, swap its diagonal, change the other two signs, and divide "
            "by its determinant."
        )
        products = f"{operand(a)} × {operand(d)} - {operand(b)} × {operand(b)}"
        yield Equation([f"det {A} = {products} = {shown(determinant)}"])
        swapped = s.values(np.array([[d, -b], [-b, a]]))
        yield Equation([f"{A}⁻¹ = (1 / {operand(determinant)})", swapped, "=", inverse])
    elif determinant:
        yield f"{s.A} has an inverse, because its determinant, {shown(determinant)}, is not 0."
    yield Equation([f"{answer} =", inverse, s.values(worked.b), "=", s.values(worked.w)])
    yield s.line(worked.w)


def _from_the_means(s: Notation) -> Iterator[Block]:
    rows, found, (intercept, slope) = s.worked.examples, s.worked.deviations(), s.worked.w
    x, y, (w0, w1) = rows.X[:, 1], rows.y, s.ws
    yield Heading("The same line from the means")
    about = "the weighted means" if s.v else "the means"
    yield f"With one predictor, the slope is a ratio of sums about {about}."
    yield Equation([f"x̄ = {shown(found.x_mean)},   ȳ = {shown(found.y_mean)}"])
    across, up = x - found.x_mean, y - found.y_mean
    together, alone = f"{s.v}(x - x̄)(y - ȳ)", f"{s.v}(x - x̄)²"
    columns = {"x": x, "y": y, "x - x̄": across, "y - ȳ": up}
    columns |= {together: rows.weights * across * up, alone: rows.weights * across * across}
    yield s.table(rows, columns, [found.together, found.alone])
    ratio = f"{operand(found.together)} / {operand(found.alone)}"
    yield Equation([f"{w1} = Σ {together} / Σ {alone} = {ratio} = {shown(slope)}"])
    means = f"{shown(found.y_mean)} - {operand(slope)} × {operand(found.x_mean)}"
    yield Equation([f"{w0} = ȳ - {w1} x̄ = {means} = {shown(intercept)}"])
