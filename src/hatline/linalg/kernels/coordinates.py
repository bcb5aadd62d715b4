"""Coordinate descent: a cheap start for the exact solver of penalised fits.

Each slope in turn goes to its own minimum. The sweeps end when no slope moves by more than
`enough`, or when progress is slow and the signs have settled, so that Newton steps will do better.
"""

from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.linalg.kernels.compressed import add_multiple, overlap
from hatline.linalg.kernels.packing import kernel, step

MOST_SWEEPS = 200  # which together cost about as much as a few Newton steps
FAST = 0.7  # sweeps go on while each move is at most this share of the one before


@step
def _best(pull: float, j: int, restraint: Any) -> float:
    """The minimum of ½ (1 + l₂) u² - pull × u + l₁|u|."""
    l1, l2, nonnegative = restraint
    shrunk = max(pull - l1[j], 0.0) + (0.0 if nonnegative else min(pull + l1[j], 0.0))
    return float(shrunk / (1 + l2[j]))


@step
def _is_over(sweep: int, last_change: int, move: float, before: float, enough: float) -> bool:
    has_settled = sweep - last_change > 4 + sweep // 2
    return move <= enough or (has_settled and move > FAST * before)


@kernel
def descend(A: Floats, pulls: Floats, u: Floats, restraint: Any, enough: float) -> None:
    """With A formed, and ones or zeros on its diagonal. `pulls` starts as b. It and u change."""
    for j in range(len(u)):
        if u[j]:
            _subtract(pulls, u[j], A[j])
    last_change, largest = 0, np.inf
    for sweep in range(MOST_SWEEPS):
        before = largest
        largest = 0.0
        for j in range(len(u)):
            best = _best(pulls[j] + u[j], j, restraint) if A[j, j] else 0.0
            if best != u[j]:
                last_change = sweep if best * u[j] <= 0 else last_change
                _subtract(pulls, best - u[j], A[j])
                largest = max(largest, abs(best - u[j]))
                u[j] = best
        if _is_over(sweep, last_change, largest, before, enough):
            return


@step
def _subtract(pulls: Floats, move: float, row: Floats) -> None:
    for k in range(len(pulls)):
        pulls[k] -= move * row[k]


@kernel
def descend_columns(
    columns: tuple[Integers, Integers, Floats, Floats, Floats],
    size: int,
    b: Floats,
    u: Floats,
    restraint: Any,
    enough: float,
) -> None:
    """With A = XᵀX - means meansᵀ, where X is compressed columns of `size` rows, times scales."""
    starts, rows, values, scales, means = columns
    fitted, mean = np.zeros(size), 0.0
    for j in range(len(u)):
        if u[j]:
            own_rows, own_values = rows[starts[j] : starts[j + 1]], values[starts[j] :]
            add_multiple(fitted, u[j] * scales[j], own_rows, own_values)
            mean += u[j] * means[j]
    last_change, largest = 0, np.inf
    for sweep in range(MOST_SWEEPS):
        before = largest
        largest = 0.0
        for j in range(len(u)):
            own_rows, own_values = rows[starts[j] : starts[j + 1]], values[starts[j] :]
            pull = b[j] - overlap(fitted, own_rows, own_values) * scales[j] + means[j] * mean
            best = _best(pull + u[j], j, restraint) if scales[j] else 0.0
            if best != u[j]:
                last_change = sweep if best * u[j] <= 0 else last_change
                add_multiple(fitted, (best - u[j]) * scales[j], own_rows, own_values)
                mean += (best - u[j]) * means[j]
                largest = max(largest, abs(best - u[j]))
                u[j] = best
        if _is_over(sweep, last_change, largest, before, enough):
            return
