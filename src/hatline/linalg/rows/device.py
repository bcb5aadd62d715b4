"""The products of rows whose X is on a device, by the array API standard and in float64.

The responses and the weights are sent there a chunk at a time. What comes back is small: sums,
or a few numbers for each row.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from hatline.linalg.devices import CHUNK_CELLS, Device, DeviceMatrix, fetched
from hatline.linalg.double import (
    NEAR_ZERO,
    Double,
    Floats,
    Integers,
    Numbers,
    cut,
    exponent_above,
    product_of_slices,
    rounded,
    slice_bits,
    two_sum,
)
from hatline.linalg.rows.cells import Cells

Pair: TypeAlias = tuple[Any, Any]  # double-doubles on the device: high and low

MOST_RUNS = 128  # in a chunk. Each is one matrix product, so that no sum is long


def run_length(width: int) -> int:
    """Long enough that a run's moments cost more to form than to add."""
    return max(256, width // 4)


def gram(rows: Cells, shift: Floats, weights: Floats | None, exact: bool) -> Numbers:
    device, width = _device(rows), rows.width
    high = low = device.sent(np.zeros((width, width)))
    for span, (matrix, rest) in _formed(rows, shift, exact):
        if weights is not None:
            roots = device.sent(np.sqrt(weights[span])[:, None])
            matrix, rest = _times_exactly(matrix, rest, roots) if exact else (matrix * roots, None)
        if exact:
            slices, rests, units = _sliced(device, (matrix, rest), matrix.shape[0], axis=0)
            total, error = product_of_slices([s.T for s in slices], rests[-1].T, slices, rests)
            total, low = total * units * units.T, low + error * units * units.T
        else:
            total = _gram_by_runs(device.xp, matrix)
        high, lost = two_sum(high, total)
        low = low + lost
    return Double(*map(fetched, two_sum(high, low))) if exact else fetched(high + low)


def times(rows: Cells, shift: Floats, factor: Numbers) -> Floats:
    product = fetched(_product(rows, shift, factor if factor.ndim == 2 else factor[:, None]))
    return np.array(product if factor.ndim == 2 else product[:, 0])  # JAX's are read-only


def combined(rows: Cells, shift: Floats, factor: Numbers) -> DeviceMatrix:
    return _device(rows).holding(_product(rows, shift, factor))


def transposed_times(rows: Cells, shift: Floats, vectors: Floats) -> Floats:
    sent = _device(rows).sent
    parts = [sent(vectors[..., span]) @ matrix for span, (matrix, _) in _formed(rows, shift)]
    return np.array(fetched(sum(parts[1:], parts[0])))


def grouped(rows: Cells, shift: Floats, vector: Floats, groups: Integers, count: int) -> Floats:
    """The standard cannot add into chosen places. So neighbours in a group are added in pairs."""
    device, order = _device(rows), np.argsort(groups, kind="stable")
    sums, vector, groups = np.zeros((count, rows.width)), vector[order], groups[order]
    for span, (matrix, _) in _formed(rows.take(order), shift):
        terms, own = matrix * device.sent(vector[span, None]), groups[span]
        while (has_next := np.append(own[1:] == own[:-1], False)).any():
            firsts = np.flatnonzero((np.arange(len(own)) - np.searchsorted(own, own)) % 2 == 0)
            left, right = (
                device.xp.take(terms, device.sent(places), axis=0)
                for places in (firsts, firsts + has_next[firsts])
            )
            terms, own = left + right * device.sent(has_next[firsts, None] * 1.0), own[firsts]
        sums[own] += fetched(terms)
    return sums


def quadratic(rows: Cells, shift: Floats, form: Floats) -> Floats:
    xp, form = (device := _device(rows)).xp, device.sent(form)
    matrices = (matrix for _, (matrix, _) in _formed(rows, shift))
    return np.concatenate([fetched(xp.sum((z @ form) * z, axis=1)) for z in matrices])


def _device(rows: Cells) -> Device:
    assert rows.device
    return rows.device


def _formed(rows: Cells, shift: Floats, exact: bool = False) -> Iterator[tuple[slice, Pair]]:
    """Each chunk's place among the rows, and its Z - shift, whose low part is None unless exact."""
    device, (X, *others) = _device(rows), rows.dense
    xp, run, split = device.xp, run_length(rows.width), 1 + X.shape[1]
    step = run * min(max(CHUNK_CELLS // (run * rows.width), 1), MOST_RUNS)
    origin = device.sent(-shift[1:split])
    beside = replace(rows, width=rows.width - split + 1, dense=others)
    for span in (slice(start, start + step) for start in range(0, rows.size or 1, step)):
        values = xp.astype(X[span].stored(), xp.float64, copy=False)  # type: ignore[union-attr]
        host: Any = np.ones((values.shape[0], 1))
        if others:
            host = beside.take(span).matrix(np.append(0.0, shift[split:]), exact)
        if exact:
            (high, low), host = two_sum(values, origin), host + Double(0.0)
            yield span, (_within(device, high, host.high), _within(device, low, host.low))
        else:
            yield span, (_within(device, values + origin, host), None)


def _within(device: Device, middle: Any, host: Floats) -> Any:
    """X between the ones and the responses."""
    return device.xp.concat([device.sent(host[:, :1]), middle, device.sent(host[:, 1:])], axis=1)


def _gram_by_runs(xp: Any, matrix: Any) -> Any:
    size, width = matrix.shape
    count, left_over = divmod(size, run := run_length(width))
    if not count:
        return matrix.T @ matrix
    runs = xp.reshape(matrix[: count * run, :], (count, run, width))
    total = xp.sum(xp.matrix_transpose(runs) @ runs, axis=0)
    return total + _gram_by_runs(xp, matrix[count * run :, :]) if left_over else total


def _product(rows: Cells, shift: Floats, factor: Numbers) -> Any:
    device, parts = _device(rows), []
    plain = device.sent(rounded(factor))
    for _, (matrix, rest) in _formed(rows, shift, isinstance(factor, Double)):
        if not isinstance(factor, Double) or not matrix.shape[0]:
            parts.append(matrix @ plain)
            continue
        # Slices are cut relative to the largest entry of a row, so even out the columns' units.
        even = _units(device, matrix, axis=0)
        left, right = (
            (matrix / even, rest / even),
            (plain * even.T, device.sent(factor.low) * even.T),
        )
        slices, rests, row_units = _sliced(device, left, rows.width, axis=1)
        *others, column_units = _sliced(device, right, rows.width, axis=0)
        parts.append(product_of_slices(slices, rests[-1], *others)[0] * row_units * column_units)
    return device.xp.concat(parts)


def _units(device: Device, matrix: Any, axis: int) -> Any:
    """The powers of two just above the largest entries. They are exact only if made on the host."""
    if not matrix.shape[axis]:
        return device.sent(np.ones((1, 1)))
    peaks = fetched(device.xp.max(abs(matrix), axis=axis, keepdims=True))
    return device.sent(np.ldexp(1.0, exponent_above(peaks + NEAR_ZERO)))


def _sliced(device: Device, pair: Pair, terms: int, axis: int) -> tuple[Any, Any, Any]:
    units = _units(device, pair[0], axis)
    return *cut(pair[0] / units, pair[1] / units, slice_bits(terms)), units


def _times_exactly(high: Any, low: Any, factor: Any) -> Pair:
    """Dekker's product, from halves of 26 bits."""
    (a, b), (c, d), product = _halves(high), _halves(factor), high * factor
    return product, ((a * c - product) + a * d + b * c) + b * d + low * factor


def _halves(values: Any) -> Pair:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high
