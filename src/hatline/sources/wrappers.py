"""Sources that show another source with more columns, or with its rows repeated."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from hatline.errors import HatlineError, counted
from hatline.sources.memory import block_of
from hatline.sources.source import Block, Request, Source


class Wrapper(Source):
    """It speaks of its rows and columns as the table inside it does."""

    def __init__(self, table: Source) -> None:
        self.table, self.names, self.title = table, table.names, table.title
        self.index, self.size, self.matrix_width = table.index, table.size, table.matrix_width
        self.in_memory = table.in_memory

    def resolve(self, name: str) -> str:
        return self.table.resolve(name)

    def expect_passes(self) -> None:
        self.table.expect_passes()

    def expect_identifiers(self, names: Sequence[str]) -> None:
        super().expect_identifiers(names)
        self.table.expect_identifiers(names)

    def locate(self, row: int) -> str:
        return self.table.locate(row)

    def notes(self) -> list[str]:
        return self.table.notes()

    def warnings(self) -> list[str]:
        return self.table.warnings()


class Beside(Wrapper):
    """A table with arrays beside it, matched to its rows by position."""

    def __init__(self, table: Source, arrays: Mapping[str, Any]) -> None:
        super().__init__(table)
        # The table's witness sees the arrays too. A file has none, but costs far more than a copy.
        self.arrays, self.witness = arrays if table.witness else deepcopy(arrays), table.witness

    def resolve(self, name: str) -> str:
        return name if name in self.arrays else self.table.resolve(name)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        wanted = {name: array for name, array in self.arrays.items() if name in request}
        own = {name: role for name, role in request.items() if name not in wanted}
        readers = self.table.readers(own)
        read = next(readers)
        for following in readers:
            yield partial(self._joined, read, wanted, False)
            read = following
        yield partial(self._joined, read, wanted, True)

    def _joined(self, read: Callable[[], Block], arrays: Mapping[str, Any], is_last: bool) -> Block:
        block = read()
        end = block.start + block.size
        for name, array in arrays.items():
            if len(array) < end or (is_last and len(array) > end):
                raise HatlineError(
                    f"{name.rstrip('_')} has {counted(len(array), 'value')}, but {self.title} has "
                    f"{'' if is_last else 'over '}{counted(end, 'row')}. Give one for each row."
                )
        more = block_of(arrays, block.start, block.size, block.large)
        return replace(block, columns=block.columns | more.columns)
