"""The design of fit(X, y): the matrix as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from hatline.design.design import Batch, Design, no_response
from hatline.design.screening import Usable
from hatline.formula.evaluation import as_numbers
from hatline.linalg.double import Double, zeros
from hatline.linalg.rows import Rows, Sparse
from hatline.sources.source import Block, Request, Role, Source


@dataclass
class MatrixDesign(Design):
    width: int
    intercept: bool
    weights: str | None = None
    labels: tuple[str, ...] = ()
    responses: tuple[str, ...] = ("y",)
    is_plain: bool = field(default=True, init=False)

    @property
    def description(self) -> str:
        names = self.column_names
        shown = names if len(names) <= 6 else [*names[:2], "...", names[-1]]
        left = self.response if len(self.responses) == 1 else "Y"
        return f"{left} ~ " + " + ".join(["0"] * (not self.intercept) + shown or ["1"])

    @property
    def column_names(self) -> list[str]:
        return [f"x{number}" for number in range(1, self.width - len(self.responses))]

    @property
    def terms(self) -> Mapping[str, range]:
        return {name: range(j, j + 1) for j, name in enumerate(self.column_names, 1)}

    def name_of(self, key: str, place: int) -> str:
        names = dict(zip(self.response_keys, self.responses, strict=True))
        return f"x{place + 1}" if key == "X" else names.get(key, key)

    @property
    def response_keys(self) -> list[str]:
        return response_keys(len(self.responses))

    def for_response(self, number: int) -> MatrixDesign:
        width = self.width - len(self.responses) + 1
        return replace(self, width=width, responses=(self.responses[number],))

    def request(self, new: bool = False) -> Request:
        request: dict[str, Role] = {"X": "number"}
        if not new:
            request |= dict.fromkeys(self.response_keys, "number")
            if self.weights:
                request[self.weights] = "number"
            request |= dict.fromkeys(self.labels, "category")
        return request

    def batch(self, usable: Usable, exact: bool, new: bool = False) -> Batch:
        X: Any = usable.columns["X"]
        Y = [
            no_response(usable.size) if new else as_numbers(usable.columns[key], name)
            for key, name in zip(self.response_keys, self.responses, strict=True)
        ]
        rows = Rows(usable.size, self.width, Y, usable.weights, usable.block.large)
        if isinstance(X, Sparse):
            rows.sparse = Sparse(X.starts, X.indices + 1, X.values)
            rows.places = np.array([0, *range(self.width - len(Y), self.width)])
        elif self.width > 1 + len(Y):
            rows.dense.insert(0, as_numbers(X, "X"))
        return Batch(rows, usable)

    def from_table(self, table: Source) -> Source:
        """New rows given by name, as the columns x1, x2, ... of a table."""
        return _Stacked(table, self.column_names)


def response_keys(count: int) -> list[str]:
    """Under which a source holds the responses."""
    return ["y"] if count == 1 else [f"y{number}" for number in range(1, count + 1)]


class _Stacked(Source):
    def __init__(self, table: Source, columns: list[str]) -> None:
        self.table, self.columns = table, columns
        self.names, self.title, self.index = table.names, table.title, table.index

    def locate(self, row: int) -> str:
        return self.table.locate(row)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        wanted = {name: request.get(name, "number") for name in (*self.columns, *request)}
        del wanted["X"]
        return (partial(self._stacked, read) for read in self.table.readers(wanted))

    def _stacked(self, read: Callable[[], Block]) -> Block:
        block = read()
        parts = [as_numbers(block.columns[name], name) for name in self.columns]
        X: Any = zeros((block.size, len(parts)), any(isinstance(part, Double) for part in parts))
        for j, part in enumerate(parts):
            X[:, j] = part
        return replace(block, columns=block.columns | {"X": X})
