"""What every source of rows offers: a function mapped over its blocks, and the results merged."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import partial, reduce
from operator import length_hint
from typing import Any, Literal, TypeAlias, TypeVar
from unicodedata import normalize

from hatline.errors import BadRow, HatlineError, listed, quoted, suggestion
from hatline.linalg.double import Integers
from hatline.sources.columns import Column, Typed
from hatline.sources.progress import Progress
from hatline.sources.witness import Witness
from hatline.threads import in_order

T = TypeVar("T")

# What a column is wanted as, which matters where the source holds only text:
#   any       what its cells are: numbers, dates or labels. A word among numbers is an error
#   number    used in arithmetic, so numbers, dates or truth values
#   date      dates, as a fitted model expects
#   category  numbers or dates if every cell is one, otherwise labels
#   text      labels, even if they look like numbers
Role: TypeAlias = Literal["any", "number", "date", "category", "text"]
Request: TypeAlias = Mapping[str, Role]


@dataclass(slots=True)
class Block:
    """Consecutive rows of the columns that were asked for, under the names they were asked by."""

    columns: dict[str, Column]
    start: int  # the number of the first row in its source, from 0
    size: int
    large: bool  # whether the whole job repays loading compiled code
    dates: frozenset[str] = frozenset()  # the columns that hold days since 1970-01-01
    durations: frozenset[str] = frozenset()  # those that hold lengths of time, in days
    zones: Mapping[str, tzinfo] = field(default_factory=dict)  # of dates that are held in UTC
    origins: Integers | None = None  # if rows are repeated, the number in the table of each

    def parts(self, step: int) -> Iterator[Block]:
        for first in range(0, self.size, step):
            columns = {name: column[first : first + step] for name, column in self.columns.items()}
            size = min(step, self.size - first)
            origins = None if self.origins is None else self.origins[first : first + step]
            yield replace(
                self, columns=columns, start=self.start + first, size=size, origins=origins
            )

    @staticmethod
    def of(read: Mapping[str, Typed], start: int, size: int, large: bool) -> Block:
        block, timed = Block({}, start, size, large), {}
        for name, typed in read.items():
            block.columns[name] = typed.column
            if typed.times:
                timed[name] = typed
        if timed:
            block.dates = frozenset(name for name in timed if timed[name].times == "dates")
            block.durations = frozenset(timed) - block.dates
            block.zones = {name: typed.zone for name, typed in timed.items() if typed.zone}
        return block


class Source(ABC):
    """A table that can be read again and again, in the same blocks."""

    names: Sequence[str]
    title, row_word = "the table", "Row"
    merges_in_turn = False  # into one running result, where a tree of results would be too large
    matrix_width = 0  # the columns of X, if this is an array
    index: Any = None  # the row labels, if the table is a pandas frame
    size: int | None = None  # its rows, or an estimate of them for the progress bar
    _listed: object = None  # the names from which `_known` was made
    in_memory = False  # whether a pass costs no more than looking at the numbers
    is_sparse = False  # whether X is a sparse matrix
    on_device = False  # whether X is on one, such as a GPU
    is_read_plainly = False  # whether each column makes one column of Z, or a factor
    witness: Witness | None = None  # None if a pass fails by itself when the data have changed

    @abstractmethod
    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        """For each block in order, a function that any thread may call. There is at least one."""

    def expect_passes(self) -> None:  # noqa: B027
        """Says that the next pass is not the last, so that what is costly to read can be kept."""

    def expect_identifiers(self, names: Sequence[str]) -> None:
        """Says that these columns may have millions of levels, with a sum for each in a pass."""
        self.merges_in_turn = True

    def expect_groups(self) -> None:  # noqa: B027
        """Says that every block may give sums for very many groups, so that fewer are better."""

    def in_long_blocks(self) -> Source:
        """The same rows, for a pass that only reads them and so needs no memory for each one."""
        return self

    def locate(self, row: int) -> str:
        """Where a person would look for this row."""
        return f"{self.row_word} {row + 1}"

    def notes(self) -> list[str]:
        """Sentences on what was done to read the table, after a pass."""
        return []

    def warnings(self) -> list[str]:
        """Sentences on what was read one way but may have been meant another, after a pass."""
        return []

    def map(self, function: Callable[[Block], T], request: Request) -> Iterator[T]:
        """The function's result for each block, in order."""
        if self.witness:
            return self.witness.map(self.run, function, request)
        return self.run(function, request)

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        """The results merged. `merge` is associative, and gets earlier rows on the left."""
        if self.witness:
            return self.witness.reduce(self.run_and_merge, function, merge, request)
        return self.run_and_merge(function, merge, request)

    def reduce_in_order(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        """The same, but refused if the rows do not come in one order every time."""
        if not self.witness:
            return self.reduce(function, merge, request)
        result = self.witness.reduce(self.run_and_merge, function, merge, request)
        self.witness.check_order()
        return result

    def run(self, function: Callable[[Block], T], request: Request) -> Iterator[T]:
        """`map` without the witness, for rows that are read only once."""
        readers = self.readers(request)
        try:
            if length_hint(readers) == 1:  # one block needs no threads, and has no progress to show
                yield function(next(readers)())
                return
            tasks = (partial(_apply, function, read) for read in readers)
            with Progress(self.size, "rows") as progress:
                for result, rows in (
                    (task() for task in tasks) if self.on_device else in_order(tasks)
                ):
                    progress.advance(rows)
                    yield result
        except BadRow as fault:
            raise HatlineError(f"{self.locate(fault.row)}: {fault.problem}") from None

    def run_and_merge(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], request: Request
    ) -> T:
        results = self.run(function, request)
        return reduce(merge, results) if self.merges_in_turn else merged_pairwise(results, merge)

    def resolve(self, name: str) -> str:
        """The table's own spelling of a name: exact, or else but for case, accents and spaces."""
        if self._listed is not self.names:  # a wide table is asked once for every column
            self._listed, self._known = self.names, frozenset(self.names)
        if name in self._known:
            return name
        matches = [own for own in self.names if plain_name(own) == plain_name(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise HatlineError(
                f"In {self.title}, {quoted(name)} could be "
                f"{listed([quoted(match) for match in matches], word='or')}. Spell it exactly."
            )
        raise HatlineError(
            f"There is no column {quoted(name)} in {self.title}. {suggestion(name, self.names)}"
        )


def merged_pairwise(results: Iterable[T], merge: Callable[[T, T], T]) -> T:
    """Merge as a binary tree, so that rounding grows only with the logarithm of the count."""
    stack: list[T] = []
    for count, result in enumerate(results, 1):
        stack.append(result)
        while count % 2 == 0:
            stack[-2:] = [merge(*stack[-2:])]
            count //= 2
    while len(stack) > 1:
        stack[-2:] = [merge(*stack[-2:])]
    return stack[0]


def plain_name(name: str) -> str:
    return normalize("NFC", " ".join(name.split()).casefold())


def _apply(function: Callable[[Block], T], read: Callable[[], Block]) -> tuple[T, int]:
    block = read()
    return function(block), block.size
