"""The values at which a question holds some columns, and the groups in which it is asked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from hatline.design.batch import Batch
from hatline.design.design import Design
from hatline.design.holdings import conformed, role_for
from hatline.design.screening import Usable
from hatline.errors import HatlineError, quoted, setting, suggestion
from hatline.linalg.double import Integers
from hatline.options import is_number
from hatline.passes.passes import Passes
from hatline.sources.columns import Column, Labels, as_labels
from hatline.sources.source import plain_name
from hatline.sources.tables import frame_source

MOST_LEVELS = 1000


class Value(NamedTuple):
    name: str  # as the name of a level
    shown: Any  # in a table
    column: Column  # of one row


@dataclass(frozen=True)
class Setting:
    """A value for each of some columns."""

    values: Mapping[str, Value]

    @classmethod
    def every(cls, choices: Mapping[str, Sequence[Value]]) -> list[Setting]:
        """Each combination, with the last column varying fastest."""
        return [
            cls(dict(zip(choices, values, strict=True))) for values in product(*choices.values())
        ]

    def applied(self, usable: Usable) -> Usable:
        columns = {name: _repeated(v.column, usable.size) for name, v in self.values.items()}
        return replace(usable, columns=usable.columns | columns)


def input_named(design: Design, name: Any) -> str:
    """The model's own spelling of a column that its terms use."""
    inputs = list(dict.fromkeys(column for columns in design.term_inputs for column in columns))
    if not design.column_names + inputs:
        raise HatlineError("The model has only an intercept. Fit it with that column as a term.")
    if not isinstance(name, str):
        example = quoted((inputs or design.column_names)[0])
        raise HatlineError(f"Give a column by its name, such as {example}, not {quoted(name)}.")
    inputs = inputs or design.column_names
    for own in [name] * (name in inputs) + [n for n in inputs if plain_name(n) == plain_name(name)]:
        return own
    raise HatlineError(
        f"The model's terms use no column {quoted(name)}. {suggestion(name, inputs)}"
    )


def require_table(design: Design) -> None:
    if is_of_array(design):
        raise HatlineError(
            "A model of an array has no columns to set or to group by. "
            "Fit a formula to a table instead."
        )


def is_of_array(design: Design) -> bool:
    return bool(design.column_names) and not design.term_inputs


def given_values(design: Design, at: Any) -> dict[str, list[Value]]:
    """From `at`, which has a value or a list of them for each of some columns."""
    if at is not None and not isinstance(at, Mapping):
        raise HatlineError('at gives values by column: at={"age": [20, 40], "city": "Lyon"}.')
    choices = {}
    for key, given in (at or {}).items():
        require_table(design)
        name, values = input_named(design, key), list(given) if np.ndim(given) else [given]
        request = {name: role_for(design.roles.get(name, "number"))}
        blocks = [next(frame_source({name: [value]}).readers(request))() for value in values]
        columns = [conformed(block, design.roles).columns[name] for block in blocks]
        if not values or any(as_labels(column).codes[0] < 0 for column in columns):
            raise HatlineError(
                f"{setting('at')} needs a value for {quoted(name)}, and none missing or infinite."
            )
        choices[name] = [Value(str(v), v, c) for v, c in zip(values, columns, strict=True)]
    return choices


def of_one_kind(values: list[Any]) -> list[Any]:
    """So that they make a column of a table: as they are, or else as floats, or else as text."""
    if len(set(map(type, values))) == 1:
        return values
    return list(map(float if all(map(is_number, values)) else str, values))


def with_labels(passes: Passes, names: Sequence[str]) -> Passes:
    """The same rows with these columns of the table too, less any rows where they are missing."""
    reader = copy(passes.reader or passes.design)
    if names:
        require_table(reader)
    if not (further := [name for name in names if name not in reader.request()]):
        return passes
    passes.sum(_size)  # the proof that the rows are unchanged knows only the fit's own columns
    reader.labels = (*reader.labels, *further)
    return replace(passes, reader=reader)


def values_in(passes: Passes, names: Sequence[str]) -> dict[str, list[Value]]:
    """The distinct values of each column in the rows used, in level order."""
    if not names:
        return {}
    found = passes.weighted_by_counts().reduce(partial(_levels, names), _united)
    return {name: [found[name][key] for key in sorted(found[name])] for name in names}


def places_among(values: Sequence[Value], usable: Usable, name: str) -> Integers:
    """Which of the values each row has."""
    labels, place = _labels(usable, name), {value.name: k for k, value in enumerate(values)}
    return np.array([place.get(level, 0) for level in labels.levels], int)[labels.codes]


Found = dict[str, dict[tuple[float, str], Value]]


def _levels(names: Sequence[str], batch: Batch) -> Found:
    found: Found = {name: {} for name in names}
    for name in names:
        labels, column = _labels(batch.usable, name), batch.usable.columns[name]
        rows = np.full(len(labels.levels), -1)
        rows[labels.codes] = np.arange(len(labels.codes))
        _check_count(name, int((rows >= 0).sum()))
        has_numbers = not (isinstance(column, Labels) or name in batch.usable.block.dates)
        for code in np.flatnonzero(rows >= 0).tolist():
            level, rank = labels.levels[code], 0 if labels.ranks is None else labels.ranks[code]
            shown: Any = level
            if has_numbers:
                shown = int(level) if level.lstrip("-").isdigit() else float(rank)
            found[name][rank, level] = Value(level, shown, column[rows[[code]]])
    return found


def _united(first: Found, second: Found) -> Found:
    for name in first:
        _check_count(name, len(first[name].keys() | second[name].keys()))
    return {name: second[name] | first[name] for name in first}


def _check_count(name: str, count: int) -> None:
    if count > MOST_LEVELS:
        raise HatlineError(
            f"{quoted(name)} has over {MOST_LEVELS:,} values, too many for a row each. "
            "Choose some of them with at."
        )


def _labels(usable: Usable, name: str) -> Labels:
    return as_labels(usable.columns[name], name in usable.block.dates)


def _repeated(column: Column, size: int) -> Column:
    if isinstance(column, np.ndarray):
        return np.broadcast_to(column, size)
    return column[np.zeros(size, np.intp)]


def _size(batch: Batch) -> int:
    return batch.rows.size
