"""A block of a wide Z = [1, X, Y], held by columns, and the products that take linear time.

The dense columns stay where the caller has them, and are read a tile at a time. Sparse columns
stay sparse. Nothing here grows with the square of the width.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hatline.linalg import kernels
from hatline.linalg.batches import as_slice
from hatline.linalg.double import Floats, Integers, Mask, rounded
from hatline.linalg.rows import Rows, Sparse
from hatline.linalg.scipy_rows import compressed_rows, transposed, viewed

TILE_CELLS = 2**19  # 4 MB, which stays in cache while it is shifted and multiplied
# Stands in for a square that underflows, so that only a column of zeros has a sum of squares of 0.
LEAST_SQUARE = 1e-200
FEW_VECTORS = 32  # are stacked into a tile at little cost
ALL = slice(None)


class DensePanel(NamedTuple):
    """Dense columns."""

    places: Integers  # in Z, ascending
    columns: Any  # a matrix with a row for each of them, or a list of vectors

    def only(self, which: Integers, places: Integers) -> DensePanel:
        if isinstance(self.columns, list):
            return DensePanel(places, [self.columns[j] for j in which])
        return DensePanel(places, self.columns[as_slice(which)])


@dataclass(slots=True)
class Panels:
    """Column j is read as (its values - shift[j]) / 2^units[j]."""

    width: int
    dense: list[DensePanel]
    sparse: Any  # None, or a SciPy array of compressed rows, as wide as Z
    weights: Floats
    large: bool  # whether the job repays loading compiled code
    labels: Any = None  # each row's fold
    shift: Floats | None = None  # of dense columns only
    units: Integers | None = None
    whole: Panels | None = None  # the block that these columns were selected from

    @classmethod
    def of(cls, rows: Rows, labels: Any = None) -> Panels:
        places = rows.dense_places
        ones: Floats = np.ones(rows.size)
        dense, vectors, at = [], {0: ones}, 1
        for piece in map(rounded, rows.dense):
            if piece.ndim == 1:
                vectors[places[at]] = piece
            else:
                dense.append(DensePanel(places[at : at + piece.shape[1]], np.asarray(piece).T))
            at += 1 if piece.ndim == 1 else piece.shape[1]
        dense.append(DensePanel(np.array(list(vectors)), list(vectors.values())))
        sparse = rows.sparse and compressed_rows(rows.sparse, rows.width)
        weights = ones if rows.weights is None else rows.weights
        return cls(rows.width, dense, sparse, weights, rows.is_large, labels)

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def compiled(self) -> bool:
        return self.large and kernels.usable()

    @property
    def cells(self) -> int:
        """How many numbers a product must read."""
        entries = 0 if self.sparse is None else len(self.sparse.data)
        return entries + self.size * sum(len(panel.places) for panel in self.dense)

    @property
    def dense_places(self) -> Integers:
        return np.concatenate([panel.places for panel in self.dense])

    @property
    def is_plain(self) -> bool:
        """Whether its matrices are read as they are, so that a tile of one is only a view."""
        matrices = (columns for _, columns in self.dense if len(columns) > FEW_VECTORS)
        are_floats = all(getattr(each, "dtype", None) == np.float64 for each in matrices)
        return are_floats and self.shift is None and self.units is None

    def tiles(self, step: int | None = None, part: slice = ALL) -> Iterator[tuple[Any, Floats]]:
        """The places of some dense columns, and their values as the rows of a matrix.

        `step` is how many there are in each, and `part` which of each panel's tiles are wanted.
        """
        step = step or (self.width if self.is_plain else self._cached_columns)
        for places, columns in self.dense:
            for first in range(0, len(places), step)[part]:
                own = as_slice(places[first : first + step])
                tile = np.asarray(columns[first : first + step], dtype=float)
                if self.shift is not None and self.shift[own].any():
                    tile = tile - self.shift[own, None]
                yield own, tile if self.units is None else np.ldexp(tile, -self.units[own, None])

    @property
    def _cached_columns(self) -> int:
        return max(TILE_CELLS // max(self.size, 1), FEW_VECTORS)

    def times(self, directions: Floats) -> Floats:
        """Z d for each row d."""
        result = np.zeros((len(directions), self.size))
        for places, tile in self.tiles():
            result += directions[:, places] @ tile
        if self.sparse is not None:
            result += (self.sparse @ directions.T).T
        return result

    def transposed_times(self, vectors: Floats) -> Floats:
        """Zᵀ v for each row v."""
        if self.sparse is None:
            return self._with_dense_sums(vectors, np.empty((len(vectors), self.width)))
        return self._with_dense_sums(vectors, self._sparse_sums(vectors, self.sparse.data))

    def residual_sums(self, directions: Floats, everywhere: bool) -> tuple[Floats, Floats]:
        """With r = Z d for each row d: Zᵀ W r, for the whole block if `everywhere`; and rᵀ W r."""
        sums: Floats
        if len(directions) == 1 and not everywhere and self.sparse is not None and self.compiled:
            from hatline.linalg.kernels.compressed import residual_sums

            residuals, sums = (
                replace(self, sparse=None).times(directions),
                np.zeros((1, self.width)),
            )
            residual_sums(self._entries, self.weights, directions[0], residuals[0], sums[0])
            self._with_dense_sums(weighted := residuals * self.weights, sums)
        else:
            residuals, target = self.times(directions), (everywhere and self.whole) or self
            sums = target.transposed_times(weighted := residuals * self.weights)
        return sums, np.vecdot(weighted, residuals)

    def sums(self) -> Floats:
        """Two rows: Σ w z and Σ w z² for each column."""
        weights = self.weights
        result = np.zeros((2, self.width))
        if self.sparse is not None and self.compiled:
            from hatline.linalg.kernels.compressed import column_sums

            result = np.zeros((2, self.width), order="F")
            column_sums(self._entries, weights, LEAST_SQUARE, result.T)
        elif self.sparse is not None:
            squares = np.maximum(self.sparse.data**2, LEAST_SQUARE)
            result[:] = [self._sparse_sums(weights, each) for each in (self.sparse.data, squares)]
        is_weighted = (weights != 1).any()
        for places, tile in self.tiles(self._cached_columns if is_weighted else None):
            squares = np.einsum("ji,ji->j", tile * weights if is_weighted else tile, tile)
            if len(flat := np.flatnonzero(squares == 0)):
                squares[flat] = LEAST_SQUARE * tile[flat][:, weights > 0].any(axis=1)
            result[0, places], result[1, places] = tile @ weights, squares
        return result

    def peaks(self) -> Floats:
        """The largest size in each column, among the rows that have weight."""
        result, used = np.zeros(self.width), self.weights > 0
        if self.sparse is not None:
            entries = self.sparse[used]
            np.maximum.at(result, entries.indices, abs(entries.data))
        for places, tile in self.tiles(self._cached_columns):
            result[places] = abs(tile[:, used]).max(axis=1, initial=0.0)
        return result

    def gram(self) -> Floats:
        """Zᵀ W Z, for a few columns."""
        tiles, places = list(self.tiles()), self.dense_places
        order = np.argsort(places)
        matrix = np.concatenate([tile for _, tile in tiles])[order]
        if self.sparse is None:
            matrix *= np.sqrt(self.weights)
            return matrix @ matrix.T
        sparse, dense = Sparse(*self._entries), matrix[1:].T
        rows = Rows(self.size, self.width, [dense], None, self.large, sparse, places[order])
        return rounded(rows.gram(np.zeros(self.width), self.weights))

    def matrix(self, chosen: Integers) -> Floats:
        """These columns, given in ascending order, formed."""
        part, out = self.select(chosen), np.empty((self.size, len(chosen)))
        if part.sparse is not None:
            part.sparse.toarray(out=out)
        for places, tile in part.tiles(part._cached_columns):
            out[:, places] = tile.T
        return out

    def select(self, chosen: Integers) -> Panels:
        """These columns alone, given in ascending order."""
        numbers = np.full(self.width, -1, np.int32)
        numbers[chosen] = np.arange(len(chosen))
        dense = []
        for panel in self.dense:
            if len(which := np.flatnonzero(numbers[panel.places] >= 0)):
                dense.append(panel.only(which, numbers[panel.places[which]]))
        if (sparse := self.sparse) is not None and self.compiled:
            from hatline.linalg.kernels.compressed import selected

            entries = selected(self._entries, numbers >= 0, numbers)
            sparse = compressed_rows(Sparse(*entries), len(chosen))
        elif sparse is not None:
            sparse = sparse[:, chosen]
        shift = None if self.shift is None else self.shift[chosen]
        units = None if self.units is None else self.units[chosen]
        return Panels(
            len(chosen), dense, sparse, self.weights, self.large, None, shift, units, self
        )

    def measured(self, shift: Floats, units: Integers | None) -> Panels:
        """The block about another origin and in other units, from one that has neither."""
        dense, sparse = self.dense, self.sparse
        if sparse is not None:
            # Only a column with few zeros is ever shifted, so it is no larger when dense.
            is_moved: Mask = shift != 0
            for panel in dense:
                is_moved[panel.places] = False
            if len(moved := np.flatnonzero(is_moved)):
                dense = [*dense, DensePanel(moved, sparse[:, moved].toarray().T)]
                indices = np.where(is_moved[sparse.indices], -1, sparse.indices)
                sparse = compressed_rows(Sparse(sparse.indptr, indices, sparse.data), self.width)
            if units is not None:
                values = np.ldexp(sparse.data, -units[sparse.indices])
                sparse = compressed_rows(Sparse(sparse.indptr, sparse.indices, values), self.width)
        return replace(self, dense=dense, sparse=sparse, shift=shift, units=units)

    def compressed(self, dense_too: slice) -> Any:
        """The sparse columns and those of the dense that are in a range, times √w."""
        import scipy.sparse

        result, (first, last, _) = self.sparse, dense_too.indices(self.width)
        places = np.sort(self.dense_places)
        if len(places := places[(first <= places) & (places < last)]):
            values = self.matrix(places)
            entries = np.tile(places, self.size), np.arange(self.size + 1) * len(places)
            result = result + scipy.sparse.csr_array((values.ravel(), *entries), result.shape)
        if (self.weights != 1).any():
            roots = np.repeat(np.sqrt(self.weights), np.diff(result.indptr))
            result = viewed(
                "csr_array", result.shape, result.data * roots, result.indices, result.indptr
            )
        return result

    @property
    def _entries(self) -> tuple[Integers, Integers, Floats]:
        return self.sparse.indptr, self.sparse.indices, self.sparse.data

    def _with_dense_sums(self, vectors: Floats, out: Floats) -> Floats:
        for places, tile in self.tiles():
            out[:, places] = vectors @ tile.T
        return out

    def _sparse_sums(self, vectors: Floats, values: Floats) -> Floats:
        sums: Floats = (transposed(self.sparse, values) @ vectors.T).T
        return sums
