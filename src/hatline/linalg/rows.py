"""A block of the matrix Z = [1, X, y], as views of the caller's columns, and its products.

Each product subtracts a `shift` from the columns as it reads them, so nothing is copied whole.
A large job runs compiled kernels. A small one forms the matrix and calls BLAS, and so never
waits for Numba.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from hatline.linalg.double import (
    Double,
    Floats,
    Integers,
    Numbers,
    cross_products,
    rounded,
    widened,
    zeros,
)

LARGE_CELLS = 2**21  # a block with more cells, dummies included, is large whatever its source
BLAS_COLUMNS = 200  # from this width BLAS beats the plain kernel
_NONE = np.empty(0)


@dataclass(slots=True)
class Sparse:
    """Row i holds values[k] in column indices[k], for k in starts[i]:starts[i + 1]."""

    starts: Integers
    indices: Integers  # negative where the entry is to be skipped
    values: Numbers | None  # None for all ones

    def __getitem__(self, rows: Any) -> Sparse:
        firsts, counts = self.starts[:-1][rows], self.starts[1:][rows] - self.starts[:-1][rows]
        starts = np.concatenate([[0], np.cumsum(counts)])
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)
        values = None if self.values is None else self.values[entries]
        return Sparse(starts, self.indices[entries], values)


@dataclass(slots=True)
class Rows:
    size: int
    width: int  # with the column of ones and the response
    dense: list[Numbers]  # vectors and matrices, side by side after the ones
    weights: Floats | None = None
    large: bool = False
    sparse: Sparse | None = None  # its columns are shifted only by a fit to dense rows
    places: Integers | None = None  # where the ones and the dense columns stand, if not all are

    @property
    def compiled(self) -> bool:
        return self.large or self.size * self.width > LARGE_CELLS

    def take(self, rows: slice | Integers) -> Rows:
        dense = [piece[rows] for piece in self.dense]
        weights = None if self.weights is None else self.weights[rows]
        sparse = self.sparse and self.sparse[rows]
        return Rows(len(dense[0]), self.width, dense, weights, self.large, sparse, self.places)

    def chunks(self, size: int) -> Iterator[Rows]:
        size = -(-self.size // -(-self.size // size)) if self.size else 1  # of equal size
        return (self.take(slice(start, start + size)) for start in range(0, self.size or 1, size))

    def matrix(self, shift: Floats, exact: bool = False) -> Numbers:
        """Z - shift, formed."""
        if self.places is not None:
            full: Any = zeros((self.size, self.width), exact)
            full[:, self.places] = self._dense_part().matrix(shift[self.places], exact)
            if sparse := self.sparse:
                used = sparse.indices >= 0
                rows = np.repeat(np.arange(self.size), np.diff(sparse.starts))[used]
                values: Any = 1.0 if sparse.values is None else sparse.values[used]
                full[rows, sparse.indices[used]] = values if exact else rounded(values)
            return cast(Numbers, full - rest if (rest := self._sparse_shift(shift)).any() else full)
        first = rounded(self.dense[0])
        by_rows = first.ndim == 2 and first.shape[1] > 16 and first.strides[1] == first.itemsize
        high = np.empty((self.size, self.width), order="C" if by_rows else "F")
        out: Any = Double(high) if exact else high
        high[:, 0], at = 1.0, 1
        for piece in self.dense:
            span: Any = at if piece.ndim == 1 else slice(at, at + piece.shape[1])
            at += 1 if piece.ndim == 1 else piece.shape[1]
            if exact or isinstance(piece, Double):
                difference = widened(piece) - shift[span]
                out[:, span] = difference if exact else difference.high
            else:
                np.subtract(piece, shift[span], out=high[:, span])
        return cast(Numbers, out)

    def gram(self, shift: Floats, weights: Floats | None, exact: bool = False) -> Numbers:
        """(Z - shift)ᵀ W (Z - shift), for weights that are not negative."""
        if not self.compiled:
            return self._blas_gram(shift, weights, exact)
        if self.places is not None:
            return self._mixed_gram(shift, weights, exact)
        if self.width >= BLAS_COLUMNS and not exact:
            chunks = replace(self, weights=weights).chunks(max(2048, 2**19 // self.width))
            pieces = (chunk._blas_gram(shift, chunk.weights, False) for chunk in chunks)
            result = next(pieces)
            for gram in pieces:
                result += gram
            return result
        from hatline.linalg.kernels import grams

        kernel = grams.exact_gram if exact else grams.dense_gram
        parts = kernel(self._table(), _plain(shift), self.size, _plain(weights))
        upper = [np.triu(part[: self.width, : self.width]) for part in parts[: 1 + exact]]
        full: list[Floats] = [part + np.triu(part, 1).T for part in upper]
        return Double(*full) if exact else full[0]

    def times(self, shift: Floats, factor: Numbers) -> Floats:
        """(Z - shift) factor, for a vector or a matrix. Rounded only once if that is a Double."""
        exact = isinstance(factor, Double)
        if not self.compiled:
            return rounded(self.matrix(shift, exact) @ factor)
        if factor.ndim == 2 and factor.shape[1] > 32 and not exact and self.sparse is None:
            chunks = self.chunks(max(256, 2**17 // self.width))
            return np.vstack([rounded(chunk.matrix(shift) @ factor) for chunk in chunks])
        if (rest := self._sparse_shift(shift)).any():  # the ones take it, so that zeros stay zeros
            moved = widened(factor) + 0.0
            moved[0] -= rest @ moved
            return self.times(shift - rest, moved)
        from hatline.linalg.kernels import products

        high = _plain(np.atleast_2d(rounded(factor).T))
        low = _plain(np.atleast_2d(factor.low.T)) if isinstance(factor, Double) else high
        out = np.empty((len(high), self.size))
        products.times(*self.for_kernels(shift), high, low, exact, out)
        return out.T if factor.ndim == 2 else out[0]

    def transposed_times(self, shift: Floats, vector: Floats) -> Floats:
        """(Z - shift)ᵀ vector."""
        if not self.compiled:
            return vector @ rounded(self.matrix(shift))
        from hatline.linalg.kernels import products

        arguments = self.for_kernels(shift)
        return products.transposed_times(*arguments, _plain(vector), self.width)

    def grouped(self, shift: Floats, vector: Floats, groups: Integers, count: int) -> Floats:
        """(Z - shift)ᵀ vector within each group, as a row for each."""
        out = np.zeros((count, self.width))
        if not self.compiled:
            np.add.at(out, groups, rounded(self.matrix(shift)) * vector[:, None])
            return out
        from hatline.linalg.kernels import products

        arguments = self.for_kernels(shift)
        products.grouped(*arguments, _plain(vector), _plain(groups, np.int64), out)
        return out

    def quadratic(self, shift: Floats, form: Floats) -> Floats:
        """zᵀ form z for each row z of Z - shift. The form is symmetric."""
        is_wide = self.width >= BLAS_COLUMNS and self.sparse is None
        if not self.compiled or is_wide or self._sparse_shift(shift).any():
            chunks = self.chunks(max(1024, 2**19 // self.width)) if self.compiled else [self]
            parts = (rounded(chunk.matrix(shift)) for chunk in chunks)
            return np.concatenate([np.einsum("ij,ij->i", part @ form, part) for part in parts])
        from hatline.linalg.kernels import products

        out = np.empty(self.size)
        products.quadratic(*self.for_kernels(shift), _plain(form), out)
        return out

    def for_kernels(self, shift: Floats) -> tuple[Integers, Floats, Integers, Any]:
        """The table of dense columns, their shifts and places, and the sparse entries."""
        places = np.arange(self.width) if self.places is None else self.places
        sparse = self.sparse or Sparse(np.empty(0, np.int64), np.empty(0, np.int32), None)
        values = None if sparse.values is None else rounded(sparse.values)
        low = sparse.values.low if isinstance(sparse.values, Double) else None
        indexing = _plain(sparse.starts, np.int64), _plain(sparse.indices, np.int32)
        return self._table(), shift[places], places, (*indexing, _plain(values), _plain(low))

    def _sparse_shift(self, shift: Floats) -> Floats:
        """The part of the shift that falls on sparse columns."""
        if self.places is None:
            return _NONE
        rest = shift.copy()
        rest[self.places] = 0.0
        return rest

    def _dense_part(self) -> Rows:
        assert self.places is not None
        return Rows(self.size, len(self.places), self.dense, large=self.compiled)

    def _blas_gram(self, shift: Floats, weights: Floats | None, exact: bool) -> Numbers:
        matrix = self.matrix(shift, exact)
        if weights is not None:
            matrix *= np.sqrt(weights)[:, None]
        return cross_products(matrix)

    def _mixed_gram(self, shift: Floats, weights: Floats | None, exact: bool) -> Numbers:
        from hatline.linalg.kernels import grams

        table, dense_shift, places, sparse = self.for_kernels(shift)
        cross_high, cross_low, high, low = grams.sparse_gram(
            table, dense_shift, self.size, _plain(weights), sparse, self.width, exact
        )
        cross: Any = (Double(cross_high, cross_low) if exact else cross_high)[:, : len(places)]
        cross[places] = self._dense_part().gram(dense_shift, weights, exact)
        gram: Numbers = Double(high, low) if exact else high
        gram[:, places], gram[places] = cross, cross.T
        return gram

    def _table(self) -> Integers:
        tables = []
        for piece in self.dense:
            offsets = np.arange(1 if piece.ndim == 1 else piece.shape[1])
            table = np.zeros((len(offsets), 5), dtype=np.int64)
            parts = [piece.high, piece.low] if isinstance(piece, Double) else [piece]
            for at, part in zip((0, 3), parts, strict=False):
                table[:, at] = part.ctypes.data + offsets * part.strides[-1]
                table[:, at + 1] = part.strides[0]
            table[:, 2] = parts[0].itemsize
            tables.append(table)
        return np.concatenate(tables)


def _plain(array: np.ndarray[Any, Any] | None, dtype: Any = np.float64) -> np.ndarray[Any, Any]:
    """The one type of array that the kernels are compiled for."""
    return _NONE if array is None else np.require(array, dtype, ("C", "A", "W"))
