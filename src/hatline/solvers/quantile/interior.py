"""A primal-dual interior point method, which finds the rows that the best plane passes through.

Each row has a share x in (0, 1) that is 1 above the plane and 0 below it, and its residual is
split into a part above and a part below. The method follows x·below = (1 - x)·above = μ to μ = 0,
by Mehrotra's predictor and corrector.
"""

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.solvers.quantile.position import median
from hatline.solvers.quantile.program import Program

MOST_ITERATIONS = 80
# A share of the gap between near rows: noise that splits ties, and carries no row past another.
SHAKE = 1e-3
# Beyond so many barriers a row's side is settled, and its size would only add rounding.
FARTHEST = 1e12
LEAST_BARRIER = 1e-15  # of the first: float64 cannot follow the path further
NEARLY = 0.02  # a share this close to 0 or 1 is decided, and a constraint this nearly met is met
MARGIN = 1.005  # a step stops this much short of a bound
# A row is dependent on those chosen if they leave less than this share of its square: at first a
# share that keeps the vertex well conditioned, and failing that, one that is only rounding.
POORLY_LEFT, NOTHING_LEFT = 1e-12, 1e-27
LEAST_PRIORITY = 1e-30  # so that a row of no stiffness can still be chosen
_SIGNS = np.array([[1.0], [-1.0]])


def likely_vertex(program: Program) -> Integers | None:
    """As many independent rows as coefficients. None if the rows do not determine a plane."""
    A = np.multiply(program.Q.T, program.weights, order="C")
    apart = np.abs(program.residuals[program.residuals != 0])
    rank = len(A)
    apart = np.sort(apart) if len(apart) else np.ones(1)
    shaken = program.residuals + SHAKE * apart[min(rank, len(apart) // 2)] * program.noise
    target = (1 - program.quantile) * A.sum(axis=1) - program.tilted_pull
    barrier = apart[len(apart) // 2] * median(program.weights) / 2
    response = np.clip(shaken * program.weights, -FARTHEST * barrier, FARTHEST * barrier)
    return _independent_rows(A.T, _stiffness(A, response, target, barrier))


def _stiffness(A: Floats, response: Floats, target: Floats, barrier: float) -> Floats:
    """For each row, how firmly it holds the plane near the end of the path."""
    half_sum = barrier + np.hypot(response / 2, barrier)
    parts = np.array([half_sum - response / 2, half_sum + response / 2])  # below, above
    point = _Point(A, target, barrier / parts, parts, 1.0)
    result, places = np.ones(len(response)), np.arange(len(response))
    for _ in range(MOST_ITERATIONS):
        stiffness = 1 / (point.parts / point.shares).sum(axis=0)
        if not (point.barrier > LEAST_BARRIER * barrier and np.isfinite(stiffness.sum())):
            break
        result[places] = stiffness
        if point.infeasible < NEARLY:
            doubt = point.shares[0] * point.shares[1]
            if (undecided := np.count_nonzero(doubt > NEARLY)) <= len(A) + 1:
                break
            # Rows that are clearly on one side stay there, and need no more work.
            if 3 * undecided < len(places) > 12 * len(A):
                least = np.partition(doubt, -len(places) // 3)[-len(places) // 3]
                kept = np.flatnonzero(doubt >= least)
                point, places, stiffness = point.only(kept), places[kept], stiffness[kept]
        try:
            point = point.advanced(stiffness)
        except np.linalg.LinAlgError:
            break
    return result


@dataclass(slots=True)
class _Point:
    A: Floats  # the weighted rows, as columns
    target: Floats  # for A x
    shares: Floats  # x and 1 - x
    parts: Floats  # of the residuals: below and above
    infeasible: float  # the share that is left of the first gap between A x and its target

    @property
    def barrier(self) -> float:
        return float(np.vdot(self.shares, self.parts)) / self.shares.size

    def only(self, rows: Integers) -> "_Point":
        settled = self.shares[0].round()
        settled[rows] = 0.0
        A, shares, parts = (array.take(rows, axis=1) for array in (self.A, self.shares, self.parts))
        return _Point(A, self.target - self.A @ settled, shares, parts, self.infeasible)

    def advanced(self, stiffness: Floats) -> "_Point":
        A, shares, parts, inverse = self.A, self.shares, self.parts, 1 / self.shares
        scaled = A * np.sqrt(stiffness)
        solver, ratios = np.linalg.inv(scaled @ scaled.T), parts * inverse

        def newton(aims: Floats) -> tuple[_Point, Floats]:
            """A step towards parts that have changed by `aims`, kept inside the bounds."""
            push = aims[0] - aims[1]
            step = solver @ (A @ (stiffness * push + shares[0]) - self.target)
            share_moves = _SIGNS * (stiffness * (push - step @ A))
            part_moves = aims - ratios * share_moves
            share_reach = 1 / max(1.0, -MARGIN * (share_moves * inverse).min())
            part_reach = 1 / max(1.0, -MARGIN * (part_moves / parts).min())
            moved = shares + share_reach * share_moves, parts + part_reach * part_moves
            left = self.infeasible * (1 - share_reach)
            return _Point(A, self.target, *moved, left), share_moves * part_moves

        predicted, second_order = newton(-parts)
        barrier = self.barrier
        centring = barrier * (predicted.barrier / barrier) ** 3
        return newton((centring - second_order) * inverse - parts)[0]


def _independent_rows(A: Floats, stiffness: Floats) -> Integers | None:
    """Gram-Schmidt, taking each time the stiffest row in the directions that are left."""
    size, rank = A.shape
    for most in (3 * rank, size):
        order = np.argpartition(-stiffness, most)[:most] if most < size else np.arange(size)
        rows, chosen = A[order], []
        squares = np.einsum("ij,ij->i", rows, rows)
        priority = np.maximum(stiffness[order] / stiffness.max(), LEAST_PRIORITY)
        for _ in range(rank):
            left = np.einsum("ij,ij->i", rows, rows)
            left[left <= (POORLY_LEFT if most < size else NOTHING_LEFT) * squares] = 0.0
            best = int(np.argmax(left * priority))
            if not left[best]:
                break
            chosen.append(order[best])
            rows -= np.outer(rows @ (rows[best] / left[best]), rows[best])
            rows[best] = 0.0
        else:
            return np.array(chosen)
    return None
