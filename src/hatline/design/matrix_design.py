"""The design of fit(X, y): the matrix as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES
from hatline.design.design import INTERCEPT, Design, no_slope, zero_column
from hatline.design.levels import Levels
from hatline.design.ranges import UNSEEN, Ranges
from hatline.design.screening import Usable
from hatline.design.selection import EVERY_ROW, Selection
from hatline.errors import HatlineError, counted
from hatline.formula.evaluation import as_numbers
from hatline.formula.syntax import as_name
from hatline.linalg.double import Double, zeros
from hatline.linalg.rows import Rows, Sparse
from hatline.sources.columns import Column
from hatline.sources.source import Block, Request, Role, Source
from hatline.sources.tables import matrix_source
from hatline.sources.wrappers import Wrapper


@dataclass
class MatrixDesign(Design):
    width: int
    intercept: bool
    weights: str | None = None
    labels: tuple[str, ...] = ()
    responses: tuple[str, ...] = ("y",)
    selection: Selection = EVERY_ROW
    roles: Mapping[str, str] = field(default_factory=dict)
    ranges: Ranges = UNSEEN
    given_names: tuple[str, ...] = ()  # of the columns of X, if they are not x1, x2, ...
    is_plain: bool = field(default=True, init=False)
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict, init=False)

    @property
    def description(self) -> str:
        count = self.columns.predictor_count
        shown = [
            as_name(self.name_of("X", j))
            for j in (range(count) if count <= 6 else (0, 1, count - 1))
        ]
        if count > 6:
            shown.insert(2, "...")
        left = self.response if len(self.responses) == 1 else "Y"
        return f"{left} ~ " + " + ".join(["0"] * (not self.intercept) + shown or ["1"])

    @property
    def column_names(self) -> list[str]:
        numbers = range(1, self.width - len(self.responses))
        return list(self.given_names) or [f"x{number}" for number in numbers]

    @property
    def terms(self) -> Mapping[str, range]:
        return {name: range(j, j + 1) for j, name in enumerate(self.column_names, 1)}

    def names_of(self, places: Iterable[int]) -> list[str]:
        return [
            self.name_of("X", j) if (j := k - self.intercept) >= 0 else INTERCEPT for k in places
        ]

    def name_of(self, key: str, place: int) -> str:
        if key == "X":
            return self.given_names[place] if self.given_names else f"x{place + 1}"
        return dict(zip(response_keys(len(self.responses)), self.responses, strict=True)).get(
            key, key
        )

    def settled(self, levels: Levels, roles: Mapping[str, str], ranges: Ranges) -> MatrixDesign:
        design = copy(self)
        design.roles, design.ranges = roles, ranges
        return design

    def for_response(self, number: int) -> MatrixDesign:
        width = self.width - len(self.responses) + 1
        return replace(self, width=width, responses=(self.responses[number],))

    @property
    def numeric_inputs(self) -> list[str]:
        return ["X"]

    def uses(self, new: bool) -> Request:
        return dict.fromkeys(("X", *response_keys(0 if new else len(self.responses))), "number")

    def derivative(self, usable: Usable, column: str, exact: bool = False) -> Rows:
        if column not in (names := self.column_names):
            raise no_slope(column, names)
        X = np.broadcast_to(np.eye(1, len(names), names.index(column)), (usable.size, len(names)))
        return self.batch(replace(usable, columns={"X": X}), exact, new=True).rows

    def as_data(self) -> dict[str, Any]:
        shape = {"width": self.width, "intercept": self.intercept, "names": list(self.given_names)}
        return super().as_data() | shape | {"responses": list(self.responses)}

    def batch(self, usable: Usable, exact: bool, new: bool = False) -> Batch:
        X: Any = usable.columns["X"]
        if new:
            Y = [zero_column(usable.size)] * len(self.responses)
        else:
            given = map(usable.columns.__getitem__, response_keys(len(self.responses)))
            Y = list(map(as_numbers, given, self.responses))
        rows = Rows(usable.size, self.width, Y, usable.row_weights, usable.block.large)
        if isinstance(X, Sparse):
            rows.sparse = Sparse(X.starts, X.indices + 1, X.values)
            rows.places = np.array([ONES, *range(self.width - len(Y), self.width)])
        elif self.width > 1 + len(Y):
            rows.dense.insert(0, as_numbers(X, "X"))
        return Batch(rows, usable)

    @property
    def inputs(self) -> list[str]:
        return self.column_names

    def input_columns(self, usable: Usable) -> Mapping[str, Column]:
        Z = self.batch(usable, exact=False, new=True).rows.matrix(np.zeros(self.width))
        return {name: Z[:, j] for j, name in enumerate(self.column_names, 1)}

    def from_matrix(self, matrix: Any) -> Source:
        return matrix_of_width(matrix, self.width - len(self.responses) - 1)

    def from_table(self, table: Source) -> Source:
        """New rows given by name, as the columns x1, x2, ... of a table."""
        return _Stacked(table, self.column_names)


def matrix_of_width(matrix: Any, width: int) -> Source:
    source = matrix_source(matrix, {})
    if source.matrix_width != width:
        raise HatlineError(
            f"The model takes {counted(width, 'column')}, but the new rows have "
            f"{source.matrix_width:,}. Give a row for each example: [[...]] for a single one."
        )
    return source


@lru_cache(maxsize=16)
def response_keys(count: int) -> tuple[str, ...]:
    """Under which a source holds the responses."""
    return ("y",) if count == 1 else tuple(f"y{number}" for number in range(1, count + 1))


class _Stacked(Wrapper):
    def __init__(self, table: Source, columns: list[str]) -> None:
        super().__init__(table)
        self.columns = columns

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        wanted: dict[str, Role] = dict.fromkeys(self.columns, "number")
        wanted |= {name: role for name, role in request.items() if name != "X"}
        return (partial(self._stacked, read) for read in self.table.readers(wanted))

    def _stacked(self, read: Callable[[], Block]) -> Block:
        block = read()
        parts = [as_numbers(block.columns[name], name) for name in self.columns]
        X: Any = zeros((block.size, len(parts)), any(isinstance(part, Double) for part in parts))
        for j, part in enumerate(parts):
            X[:, j] = part
        dates, durations = (
            names | {"X"} if names else names for names in (block.dates, block.durations)
        )
        return replace(block, columns=block.columns | {"X": X}, dates=dates, durations=durations)
