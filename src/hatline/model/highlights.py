"""The rows that diagnostic plots need: a random sample, and the most extreme of all the rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.design.formula_design import FormulaDesign
from hatline.inference.influence import leverage, weights_of
from hatline.model.model import Model
from hatline.numerics.double import Floats, Integers, Mask, rounded
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane
from hatline.sources.columns import Labels

SAMPLED, EXTREMES = 4000, 100


@dataclass(frozen=True)
class Highlights:
    number: Floats  # of the row in its source
    is_random: Floats
    x: Floats  # the model's only input, if it has just one and that is a number
    fitted: Floats
    residual: Floats
    weighted: Floats  # √w r
    leverage: Floats


def highlights_of(model: Model) -> Highlights:
    plane, basis = model.solution.plane, model.basis
    on_batch = partial(_on_batch, basis, plane, only_input(model), SAMPLED / model.nobs)
    return Highlights(*model.rows().reduce(on_batch, _merged, basis.exact or plane.exact))


def only_input(model: Model) -> str | None:
    design, inputs = model.design, list(model.design.request(new=True))
    if not isinstance(design, FormulaDesign):
        return "X" if design.width == 3 else None
    return inputs[0] if len(inputs) == 1 and not design.levels else None


def _on_batch(basis: Basis, plane: Plane, key: str | None, share: float, batch: Batch) -> Floats:
    rows, residuals = batch.rows, plane.residuals(batch)
    is_random = np.random.default_rng(batch.usable.block.start).random(rows.size) < share
    weighted, leverages = residuals * np.sqrt(weights_of(rows)), leverage(basis, rows)
    kept = _notable(is_random, weighted, leverages)
    column = batch.usable.columns[key] if key else None
    x = (
        residuals * np.nan
        if column is None or isinstance(column, Labels)
        else rounded(column).ravel()
    )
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
