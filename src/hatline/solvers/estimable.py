"""Which of very many columns least squares can estimate, at a cost of rows² × columns.

By R's rule, a column is kept if the earlier ones leave enough of it. At most as many as there are
rows can be, so Gram-Schmidt on the columns themselves is cheaper than forming their moments.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, RESPONSE
from hatline.linalg.double import Floats, Integers, Mask
from hatline.linalg.panels import TILE_CELLS, Panels
from hatline.passes.hashing import hashed
from hatline.solvers.normal_equations import ALIASED, FEW_ROUNDINGS
from hatline.solvers.penalties.scaling import Scaling
from hatline.solvers.penalties.standardised import Standardised

STEP = 64  # columns that are cleared of the kept ones together
PROBES = 2


def estimable(data: Standardised, scaling: Scaling, excluded: Collection[int]) -> Integers:
    """The predictors to keep, in order. `scaling` is standardised."""
    own, room = data.columns.predictors, data.count - data.columns.intercept
    sizes = np.hypot(abs(scaling.shift) / scaling.sizes + abs(data.means) * data.scales, 1.0)[own]
    least = np.maximum(ALIASED * scaling.ratios, FEW_ROUNDINGS * sizes)
    waiting = np.setdiff1d(np.flatnonzero(scaling.usable[own]), list(excluded))
    basis, kept, step = (
        np.empty((room, data.count)),
        list[int](),
        2 * room + TILE_CELLS // data.count,
    )
    for first in range(0, len(waiting), step):
        tile = data.matrix(waiting[first : first + step])
        for at in range(0, len(tile), STEP):
            known, places = basis[: len(kept)], waiting[first + at : first + step][:STEP]
            left = tile[at : at + STEP] - tile[at : at + STEP] @ known.T @ known
            for k in np.flatnonzero(np.linalg.norm(left, axis=1) > least[places]):
                column = left[k]
                for _ in range(2):  # the second removes what the first one's rounding left
                    column = column - basis[: len(kept)] @ column @ basis[: len(kept)]
                if len(kept) < room and (length := np.linalg.norm(column)) > least[places[k]]:
                    basis[len(kept)] = column / length
                    kept.append(int(places[k]))
            if len(kept) == room:
                return np.array(kept, int)
    return np.array(kept, int)


@dataclass(frozen=True)
class Relations:
    """Random mixtures of all the relations among the columns of [1, X, y].

    A row that breaks any relation breaks the mixtures too, and two take far less room than all.
    """

    shift: Floats
    mixtures: Floats  # (Z - shift) mixtures is about 0 in the rows that were fitted
    allowed: float
    involved: Integers  # the predictors that take part in some relation

    def are_broken(self, batch: Batch) -> Mask:
        departures = abs(batch.rows.times(self.shift, self.mixtures))
        return np.asarray((departures > self.allowed).any(axis=1))


def relations_of(data: Standardised, scaling: Scaling, kept: Integers) -> Relations:
    count = len(scaling.ratios)
    u = hashed(np.arange(PROBES * count)).reshape(PROBES, count)
    u += np.sign(u)  # so that no column's share is small
    u[:, kept] = 0.0
    u[:, kept] = np.linalg.lstsq(data.matrix(kept).T, data.residuals(u, None).T, rcond=0.0)[0].T
    departures = data.rows.reduce(partial(_largest, data.directions(u, None)), max)
    own = data.columns.with_response(0)
    mixtures = np.zeros((len(own), PROBES))
    mixtures[data.columns.predictors] = (u / scaling.sizes[data.columns.predictors]).T
    mixtures[ONES] = -scaling.unscaled_means[own] @ mixtures
    shift = scaling.shift[own]
    shift[RESPONSE] = 0.0
    allowed = ALIASED + 4 * departures + FEW_ROUNDINGS * abs(u).sum()
    return Relations(shift, mixtures, allowed, kept[abs(u[:, kept]).max(axis=0) > ALIASED])


def _largest(directions: Floats, block: Panels) -> float:
    return float(abs(block.times(directions)).max(initial=0.0))
