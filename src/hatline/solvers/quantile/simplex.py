"""The exact finish: from vertex to vertex along the steepest edge, until none leads down.

A vertex is a plane through as many rows as it has coefficients. Every other row pulls on it with
the slope of its loss. The vertex is the minimum just when its own rows can balance that pull with
slopes between τ - 1 and τ.
"""

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import ROUNDING, Floats, Integers, lengths
from hatline.solvers.quantile.program import Program, slopes, untied

SLACK = 1 / 300  # an edge that falls by less than this share of a slight pull is level
PARALLEL = 1e3  # roundings: a row that an edge moves by less would make a singular vertex


@dataclass(slots=True)
class Vertex:
    rows: Integers
    inverse: Floats  # of those rows of Q
    residuals: Floats  # of all the program's rows, with ties broken
    noise: Floats  # what the vertex leaves of theirs
    blur: float  # the rounding that the move has put in a typical residual
    balance: Floats  # the slopes that its own rows need
    is_minimum: bool


def descended(program: Program, rows: Integers, most_steps: int) -> Vertex | None:
    """The vertex reached from these rows. None if an edge leads down without end."""
    Q, weights, quantile = program.Q, program.weights, program.quantile
    rows, inverse = rows.copy(), np.linalg.inv(Q[rows])
    given = np.array([program.residuals, program.noise])
    rounding = 16 * ROUNDING * program.lengths
    pull, slack = program.tilted_pull, (SLACK * program.slight[:, None])
    for steps in range(most_steps + 1):
        residuals, noise = given - (given[:, rows] @ inverse.T) @ Q.T
        moved = np.linalg.norm(np.abs(inverse) @ np.abs(given[0, rows]))
        residuals[np.abs(residuals) <= program.tolerance + moved * rounding] = 0.0
        residuals = untied(residuals, noise)
        pulls = weights * slopes(residuals > 0, quantile)
        pulls[rows] = residuals[rows] = 0.0
        balance = -(pull + pulls @ Q) @ inverse / weights[rows]
        excess = np.maximum(balance - quantile, quantile - 1 - balance) * weights[rows]
        is_real = excess > lengths((slack * inverse).T)
        leaving = int(np.argmax(excess * is_real / lengths(inverse.T)))
        is_minimum = not is_real.any()
        if is_minimum or steps == most_steps:
            break
        # Along the edge the loss falls, ever more slowly as the plane crosses rows.
        edge = inverse[:, leaving].copy()
        rates = Q @ edge * (-1 if balance[leaving] > quantile else 1)
        rates[np.abs(rates) <= PARALLEL * rounding * np.linalg.norm(edge)] = 0.0
        ahead = np.flatnonzero(rates * residuals > 0)
        ahead = ahead[np.argsort(residuals[ahead] / rates[ahead])]
        stop = np.searchsorted(np.cumsum(weights[ahead] * np.abs(rates[ahead])), excess[leaving])
        if stop == len(ahead):
            return None
        rows[leaving] = ahead[stop]
        change = Q[ahead[stop]] @ inverse
        pivot, change[leaving] = change[leaving], change[leaving] - 1
        inverse = inverse - np.outer(edge / pivot, change)
        if steps % len(rows) == len(rows) - 1:  # before the updates' rounding builds up
            inverse = np.linalg.inv(Q[rows])
    blur = float(moved * rounding.mean())
    return Vertex(rows, inverse, residuals, noise, blur, balance, is_minimum)
