"""The symbols of a worked solution, and its numbers, matrices and tables, elided where long."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from hatline.linalg.fractions import Values
from hatline.present.document import Equation, Matrix
from hatline.present.grid import Grid
from hatline.present.numbers import figure
from hatline.results.worked import Worked, WorkedRows

NOTATIONS = ("algebra", "ml")
ROWS_SHOWN, COLUMNS_SHOWN = 12, 5
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Notation:
    """In "algebra", w₀ is the intercept and A w = b. In "ml", b is the bias and J the cost."""

    def __init__(self, worked: Worked, name: str) -> None:
        model, self.worked, self.is_ml = worked.model, worked, name == "ml"
        design = model.design
        self.names = [n for n, kept in zip(design.names, model.basis.kept, strict=True) if kept]
        self.has_intercept, count = design.intercept, len(self.names) - design.intercept
        indices = [str(j + 1).translate(_SUBSCRIPTS) for j in range(count)]
        self.xs = [""] * design.intercept + ["x" + index * (count > 1) for index in indices]
        self.ws = ["b" if self.is_ml else "w₀"] * design.intercept
        self.ws += ["w" + index * (count > 1 or not self.is_ml) for index in indices]
        self.v, V = ("v ", "V") if design.weights else ("", "")  # the row weights
        self.XX, self.Xy = f"Xᵀ{V}X", f"Xᵀ{V}y"
        self.A, self.b, self.w = (self.XX, self.Xy, "θ") if self.is_ml else ("A", "b", "w")
        self.E, self.rate, self.error = ("J", "α", "cost") if self.is_ml else ("E", "η", "error")
        self.columns = elided(len(self.names), COLUMNS_SHOWN)
        self.written = [j for j in self.columns if j is not None]
        self.rows: Sequence[int | None] = range(model.nobs)
        if model.nobs > ROWS_SHOWN:
            self.rows = [*range(ROWS_SHOWN // 2), None]

    @property
    def key(self) -> str:
        """What the coefficients are called."""
        if not self.is_ml:
            return "The intercept is w₀." * self.has_intercept
        bias = ", and b is the bias, or intercept" * self.has_intercept
        listing = "b and then the weights" if self.has_intercept else "the weights"
        return f"Each w is a weight, or slope{bias}. The vector θ lists {listing}."

    @property
    def cost(self) -> str:
        """The objective, as it is introduced."""
        return ("J(w, b)" if self.has_intercept else "J(w)") if self.is_ml else "E"

    def plane(self, coefficients: Sequence[str]) -> str:
        terms = [
            "⋯" if j is None else f"{coefficients[j]} {self.xs[j]}".strip() for j in self.columns
        ]
        first = int(self.is_ml and self.has_intercept)  # machine learning writes the bias last
        return " + ".join(terms[first:] + terms[:first]).replace("+ -", "- ")

    def line(self, w: Values) -> Equation:
        return Equation([f"ŷ = {self.plane([*map(shown, w)])}"])

    def derivative(self, j: int) -> str:
        return f"∂{self.E}/∂{self.ws[j]}"

    def sigma(self, *factors: str) -> str:
        """The sum of a product, with the row weights."""
        return " ".join(filter(None, ["Σ", self.v.strip(), *factors]))

    def matrix(self, cell: Callable[[int, int], str], rows: Sequence[int | None] = ()) -> Matrix:
        return Matrix(
            [
                ["⋮" if i is None else "⋯" if j is None else cell(i, j) for j in self.columns]
                for i in rows or self.columns
            ]
        )

    def vector(self, cell: Callable[[int], str], rows: Sequence[int | None] = ()) -> Matrix:
        return Matrix([["⋮" if i is None else cell(i)] for i in rows or self.columns])

    def values(self, values: Values, rows: Sequence[int | None] = ()) -> Matrix:
        if values.ndim == 1:
            return self.vector(lambda i: shown(values[i]), rows)
        return self.matrix(lambda i, j: shown(values[i, j]), rows)

    def unknowns(self) -> Matrix:
        return self.vector(self.ws.__getitem__)

    def table(self, examples: WorkedRows, columns: dict[str, Values], sums: Sequence[Any]) -> Grid:
        """A row for each example, and under the last columns their sums over all the examples."""
        columns = ({"v": examples.weights} if self.v else {}) | columns
        cells = [
            ["⋮"] * (len(columns) + 1)
            if i is None
            else [str(examples.rows[i] + 1), *(shown(column[i]) for column in columns.values())]
            for i in self.rows
        ]
        total = ["Σ", *[""] * (len(columns) - len(sums)), *map(shown, sums)]
        return Grid(["row", *columns], [*cells, total], rules=[len(cells)])

    def residuals(self, examples: WorkedRows, objective: Any) -> Grid:
        y, r = examples.y, examples.residuals
        columns = {"x": examples.X[:, -1]} if self.xs[-1] == "x" else {}
        name = f"{self.v}residual²" if self.worked.is_squared else f"{self.v}loss"
        columns |= {"y": y, "ŷ": y - r, "residual": r, name: self.worked.losses(examples)}
        return self.table(examples, columns, [objective])


def elided(count: int, most: int) -> Sequence[int | None]:
    """The first few and the last, with None where some are left out."""
    return range(count) if count <= most else [*range(most - 2), None, count - 1]


def shown(value: Any) -> str:
    """A whole number or a short decimal as it is, a simple fraction as one, the rest rounded."""
    if not isinstance(value, Fraction | int):
        return figure(float(value), 6)
    if value.denominator == 1:
        return str(value.numerator)
    if 10**6 % value.denominator == 0:
        return f"{float(value):.15g}"
    is_simple = max(value.denominator, abs(value.numerator)) < 10_000
    return str(value) if is_simple else figure(float(value), 6)


def operand(value: Any) -> str:
    """In brackets, if it has a sign or a stroke of its own."""
    text = shown(value)
    return f"({text})" if text.startswith("-") or "/" in text else text
