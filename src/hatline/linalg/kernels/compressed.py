"""Kernels on the compressed rows of a wide matrix, which do in one sweep what SciPy does in two.

Indices are cast to unsigned, which spares each use the test for a negative one.
"""

from typing import TypeAlias

import numpy as np

from hatline.linalg.double import Floats, Integers, Mask
from hatline.linalg.kernels.packing import kernel, step

Entries: TypeAlias = tuple[Integers, Integers, Floats]  # each row's start; columns; values


@step
def overlap(vector: Floats, indices: Integers, values: Floats) -> float:
    """The product with a sparse vector, as four sums that do not wait for each other."""
    a = b = c = d = 0.0
    whole = len(indices) // 4
    for k in range(whole):
        a += vector[np.uint32(indices[4 * k])] * values[4 * k]
        b += vector[np.uint32(indices[4 * k + 1])] * values[4 * k + 1]
        c += vector[np.uint32(indices[4 * k + 2])] * values[4 * k + 2]
        d += vector[np.uint32(indices[4 * k + 3])] * values[4 * k + 3]
    for k in range(4 * whole, len(indices)):
        a += vector[np.uint32(indices[k])] * values[k]
    return (a + b) + (c + d)


@step
def add_multiple(vector: Floats, factor: float, indices: Integers, values: Floats) -> None:
    for k in range(len(indices)):
        vector[np.uint32(indices[k])] += factor * values[k]


@kernel
def residual_sums(
    entries: Entries, weights: Floats, direction: Floats, residuals: Floats, out: Floats
) -> None:
    """residuals += Z direction, and then out += Zᵀ W residuals."""
    starts, indices, values = entries
    for row in range(len(weights)):
        own = slice(starts[row], starts[row + 1])
        residuals[row] += overlap(direction, indices[own], values[own])
        add_multiple(out, weights[row] * residuals[row], indices[own], values[own])


@kernel
def column_sums(entries: Entries, weights: Floats, least: float, out: Floats) -> None:
    """out[j] += Σ w z and Σ w z², where no square counts as less than `least`."""
    starts, indices, values = entries
    for row in range(len(weights)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            j, z = np.uint32(indices[entry]), values[entry]
            out[j, 0] += weights[row] * z
            out[j, 1] += weights[row] * max(z * z, least)


@kernel
def selected(entries: Entries, is_chosen: Mask, numbers: Integers) -> Entries:
    """The entries of the chosen columns, with column j renamed numbers[j]."""
    starts, indices, values = entries
    places = np.empty(len(indices) + 1, starts.dtype)
    new_starts, count = np.zeros_like(starts), 0
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            # Always writing is faster than a branch that cannot be foreseen.
            places[np.uint64(count)] = entry
            count += is_chosen[np.uint32(indices[entry])]
        new_starts[row + 1] = count
    new_indices, new_values = np.empty(count, indices.dtype), np.empty(count)
    for k in range(count):
        place = np.uint64(places[k])
        new_indices[k], new_values[k] = numbers[np.uint32(indices[place])], values[place]
    return new_starts, new_indices, new_values
