"""A block of the matrix Z = [1, X, Y], as views of the caller's columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from hatline.linalg.devices import Device, DeviceMatrix
from hatline.linalg.double import Double, Floats, Integers, Numbers, rounded, zeros

LARGE_CELLS = 2**21  # a block with more cells, dummies included, is large whatever its source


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
class Cells:
    size: int
    width: int  # with the column of ones and the response
    dense: list[Numbers]  # vectors and matrices, side by side after the ones
    weights: Floats | None = None
    large: bool = False
    sparse: Sparse | None = None  # its columns are shifted only by a fit to dense rows
    places: Integers | None = None  # where the ones and the dense columns stand, if not all are

    @property
    def is_large(self) -> bool:
        return self.large or self.size * self.width > LARGE_CELLS

    @property
    def device(self) -> Device | None:
        """Where X is, unless that is the host. Only the first piece may be elsewhere."""
        first: Any = self.dense[0]
        return first.device if type(first) is DeviceMatrix else None

    @property
    def dense_places(self) -> Integers:
        """Where the ones and the dense columns stand."""
        return np.arange(self.width) if self.places is None else self.places

    def all_weights(self) -> Floats:
        """Ones, if the rows have no weights."""
        return np.ones(self.size) if self.weights is None else self.weights

    def weighted(self, values: Floats) -> Floats:
        """Each times its row's weight. The rows are along the last axis."""
        return values if self.weights is None else values * self.weights

    def root_weighted(self, values: Floats) -> Floats:
        """Each times the root of its row's weight."""
        return values if self.weights is None else values * np.sqrt(self.weights)

    def take(self, rows: slice | Integers) -> Self:
        dense = [piece[rows] for piece in self.dense]
        weights = None if self.weights is None else self.weights[rows]
        sparse = self.sparse and self.sparse[rows]
        return replace(self, size=len(dense[0]), dense=dense, weights=weights, sparse=sparse)

    def with_columns(self, places: Integers, others: Mapping[int, Numbers]) -> Self:
        """These columns, the ones first, with `others` in place of some. Pieces must be vectors."""
        own = self.dense_places[1:].tolist()
        pieces = dict(zip(own, self.dense, strict=True))
        dense = {j: pieces[place] for j, place in enumerate(places.tolist()) if place in pieces}
        dense = dict(sorted((dense | dict(others)).items()))
        rows = replace(self, width=len(places), dense=[*dense.values()], sparse=None, places=None)
        if (sparse := self.sparse) and len(dense) < len(places) - 1:
            moved = np.full(self.width + 1, -1, np.int32)
            kept = np.setdiff1d(np.arange(len(places)), list(dense))
            moved[places[kept]] = kept
            rows.sparse = replace(sparse, indices=moved[np.maximum(sparse.indices, -1)])
            rows.places = np.array([0, *dense])
        return rows

    def chunks(self, size: int) -> Iterator[Self]:
        size = -(-self.size // -(-self.size // size)) if self.size else 1  # of equal size
        return (self.take(slice(start, start + size)) for start in range(0, self.size or 1, size))

    def matrix(self, shift: Floats, exact: bool = False) -> Numbers:
        """Z - shift, formed on the host."""
        if self.device:
            X, *others = self.dense
            return replace(self, dense=[np.asarray(X), *others]).matrix(shift, exact)
        if self.places is not None:
            full: Any = zeros((self.size, self.width), exact)
            full[:, self.places] = self.dense_part().matrix(shift[self.places], exact)
            if sparse := self.sparse:
                used = sparse.indices >= 0
                rows = np.repeat(np.arange(self.size), np.diff(sparse.starts))[used]
                values: Any = 1.0 if sparse.values is None else sparse.values[used]
                full[rows, sparse.indices[used]] = values if exact else rounded(values)
            return cast(Numbers, full - rest if (rest := self.sparse_shift(shift)).any() else full)
        first = rounded(self.dense[0])
        by_rows = first.ndim == 2 and first.shape[1] > 16 and first.strides[1] == first.itemsize
        high = np.empty((self.size, self.width), order="C" if by_rows else "F")
        high[:, 0], at, lows = 1.0, 1, []
        for piece in self.dense:
            span: Any = at if piece.ndim == 1 else slice(at, at + piece.shape[1])
            at += 1 if piece.ndim == 1 else piece.shape[1]
            if isinstance(piece, Double):
                high[:, span] = piece.high
                lows.append((span, piece.low))
            else:
                high[:, span] = piece
        if exact:
            whole = Double(high)
            for span, low in lows:
                whole.low[:, span] = low
            return whole - np.append(0.0, shift[1:])
        shifted = high[:, 1:]
        shifted -= shift[1:]  # which is exact wherever a low part would matter
        for span, low in lows:
            high[:, span] += low
        return high

    def sparse_shift(self, shift: Floats) -> Floats:
        """The part of the shift that falls on sparse columns."""
        if self.places is None:
            return shift[:0]
        rest = shift.copy()
        rest[self.places] = 0.0
        return rest

    def dense_part(self) -> Cells:
        assert self.places is not None
        return Cells(self.size, len(self.places), self.dense, large=self.is_large)
