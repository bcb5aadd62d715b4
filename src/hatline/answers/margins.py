"""Average marginal effects, and marginal means: in R, those of marginaleffects and emmeans."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from hatline.answers.averages import Averager, undetermined
from hatline.answers.estimates import estimate_table
from hatline.answers.settings import (
    Setting,
    Value,
    given_values,
    input_named,
    is_of_array,
    of_one_kind,
    require_table,
    values_in,
    with_labels,
)
from hatline.design.batch import Batch
from hatline.design.columns import RESPONSE
from hatline.design.design import Design
from hatline.design.ranges import Ranges
from hatline.design.screening import Usable
from hatline.errors import HatlineError, counted, quoted, setting, warn
from hatline.linalg.double import Double, Floats, rounded, widened
from hatline.options import NAMES, require
from hatline.passes.passes import Passes, ungrouped_warning
from hatline.results.extrapolation import extrapolation_warning
from hatline.results.model import Model
from hatline.sources.columns import Labels
from hatline.sources.source import Block, plain_name

MOST_BALANCED_CELLS = 2**22
MOST_PAIRED = 100  # levels; each pair's p-value is an integral
NOTHING = Setting({})


def slopes(model: Model, x: str, by: Any, at: Any, level: float) -> dict[str, Any]:
    design, passes, names = model.design, *_grouped(model, "A slope", by)
    _check_free(design, x)
    x = input_named(design, x)
    held, groups = _held(model, at), values_in(passes, names)
    if x in design.numeric_inputs or is_of_array(design):
        averager = Averager.of(model, Setting.every(held), [NOTHING], groups, derivative=x)
        averages = _averages(passes.weighted_by_counts().sum(averager))
        return _table(model, averages, held, groups, {"term": [x]}, level, is_difference=True)
    if not (own := design.levels_of(x)) and design.roles.get(x) not in ("text", "category"):
        raise HatlineError(
            f"{quoted(x)} enters the model only in steps, so it has no slope. Ask for its means, "
            f"with some of its values in {setting('at')} and with {setting('pairwise', True)}."
        )
    values = held.pop(x, None) or values_in(passes, [x])[x]
    _check_comparable(x, values)
    base = next((k for k, value in enumerate(values) if own and value.name == own[0]), 0)
    others = [k for k in range(len(values)) if k != base]
    averager = Averager.of(model, Setting.every(held), Setting.every({x: values}), groups)
    averages = _averages(passes.weighted_by_counts().sum(averager))
    contrasts = [f"{values[k].name} - {values[base].name}" for k in others]
    labels = {"term": [x] * len(others), "contrast": contrasts}
    differences = averages[:, :, others] - averages[:, :, [base]]
    return _table(model, differences, held, groups, labels, level, is_difference=True)


def means(
    model: Model, g: str, by: Any, at: Any, balanced: bool, pairwise: bool, level: float
) -> dict[str, Any]:
    design, passes, names = model.design, *_grouped(model, "A mean", by)
    if design.absorbed and not pairwise:
        raise HatlineError(
            "A mean needs the uncertainty of the effects, which absorbing them leaves out. "
            "Ask for its differences with pairwise, or make the factors predictors."
        )
    _check_free(design, g)
    require_table(design)
    g, held = input_named(design, g), _held(model, at)
    if g in names:
        raise HatlineError(f"{quoted(g)} is set to each level, so it cannot also be in by.")
    values = held.pop(g, None) or values_in(passes, [g])[g]
    levels, groups = Setting.every({g: values}), values_in(passes, names)
    if balanced:  # a group is then one more column that is held at each of its levels
        held |= {input_named(design, name): own for name, own in groups.items() if name not in held}
        groups, averager = {}, Averager.of(model, Setting.every(held), levels, {})
        with np.errstate(all="ignore"):
            sums = averager.sums(_balanced_grid(passes, {g, *held}))
    else:
        sums = passes.weighted_by_counts().sum(
            Averager.of(model, Setting.every(held), levels, groups)
        )
    if not pairwise:
        return _table(model, _averages(sums), held, groups, {g: [v.shown for v in values]}, level)
    _check_comparable(g, values)
    if len(values) > MOST_PAIRED:
        raise HatlineError(
            f"{quoted(g)} has too many pairs of levels. Choose some of them with at."
        )
    later, earlier = np.tril_indices(len(values), -1)
    contrasts = [
        f"{values[j].name} - {values[k].name}" for j, k in zip(later, earlier, strict=True)
    ]
    averages = _averages(sums)
    differences = averages[:, :, later] - averages[:, :, earlier]
    return _table(
        model, differences, held, groups, {"contrast": contrasts}, level, True, len(values)
    )


def _check_free(design: Design, name: Any) -> None:
    columns = [column for term in design.absorbed_variables for v in term for column in v.columns]
    if isinstance(name, str) and plain_name(name) in map(plain_name, columns):
        raise HatlineError(
            f"Changing {quoted(name)} changes the absorbed effects, whose uncertainty is not "
            "known. Make it a predictor, or look at fixed_effects."
        )


def _check_comparable(name: str, values: Sequence[Value]) -> None:
    if len(values) < 2:
        raise HatlineError(
            f"A difference needs two values of {quoted(name)}, but there is only "
            f"{quoted(values[0].name)}. Give more of them with {setting('at')}."
        )


def _grouped(model: Model, what: str, by: Any) -> tuple[Passes, list[str]]:
    model.required_covariance(what)
    if by is not None:
        require("by", by, NAMES)
    names = [] if by is None else [by] if isinstance(by, str) else list(dict.fromkeys(by))
    passes = with_labels(model.rows(), names)
    is_wider = passes is not model.passes
    if is_wider and (lost := model.tally.used - passes.weighted_by_counts().sum(_observations)):
        warn(ungrouped_warning(lost))
    return passes, names


def _held(model: Model, at: Any) -> dict[str, list[Value]]:
    held, keys = given_values(model.design, at), model.design.numeric_inputs
    columns = {name: _joined(values) for name, values in held.items() if name in keys}
    if columns and (doubt := extrapolation_warning(Ranges.of(columns, keys), model.passes)):
        warn(doubt)
    return held


def _observations(batch: Batch) -> int:
    return batch.usable.observations


@np.errstate(all="ignore")
def _averages(sums: Floats) -> Floats:
    """By setting, group and level. A group with no rows has NaN."""
    averages: Floats = (sums[..., 1:] / sums[..., :1]).swapaxes(1, 2)
    return averages


def _table(
    model: Model,
    averages: Floats,
    held: Mapping[str, Sequence[Value]],
    groups: Mapping[str, Sequence[Value]],
    labels: Mapping[str, Sequence[Any]],
    level: float,
    is_difference: bool = False,
    count: int = 2,
) -> dict[str, Any]:
    rows = averages.reshape(-1, averages.shape[-1])
    present = np.flatnonzero(~np.isnan(rows).all(axis=1))
    values, gradients, Z = np.split(rows[present], [1, 1 + model.basis.rank], axis=1)
    values = values[:, 0] + (0.0 if is_difference else model.estimate.plane.shift[RESPONSE])
    if Z.size and (unknown := undetermined(model, Z, is_difference)).any():
        values[unknown] = np.nan
        warn(
            f"{counted(int(unknown.sum()), 'estimate')} would depend on coefficients that could "
            "not be estimated, as where a combination of levels has no rows, and so gave NaN."
        )
    outer = [*held.items(), *groups.items()]
    *places, inner = np.unravel_index(present, [*(len(own) for _, own in outer), averages.shape[2]])
    columns = [
        (name, [own[k].shown for k in at]) for (name, own), at in zip(outer, places, strict=True)
    ]
    columns += [(name, [own[k] for k in inner]) for name, own in labels.items()]
    figures, table = estimate_table(model, values, gradients, level, count), dict[str, Any]()
    for name, column in columns:  # a column may have the name of a figure, such as "t"
        while name in figures or name in table:
            name += "_"
        table[name] = of_one_kind(column)
    return table | figures


def _balanced_grid(passes: Passes, fixed: set[str]) -> Usable:
    """A row for each combination of the other factors' levels, with numbers at their means."""
    design = passes.design
    free = sorted(set().union(*design.term_inputs) - fixed)
    is_labels = {name: design.roles.get(name) in ("text", "category") for name in free}
    levels = values_in(passes, [name for name in free if design.levels_of(name) or is_labels[name]])
    if (size := prod(map(len, levels.values()))) > MOST_BALANCED_CELLS:
        raise HatlineError(
            f"The other factors have {size:,} combinations of levels, too many to balance. "
            "Hold some of them with at, or leave out balanced."
        )
    numeric = [name for name in free if name not in levels]
    totals = passes.weighted_by_counts().sum(partial(_totals, numeric))
    centres = totals[1:] / totals[0]
    columns: dict[str, Any] = {name: centres[np.full(size, k)] for k, name in enumerate(numeric)}
    places = np.unravel_index(np.arange(size), [*map(len, levels.values()), 1])
    for (name, values), at in zip(levels.items(), places, strict=False):
        columns[name] = _joined(values)[at]
    return Usable(Block(columns, 0, size, False, frozenset(design.dates)), columns, size)


def _totals(names: Sequence[str], batch: Batch) -> Double:
    """The count, and each column's sum. Those are taken about a row, so an offset does no harm."""
    usable, totals = batch.usable, widened(np.zeros(len(names) + 1))
    totals[0] = float(usable.observations)
    for k, name in enumerate(names if usable.size else (), 1):
        column: Any = usable.columns[name]
        first = widened(column[0])
        steps = rounded(column - (first if isinstance(column, Double) else first.high)).astype(
            float
        )
        totals[k] = first * totals[0] + (
            steps.sum() if usable.counts is None else usable.counts @ steps
        )
    return totals


def _joined(values: Sequence[Value]) -> Any:
    """The values as one column."""
    if isinstance(values[0].column, Labels):
        return Labels(np.arange(len(values), dtype=np.int32), [value.name for value in values])
    column = widened(np.zeros(len(values)))
    for k, value in enumerate(values):
        column[k] = widened(value.column)[0]
    return column if column.low.any() else column.high
