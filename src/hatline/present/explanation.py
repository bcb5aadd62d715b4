"""The solution on the user's own numbers, in the order in which a teacher would write it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hatline.errors import HatlineError, counted, listed, quoted
from hatline.present.document import Block, Document, Equation, Heading, Matrix
from hatline.present.grid import Grid
from hatline.present.working import ROWS_SHOWN, Examples, examples, shown, working_of
from hatline.results.model import Model

COLUMNS_SHOWN = 5
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def explanation(model: Model) -> Document:
    if model.options.method not in ("squared", "quantile"):
        raise HatlineError(
            "explain works out squared error, absolute error and quantiles, with no penalty, "
            f"but this fit is by {model.method}. Fit it again with one of those."
        )
    if not model.basis.rank:
        raise HatlineError("No coefficient could be estimated, so there is nothing to work out.")
    lesson = _Lesson(model)
    steps = lesson.squared() if model.options.method == "squared" else lesson.absolute()
    numbers = iter(range(1, 99))
    return Document(
        [
            Heading(f"{next(numbers)}. {block.text}") if isinstance(block, Heading) else block
            for block in (*lesson.statement(), *steps)
        ]
    )


class _Lesson:
    def __init__(self, model: Model) -> None:
        self.model, self.working, design = model, working_of(model), model.design
        self.names = [n for n, kept in zip(design.names, model.basis.kept, strict=True) if kept]
        indices = [str(j + (not design.intercept)) for j in range(len(self.names))]
        self.ws = ["w" + index.translate(_SUBSCRIPTS) for index in indices]
        self.xs = ["x" + index.translate(_SUBSCRIPTS) if index != "0" else "" for index in indices]
        if len(self.names) == 1 + design.intercept:
            self.xs[-1] = "x"
        self.v, self.V = ("v ", "V") if design.weights else ("", "")
        self.columns = _elided(len(self.names), COLUMNS_SHOWN)
        self.plane = self._sum(lambda j: f"{self.ws[j]} {self.xs[j]}".strip())

    def statement(self) -> Iterator[Block]:
        model, design = self.model, self.model.design
        yield Heading("The model")
        named = (j for j in self.columns if j is not None and self.xs[j])
        symbols = [f"{self.xs[j]} is {quoted(self.names[j])}" for j in named]
        symbols += [f"v is the weight {quoted(design.weights)}"] * bool(design.weights)
        less = " less its offset" * ("offset(" in design.description)
        yield (
            f"There are {counted(model.nobs, 'example')}, in which "
            f"{listed([f'y is {quoted(design.response)}{less}', *symbols])}. We predict y by"
        )
        yield Equation([f"ŷ = {self.plane}"])
        yield " ".join(
            ["The intercept is w₀."] * design.intercept
            + ["An example's residual is y - ŷ, and each Σ below adds over the examples."]
            + [note for note in model.remarks if note not in model.estimate.notes]
        )

    def squared(self) -> Iterator[Block]:
        working, v, V = self.working, self.v, self.V
        yield Heading("The error")
        yield "The best coefficients make the sum of the squared residuals as small as it can be."
        yield Equation([f"E = Σ {v}(y - ŷ)² = Σ {v}(y - ({self.plane}))²"])
        yield Heading("Its derivatives, set to zero")
        yield "E is a bowl, so its lowest point is where it is flat in every direction."
        for j in self.columns:
            slope = f"-2 Σ {v}{self.xs[j or 0]} (y - ŷ) = 0".replace("  ", " ")
            yield Equation(["⋮" if j is None else f"∂E/∂{self.ws[j]} = {slope}"])
        yield Heading("The same equations as A w = b")
        yield "Write out ŷ, and move the sums that hold y to the right: the normal equations."
        sums = self._matrix(lambda j, k: self._sigma(self.xs[min(j, k)], self.xs[max(j, k)]))
        right = self._vector(lambda j: self._sigma(self.xs[j], "y"))
        yield Equation([sums, self._vector(self.ws.__getitem__), "=", right])
        yield from self._data()
        yield Heading(f"A = Xᵀ{V}X and b = Xᵀ{V}y")
        yield "Multiplying the columns with each other gives exactly those sums." + (
            " V has the weights on its diagonal." if V else ""
        )
        A, b = self._matrix(lambda j, k: shown(working.A[j, k])), self._values(working.b)
        yield Equation([f"A = Xᵀ{V}X =", A, f"   b = Xᵀ{V}y =", b])
        yield Heading("Solve: w = A⁻¹b")
        inverse = self._matrix(lambda j, k: shown(working.inverse[j, k]))
        yield Equation(["w = A⁻¹b =", inverse, b, "=", self._values(working.w)])
        yield from self._answer()
        if self.model.design.intercept and len(self.names) == 2:
            yield from self._from_the_means()
        yield Heading("The residuals and their squares")
        yield self._table(working.examples, f"{v}residual²", lambda r, weight: weight * r * r)
        yield f"The squares add up to {shown(working.objective)}. No other coefficients give less."
        if self.model.options.solver == "descent":
            yield from self._descent()

    def absolute(self) -> Iterator[Block]:
        model, v, quantile = self.model, self.v, self.model.options.quantile
        low, high = (shown(quantile - 1), shown(quantile)) if quantile else ("-1", "1")
        yield Heading("The error")
        yield f"The best coefficients make the {model.objective_name} as small as it can be."
        yield Equation([f"E = Σ {v}ρ(y - ŷ)" if quantile else f"E = Σ {v}|y - ŷ|"])
        yield (
            f"An example's loss{' ρ' * bool(quantile)} is its residual times a slope: s = {high} "
            f"if it is above the fit, and s = {low} if it is below. So E is made of straight "
            "pieces, which meet in corners where residuals are zero. A corner has no derivative "
            "to set to zero, but the lowest point is at one."
        )
        if "row" in model.estimate.table:
            yield from self._corner(low, high)
        else:
            yield "Here the fit passes through every example."
            yield from self._answer()
        yield Heading("The residuals and their losses")
        up, down = (quantile, 1 - quantile) if quantile else (1, 1)
        yield self._table(self.working.examples, "loss", lambda r, w: w * max(up * r, -down * r))
        yield " ".join([f"The losses add up to {shown(model.objective)}.", *model.estimate.notes])

    def _corner(self, low: str, high: str) -> Iterator[Block]:
        table = self.model.estimate.table
        order = np.argsort(table["row"])
        numbers, balance = table["row"][order].astype(int), table["balance"][order]
        rows = examples(self.model, numbers)
        yield Heading("The examples that the fit passes through")
        yield (
            "A corner is fixed by as many examples as there are coefficients. The best one passes "
            f"through {listed([f'row {number + 1}' for number in numbers])}:"
        )
        X, w = self._matrix(lambda i, j: shown(rows.X[i, j])), self._vector(self.ws.__getitem__)
        yield Equation([X, w, "=", self._values(rows.y), "   w =", self._values(self.working.w)])
        yield from self._answer()
        yield Heading("Why no move improves it")
        yield (
            "Each example pulls the fit towards itself with its slope s. One that lies on the fit "
            f"can hold it with any s from {low} to {high}. The pulls cancel in every direction,"
        )
        balances = (
            f"Σ {self.v}s {self.xs[j]}".strip() + " = 0" for j in self.columns if j is not None
        )
        yield Equation([",   ".join(balances)])
        yield "when the examples that fix the corner take these slopes:"
        cells = [[str(n + 1), shown(round(s, 7))] for n, s in zip(numbers, balance, strict=True)]
        yield Grid(["row", "s"], cells[:ROWS_SHOWN] + [["⋮", "⋮"]] * (len(cells) > ROWS_SHOWN))
        yield (
            f"All are between {low} and {high}. So any move adds at least as much loss at the "
            "examples on the fit as it saves at the others. (Any further example that lies on the "
            f"fit was given {low} or {high}.)"
        )

    def _data(self) -> Iterator[Block]:
        rows, ones = self.working.examples, self.model.design.intercept
        yield Heading("The data as X and y")
        yield "X has a row for each example" + ", and a column of ones for w₀" * ones + "."
        X = self._matrix(lambda i, j: shown(rows.X[i, j]), self._rows())
        yield Equation(["X =", X, "   y =", self._vector(lambda i: shown(rows.y[i]), self._rows())])

    def _answer(self) -> Iterator[Block]:
        terms = self._sum(lambda j: f"{shown(self.working.w[j])} {self.xs[j]}".strip())
        yield Equation([f"ŷ = {terms}".replace("+ -", "- ")])

    def _from_the_means(self) -> Iterator[Block]:
        (count, x), (y, _), (w0, w1), v = self.working.A[0], self.working.b, self.working.w, self.v
        spread = 1 / self.working.inverse[1, 1]  # Σ (x - x̄)², without the cancellation
        yield Heading("The same line from the means")
        yield "With one predictor, the slope is a ratio of sums about the means."
        yield Equation([f"x̄ = {shown(x / count)},   ȳ = {shown(y / count)}"])
        ratio = f"{_term(w1 * spread)} / {_term(spread)}"
        yield Equation([f"w₁ = Σ {v}(x - x̄)(y - ȳ) / Σ {v}(x - x̄)² = {ratio} = {shown(w1)}"])
        means = f"{shown(y / count)} - {_term(w1)} × {_term(x / count)}"
        yield Equation([f"w₀ = ȳ - w₁ x̄ = {means} = {shown(w0)}"])

    def _descent(self) -> Iterator[Block]:
        options, path = self.model.options, self.model.estimate.table
        yield Heading("The way down by gradient descent")
        if options.learning_rate:
            sums = " Each step sums A and b over its own batch." if options.batch_size else ""
            yield f"The derivatives above are 2 (A w - b). Each step moves against them.{sums}"
            yield Equation([f"w ← w - η · 2 (A w - b),   η = {shown(options.learning_rate)}"])
        elif options.batch_size:
            yield "Each step goes downhill on a random batch of examples, ever less far at the end."
        else:
            yield "Each step goes downhill on standardised columns, as far as the bowl falls."
        steps, objectives, *columns = path.values()
        w = np.array(columns)[self.model.basis.kept][:COLUMNS_SHOWN].T
        rows = [
            ["⋮"] * (w.shape[1] + 2)
            if i is None
            else [*map(shown, [steps[i], *w[i], objectives[i]])]
            for i in _elided(len(steps), ROWS_SHOWN)
        ]
        yield Grid(["step", *self.ws[:COLUMNS_SHOWN], "E"], rows)

    def _table(self, rows: Examples, name: str, loss: Callable[[Any, Any], Any]) -> Grid:
        def line(i: int) -> list[str]:
            y, r = rows.y[i], rows.residuals[i]
            return [str(rows.numbers[i] + 1), *map(shown, [y, y - r, r, loss(r, rows.weights[i])])]

        cells = [["⋮"] * 5 if i is None else line(i) for i in self._rows()]
        return Grid(["row", "y", "ŷ", "residual", name], cells)

    def _rows(self) -> Sequence[int | None]:
        count = self.model.nobs
        return range(count) if count <= ROWS_SHOWN else [*range(ROWS_SHOWN // 2), None]

    def _sigma(self, first: str, second: str) -> str:
        product = f"{first}²" if first and first == second else first + second
        return f"Σ{self.v}{product}".strip() if product or self.v else "n"

    def _sum(self, term: Callable[[int], str]) -> str:
        return " + ".join("⋯" if j is None else term(j) for j in self.columns)

    def _matrix(self, cell: Callable[[int, int], str], rows: Sequence[int | None] = ()) -> Matrix:
        return Matrix(
            [
                ["⋮" if i is None else "⋯" if j is None else cell(i, j) for j in self.columns]
                for i in rows or self.columns
            ]
        )

    def _vector(self, cell: Callable[[int], str], rows: Sequence[int | None] = ()) -> Matrix:
        return Matrix([["⋮" if i is None else cell(i)] for i in rows or self.columns])

    def _values(self, values: Any) -> Matrix:
        return self._vector(lambda j: shown(values[j]))


def _elided(count: int, most: int) -> Sequence[int | None]:
    """The first few and the last, with None where some are left out."""
    return range(count) if count <= most else [*range(most - 2), None, count - 1]


def _term(value: Any) -> str:
    text = shown(value)
    return f"({text})" if text.startswith("-") or "/" in text else text
