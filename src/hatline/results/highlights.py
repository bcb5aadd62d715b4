"""The rows that plots and checks need: a random sample, and the most extreme of all the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hatline.design.batch import Batch
from hatline.design.design import Design
from hatline.inference.influence import leverage
from hatline.linalg.double import Floats, Integers, Mask, rounded
from hatline.passes.hashing import hashed
from hatline.results.model import Model
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane
from hatline.sources.columns import Column, Labels
from hatline.sources.source import Block

ALL_SHOWN, SAMPLED = 5000, 4000  # rows: about as many points as a plot can show
EXTREMES = 50  # by each measure
MOST_INPUTS = 500  # with more, the sample keeps none of them

Values: TypeAlias = np.ndarray[Any, Any]  # a column's numbers, or its labels as objects


@dataclass(frozen=True)
class Highlights:
    """Each array has an entry for each row that was kept, in the order of the source."""

    number: Integers  # of the row in its source, from 0
    is_random: Mask
    fitted: Floats
    effects: Floats  # the part of it that absorbed factors give
    residual: Floats
    root_weight: Floats
    leverage: Floats  # NaN for a fit that has none
    previous: Floats  # √w r of the row before; NaN at the start of a block
    shares_cluster: Mask  # with the row before
    columns: Mapping[str, Values]  # the model's inputs and clusters
    empty_block: Block  # says which columns are dates

    @property
    def response(self) -> Floats:
        return self.fitted + self.residual

    @property
    def weighted(self) -> Floats:
        return self.root_weight * self.residual

    @property
    def is_extreme(self) -> Mask:
        """Whether a row is marked as extreme. In a table that is shown whole, none is."""
        if self.is_random.all():
            return ~self.is_random
        return _extreme(self.weighted, self.leverage)

    def __getitem__(self, chosen: Any) -> "Highlights":
        arrays = {name: getattr(self, name)[chosen] for name in _ARRAYS}
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return replace(self, columns=columns, **arrays)


_ARRAYS = [each.name for each in fields(Highlights) if each.name not in ("columns", "empty_block")]


def highlights_of(model: Model, with_leverage: bool = False) -> Highlights:
    """From one pass."""
    plane, basis = model.estimate.plane, model.basis if with_leverage else None
    design = model.design if len(model.design.inputs) <= MOST_INPUTS else None
    clusters = tuple(model.options.cluster or ())
    share = SAMPLED / model.nobs if model.nobs > ALL_SHOWN else 1.0
    on_batch = partial(_on_batch, plane, basis, design, clusters, share)
    return (
        model.rows()
        .in_order()
        .reduce(on_batch, _merged, plane.exact or bool(basis and basis.exact))
    )


def residuals_at(model: Model, rows: Highlights) -> Floats:
    """Those of another model of the same rows, such as a first stage."""
    plane = model.estimate.plane
    parts = model.rows().map(partial(_residuals_at, plane, rows.number), plane.exact)
    numbers, residuals = map(np.concatenate, zip(*parts, strict=True))
    found: Floats = residuals[np.searchsorted(numbers, rows.number)]
    return found


def _residuals_at(plane: Plane, wanted: Integers, batch: Batch) -> tuple[Integers, Floats]:
    numbers = batch.usable.source_rows(np.arange(batch.rows.size))
    chosen = np.isin(numbers, wanted)
    return numbers[chosen], plane.residuals(batch)[chosen]


def _on_batch(
    plane: Plane,
    basis: Basis | None,
    design: Design | None,
    clusters: tuple[str, ...],
    share: float,
    batch: Batch,
) -> Highlights:
    size, usable = batch.rows.size, batch.usable
    places, residuals = np.arange(size), plane.residuals(batch)
    roots = np.sqrt(batch.rows.all_weights())
    leverages = leverage(basis, batch) if basis else np.full(size, np.nan)
    is_random = abs(hashed(usable.row_numbers(places))) <= share
    shares_cluster = np.zeros(size, dtype=bool)
    for column in (usable.columns[name] for name in clusters):
        codes = column.codes if isinstance(column, Labels) else rounded(column)
        shares_cluster[1:] |= codes[1:] == codes[:-1]
    kept = is_random | _extreme(roots * residuals, leverages)
    few = usable.only(kept)
    columns = {name: few.columns[name] for name in clusters}
    columns |= design.input_columns(few) if design else {}
    return Highlights(
        number=usable.source_rows(places[kept]),
        is_random=is_random[kept],
        fitted=plane.fitted(batch)[kept],
        effects=(batch.absorbed.fitted() if batch.absorbed else np.zeros(size))[kept],
        residual=residuals[kept],
        root_weight=roots[kept],
        leverage=leverages[kept],
        previous=np.append(np.nan, roots * residuals)[places[kept]],
        shares_cluster=shares_cluster[kept],
        columns={name: _values(column) for name, column in columns.items()},
        empty_block=replace(usable.block, columns={}, start=0, size=0, large=False, origins=None),
    )


def _values(column: Column) -> Values:
    if isinstance(column, Labels):
        return np.array([column.levels[code] for code in column.codes], dtype=object)
    return rounded(column).astype(float)


def _merged(first: Highlights, second: Highlights) -> Highlights:
    arrays: Any = {n: np.append(getattr(first, n), getattr(second, n)) for n in _ARRAYS}
    columns = {name: np.append(own, second.columns[name]) for name, own in first.columns.items()}
    both = replace(first, columns=columns, **arrays)
    return both[both.is_random | _extreme(both.weighted, both.leverage)]


def _extreme(weighted: Floats, leverages: Floats) -> Mask:
    """The highest and lowest residuals, the highest leverages, and the greatest influence."""
    measures = [weighted, -weighted]
    if not np.isnan(leverages).any():
        free = np.where(leverages < 1, 1 - leverages, np.inf)
        measures += [leverages, abs(weighted) * np.sqrt(leverages) / free]
    chosen = np.zeros(len(weighted), dtype=bool)
    for measure in measures if len(chosen) else ():
        chosen[np.argpartition(measure, -min(EXTREMES, len(chosen)))[-EXTREMES:]] = True
    return chosen
