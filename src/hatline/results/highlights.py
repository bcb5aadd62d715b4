"""The rows that diagnostic plots need: a random sample, and the most extreme of all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hatline.design.design import Batch
from hatline.design.formula_design import FormulaDesign
from hatline.inference.influence import leverage, weights_of
from hatline.linalg.double import Floats, Integers, Mask, rounded
from hatline.linalg.rows import Sparse
from hatline.results.model import Model
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane
from hatline.sources.columns import Labels

SAMPLED, EXTREMES, MOST_LEVELS = 4000, 100, 25


@dataclass(frozen=True)
class Highlights:
    number: Floats  # of the row in its source
    is_random: Floats
    x: Floats  # the model's only input, if it has just one: a number, or the place of a level
    fitted: Floats
    residual: Floats
    weighted: Floats  # √w r
    leverage: Floats


def highlights_of(model: Model) -> Highlights:
    plane, basis = model.estimate.plane, model.basis
    on_batch = partial(_on_batch, basis, plane, *only_input(model), SAMPLED / model.nobs)
    return Highlights(*model.rows().reduce(on_batch, _merged, basis.exact or plane.exact))


def only_input(model: Model) -> tuple[str | None, Sequence[str]]:
    """The key of the one column that the fit can be drawn against, and its levels if it has any."""
    design, inputs = model.design, list(model.design.request(new=True))
    if not isinstance(design, FormulaDesign):
        return "X" if design.width == 3 else None, ()
    levels = [level for names in design.levels.values() for level in names]
    is_drawable = len(inputs) == 1 and len(design.levels) < 2 and len(levels) <= MOST_LEVELS
    return inputs[0] if is_drawable else None, levels


def _on_batch(
    basis: Basis, plane: Plane, key: str | None, levels: Sequence[str], share: float, batch: Batch
) -> Floats:
    rows, residuals = batch.rows, plane.residuals(batch)
    is_random = np.random.default_rng(batch.usable.block.start).random(rows.size) < share
    weighted, leverages = residuals * np.sqrt(weights_of(rows)), leverage(basis, rows)
    kept = _notable(is_random, weighted, leverages)
    column: Any = batch.usable.columns[key] if key else None
    if isinstance(column, Labels):
        x = np.array([levels.index(n) if n in levels else np.nan for n in column.levels])
        x = x[column.codes]
    elif isinstance(column, Sparse):
        x = rows.times(np.zeros(rows.width), np.eye(rows.width)[1])
    else:
        x = residuals * np.nan if column is None or levels else rounded(column).ravel()
    columns = [is_random, x, plane.fitted(batch), residuals, weighted, leverages]
    return np.array([batch.usable.row_numbers(kept), *(column[kept] for column in columns)], float)


def _merged(first: Floats, second: Floats) -> Floats:
    both = np.hstack([first, second])
    rows = Highlights(*both)
    return both[:, _notable(rows.is_random > 0, rows.weighted, rows.leverage)]


def _notable(is_random: Mask, weighted: Floats, leverages: Floats) -> Integers:
    chosen = is_random.copy()
    influence = abs(weighted) * np.sqrt(leverages) / (1 + 1e-9 - leverages)
    for measure in (weighted, -weighted, leverages, influence) if len(chosen) else ():
        chosen[np.argpartition(measure, -min(EXTREMES, len(chosen)))[-EXTREMES:]] = True
    return np.flatnonzero(chosen)
