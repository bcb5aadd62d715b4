"""The columns of which the effects leave nothing, and which factors absorb them."""

import numpy as np

from hatline.design.columns import ONES
from hatline.errors import listed, quoted
from hatline.linalg.double import Mask
from hatline.linalg.levels.crossings import ByLevel, reciprocal
from hatline.linalg.moments import Moments
from hatline.passes.absorbed.effects import Effects, Vanished
from hatline.solvers.normal_equations import ALIASED, ALIASED_PRODUCT, FEW_ROUNDINGS

NEARLY_ALL = 1 - 1e-9  # of a column's squares: what float64 sums by level can confirm


def have_vanished(effects: Effects, within: Moments) -> Mask:
    """Predictors by the rule for aliased columns; responses only if what is left is rounding."""
    columns = effects.design.columns
    shares = np.full(columns.width, ALIASED)
    if columns.products is not None:
        shares[columns.products] = ALIASED_PRODUCT
    shares[columns.responses] = 0.0
    least = np.maximum(shares * effects.spreads, FEW_ROUNDINGS * effects.sizes)
    vanished: Mask = within.lengths()[1] <= least
    return vanished


def vanished_columns(effects: Effects, within: Moments, sums: ByLevel) -> dict[int, Vanished]:
    # How far a usual row may be from what the effects imply, by the same rule.
    leeway = (ALIASED * effects.spreads + 16 * FEW_ROUNDINGS * effects.sizes) / effects.sizes[ONES]
    columns = np.flatnonzero(have_vanished(effects, within)).tolist()
    return {j: Vanished(_absorber(effects, sums, j), float(leeway[j])) for j in columns}


def zeroed(moments: Moments, columns: list[int]) -> Moments:
    kept = np.delete(np.arange(len(moments.shift)), columns)
    return moments.select(kept).spread(kept, len(moments.shift)) if columns else moments


def _absorber(effects: Effects, sums: ByLevel, column: int) -> str:
    """The first factor that absorbs the column by itself, or else all of them."""
    names, spread = effects.design.absorbed, effects.spreads[column]
    for name, own in zip(names, sums, strict=True):
        totals = own[:, ONES]
        departures = own[:, column] * reciprocal(totals) - own[:, column].sum() / totals.sum()
        if not spread or totals @ (departures / spread) ** 2 >= NEARLY_ALL:
            return quoted(name)
    return listed([quoted(name) for name in names])
