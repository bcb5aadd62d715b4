"""Compiled sums of products of columns, ZᵀZ. Empty `weights` means none."""

from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.linalg.kernels.packing import (
    CHUNK,
    CHUNKS_A_CARRY,
    add_to,
    buffer,
    kernel,
    pack,
    share_of_chunk,
    step,
    two_product,
    two_sum,
    weigh,
)
from hatline.linalg.kernels.simd import LANES, fma, gather, load, prefetch, splat, store, total


@kernel
def dense_gram(table: Integers, shift: Floats, size: int, weights: Floats) -> Floats:
    """By 3 × 3 tiles of sums held in registers."""
    columns = len(shift)
    z, spare = buffer(columns, CHUNK), buffer(columns, CHUNK)
    shape = (columns + 2, columns + 2)
    recent, high, low = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for start in range(0, size, CHUNK):
        count = min(CHUNK, size - start)
        pack(table, shift, start, count, z, spare, False)
        if len(weights):
            weigh(weights, start, count, columns, z, spare, False)
        tiles = 0
        for i in range(0, columns, 3):
            for j in range(i, columns, 3):
                _tile(z, i, j, count, recent, share_of_chunk(table, tiles, start + CHUNK))
                tiles += 1
        if start % (CHUNKS_A_CARRY * CHUNK) == 0 or start + count == size:
            for i in range(columns):
                for j in range(i, columns):
                    add_to(high, low, i, j, recent[i, j], 0.0)
                    recent[i, j] = 0.0
    return _mirrored(high, columns)


@kernel
def _mirrored(upper: Floats, size: int) -> Floats:
    whole = np.empty((size, size))
    for i in range(size):
        for j in range(i, size):
            whole[i, j] = whole[j, i] = upper[i, j]
    return whole


@step
def _tile(z: Floats, i: int, j: int, count: int, out: Floats, upcoming: int) -> None:
    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = splat(0.0)
    for row in range(0, count, LANES):
        prefetch(upcoming + 8 * row)  # memory is read while the arithmetic runs
        a0, a1, a2 = load(z, i, row), load(z, i + 1, row), load(z, i + 2, row)
        b0, b1, b2 = load(z, j, row), load(z, j + 1, row), load(z, j + 2, row)
        s00, s10, s20 = fma(a0, b0, s00), fma(a1, b0, s10), fma(a2, b0, s20)
        s01, s11, s21 = fma(a0, b1, s01), fma(a1, b1, s11), fma(a2, b1, s21)
        s02, s12, s22 = fma(a0, b2, s02), fma(a1, b2, s12), fma(a2, b2, s22)
    _add_three(out, i, j, s00, s01, s02)
    _add_three(out, i + 1, j, s10, s11, s12)
    _add_three(out, i + 2, j, s20, s21, s22)


@step
def _add_three(out: Floats, i: int, j: int, a: Any, b: Any, c: Any) -> None:
    out[i, j] += total(a)
    out[i, j + 1] += total(b)
    out[i, j + 2] += total(c)


@kernel
def exact_gram(table: Integers, shift: Floats, size: int, weights: Floats) -> tuple[Floats, Floats]:
    """In double-double.

    A sum that starts from a bias of 4‖a‖‖b‖ stays within a factor of two of it. So what each
    product adds to the sum is an exact difference, and one more fma gives what it lost.
    """
    columns = len(shift)
    z, rest = buffer(columns, CHUNK), buffer(columns, CHUNK)
    norms = np.zeros(columns + 1)
    high, low = np.zeros((columns + 1, columns + 1)), np.zeros((columns + 1, columns + 1))
    for start in range(0, size, CHUNK):
        count = min(CHUNK, size - start)
        pack(table, shift, start, count, z, rest, True)
        if len(weights):
            weigh(weights, start, count, columns, z, rest, True)
        for j in range(columns):
            squares = splat(0.0)
            for row in range(0, count, LANES):
                squares = fma(load(z, j, row), load(z, j, row), squares)
            norms[j] = 2 * np.sqrt(total(squares))
        for i in range(0, columns, 2):
            for j in range(i, columns, 2):
                _exact_tile(z, rest, norms, i, j, count, high, low)
    return _mirrored(high, columns), _mirrored(low, columns)


@step
def _exact_tile(
    z: Floats, rest: Floats, norms: Floats, i: int, j: int, count: int, high: Floats, low: Floats
) -> None:
    zero = splat(0.0)
    s00, s01 = (splat(norms[i] * norms[j]), zero), (splat(norms[i] * norms[j + 1]), zero)
    s10, s11 = (splat(norms[i + 1] * norms[j]), zero), (splat(norms[i + 1] * norms[j + 1]), zero)
    for row in range(0, count, LANES):
        a0 = load(z, i, row), load(rest, i, row)
        a1 = load(z, i + 1, row), load(rest, i + 1, row)
        b0 = load(z, j, row), load(rest, j, row)
        b1 = load(z, j + 1, row), load(rest, j + 1, row)
        s00, s10 = _add_product(s00, a0, b0), _add_product(s10, a1, b0)
        s01, s11 = _add_product(s01, a0, b1), _add_product(s11, a1, b1)
    _add_unbiased(high, low, norms, i, j, s00)
    _add_unbiased(high, low, norms, i, j + 1, s01)
    _add_unbiased(high, low, norms, i + 1, j, s10)
    _add_unbiased(high, low, norms, i + 1, j + 1, s11)


@step
def _add_product(sums: Any, a: Any, b: Any) -> tuple[Any, Any]:
    after = fma(a[0], b[0], sums[0])
    lost = fma(a[0], b[0], sums[0] - after)
    return after, sums[1] + fma(a[0], b[1], fma(a[1], b[0], lost))


@step
def _add_unbiased(high: Floats, low: Floats, norms: Floats, i: int, j: int, sums: Any) -> None:
    # The lanes are multiples of one unit in the bias's last place, so they add exactly.
    value, error = two_sum(total(sums[0] - splat(norms[i] * norms[j])), total(sums[1]))
    add_to(high, low, i, j, value, error)


@kernel
def sparse_gram(
    table: Integers,
    shift: Floats,
    size: int,
    weights: Floats,
    sparse: tuple[Integers, Integers, Floats, Floats],
    width: int,
    exact: bool,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Sparse columns against the dense ones, and against each other, each as (high, low)."""
    starts, indices, values, values_low = sparse
    columns = len(shift)
    z, rest = buffer(columns, CHUNK), buffer(columns, CHUNK)
    cross, cross_low = np.zeros((width, columns + LANES)), np.zeros((width, columns + LANES))
    pairs, pairs_low = np.zeros((width, width)), np.zeros((width, width))
    zero = splat(0.0)
    for start in range(0, size, CHUNK):
        count = min(CHUNK, size - start)
        pack(table, shift, start, count, z, rest, exact)
        if len(weights):
            weigh(weights, start, count, columns, z, rest, exact)
        for row in range(count):
            first, last, root = starts[start + row], starts[start + row + 1], z[0, row]
            for entry in range(first, last):
                i = indices[entry]
                if i < 0:
                    continue
                a, a_low = _weighted(values, values_low, entry, root)
                for j in range(0, columns, LANES):
                    b, b_low = across(z, j, row), across(rest, j, row) if exact else zero
                    value, error = two_product(splat(a), splat(a_low), b, b_low, zero)
                    result, lost = two_sum(load(cross, i, j), value)
                    error = lost + (error + load(cross_low, i, j))
                    store(cross, i, j, result + error)
                    store(cross_low, i, j, error - ((result + error) - result))
                for other in range(first, last):
                    if indices[other] >= 0:
                        c, c_low = _weighted(values, values_low, other, root)
                        product, product_low = two_product(a, a_low, c, c_low, 0.0)
                        add_to(pairs, pairs_low, i, indices[other], product, product_low)
    return cross, cross_low, pairs, pairs_low


@step
def across(z: Floats, j: int, row: int) -> Any:
    return gather(z.ctypes.data + j * z.strides[0] + 8 * row, z.strides[0], 8)


@step
def _weighted(values: Floats, values_low: Floats, entry: int, root: float) -> tuple[Any, Any]:
    if not len(values):
        return root, 0.0
    return two_product(values[entry], values_low[entry] if len(values_low) else 0.0, root, 0.0, 0.0)


@kernel
def group_grams(
    table: Integers, columns: int, weights: Floats, groups: Integers, sums: Floats
) -> None:
    """A row of `sums` for each group: its count, its first row, and the lower triangle about that.

    They stand together because, with groups in no order, fetching them is most of the time.
    """
    z, spare, none = buffer(columns, CHUNK), buffer(columns, CHUNK), np.zeros(columns)
    moved, length = np.ones(columns), sums.strides[0]
    for start in range(0, len(groups), CHUNK):
        count = min(CHUNK, len(groups) - start)
        pack(table, none, start, count, z, spare, False)
        for row in range(count):
            group, soon = groups[start + row], groups[min(start + row + 16, len(groups) - 1)]
            if soon != group:
                for line in range(0, min(length + 56, 512), 64):  # a cache line at a time
                    prefetch(sums.ctypes.data + soon * length + line)
            if sums[group, 0] == 0:
                for j in range(1, columns):
                    sums[group, j] = z[j, row]
            sums[group, 0] += 1
            weight, cell = weights[start + row] if len(weights) else 1.0, np.uint64(columns)
            for j in range(1, columns):
                moved[j] = z[j, row] - sums[group, j]
            for j in range(columns):
                factor = weight * moved[j]
                for k in range(j + 1):
                    sums[group, cell] += factor * moved[k]
                    cell += np.uint64(1)
