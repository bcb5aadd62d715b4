"""Compiled products of rows with vectors: Z b, Zᵀ v, and each row's zᵀ M z."""

from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.linalg.kernels.packing import CHUNK, buffer, kernel, pack, step, two_product, two_sum
from hatline.linalg.kernels.simd import LANES, fma, load, splat, store, total


@kernel
def times(
    table: Integers,
    shift: Floats,
    places: Integers,
    sparse: tuple[Integers, Integers, Floats, Floats],
    high: Floats,
    low: Floats,
    exact: bool,
    out: Floats,
) -> None:
    """out[k] = Z (high[k] + low[k]). If `exact`, in double-double until the last rounding."""
    starts, indices, values, values_low = sparse
    z, rest, sums = buffer(len(shift), CHUNK), buffer(len(shift), CHUNK), buffer(0, CHUNK)
    zero = splat(0.0)
    for start in range(0, out.shape[1], CHUNK):
        count = min(CHUNK, out.shape[1] - start)
        pack(table, shift, start, count, z, rest, exact)
        for k in range(len(out)):
            for row in range(0, count, LANES):
                store(sums, 0, row, zero)
                store(sums, 1, row, zero)
            for j in range(len(shift)):
                if high[k, places[j]] == 0 and len(out) > 1:  # matrices are often triangular
                    continue
                b = splat(high[k, places[j]])
                if exact:
                    b_low = splat(low[k, places[j]])
                    for row in range(0, count, LANES):
                        a, a_low = load(z, j, row), load(rest, j, row)
                        value, error = two_product(a, a_low, b, b_low, zero)
                        result, lost = two_sum(load(sums, 0, row), value)
                        store(sums, 0, row, result)
                        store(sums, 1, row, load(sums, 1, row) + (error + lost))
                else:
                    for row in range(0, count, LANES):
                        store(sums, 0, row, fma(load(z, j, row), b, load(sums, 0, row)))
            for row in range(count if len(starts) else 0):
                for entry in range(starts[start + row], starts[start + row + 1]):
                    i = indices[entry]
                    if i >= 0:
                        x = values[entry] if len(values) else 1.0
                        x_low = values_low[entry] if len(values_low) else 0.0
                        c_low = low[k, i] if exact else 0.0
                        term, term_low = two_product(x, x_low, high[k, i], c_low, 0.0)
                        sums[0, row], term_lost = two_sum(sums[0, row], term)
                        sums[1, row] += term_low + term_lost
            result_row = out[k, start : start + count]
            for row in range(count):
                result_row[row] = sums[0, row] + sums[1, row]


@kernel
def transposed_times(
    table: Integers,
    shift: Floats,
    places: Integers,
    sparse: tuple[Integers, Integers, Floats, Floats],
    vector: Floats,
    width: int,
) -> Floats:
    starts, indices, values, _ = sparse
    z, spare = buffer(len(shift), CHUNK), buffer(len(shift), CHUNK)
    last = len(shift)  # a spare column holds the vector
    out = np.zeros(width)
    for start in range(0, len(vector), CHUNK):
        part = vector[start : start + CHUNK]
        count = len(part)
        pack(table, shift, start, count, z, spare, False)
        for row in range(count):
            z[last, row] = part[row]
        for j in range(len(shift)):
            products = splat(0.0)
            for row in range(0, count, LANES):
                products = fma(load(z, j, row), load(z, last, row), products)
            out[places[j]] += total(products)
        for row in range(count if len(starts) else 0):
            for entry in range(starts[start + row], starts[start + row + 1]):
                if indices[entry] >= 0:
                    out[indices[entry]] += part[row] * (values[entry] if len(values) else 1.0)
    return out


@kernel
def quadratic(
    table: Integers,
    shift: Floats,
    places: Integers,
    sparse: tuple[Integers, Integers, Floats, Floats],
    form: Floats,
    out: Floats,
) -> None:
    """out[i] = zᵢᵀ form zᵢ, for a symmetric form."""
    starts, indices, values, _ = sparse
    columns = len(shift)
    z, spare, sums = buffer(columns, CHUNK), buffer(columns, CHUNK), buffer(0, CHUNK)
    lower = np.zeros((columns + 1, columns + 1))
    for j in range(columns):
        for k in range(j + 1):
            lower[j, k] = form[places[j], places[k]] * (1 if j == k else 2)
    for start in range(0, len(out), CHUNK):
        count = min(CHUNK, len(out) - start)
        pack(table, shift, start, count, z, spare, False)
        for row in range(0, count, 4 * LANES):
            dense_quadratic(z, lower, columns, row, sums)
        for row in range(count if len(starts) else 0):
            first, last = starts[start + row], starts[start + row + 1]
            for entry in range(first, last):
                i = indices[entry]
                if i < 0:
                    continue
                partner = 0.0
                for j in range(columns):
                    partner += 2 * form[i, places[j]] * z[j, row]
                for other in range(first, last):
                    if indices[other] >= 0:
                        partner += form[i, indices[other]] * (values[other] if len(values) else 1.0)
                sums[0, row] += partner * (values[entry] if len(values) else 1.0)
        result = out[start : start + count]
        for row in range(count):
            result[row] = sums[0, row]


@step
def dense_quadratic(z: Floats, lower: Floats, columns: int, row: int, out: Floats) -> None:
    """Four vectors of rows and two lines of the form at a time, so that sums stay in registers."""
    zero = splat(0.0)
    sums = (zero, zero, zero, zero)
    for j in range(0, columns, 2):
        first = second = (zero, zero, zero, zero)
        for k in range(j + 2):
            a, b, column = splat(lower[j, k]), splat(lower[j + 1, k]), _four(z, k, row)
            first = _add_products(first, column, (a, a, a, a))
            second = _add_products(second, column, (b, b, b, b))
        sums = _add_products(sums, first, _four(z, j, row))
        sums = _add_products(sums, second, _four(z, j + 1, row))
    for k in range(4):
        store(out, 0, row + k * LANES, sums[k])


@step
def _four(z: Floats, j: int, row: int) -> Any:
    a, b = load(z, j, row), load(z, j, row + LANES)
    return a, b, load(z, j, row + 2 * LANES), load(z, j, row + 3 * LANES)


@step
def _add_products(sums: Any, a: Any, b: Any) -> Any:
    first, second = fma(a[0], b[0], sums[0]), fma(a[1], b[1], sums[1])
    return first, second, fma(a[2], b[2], sums[2]), fma(a[3], b[3], sums[3])


@kernel
def grouped(
    table: Integers,
    shift: Floats,
    places: Integers,
    sparse: tuple[Integers, Integers, Floats, Floats],
    vector: Floats,
    groups: Integers,
    out: Floats,
) -> None:
    """out[g] = Σ vᵢ zᵢ over the rows of group g."""
    starts, indices, values, _ = sparse
    z, spare = buffer(len(shift), CHUNK), buffer(len(shift), CHUNK)
    padded = np.empty(len(places) + 3, np.uint32)  # unsigned indices need no test for a sign
    for j in range(len(padded)):
        padded[j] = places[j % len(places)]
    for start in range(0, len(vector), CHUNK):
        count = min(CHUNK, len(vector) - start)
        pack(table, shift, start, count, z, spare, False)
        own, factors = groups[start : start + count], vector[start : start + count]
        # Four columns at a time. The buffer's spare ones are zeros, which may be added anywhere.
        for j in range(0, len(shift), 4):
            a, b, c, d = padded[j], padded[j + 1], padded[j + 2], padded[j + 3]
            for row in range(count):
                group, factor = np.uint32(own[row]), factors[row]
                out[group, a] += factor * z[j, row]
                out[group, b] += factor * z[j + 1, row]
                out[group, c] += factor * z[j + 2, row]
                out[group, d] += factor * z[j + 3, row]
        for row in range(count if len(starts) else 0):
            for entry in range(starts[start + row], starts[start + row + 1]):
                if indices[entry] >= 0:
                    value = values[entry] if len(values) else 1.0
                    out[own[row], indices[entry]] += factors[row] * value
