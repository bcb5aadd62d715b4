"""A pass of a quantile fit over dense rows with few ties, in one reading of them.

`Sampler` in solvers/quantile/sampling.py defines the result, and serves all other rows.
"""

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.linalg.kernels.packing import CHUNK, buffer, kernel, pack
from hatline.linalg.kernels.products import dense_quadratic
from hatline.linalg.kernels.simd import LANES, fma, load, splat, store, total

# Knuth's linear congruential generator, whose leading bits are good.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407
_FITS, _SQUARES = 0, 1  # lines of the scratch buffer


@kernel
def sampled_sides(
    table: Integers,
    shift: Floats,
    direction: Floats,
    weights: Floats,
    lengths: Floats,
    triangle: Floats,
    chances_by_bin: Floats,
    own: Integers,
    settings: tuple[float, float, float, float, float, float],
    most_ties: int,
    state: int,
) -> tuple[float, Floats, Integers, Floats, Floats]:
    """The loss, the pull, and the sampled rows' places, residuals and chances.

    Given a `triangle`, it first fills in the `lengths`. The loss is -1 if there are too many ties.
    """
    quantile, tolerance, unit, least_chance, mean_weight, tail_side = settings
    size, width = len(lengths), len(shift)
    z, spare, scratch = buffer(width, CHUNK), buffer(width, CHUNK), buffer(0, CHUNK)
    squares = scratch[_SQUARES:]
    distances = np.empty(CHUNK, np.float32)
    bits = distances.view(np.uint32)
    places, residuals, chances = np.empty(size, np.int64), np.empty(size), np.empty(size)
    loss, pull, taken, certain = 0.0, np.zeros(width), 0, np.float64(1.0)
    for start in range(0, size, CHUNK):
        count = min(CHUNK, size - start)
        pack(table, shift, start, count, z, spare, False)
        own_lengths = lengths[start : start + count]
        if len(triangle):
            for row in range(0, count, 4 * LANES):
                dense_quadratic(z, triangle, width, row, squares)
            for row in range(count):
                own_lengths[row] = np.sqrt(np.float32(abs(squares[0, row])))
        for row in range(0, count, LANES):
            fits = splat(0.0)
            for j in range(width):
                fits = fma(load(z, j, row), splat(direction[j]), fits)
            store(scratch, _FITS, row, fits)
        for place in own:
            if start <= place < start + count:
                scratch[_FITS, place - start] = 0.0
        for row in range(count):
            distances[row] = np.float32(abs(scratch[_FITS, row]) * (1 / unit)) / own_lengths[row]
        part = 0.0
        for row in range(count):
            residual = scratch[_FITS, row]
            slope = np.float64(residual > 0) - (1 - quantile)
            chance = np.float64(chances_by_bin[(bits[row] >> 20) & 2047])
            least = np.float64(own_lengths[row]) ** 2 * least_chance
            if len(weights):
                heavy = weights[start + row] * (1 / mean_weight)
                slope, chance = slope * weights[start + row], chance * max(heavy, 1.0)
                least *= heavy
            chance = max(chance, least)
            if abs(residual) <= tolerance:
                residual, chance, most_ties = 0.0, certain, most_ties - 1
            if residual * tail_side > 0:
                chance = certain
            part += slope * residual
            state = state * _MULTIPLIER + _INCREMENT
            z[width, row] = slope
            if (state >> 11) * 2.0**-53 + 0.5 < chance:
                places[taken], residuals[taken] = start + row, residual
                chances[taken], taken = min(chance, 1.0), taken + 1
                z[width, row] = slope * (chance < 1)
        if most_ties < 0:
            return -1.0, pull, places[:0], residuals[:0], chances[:0]
        loss += part
        for j in range(width):
            products = splat(0.0)
            for row in range(0, count, LANES):
                products = fma(load(z, j, row), load(z, width, row), products)
            pull[j] += total(products)
    return loss, pull, places[:taken].copy(), residuals[:taken].copy(), chances[:taken].copy()
