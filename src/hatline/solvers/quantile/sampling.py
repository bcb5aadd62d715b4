"""One pass of a quantile fit: the exact pull of every row, and a sample of those near the plane."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hatline.design.design import Batch
from hatline.linalg.double import Double, Floats, Integers, Mask, Numbers, rounded, widened
from hatline.passes.hashing import hashed
from hatline.solvers.basis import Basis, View
from hatline.solvers.plane import Plane
from hatline.solvers.quantile.program import INFINITESIMAL, slopes

BINS = 2**11  # eight to an octave, over the range of float32


@dataclass(slots=True)
class Sample:
    objective: float
    pull: Floats  # Σ w ρ'(r) q over every row
    numbers: Integers  # of the sampled rows in their source
    Z: Numbers
    residuals: Floats
    noise: Floats
    weights: Floats
    chances: Floats

    def __add__(self, other: Sample) -> Sample:
        rows = (_joined(getattr(self, name), getattr(other, name)) for name in self.__slots__[2:])
        return Sample(self.objective + other.objective, self.pull + other.pull, *rows)


@dataclass
class Sampler:
    """Called on each block. A row's distance is how far θ must move for the plane to cross it."""

    basis: Basis
    quantile: float
    plane: Plane
    unit: float  # the typical size of a residual
    tolerance: float
    noise_plane: Floats  # the θ that fits the noise of the rows that the plane passes through
    chances: Floats  # of being sampled, by the bin of a row's distance
    least_chance: float  # for a row of leverage 1, so that no rare level is missed
    mean_weight: float
    seed: int = 0
    takes_tail: bool = False  # whether to take every row on the side that has few
    through: Integers = field(default_factory=lambda: np.empty(0, int))  # rows on the plane
    lengths: dict[tuple[int, int], Floats] | None = field(
        default=None, repr=False
    )  # by block, if kept

    def __call__(self, batch: Batch) -> Sample:
        view, weights = self.basis.view(batch.rows), batch.rows.weights
        residuals = self.plane.residuals(batch)
        own = batch.usable.places_of(self.through)
        residuals[own] = 0.0
        sizes = np.abs(residuals)
        sizes *= 1 / self.unit
        above, tied = residuals > 0, np.flatnonzero(sizes <= self.tolerance)
        if len(tied):
            noise = self._noise(batch, view, tied)
            sizes[tied], above[tied] = INFINITESIMAL * abs(noise), noise > 0
        pulls = slopes(above, self.quantile)
        if weights is not None:
            pulls *= weights
        residuals[tied] = 0.0
        objective, pull = float(pulls @ residuals), view.transposed_times(pulls)

        chances = self._chances(batch, view, sizes)
        chances[own] = 1.0
        if self.takes_tail:
            chances[above == (self.quantile > 0.5)] = 1.0
        random = np.random.default_rng([self.seed, batch.usable.block.start])
        rows = np.flatnonzero(random.random(len(sizes), np.float32) < chances)
        numbers = batch.usable.row_numbers(rows)
        Z = batch.rows.take(rows).matrix(self.basis.shift, self.basis.exact or self.plane.exact)
        noise = hashed(numbers) - times(Z, self.noise_plane @ self.basis.whitener.T)
        return Sample(
            objective,
            pull,
            numbers,
            Z,
            residuals[rows] / self.unit,
            _with_signs(noise, above[rows], residuals[rows] == 0),
            np.ones(len(rows)) if weights is None else weights[rows],
            np.minimum(chances[rows], 1.0, dtype=float),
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
        key, weights = (batch.usable.block.start, len(sizes)), batch.rows.weights
        lengths = None if self.lengths is None else self.lengths.get(key)
        if lengths is None:
            squares = view.quadratic(self.basis.length_form) * self.mean_weight
            lengths = np.sqrt(np.abs(squares, dtype=np.float32))
            if self.lengths is not None:
                self.lengths[key] = lengths
        chances = self.chances.take(bins(sizes.astype(np.float32) / lengths))
        least = lengths * lengths * np.float32(self.least_chance)
        if weights is not None:
            heavy = weights / self.mean_weight
            chances, least = chances * np.maximum(heavy, 1.0), least * heavy
        result: Floats = np.maximum(chances, least)
        return result


def times(Z: Numbers, factor: Numbers) -> Floats:
    """The product, in the precision of the factor."""
    return rounded((Z if isinstance(factor, Double) else rounded(Z)) @ factor)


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


def _with_signs(noise: Floats, above: Mask, tied: Mask) -> Floats:
    """Noise that is only rounding must keep the sign that the pull was summed with."""
    return np.where(tied, np.where(above, 1.0, -1.0) * (np.abs(noise) + 1e-200), noise)
