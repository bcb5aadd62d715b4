"""Compiled products of rows with vectors: Z b and Zᵀ v."""

import numpy as np

from hatline.numerics.double import Floats, Integers
from hatline.numerics.packing import CHUNK, buffer, kernel, pack, two_product, two_sum
from hatline.numerics.simd import LANES, fma, load, splat, store, total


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
