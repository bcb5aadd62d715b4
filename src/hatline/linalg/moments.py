"""The moments ZᵀWZ of Z = [1, X, y]: all that least squares needs, and they add across blocks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hatline.linalg.double import (
    ROUNDING,
    Double,
    Floats,
    Integers,
    Mask,
    Numbers,
    exponent_above,
    rounded,
    scaled,
    widened,
    zeros,
)
from hatline.linalg.rows import BLAS_COLUMNS, Rows, Sparse

TINIEST = np.finfo(float).smallest_subnormal
SAFE_SQUARES = 1e-100, 1e100  # sums of squares within these leave room for all that follows


@dataclass(slots=True)
class Moments:
    """gram[i, j] = Σ w zᵢ zⱼ, where zⱼ = (column j - shift[j]) / 2^exponents[j]."""

    count: int
    shift: Floats
    gram: Numbers
    rounding_scale: (
        Floats  # for each column, the sum of squares that its rounding errors are relative to
    )
    exponents: Integers | None = None  # None for zeros
    plain_error: float = 1e-14  # of an entry summed in float64, relative to its columns' lengths

    @property
    def exact(self) -> bool:
        return isinstance(self.gram, Double)

    @property
    def units(self) -> Integers:
        return np.zeros(len(self.shift), np.int32) if self.exponents is None else self.exponents

    @property
    def scaled_shift(self) -> Floats:
        """The shift of each zⱼ, as a multiple of z₀."""
        if self.exponents is None:
            return self.shift
        shift: Floats = np.ldexp(self.shift, self.exponents[0] - self.exponents)
        return shift

    def centred_squares(self) -> Floats:
        """Σ w (zⱼ - its mean)²."""
        sums = self.gram[0]
        squares = rounded(self.gram.diagonal() - sums * sums / sums[0])
        return np.where(squares < 0, 0.0, squares)

    def raw_squares(self) -> Floats:
        """The sums of squares without the shift."""
        sums = rounded(self.gram)[0]
        squares: Floats = (
            self.centred_squares() + (sums + self.scaled_shift * sums[0]) ** 2 / sums[0]
        )
        return squares

    def about(self, shift: Floats) -> Moments:
        """The same moments about another point: each zⱼ gains a multiple δⱼ of z₀."""
        delta: Numbers = widened(self.shift) - shift if self.exact else self.shift - shift
        if self.exponents is not None:
            delta = scaled(delta, self.exponents[0] - self.exponents)
        half = self.gram[0] + delta * (self.gram[0, 0] * 0.5)
        if self.exact:
            change = delta[:, None] * half
            gram = change + change.T
        else:
            pair = np.array([delta, half])
            gram = pair.T @ pair[::-1]
        gram += self.gram
        rounding_scale = np.maximum(self.rounding_scale, rounded(gram).diagonal())
        return Moments(self.count, shift, gram, rounding_scale, self.exponents, self.plain_error)

    def spread(self, places: Integers, width: int) -> Moments:
        """The moments of a wider matrix, whose other columns are zero."""
        shift, rounding_scale = np.zeros(width), np.zeros(width)
        gram: Any = zeros((width, width), self.exact)
        shift[places], rounding_scale[places], gram[np.ix_(places, places)] = (
            self.shift,
            self.rounding_scale,
            self.gram,
        )
        exponents = None
        if self.exponents is not None:
            exponents = np.full(width, -1100, np.int32)
            exponents[places] = self.exponents
        return Moments(self.count, shift, gram, rounding_scale, exponents, self.plain_error)

    def select(self, columns: Integers) -> Moments:
        exponents = None if self.exponents is None else self.exponents[columns]
        gram = self.gram[np.ix_(columns, columns)]
        shift, rounding_scale = self.shift[columns], self.rounding_scale[columns]
        return Moments(self.count, shift, gram, rounding_scale, exponents, self.plain_error)

    def agrees_with(self, other: Moments) -> bool:
        """Whether two passes saw the same numbers, though their blocks may have differed."""
        if self.count != other.count:
            return False
        with np.errstate(all="ignore"):
            moved = self._in_units(other.units).about(other.shift)
            sizes = np.sqrt(np.maximum(moved.rounding_scale, other.rounding_scale))
            return bool(
                (abs(rounded(moved.gram - other.gram)) <= 1e-14 * sizes * sizes[:, None]).all()
            )

    def __add__(self, other: Moments) -> Moments:
        if not (self.count and other.count):
            return self if self.count else other
        if self.exponents is not None or other.exponents is not None:
            exponents = np.maximum(self.units, other.units)
            self, other = self._in_units(exponents), other._in_units(exponents)
        with np.errstate(all="ignore"):
            moved = other.about(self.shift)
            moved.gram += self.gram
            rounding_scale = self.rounding_scale + moved.rounding_scale
        error = math.hypot(max(self.plain_error, other.plain_error), ROUNDING)
        count = self.count + other.count
        return Moments(count, self.shift, moved.gram, rounding_scale, self.exponents, error)

    def _in_units(self, exponents: Integers) -> Moments:
        change = self.units - exponents
        gram = scaled(self.gram, change[:, None] + change)
        return replace(
            self,
            gram=gram,
            rounding_scale=np.ldexp(self.rounding_scale, 2 * change),
            exponents=exponents,
        )


def moments_of(rows: Rows, exact: bool) -> Moments:
    """The moments of a block. Missing values and overflow show as sums that are not finite."""
    shift, error = typical_row(rows), _plain_error(rows)
    gram = rows.gram(shift, rows.weights, exact)
    rounding_scale = rounded(gram).diagonal().copy()
    if not exact or not rows.size or in_range(rounding_scale):
        return Moments(rows.size, shift, gram, rounding_scale, None, error)
    flat = rounding_scale == 0
    if not flat[0] and in_range(rounding_scale[~flat]) and _are_constant(rows, shift, flat):
        # Their sums are 0 in any unit. Take the one that leaves room for other blocks' sums.
        sizes = exponent_above(abs(shift) * np.sqrt(rounding_scale[0]) + TINIEST)
        return Moments(rows.size, shift, gram, rounding_scale, sizes * flat, error)
    shrunk, column_exponents, root_exponent = _shrunk(rows)
    gram = shrunk.gram(np.ldexp(shift, -column_exponents), shrunk.weights, exact)
    exponents = column_exponents + root_exponent
    return Moments(rows.size, shift, gram, rounded(gram).diagonal().copy(), exponents, error)


def _plain_error(rows: Rows) -> float:
    """Repeated values round the same way each time, so the error grows with a running sum's length.

    The kernel keeps those short. BLAS lets them run to a few hundred rows.
    """
    dense_columns = rows.width if rows.places is None else len(rows.places)
    longest_run = 64 if rows.compiled and dense_columns < BLAS_COLUMNS else 400
    return max(min(rows.size, longest_run) / 5, 5) * ROUNDING


def in_range(squares: Floats) -> bool:
    smallest, largest = SAFE_SQUARES
    return all(smallest < square < largest for square in squares.tolist())


def typical_row(rows: Rows) -> Floats:
    """The medians of a few rows.

    Being values of the data, they leave whole numbers whole and a constant column exactly zero.
    """
    shift = np.zeros(rows.width)
    if rows.size:
        step = rows.size // (9 if rows.size < 1000 else 63) | 1
        samples = [rounded(piece)[step // 2 :: step] for piece in rows.dense]
        sample = np.concatenate([s if s.ndim == 2 else s[:, None] for s in samples], axis=1)
        sample.sort(axis=0)
        shift[slice(1, None) if rows.places is None else rows.places[1:]] = sample[len(sample) // 2]
    return shift


def _are_constant(rows: Rows, shift: Floats, columns: Mask) -> bool:
    """Whether these columns equal their shifts. A sum of squares of 0 may also be an underflow."""
    if (sparse := rows.sparse) and sparse.values is not None:
        entries = (sparse.indices >= 0) & columns[np.maximum(sparse.indices, 0)]
        if rounded(sparse.values)[entries].any():
            return False
    places = np.arange(1, rows.width) if rows.places is None else rows.places[1:]
    matrices = [piece if piece.ndim == 2 else piece[:, None] for piece in rows.dense]
    dense = [(matrix, j) for matrix in matrices for j in range(matrix.shape[1])]
    return not any(
        rounded(matrix[:, j] - shift[place]).any()
        for (matrix, j), place in zip(dense, places, strict=True)
        if columns[place]
    )


def _shrunk(rows: Rows) -> tuple[Rows, Integers, int]:
    """The rows with each column, and the roots of the weights, scaled below 1 by powers of two."""
    peaks = [np.abs(rounded(p)).max(axis=0).astype(float) + TINIEST for p in rows.dense]
    dense = [
        scaled(widened(p), -exponent_above(peak)) for p, peak in zip(rows.dense, peaks, strict=True)
    ]
    largest = np.full(rows.width, TINIEST)
    largest[slice(None) if rows.places is None else rows.places] = np.hstack([0.5, *peaks])
    if sparse := rows.sparse:
        used = sparse.indices >= 0
        values = widened(np.ones(len(used)) if sparse.values is None else sparse.values)
        np.maximum.at(largest, sparse.indices[used], np.abs(values.high[used]))
        units = exponent_above(largest)[np.maximum(sparse.indices, 0)]
        sparse = Sparse(sparse.starts, sparse.indices, scaled(values, -units))
    root, weights = 0, rows.weights
    if weights is not None:
        root = int(exponent_above(weights.max())) // 2
        weights = np.ldexp(weights, -2 * root)
    return replace(rows, dense=dense, sparse=sparse, weights=weights), exponent_above(largest), root
