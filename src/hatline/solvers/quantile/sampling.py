"""One pass of a quantile fit: the exact pull of the rows, and a sample of those near the plane."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hatline.design.batch import Batch
from hatline.linalg.double import Double, Floats, Integers, Mask, Numbers, rounded, widened
from hatline.linalg.rows import Rows
from hatline.linalg.rows.compiled import BLAS_COLUMNS
from hatline.passes.hashing import hashed
from hatline.solvers.basis import Basis, View
from hatline.solvers.quantile.position import Position
from hatline.solvers.quantile.program import INFINITESIMAL, slopes

BINS = 2**11  # eight to an octave, over the range of float32


@dataclass(slots=True)
class Drawn:
    """What a pass returns: sums over all the rows, then the rows that were drawn."""

    objective: float
    pull: Floats  # Σ w ρ'(r) q over the rows whose chance was under 1
    numbers: Integers  # in their source
    Z: Numbers  # not shifted
    residuals: Floats  # exactly 0 for a tie
    above: Mask  # the side that the pull was summed with
    weights: Floats
    chances: Floats

    def __add__(self, other: Drawn) -> Drawn:
        rows = (_joined(getattr(self, name), getattr(other, name)) for name in self.__slots__[2:])
        return Drawn(self.objective + other.objective, self.pull + other.pull, *rows)

    @property
    def rows(self) -> Rows:
        return Rows(len(self.Z), self.Z.shape[1], [self.Z[:, 1:]])


class _Choice(NamedTuple):
    objective: float
    pull: Floats
    places: Integers
    residuals: Floats
    above: Mask
    chances: Floats


@dataclass
class Sampler:
    """Called on each block. A row's distance is how far θ must move for the plane to cross it."""

    basis: Basis
    quantile: float
    mean_weight: float
    position: Position
    noise_plane: Floats  # the θ that fits the noise of the rows that the plane passes through
    through: Integers = field(default_factory=lambda: np.empty(0, int))  # those rows' numbers
    chances: Floats | None = None  # by the bin of a row's distance; None to take every row
    least_chance: float = 0.0  # for a row of leverage 1, so that no rare level is missed
    takes_tail: bool = False  # whether to take every row on the side that has few
    seed: int = 0
    mobility: Floats | None = None  # see `spread`
    lengths: dict[tuple[int, int], Floats] | None = field(default=None, repr=False)  # by block

    @property
    def is_exact(self) -> bool:
        return self.basis.exact or self.position.plane.exact

    def __call__(self, batch: Batch) -> Drawn:
        own = batch.usable.places_of(self.through)
        return self._drawn(batch, self._by_kernel(batch, own) or self._chosen(batch, own))

    def scout(self, chance: float, batch: Batch) -> Drawn:
        """A row from each stretch of the block. It reads no others, so it has no sums."""
        size, random = batch.rows.size, np.random.default_rng(batch.usable.block.start)
        count = int(size * chance) + 1
        places = np.unique(((np.arange(count) + random.random(count)) / chance).astype(int))
        places = places[places < size]
        plane = self.position.plane
        residuals = batch.rows.take(places).times(plane.shift, plane.direction)
        pull, chances = np.zeros(self.basis.rank), np.full(len(places), chance)
        return self._drawn(batch, _Choice(0.0, pull, places, residuals, residuals > 0, chances))

    def _drawn(self, batch: Batch, choice: _Choice) -> Drawn:
        objective, pull, places, residuals, above, chances = choice
        rows = batch.rows.take(places)
        Z, numbers = rows.matrix(np.zeros(rows.width), self.is_exact), batch.usable.row_numbers
        weights = rows.all_weights()
        return Drawn(objective, pull, numbers(places), Z, residuals, above, weights, chances)

    def _chosen(self, batch: Batch, own: Integers) -> _Choice:
        position, weights = self.position, batch.rows.weights
        residuals = position.plane.residuals(batch)
        residuals[own] = 0.0
        sizes, above = np.abs(residuals), residuals > 0
        tied = np.flatnonzero(sizes <= position.tolerance)
        residuals[tied] = 0.0
        view = None if self.chances is None else self.basis.view(batch.rows)
        sizes *= 1 / position.unit
        if view and len(tied):
            noise = self._noise(batch, view, tied)
            sizes[tied], above[tied] = INFINITESIMAL * abs(noise), noise > 0
        pulls = slopes(above, self.quantile)
        if weights is not None:
            pulls *= weights
        objective, size = float(pulls @ residuals), len(sizes)
        if view is None:
            none = np.zeros(self.basis.rank)
            return _Choice(objective, none, np.arange(size), residuals, above, np.ones(size))

        chances = self._chances(batch, view, sizes)
        chances[own] = 1.0
        if self.takes_tail:
            chances[above == (self.quantile > 0.5)] = 1.0
        random = np.random.default_rng([self.seed, batch.usable.block.start])
        places = np.flatnonzero(random.random(size, np.float32) < chances)
        chances = np.minimum(chances[places], 1.0, dtype=float)
        pulls[places[chances == 1]] = 0.0
        pull = view.transposed_times(pulls)
        return _Choice(objective, pull, places, residuals[places], above[places], chances)

    def _by_kernel(self, batch: Batch, own: Integers) -> _Choice | None:
        """The same in one reading, for dense rows in float64. None if many of them are tied."""
        rows, position, basis = batch.rows, self.position, self.basis
        is_plain = rows.sparse is None and rows.width < BLAS_COLUMNS and self.mobility is None
        if self.chances is None or self.is_exact or not (is_plain and rows.compiled):
            return None
        from hatline.linalg.kernels.sides import sampled_sides

        key, triangle = (batch.usable.block.start, rows.size), np.empty((0, 0))
        if (lengths := (self.lengths or {}).get(key)) is None:
            lengths, form = np.empty(rows.size, np.float32), basis.length_form * self.mean_weight
            triangle = np.zeros((rows.width + 1,) * 2)
            triangle[:-1, :-1] = 2 * np.tril(form) - np.diag(form.diagonal())
        side = self.takes_tail * (1.0 if self.quantile > 0.5 else -1.0)
        objective, pull, places, residuals, chances = sampled_sides(
            *rows.for_kernels(position.plane.shift)[:2],
            rounded(position.plane.direction),
            np.empty(0) if rows.weights is None else np.require(rows.weights, float, ("C", "W")),
            lengths,
            triangle,
            self.chances,
            own,
            (
                float(self.quantile),
                *(position.tolerance, position.unit, self.least_chance, self.mean_weight, side),
            ),
            len(own) + rows.size // 10_000,  # so few that all of them can be drawn
            hash((self.seed, key)),
        )
        if objective < 0:
            return None
        if self.lengths is not None:
            self.lengths[key] = lengths
        return _Choice(
            objective, pull @ basis.viewed_whitener, places, residuals, residuals > 0, chances
        )

    def _noise(self, batch: Batch, view: View, rows: Integers) -> Floats:
        """What the noise plane leaves of each row's own noise."""
        direction = view.whitener @ self.noise_plane
        if len(rows) > batch.rows.size / 8:
            fitted = view.rows.times(view.shift, direction)[rows]
        else:
            fitted = replace(view.rows.take(rows), large=False).times(view.shift, direction)
        return hashed(batch.usable.row_numbers(rows)) - fitted

    def _chances(self, batch: Batch, view: View, sizes: Floats) -> Floats:
        assert self.chances is not None
        key, weights = (batch.usable.block.start, len(sizes)), batch.rows.weights
        if (lengths := (self.lengths or {}).get(key)) is None:
            squares = view.quadratic(self.basis.length_form) * self.mean_weight
            lengths = np.sqrt(np.abs(squares, dtype=np.float32))
            if self.lengths is not None:
                self.lengths[key] = lengths
        if self.mobility is None:
            distances = sizes.astype(np.float32) / lengths
        else:
            moves = view.rows.times(view.shift, view.whitener @ self.mobility)
            distances = sizes / np.sqrt(np.einsum("ij,ij->i", moves, moves) * self.mean_weight)
        chances = self.chances.take(bins(distances))
        least = lengths * lengths * np.float32(self.least_chance)
        if weights is not None:
            heavy = weights / self.mean_weight
            chances, least = chances * np.maximum(heavy, 1.0), least * heavy
        result: Floats = np.maximum(chances, least)
        return result


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, Double):
        second = widened(second)
        return Double(_joined(first.high, second.high), _joined(first.low, second.low))
    return np.concatenate([first, second])


def bins(distances: Floats) -> Integers:
    """The leading bits of a float grow with its logarithm."""
    bits = distances.astype(np.float32, copy=False).view(np.uint32) >> 20
    bits &= BINS - 1
    return bits


def chances_by_bin(distances: Floats, counts: Floats, reach: float, budget: float) -> Floats:
    """`budget` rows from among the nearest `reach`, and ever fewer of those beyond."""
    nearer = np.cumsum(np.bincount(bins(distances), counts, BINS)) + 1
    return np.array(budget / reach * np.minimum(1.0, reach / nearer) ** 3, np.float32)
