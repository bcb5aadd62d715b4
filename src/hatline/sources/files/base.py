"""What all tables held in files share: several files as one run of rows."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import polars as pl

from hatline.errors import HatlineError, counted, listed, quoted
from hatline.sources.source import Block, Request, Source, plain_name

if TYPE_CHECKING:
    from hatline.sources.scattered import Scattered

LARGE_BYTES = 32 << 20


class TableFile(Protocol):
    """One file of a table."""

    title: str
    names: Sequence[str]
    size: int  # roughly its bytes as CSV
    expected_rows: int

    def count(self) -> int:
        """Its number of rows."""

    def notes(self) -> list[str]:
        """What was done to read it, after a pass."""

    def locate(self, row: int) -> str:
        """Where a person would look for a row, numbered within this file."""


P = TypeVar("P", bound=TableFile)
T = TypeVar("T")


class FileSource(Source, Generic[P]):
    is_part = False  # whether this is one file of a table, on its way to a worker for one pass

    def __init__(self, parts: Sequence[P]) -> None:
        self.scattered: Scattered | None = None
        self.size = sum(part.expected_rows for part in parts)
        self.files, first, others = parts, parts[0], len(parts) - 1
        self.names = first.names
        self.title = first.title + (f" and {counted(others, 'more file')}" if others else "")
        self.large = sum(part.size for part in parts) > LARGE_BYTES
        # For each file, its own spelling of each of the table's names.
        self.spellings = [_spellings(first, part) for part in parts]

    @abstractmethod
    def frames(self, typed: bool = False) -> Iterator[pl.DataFrame]:
        """Every column, with the same rows in the same order as the blocks.

        Cells are as they were written, or if `typed`, numbers and dates where they plainly are.
        """

    def notes(self) -> list[str]:
        return [note for file in self.files for note in file.notes()]

    def resolved(self, names: Sequence[str] | None) -> set[str]:
        """The columns of an option. "a,b" is two of them, unless a column has that name."""
        split = (name.split(",") if name not in self.names else [name] for name in names or ())
        return {self.resolve(name) for several in split for name in several}

    def run(self, function: Callable[[Block], T], request: Request) -> Iterator[T]:
        if self.scattered is None:
            return super().run(function, request)
        return self.scattered.map(self._each_file(request), function, request)

    def run_and_merge(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        if self.scattered is None:
            return super().run_and_merge(function, merge, request)
        return self.scattered.reduce(self._each_file(request), function, merge, request)

    @abstractmethod
    def settle(self, request: Request) -> None:
        """Decide how the columns are to be read, alike in every file."""

    def _each_file(self, request: Request) -> list[Any]:
        from hatline.sources.scattered import opaque

        self.settle(request)
        parts = [copy(self) for _ in self.files]
        for part, file, spelling in zip(parts, self.files, self.spellings, strict=True):
            part.files, part.spellings, part.scattered = [file], [spelling], None
            part.is_part = True
        return [opaque(part) for part in parts]

    def locate(self, row: int) -> str:
        for part in self.files[:-1]:
            if row < (count := part.count()):
                return part.locate(row)
            row -= count
        return self.files[-1].locate(row)


def _spellings(first: TableFile, part: TableFile) -> dict[str, str]:
    exact = set(first.names) & set(part.names)
    spare = {plain_name(name): name for name in part.names if name not in exact}
    found = {n: n if n in exact else spare.pop(plain_name(n), None) for n in first.names}
    lacking = [quoted(name) for name, own in found.items() if own is None]
    if lacking or spare:
        differences = [f"lacks {listed(lacking)}"] if lacking else []
        differences += [f"adds {listed([quoted(n) for n in spare.values()])}"] if spare else []
        raise HatlineError(
            f"The columns of {part.title} differ from those of {first.title}: it "
            f"{' and '.join(differences)}. Give only files that have the same columns."
        )
    return {name: own for name, own in found.items() if own is not None}
