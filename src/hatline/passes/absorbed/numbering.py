"""Numbers for the levels of an absorbed factor. A level keeps its number as more are found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from typing import Any, TypeAlias

import numpy as np

from hatline.linalg.double import Double, Integers
from hatline.linalg.hash_table import HashTable
from hatline.passes.groups import sortable
from hatline.sources.columns import Column, Labels, as_labels, distinct_with_codes

Values: TypeAlias = np.ndarray[Any, Any]
UNSEEN = np.int32(-1)
PAIR = 2**28  # no factor has as many levels, so two numbers make one as first × PAIR + second


@dataclass
class ValueNumbers:
    """For numbers and dates. A double-double is held as a complex number."""

    ordered: Values
    numbers: Integers

    @classmethod
    def of(cls, values: Values, large: bool) -> tuple[ValueNumbers, Integers]:
        if large and (hashed := HashTable.of(values)):
            order = hashed[0].order()
            return cls(hashed[0].keys[order].astype(values.dtype, copy=False), order), hashed[1]
        ordered, codes = distinct_with_codes(values)
        return cls(ordered, np.arange(len(ordered), dtype=np.int32)), codes

    @classmethod
    def listing(cls, values: Values) -> ValueNumbers:
        """Of distinct values that are in the order of their numbers."""
        order = np.argsort(values)
        return cls(values[order], order.astype(np.int32))

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def values(self) -> Values:
        """In the order of their numbers."""
        values = np.empty_like(self.ordered)
        values[self.numbers] = self.ordered
        return values

    def order(self) -> Integers:
        return self.numbers

    def find(self, values: Values, large: bool) -> Integers:
        if large and not np.iscomplexobj(values) and self._table:
            return self._table.find(values)
        distinct, codes = distinct_with_codes(values)
        numbers: Integers = self._search(distinct)[1].take(codes)
        return numbers

    def including(self, other: ValueNumbers) -> tuple[ValueNumbers, Integers]:
        """With the other's values too, and what their numbers become."""
        places, found = self._search(other.ordered)
        grown, new = self, np.flatnonzero(found < 0)
        if len(new):
            found[new] = np.arange(len(self), len(self) + len(new))
            ordered = self.ordered.astype(np.result_type(self.ordered, other.ordered), copy=False)
            grown = ValueNumbers(
                np.insert(ordered, places[new], other.ordered[new]),
                np.insert(self.numbers, places[new], found[new]),
            )
        numbers = np.empty_like(found)
        numbers[other.numbers] = found
        return grown, numbers

    @cached_property
    def _table(self) -> HashTable | None:
        hashed = HashTable.of(self.values)
        return hashed[0] if hashed else None

    def _search(self, values: Values) -> tuple[Integers, Integers]:
        places = np.searchsorted(self.ordered, values)
        is_known = self.ordered.take(places, mode="clip") == values
        return places, np.where(is_known, self.numbers.take(places, mode="clip"), UNSEEN)


@dataclass
class TextNumbers:
    texts: Sequence[str]  # by number. Blocks that share them need no lookup
    ranks: Sequence[float] | None  # what to sort them by, if they have an order of their own

    def __len__(self) -> int:
        return len(self.texts)

    def find(self, labels: Labels) -> Integers:
        if labels.levels is self.texts:
            return labels.codes.astype(np.int32, copy=False)
        found: Integers = np.append(self._search(labels.levels), UNSEEN).take(labels.codes)
        return found

    def including(self, other: TextNumbers) -> tuple[TextNumbers, Integers]:
        if other.texts is self.texts:
            return self, np.arange(len(self), dtype=np.int32)
        new = np.flatnonzero((found := self._search(other.texts)) < 0).tolist()
        if not new:
            return self, found
        found[new] = np.arange(len(self), len(self) + len(new))
        texts, ranks = list(map(other.texts.__getitem__, new)), None
        if self.ranks and other.ranks:
            ranks = [*self.ranks, *map(other.ranks.__getitem__, new)]
        grown = TextNumbers([*self.texts, *texts], ranks)
        grown._numbers = self._numbers | dict(zip(texts, count(len(self)), strict=False))
        return grown, found

    def order(self) -> Integers:
        order = sorted(range(len(self)), key=self.texts.__getitem__)
        return np.array(sorted(order, key=self.ranks.__getitem__) if self.ranks else order)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.texts, count(), strict=False))

    def _search(self, texts: Sequence[str]) -> Integers:
        return np.fromiter(map(self._numbers.get, texts, repeat(-1)), np.int32, len(texts))


@dataclass
class Numbering:
    """Of a factor of one column, or of the combinations of several that occur."""

    columns: list[ValueNumbers | TextNumbers]
    joins: list[ValueNumbers]  # each pairs the combinations so far with one more column

    @classmethod
    def of(cls, columns: Sequence[Column], large: bool) -> tuple[Numbering, Integers]:
        """The levels of these rows, and the number of each row's."""
        parts = [
            (TextNumbers(c.levels, c.ranks), c.codes)
            if isinstance(c, Labels)
            else ValueNumbers.of(sortable(c), large)
            for c in columns
        ]
        joins, codes = [], parts[0][1]
        for _, inner in parts[1:]:
            join, codes = ValueNumbers.of(_paired(codes, inner), large)
            joins.append(join)
        return cls([part for part, _ in parts], joins), codes.astype(np.int32, copy=False)

    def __len__(self) -> int:
        return len(self.joins[-1] if self.joins else self.columns[0])

    def find(self, columns: Sequence[Column], large: bool) -> Integers:
        """The number of each row's level, or UNSEEN."""
        codes, *others = map(_found, self.columns, columns, repeat(large))
        for join, inner in zip(self.joins, others, strict=True):
            codes = join.find(np.where(inner < 0, -1, _paired(codes, inner)), large)
        return codes

    def including(self, other: Numbering) -> tuple[Numbering, Integers]:
        """With the other's levels too, and the new numbers of those."""
        parts = [
            mine.including(theirs)  # type: ignore[arg-type]
            for mine, theirs in zip(self.columns, other.columns, strict=True)
        ]
        joins, numbers = [], parts[0][1]
        for mine, theirs, (_, inner) in zip(self.joins, other.joins, parts[1:], strict=True):
            first, second = np.divmod(theirs.values, PAIR)
            join, numbers = mine.including(
                ValueNumbers.listing(_paired(numbers[first], inner[second]))
            )
            joins.append(join)
        return Numbering([part for part, _ in parts], joins), numbers

    def order(self) -> Integers:
        """The levels' numbers, sorted by the first column, then by the next."""
        keys = []
        for column, numbers in zip(self.columns, self._by_column(), strict=True):
            keys.append(np.argsort(column.order(), kind="stable")[numbers])
        return np.lexsort(keys[::-1])

    def names(self, are_dates: Sequence[bool]) -> list[str]:
        """By number. Those of combinations are joined by colons."""
        return list(map(":".join, self.labels(are_dates)))

    def labels(self, are_dates: Sequence[bool]) -> list[tuple[str, ...]]:
        """By number, each level's label in each column."""
        parts = []
        for column, numbers, is_dates in zip(
            self.columns, self._by_column(), are_dates, strict=True
        ):
            if isinstance(column, TextNumbers):
                labels = Labels(numbers, column.texts)
            else:
                values = column.values
                exact = Double(values.real, values.imag)
                labels = as_labels(exact, is_dates)[numbers]
            parts.append([labels.levels[code] for code in labels.codes.tolist()])
        return list(zip(*parts, strict=True))

    def _by_column(self) -> list[Integers]:
        """For each level, its number in each column."""
        numbers, later = np.arange(len(self)), list[Integers]()
        for join in reversed(self.joins):
            numbers, inner = np.divmod(join.values[numbers], PAIR)
            later.insert(0, inner)
        return [numbers, *later]


def _paired(first: Integers, second: Integers) -> Integers:
    return first.astype(np.int64) * PAIR + second


def _found(known: ValueNumbers | TextNumbers, column: Column, large: bool) -> Integers:
    """New rows may hold as numbers what the fitted rows held as categories, or the reverse."""
    if isinstance(known, TextNumbers):
        return known.find(as_labels(column))
    if not isinstance(column, Labels):
        return known.find(sortable(column), large)
    names = Numbering([known], []).names([False])
    return TextNumbers(names, None).find(column)
