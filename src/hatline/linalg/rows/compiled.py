"""The products of rows by compiled kernels, except at the widths where BLAS is faster."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hatline.linalg.double import Double, Floats, Integers, Numbers, rounded, widened
from hatline.linalg.rows import blas
from hatline.linalg.rows.cells import Cells, Sparse
from hatline.linalg.rows.tables import MOST_PACKED, table_of

BLAS_COLUMNS = 200  # from this width of Z, BLAS is quicker at quadratic forms
WIDE_COLUMNS = 160  # from this width of Z, its moments are quicker by panels
BLAS_FACTORS = 33  # and from this width of what Z is multiplied by, at that product
FEW_VECTORS = 4  # with more, forming the rows once is cheaper than reading them for each
_NONE = np.empty(0)
_NO_ENTRIES = Sparse(np.empty(0, np.int64), np.empty(0, np.int32), None)


def longest_run(rows: Cells) -> float:
    """The kernels sum in three stages. This is their lengths added up, and a quarter more."""
    from hatline.linalg.kernels.packing import CHUNK, CHUNKS_A_CARRY
    from hatline.linalg.kernels.simd import LANES

    if (rows.width if rows.places is None else len(rows.places)) < WIDE_COLUMNS:
        return 1.25 * (CHUNK / LANES + math.log2(LANES) + CHUNKS_A_CARRY)
    from hatline.linalg.kernels.wide import RUN

    return 1.25 * (RUN + CHUNKS_A_CARRY * CHUNK / RUN + rows.size / (CHUNKS_A_CARRY * CHUNK))


def gram(rows: Cells, shift: Floats, weights: Floats | None, exact: bool) -> Numbers:
    if rows.places is not None:
        return _mixed_gram(rows, shift, weights, exact)
    if rows.width >= WIDE_COLUMNS and not exact:
        return _wide_gram(rows, shift, weights)
    from hatline.linalg.kernels import grams

    given = table_of(rows.dense), _plain(shift), rows.size, _plain(weights)
    return Double(*grams.exact_gram(*given)) if exact else grams.dense_gram(*given)


def times(rows: Cells, shift: Floats, factor: Numbers) -> Floats:
    exact = isinstance(factor, Double)
    is_wide = rows.width >= MOST_PACKED or (factor.ndim == 2 and factor.shape[1] >= BLAS_FACTORS)
    if is_wide and not exact and rows.sparse is None:
        return blas.times(rows, shift, factor)
    if (rest := rows.sparse_shift(shift)).any():  # the ones take it, so that zeros stay zeros
        moved = widened(factor) + 0.0
        moved[0] -= rest @ moved
        return times(rows, shift - rest, moved)
    from hatline.linalg.kernels import products

    high = _plain(np.atleast_2d(rounded(factor).T))
    low = _plain(np.atleast_2d(factor.low.T)) if isinstance(factor, Double) else high
    out = np.empty((len(high), rows.size))
    products.times(*arguments(rows, shift), high, low, exact, out)
    return out.T if factor.ndim == 2 else out[0]


def transposed_times(rows: Cells, shift: Floats, vector: Floats) -> Floats:
    if vector.ndim == 2 and len(vector) > FEW_VECTORS and rows.sparse is None:
        return blas.transposed_times(rows, shift, vector)
    if vector.ndim == 2:
        return np.array([transposed_times(rows, shift, each) for each in vector])
    from hatline.linalg.kernels import products

    return products.transposed_times(*arguments(rows, shift), _plain(vector), rows.width)


def grouped(rows: Cells, shift: Floats, vector: Floats, groups: Integers, count: int) -> Floats:
    from hatline.linalg.kernels import products

    out = np.zeros((count, rows.width))
    products.grouped(*arguments(rows, shift), _plain(vector), _plain(groups, np.int32), out)
    return out


def less_effects(
    rows: Cells, shift: Floats, effects: Sequence[Numbers], codes: Sequence[Integers]
) -> Numbers:
    if isinstance(effects[0], Double) or rows.sparse_shift(shift).any():
        return blas.less_effects(rows, shift, effects, codes)
    from hatline.linalg.kernels import levels

    within, values = np.empty((rows.width - 1, rows.size)), [_plain(rounded(e)) for e in effects]
    numbers = [_plain(own, np.int32) for own in codes]
    levels.less_effects(*arguments(rows, shift), tuple(values), tuple(numbers), within)
    return within.T


def quadratic(rows: Cells, shift: Floats, form: Floats) -> Floats:
    if (rows.width >= BLAS_COLUMNS and rows.sparse is None) or rows.sparse_shift(shift).any():
        return blas.quadratic(rows, shift, form)
    from hatline.linalg.kernels import products

    out = np.empty(rows.size)
    products.quadratic(*arguments(rows, shift), _plain(form), out)
    return out


def arguments(rows: Cells, shift: Floats) -> tuple[Integers, Floats, Integers, Any]:
    places = rows.dense_places
    sparse = rows.sparse or _NO_ENTRIES
    values = None if sparse.values is None else rounded(sparse.values)
    low = sparse.values.low if isinstance(sparse.values, Double) else None
    indexing = _plain(sparse.starts, np.int64), _plain(sparse.indices, np.int32)
    return table_of(rows.dense), shift[places], places, (*indexing, _plain(values), _plain(low))


def _wide_gram(rows: Cells, shift: Floats, weights: Floats | None) -> Floats:
    from hatline.linalg.kernels.wide import GROUP, wide_gram

    padded = np.zeros((rows.width + -rows.width % GROUP,) * 2)
    wide_gram(table_of(rows.dense), _plain(shift), rows.size, _plain(weights), padded)
    return padded[: rows.width, : rows.width]


def _mixed_gram(rows: Cells, shift: Floats, weights: Floats | None, exact: bool) -> Numbers:
    from hatline.linalg.kernels import grams

    table, dense_shift, places, sparse = arguments(rows, shift)
    cross_high, cross_low, high, low = grams.sparse_gram(
        table, dense_shift, rows.size, _plain(weights), sparse, rows.width, exact
    )
    cross: Any = (Double(cross_high, cross_low) if exact else cross_high)[:, : len(places)]
    cross[places] = gram(rows.dense_part(), dense_shift, weights, exact)
    whole: Numbers = Double(high, low) if exact else high
    whole[:, places], whole[places] = cross, cross.T
    return whole


def _plain(array: np.ndarray[Any, Any] | None, dtype: Any = np.float64) -> np.ndarray[Any, Any]:
    """The one type of array that the kernels are compiled for."""
    if array is None:
        return _NONE
    return (
        array if array.flags.carray and array.dtype == dtype else np.array(array, dtype, order="C")
    )
