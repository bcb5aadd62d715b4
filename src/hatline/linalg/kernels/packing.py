"""What the kernels share: reading columns of any layout into a buffer that stays in cache."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.linalg.kernels import (
    ADDRESS,
    ADJACENT,
    CHECKSUM,
    FIRST_ROW,
    GOLDEN,
    ITEM_SIZE,
    LOW_ADDRESS,
    LOW_STRIDE,
    ROWS,
    ROWS_READ,
    STRIDE,
)
from hatline.linalg.kernels.caching import KernelCache
from hatline.linalg.kernels.simd import (
    LANES,
    fma,
    gather,
    hashed,
    keys_from,
    load,
    prefetch,
    read,
    splat,
    store,
)
from hatline.linalg.kernels.tiles import transpose

F = TypeVar("F", bound=Callable[..., Any])

CHUNK = 256  # rows packed at a time
CHUNKS_A_CARRY = 16  # summed before they join the total, so that rounding cannot build up
FEWEST_TURNED = 3  # adjacent columns that are quicker to transpose than to pick out one by one
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: F, **options: bool) -> F:
    """Compile on first use, and keep the code on disk if there is anywhere to write."""
    compiled: Any = numba.njit(**_OPTIONS | options)(function)
    with suppress(RuntimeError, OSError):  # no folder to write in, or no source to read
        compiled._cache = KernelCache(function)
    return compiled  # type: ignore[no-any-return]


def brief(function: F) -> F:
    """A kernel that is over sooner than the interpreter's lock could be handed on and back."""
    return kernel(function, nogil=False)


def called(function: F) -> F:
    """A part of several kernels that is too long to compile into each. It allocates nothing."""
    return kernel(function, _nrt=False)


def step(function: F) -> F:
    """A part of a kernel. It allocates nothing, so it is spared the counting of references."""
    return numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function)  # type: ignore[no-any-return]


@step
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    result = a + b
    share = result - a
    return result, (a - (result - share)) + (b - share)


@step
def two_product(a: Any, a_low: Any, b: Any, b_low: Any, zero: Any) -> tuple[Any, Any]:
    result = a * b
    return result, fma(a, b_low, fma(a_low, b, fma(a, b, zero - result)))


@step
def add_to(high: Floats, low: Floats, i: int, j: int, value: float, value_low: float) -> None:
    """Add a double-double to the one at [i, j]."""
    result, error = two_sum(high[i, j], value)
    error += low[i, j] + value_low
    high[i, j] = result + error
    low[i, j] = error - (high[i, j] - result)


@step
def share_of_chunk(table: Integers, j: int, row: int) -> int:
    """Where column j's share begins of the memory that holds the chunk of rows from `row` on."""
    j = min(j, len(table) - 1)
    stride, size = table[j, STRIDE], table[j, ITEM_SIZE]
    return int(table[j, ADDRESS] + row * stride + (j * size * CHUNK if stride > size else 0))


@step
def _copy(
    table: Integers,
    j: int,
    source: tuple[int, int, int, int],
    count: int,
    by: float,
    out: Floats,
    at: int,
) -> None:
    """out[j + 1, at:] = `count` values of column j, less `by`.

    The source is their address, stride and size, and where to fetch the next ones from. On the
    way they join the column's checksum, under the keys of their rows, which are in out[0, at:].
    """
    address, stride, size, upcoming = source
    sums, whole = load(table, j, CHECKSUM), count - count % LANES
    for i in range(0, whole, LANES):
        prefetch(upcoming + size * i)
        if stride == 8 and size == 8:
            values = gather(address + 8 * i, 8, 8)
        else:
            first = address + stride * i
            values = gather(first, stride, 4) if size == 4 else gather(first, stride, 8)
        sums = hashed(sums, values, load(out, 0, at + i))
        store(out, j + 1, at + i, values - splat(by))
    store(table, j, CHECKSUM, sums)
    table[j, ROWS_READ] += count
    for i in range(whole, count):
        first = address + stride * i
        value = read(first, 4) if size == 4 else read(first, 8)
        table[j, CHECKSUM] += np.float64(hashed(0.0, value, out[0, at + i])).view(np.int64)
        out[j + 1, at + i] = value - by


@step
def _copy_some(
    table: Integers, j: int, row: int, count: int, shift: Floats, exact: bool, out: Floats, at: int
) -> int:
    """Copy column j from `row` on, with as many neighbours as can be read at once. How many?"""
    stride, size, columns = table[j, STRIDE], table[j, ITEM_SIZE], min(table[j, ADJACENT], LANES)
    address, by_rows = table[j, ADDRESS] + row * stride, stride > size
    upcoming = address + count * (stride + (j * size if by_rows else 0))
    # Whole vectors are read, which may reach into the next few rows.
    if columns < FEWEST_TURNED or row + count + 2 * LANES > table[j, ROWS]:
        columns, step = 1, 0
    else:
        step = out.strides[0]
        target = out.ctypes.data + (j + 1) * step + 8 * at
        for i in range(0, count, LANES):
            if size == 4:
                transpose(address + i * stride, stride, 4, target + 8 * i, step, columns)
            else:
                transpose(address + i * stride, stride, 8, target + 8 * i, step, columns)
        address, stride = target, 8
    for k in range(columns):
        source = address + k * step, stride, 8 if step else size, upcoming + k * count * size
        _copy(table, j + k, source, count, 0.0 if exact else shift[j + k + 1], out, at)
    return columns


@called
def pack(
    table: Integers, shift: Floats, start: int, count: int, high: Floats, low: Floats, exact: bool
) -> None:
    """high[j] = column j less its shift, after a column of ones; zeros up to a whole vector.

    If `exact`, low[j] is what rounding left out of high[j].
    """
    columns = len(table)
    # Rows that lie together in memory are read together, a few at a time.
    run = count if abs(table[0, STRIDE]) <= 256 else 64
    for i in range(0, count, LANES):
        store(high, 0, i, keys_from(table[0, FIRST_ROW] + start + i, GOLDEN))
    for at in range(0, count, run):
        j = 0
        while j < columns:
            j += _copy_some(table, j, start + at, min(run, count - at), shift, exact, high, at)
    for i in range(0, count, LANES):
        store(high, 0, i, splat(1.0))
    for j in range(1, columns + 1):
        address, stride = table[j - 1, LOW_ADDRESS], table[j - 1, LOW_STRIDE]
        if exact:
            for i in range(0, count, LANES):
                value, error = two_sum(load(high, j, i), splat(-shift[j]))
                store(high, j, i, value)
                store(low, j, i, error)
        if address:
            for i in range(count):
                rest = read(address + (start + i) * stride, 8) + (low[j, i] if exact else 0.0)
                high[j, i], low[j, i] = two_sum(high[j, i], rest)
    for i in range(count, count + -count % LANES):
        for j in range(columns + 1):
            high[j, i] = low[j, i] = 0.0


@called
def weigh(
    weights: Floats, start: int, count: int, columns: int, high: Floats, low: Floats, exact: bool
) -> None:
    """Multiply each packed row by the square root of its weight."""
    for i in range(count):
        high[0, i] = np.sqrt(weights[start + i])
    zero = splat(0.0)
    for j in range(1, columns):
        for i in range(0, count, LANES):
            value, root = load(high, j, i), load(high, 0, i)
            if exact:
                value, error = two_product(value, load(low, j, i), root, zero, zero)
                store(low, j, i, error)
            else:
                value = value * root
            store(high, j, i, value)


@kernel
def buffer(columns: int, rows: int) -> Floats:
    """Zeros with room for tiles to overhang. The spare cache line keeps columns from colliding."""
    size = (columns + LANES) * (rows + 8)
    cells = np.zeros(size + 8)
    aligned = -np.int64(cells.ctypes.data) % 64 // 8
    return cells[aligned : aligned + size].reshape(columns + LANES, rows + 8)
