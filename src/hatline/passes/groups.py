"""Rows sorted into groups by their labels, in a way that lines up across blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from hatline.linalg.double import Double, Floats, Integers, Numbers
from hatline.linalg.hash_table import HashTable
from hatline.sources.columns import Column, Labels, distinct_with_codes

MANY_GROUPS = 2**17  # only a large job has as many

Keys: TypeAlias = list[np.ndarray[Any, Any]]  # for each column of labels, its value in each group


def groups_of(columns: Sequence[Column | Integers], large: bool = False) -> tuple[Keys, Integers]:
    """The groups that have rows, in sorted order, and each row's group."""
    values: Keys = []
    texts = {}
    for place, column in enumerate(columns):
        if isinstance(column, Labels):
            texts[place], ranks = distinct_with_codes(np.array(column.levels, "T"))
            values.append(ranks[column.codes])
        else:
            values.append(sortable(column))
    keys, codes = distinct(values, large)
    return [texts[place][key] if place in texts else key for place, key in enumerate(keys)], codes


def sortable(column: Numbers | Integers) -> np.ndarray[Any, Any]:
    """Complex numbers sort by one part and then the other, as double-doubles do."""
    return column.high + 1j * column.low if isinstance(column, Double) else column


def united(first: Keys, second: Keys) -> tuple[Keys, Integers, Integers]:
    """The groups of both, and the places among them of the first's and of the second's."""
    if len(first) == 1 and len(first[0]) and first[0].dtype.kind in "fi":  # there may be no more
        places = np.searchsorted(first[0], second[0])
        if np.array_equal(first[0].take(places, mode="clip"), second[0]):
            return first, np.arange(len(first[0])), places
    both = [np.concatenate(pair) for pair in zip(first, second, strict=True)]
    keys, codes = distinct(both, large=len(both[0]) >= MANY_GROUPS)
    return keys, codes[: len(first[0])], codes[len(first[0]) :]


def add_rows(total: Floats, places: Integers, rows: Floats) -> None:
    """total[places] += rows, for distinct places. Moving whole rows is several times quicker."""
    whole = np.dtype((np.void, total[:1].nbytes))
    sums = total.take(places, axis=0)
    sums += rows
    total.reshape(-1).view(whole).put(places, sums.reshape(-1).view(whole))


def distinct(columns: Keys, large: bool = False) -> tuple[Keys, Integers]:
    """The distinct combinations in sorted order, and which one each row has."""
    first, codes = _distinct(columns[0], large)
    keys = [first]
    for column in columns[1:]:
        values, inner = _distinct(column, large)
        pairs, codes = _distinct(codes.astype(np.int64) * len(values) + inner, large)
        keys = [*(key[pairs // len(values)] for key in keys), values[pairs % len(values)]]
    return keys, codes


def _distinct(values: np.ndarray[Any, Any], large: bool) -> tuple[np.ndarray[Any, Any], Integers]:
    if not (large and (hashed := HashTable.of(values))):
        return distinct_with_codes(values)
    table, codes = hashed
    places = np.empty(len(order := table.order()), np.int32)
    places[order] = np.arange(len(order))
    return table.keys[order].astype(values.dtype), places.take(codes)


def rows_of_groups(codes: Integers, count: int) -> list[Integers]:
    """For each group, the places of its rows, in their order."""
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
    return [*np.split(order, np.cumsum(np.bincount(codes, minlength=count)))[:count]]
