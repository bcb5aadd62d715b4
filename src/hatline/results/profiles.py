"""The prediction along one column, with the other columns held at typical values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hatline.errors import HatlineError, counted, quoted, suggestion
from hatline.linalg.double import Floats, Integers, Mask
from hatline.results.highlights import MOST_INPUTS, Highlights, Values
from hatline.results.model import Model
from hatline.results.prediction import interval_of, predictions
from hatline.results.readings import entwined_inputs, partner_of, series_of
from hatline.sources.columns import TRUTH_LEVELS, Column, Labels
from hatline.sources.memory import OneBlock
from hatline.sources.source import Block, Source, plain_name

POINTS = 300  # along a curve
MOST_LEVELS, MOST_GROUPS = 60, 10
FEW_VALUES = 5  # a number with no more values than this makes a group of each
FEW_INPUTS = 4  # with more, the rows say little about a line along just one
GROUP_QUANTILES = (0.1, 0.5, 0.9)  # where one with more values is drawn


@dataclass(frozen=True)
class Curve:
    group: Any  # the value of the grouping column, or None
    members: Mask  # the rows that belong with it
    x: Floats
    fit: Floats
    band: Floats | None  # the low and high ends of the 95% confidence interval
    is_seen: Mask  # whether a row has that x. Between rows a formula may run off to infinity


@dataclass(frozen=True)
class Profile:
    column: str
    by: str | None
    levels: Sequence[Any]  # if the column is a factor; x is then a level's place
    x: Floats  # of each row
    y: Floats  # its response; with absorbed effects, its curve plus its residual
    curves: Sequence[Curve]
    held: Mapping[str, Any]


def profile_of(model: Model, rows: Highlights, column: str, by: str | None = None) -> Profile:
    column, by = _input_named(model, column), by and _input_named(model, by)
    if column == by:
        raise HatlineError(f"{quoted(by)} is already along the axis. Group by another column.")
    values, levels = rows.columns[column], levels_of(model, rows, column)
    _check_count(column, levels, MOST_LEVELS)
    x = _places(values, levels).astype(float) if levels else values
    others = [name for name in model.design.inputs if name not in (column, by)]
    held = {name: _typical(model, rows, name) for name in others}
    if model.absorbed:  # the values must go together, or the fit may say nothing about them
        central = np.argsort(rows.fitted)[len(x) // 2]
        held = {name: rows.columns[name][central] for name in others}
    curves, y = [], rows.response
    for group, members in _groups(model, rows, by):
        seen = np.unique(x[members])
        grid = seen if levels or model.absorbed else _grid(seen)
        along = [levels[int(place)] for place in grid] if levels else grid
        table = held | {column: along} | ({by: group} if by else {})
        fit, *band = _predicted(model, _new_rows(rows.empty_block, table, len(grid)))
        ends = np.array(band) if band else None
        curves.append(Curve(group, members, grid, fit, ends, np.isin(grid, seen)))
        if model.absorbed:
            y[members] = fit[np.searchsorted(grid, x[members])] + rows.residual[members]
    return Profile(column, by, levels, x, y, curves, held)


def leading_profiles(model: Model, rows: Highlights, most: int) -> list[Profile]:
    """Along the columns that coefficients describe worst, or else along the first numbers.

    Each is grouped by the column that it interacts with, or else by a factor of few levels.
    """
    design = model.design
    inputs = [name for name in design.inputs if name in rows.columns]
    counts = {name: len(levels_of(model, rows, name)) for name in inputs}
    numbers = [name for name in inputs if not counts[name]]
    factors = [name for name in inputs if 1 < counts[name] <= FEW_VALUES and not design.absorbed]
    entwined = sorted((n for n in entwined_inputs(design) if n in counts), key=counts.__getitem__)
    is_plain = len(inputs) <= FEW_INPUTS and not (design.absorbed or design.endogenous)
    plain = numbers[:1] if is_plain else []
    profiles: list[Profile] = []
    for column in () if series_of(design) else entwined or plain:
        by = partner_of(design, column) or next((n for n in factors if n != column), None)
        if len(profiles) < most and all(column != each.by for each in profiles):
            with suppress(HatlineError):  # too many levels
                profiles.append(profile_of(model, rows, column, by))
    return profiles


def levels_of(model: Model, rows: Highlights, column: str) -> list[Any]:
    """The values that the rows have, in order, or none if the column is used as a number."""
    values, design = rows.columns[column], model.design
    if values.dtype != object and not design.levels_of(column):
        return []
    order = {level: place for place, level in enumerate(design.levels_of(column))}
    return sorted(np.unique(values).tolist(), key=lambda level: order.get(level, 0))


def _input_named(model: Model, name: str) -> str:
    inputs = model.design.inputs
    if len(inputs) > MOST_INPUTS:
        raise HatlineError(
            f"The model has {len(inputs):,} columns, and the prediction along one is drawn for at "
            f'most {MOST_INPUTS}. Plot "coefficients".'
        )
    matches = [name] if name in inputs else [n for n in inputs if plain_name(n) == plain_name(name)]
    if len(matches) != 1:
        hint = suggestion(name, inputs) if inputs else "It has no predictors."
        raise HatlineError(f"The model predicts from no column {quoted(name)}. {hint}")
    return matches[0]


def _check_count(column: str, levels: Sequence[Any], most: int) -> None:
    if len(levels) > most:
        raise HatlineError(
            f"{quoted(column)} has at least {counted(len(levels), 'level')}, and the plot has room "
            f'for {most}. Plot "coefficients", or another column.'
        )


def _places(values: Values, levels: Sequence[Any]) -> Integers:
    place = {level: number for number, level in enumerate(levels)}
    return np.array([place[value] for value in values.tolist()], dtype=int)


def _typical(model: Model, rows: Highlights, column: str) -> Any:
    """A factor's most common level, or a number's median. Either is a value that some row has."""
    values = rows.columns[column][rows.is_random]
    if levels := levels_of(model, rows, column):
        return levels[np.argmax(np.bincount(_places(values, levels)))]
    return np.quantile(values, 0.5, method="lower")


def _groups(model: Model, rows: Highlights, by: str | None) -> Iterator[tuple[Any, Mask]]:
    if by is None:
        yield None, np.ones(len(rows.number), dtype=bool)
        return
    values, levels = rows.columns[by], levels_of(model, rows, by)
    _check_count(by, levels, MOST_GROUPS)
    if levels:
        nearest = _places(values, levels)
    else:
        marks = np.unique(values)
        if len(marks) > FEW_VALUES:
            marks = np.unique(np.quantile(values[rows.is_random], GROUP_QUANTILES, method="lower"))
        levels, nearest = marks.tolist(), abs(values[:, None] - marks).argmin(axis=1)
    yield from ((level, nearest == place) for place, level in enumerate(levels))


def _grid(seen: Floats) -> Floats:
    """Even steps, and the values seen near them, since a formula may be undefined between those."""
    even = np.linspace(seen[0], seen[-1], POINTS)
    spread = seen[np.linspace(0, len(seen) - 1, POINTS).astype(int)]
    return np.unique([*even, *spread, *seen[np.searchsorted(seen, even).clip(max=len(seen) - 1)]])


def _predicted(model: Model, grid: Source) -> Floats:
    """The fit, and below it the ends of its confidence interval if it has one."""
    source, interval = model.design.from_table(grid), None
    with suppress(HatlineError):
        interval = interval_of(model, source, "confidence", 0.95, None)
    # The grid is one block. Stopping there skips the warning about points that came out as NaN.
    return np.atleast_2d(next(predictions(model, source, interval)).T)


def _new_rows(empty_block: Block, table: Mapping[str, Any], size: int) -> Source:
    """Their columns are of the same kinds as those that were fitted."""
    columns = {name: _column(np.broadcast_to(given, size)) for name, given in table.items()}
    return OneBlock(replace(empty_block, columns=columns, size=size))


def _column(values: Values) -> Column:
    if values.dtype.kind == "f":
        return values.copy()
    levels = sorted(set(values.tolist()))
    known = TRUTH_LEVELS if set(levels) <= set(TRUTH_LEVELS) else levels
    return Labels(_places(values, known), known)
