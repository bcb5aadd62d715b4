"""Forms the moments of a block of rows, in units that keep every square in range."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hatline.linalg.double import (
    ROUNDING,
    Floats,
    Integers,
    Mask,
    exponent_above,
    rounded,
    scaled,
    widened,
)
from hatline.linalg.moments import TINIEST, Moments, in_range
from hatline.linalg.rows import Rows, Sparse
from hatline.linalg.typical import grain_of, typical_row


def moments_of(rows: Rows, exact: bool) -> Moments:
    """The moments of a block. Missing values and overflow show as sums that are not finite."""
    shift, error = typical_row(rows), _plain_error(rows)
    gram = rows.gram(shift, rows.weights, exact)
    squares, exponents = rounded(gram).diagonal().copy(), None
    if exact and rows.size and not in_range(squares):
        flat = squares == 0
        if not flat[0] and in_range(squares[~flat]) and _are_constant(rows, shift, flat):
            # Their sums are 0 in any unit. Take the one that leaves room for other blocks' sums.
            exponents = exponent_above(abs(shift) * np.sqrt(squares[0]) + TINIEST) * flat
        else:
            shrunk, column_exponents, root_exponent = _shrunk(rows)
            gram = shrunk.gram(np.ldexp(shift, -column_exponents), shrunk.weights, exact)
            squares, exponents = rounded(gram).diagonal().copy(), column_exponents + root_exponent
    return Moments(
        rows.size, shift, gram, squares, exponents, error, grain_of(rows) if exact else None
    )


def _plain_error(rows: Rows) -> float:
    """Repeated values round the same way each time, so the error grows with a sum's length."""
    return max(min(rows.size, rows.longest_run) / 5, 5) * ROUNDING


def _are_constant(rows: Rows, shift: Floats, columns: Mask) -> bool:
    """Whether these columns equal their shifts. A sum of squares of 0 may also be an underflow."""
    if (sparse := rows.sparse) and sparse.values is not None:
        entries = (sparse.indices >= 0) & columns[np.maximum(sparse.indices, 0)]
        if rounded(sparse.values)[entries].any():
            return False
    places = rows.dense_places[1:]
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
    largest[rows.dense_places] = np.hstack([0.5, *peaks])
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
