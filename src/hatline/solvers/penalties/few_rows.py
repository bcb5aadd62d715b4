"""Ridge with fewer rows than columns, from the moments of the transpose.

With X scaled so that the penalty is ridge × ‖v‖², the minimum is v = Xᵀ(X Xᵀ + ridge)⁻¹ y. One
eigendecomposition of X Xᵀ serves every penalty, response and left-out row. With a ridge of 0, it
gives the shortest slopes that fit best.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from hatline.linalg.double import ROUNDING, Floats, Integers, Numbers, rounded
from hatline.linalg.panels import TILE_CELLS
from hatline.linalg.rows import Rows
from hatline.linalg.scipy_rows import stacked
from hatline.solvers.penalties.active_set import OPTIMAL
from hatline.solvers.penalties.scaling import LARGEST_REACH, Penalty, Scaling
from hatline.solvers.penalties.standardised import Standardised
from hatline.threads import in_order, thread_count

# X Xᵀ resolves eigenvalues down to this share of its largest. Smaller ones need a QR of Xᵀ.
RESOLVED = 1e-8
REFINEMENTS = 4


class FewRows:
    """Vectors here are over the rows that have weight, times √w, with the intercept's direction
    taken out by a reflection."""

    def __init__(self, data: Standardised, scaling: Scaling, strongest: float) -> None:
        assert data.rows.blocks
        self.data, self.blocks, self.scaling = data, data.rows.blocks, scaling
        weights = np.concatenate([block.weights for block in self.blocks])
        self.used = np.flatnonzero(weights)
        self.roots = np.sqrt(weights[self.used] / data.weight)
        # The reflection takes the roots to the heaviest row, which is then left out.
        self.pivot = int(np.argmax(self.roots))
        self.mirror = self.roots.copy()
        self.mirror[self.pivot] += 1.0
        self.mirror *= np.sqrt(2 / (self.mirror @ self.mirror))

        usable = scaling.usable[data.columns.predictors]
        sizes = 1 / scaling.ratios[usable]
        rank = min(len(self.used), len(sizes))
        typical = float(np.partition(sizes, -rank)[-rank]) if rank else 1.0
        self.unit = max(typical, strongest**0.5)
        self.reaches: Floats = np.minimum(1 / scaling.ratios / self.unit, LARGEST_REACH) * usable
        self.factors = np.zeros(data.columns.width)  # from the stored columns to X
        self.factors[data.columns.predictors] = self.reaches * data.scales[data.columns.predictors]

    def slopes(self, penalties: Sequence[Penalty]) -> Floats:
        """A row of u for each. What rounding leaves of the equations is solved for again."""
        ridges = np.array([penalty.ridge for penalty in penalties]) / self.unit / self.unit
        responses = np.array([penalty.response for penalty in penalties])
        u = np.zeros((len(ridges), len(self.reaches)))
        left = self._residuals(u, responses)
        duals = 0 * left
        for _ in range(REFINEMENTS):
            step = self._solve(ridges, left)
            duals, u = duals + step, u + self._transposed_times(step) * self.reaches**2
            left = self._residuals(u, responses) - ridges[:, None] * duals
            if np.linalg.norm(left, axis=1).max() <= OPTIMAL / 2:
                break
        return u

    def left_out(self, ridges: Floats) -> Floats:
        """[k, j, i]: with ridge k, the error in response j of row i when that row is left out.

        The residuals are M y for a matrix M, and leaving row i out divides its own by Mᵢᵢ.
        """
        columns = self.data.columns
        responses = np.arange(columns.response_count)
        values, vectors = self._spectrum(float(ridges.min()) / self.unit / self.unit)
        y = self._residuals(np.zeros((len(responses), len(self.reaches))), responses) @ vectors
        lifted = self._lifted(vectors.T)
        shares = 1 / (values + ridges[:, None] / self.unit / self.unit)
        errors = (shares[:, None] * y) @ lifted / (shares @ lifted**2)[:, None] / self.roots
        result: Floats = errors * self.scaling.sizes[columns.responses, None]
        return result

    def _solve(self, ridges: Floats, vectors: Floats) -> Floats:
        """(X Xᵀ + ridge)⁻¹ times each row, with nothing along what is only rounding."""
        kernel, weakest = self._kernel, float(ridges.min())
        if weakest == ridges.max() and weakest > RESOLVED * np.linalg.norm(kernel):
            return np.linalg.solve(kernel + weakest * np.eye(len(kernel)), vectors.T).T
        values, basis = self._spectrum(weakest)
        shares = np.where(values > 0, 1 / (values + ridges[:, None]), 0.0)
        result: Floats = (vectors @ basis * shares) @ basis.T
        return result

    def _spectrum(self, weakest: float) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors of X Xᵀ, as accurately as this ridge needs them."""
        values, vectors = self._plain_spectrum
        if values.min(initial=np.inf) + weakest > RESOLVED * values.max(initial=0.0):
            return np.maximum(values, 0.0), vectors
        return self._fine_spectrum if weakest else self._spectrum_without_rounding

    @cached_property
    def _plain_spectrum(self) -> tuple[Floats, Floats]:
        return np.linalg.eigh(self._kernel)

    @cached_property
    def _fine_spectrum(self) -> tuple[Floats, Floats]:
        """From the triangle R of a QR of Xᵀ, which is built up a tile at a time."""
        places = np.flatnonzero(self.reaches)
        triangle: Any = np.zeros(self._kernel.shape)
        for tile in np.array_split(places, len(places) // self._tile_columns + 1):
            columns = self.data.matrix(tile, self.reaches[tile])[:, self.used]
            triangle = np.linalg.qr(np.vstack([triangle, self._reduced(columns)]), mode="r")
        _, singular, vectors = np.linalg.svd(triangle)
        noise = 4 * ROUNDING * np.sqrt(len(self.reaches)) * singular.max(initial=0.0)
        return np.where(singular > noise, singular**2, 0.0), vectors.T

    @cached_property
    def _spectrum_without_rounding(self) -> tuple[Floats, Floats]:
        """A direction within a few roundings of the columns that make it is not there."""
        values, vectors = self._fine_spectrum
        values, roundings = values.copy(), self.reaches * self.scaling.roundings
        for k in np.flatnonzero((values > 0) & (values < roundings @ roundings)):
            slopes = self._transposed_times(vectors[None, :, k])[0] * self.reaches
            values[k] *= values[k] > abs(slopes) @ roundings
        return values, vectors

    @cached_property
    def _kernel(self) -> Floats:
        """X Xᵀ. Each thread takes a share of the columns."""
        first, width = self.blocks[0], self.data.columns.width
        threads = thread_count() if self.data.rows.threaded and len(self.blocks) > 1 else 1
        step = -(-width // threads) if first.is_plain else self._tile_columns
        shares = (partial(self._products, step, slice(k, None, threads)) for k in range(threads))
        kernel = sum(in_order(shares), np.zeros(1))
        if first.sparse is not None:
            sparse = stacked([block.sparse for block in self.blocks]).multiply(self.factors).tocsr()
            kernel += (sparse @ sparse.T).toarray()
        kernel = kernel if len(kernel) == len(self.used) else kernel[np.ix_(self.used, self.used)]
        return self._reduced(self._reduced(kernel * self.roots * self.roots[:, None]).T)

    def _products(self, step: int, part: slice) -> Floats:
        """The moments of the transpose of some dense columns, weighted by their factors."""
        count = sum(block.size for block in self.blocks)
        total = np.zeros((count, count))
        for tiles in zip(*(block.tiles(step, part) for block in self.blocks), strict=True):
            if (weights := self.factors[tiles[0][0]] ** 2).any():
                pieces: list[Numbers] = [tile for _, tile in tiles if tile.size]
                rows = Rows(len(weights), 1 + count, pieces, None, self.blocks[0].large)
                total += rounded(rows.gram(np.zeros(rows.width), weights))[1:, 1:]
        return total

    @property
    def _tile_columns(self) -> int:
        return max(TILE_CELLS // len(self.used), 2 * len(self.used))

    def _residuals(self, u: Floats, responses: Integers) -> Floats:
        return self._reduced(self.data.residuals(u, responses)[:, self.used])

    def _transposed_times(self, duals: Floats) -> Floats:
        vectors = np.zeros((len(duals), sum(block.size for block in self.blocks)))
        vectors[:, self.used] = self._lifted(duals)
        return self.data.overlaps(vectors)

    def _reduced(self, vectors: Floats) -> Floats:
        if not self.data.columns.intercept:
            return vectors
        return np.delete(vectors - np.outer(vectors @ self.mirror, self.mirror), self.pivot, axis=1)

    def _lifted(self, vectors: Floats) -> Floats:
        if not self.data.columns.intercept:
            return vectors
        vectors = np.insert(vectors, self.pivot, 0.0, axis=1)
        return vectors - np.outer(vectors @ self.mirror, self.mirror)
