"""Huber's M-estimate, as R's rlm defines it: squared loss near the plane, absolute loss beyond.

The corner is at 1.345 scales, and the scale is median |√w r| / 0.6745. One pass gives both the
next scale and a step for θ. The steps start as reweighted least squares, which always descends,
and become Newton's for as long as they keep shrinking.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from hatline.design.data import Data
from hatline.design.design import Batch
from hatline.numerics.double import Floats, lengths, rounded, widened
from hatline.numerics.median import MOST_VALUES, Window
from hatline.numerics.threads import one_blas_thread
from hatline.solvers.basis import Basis
from hatline.solvers.normal_equations import LeastSquares
from hatline.solvers.plane import Plane

CORNER, NORMAL_MEDIAN = 1.345, 0.6745
MOST_PASSES = 1000
SETTLED = 1e-11  # in standard errors
_EVERYTHING = 0.0, math.inf


@dataclass(slots=True)
class Sums:
    """Of u = √w r / scale, and ψ = u clipped at the corner."""

    window: Window
    loss: float
    psi_squares: float
    inside: int
    pull: Floats  # Σ √w ψ q
    outer_pull: Floats  # the same beyond the corner, which grows with the scale
    curvature: Floats

    def __add__(self, other: Sums) -> Sums:
        return Sums(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


@dataclass(slots=True)
class Huber:
    plane: Plane
    scale: float
    sums: Sums | None  # None if the scale is 0
    is_settled: bool


def huber(fit: LeastSquares, data: Data) -> Huber:
    with one_blas_thread(), np.errstate(all="ignore"):
        return _iterated(fit, data)


def _iterated(fit: LeastSquares, data: Data) -> Huber:
    basis, count, whitener = fit.basis, fit.moments.count, fit.basis.viewed_whitener
    direction, effects = widened(fit.plane.direction), fit.effects
    scale = first_scale = fit.residual_length / math.sqrt(count)
    bounds, damping, last_move = _EVERYTHING, 1.0, math.inf
    for passes in range(MOST_PASSES):
        size = float(lengths(effects[int(data.design.intercept) :])) / math.sqrt(count)
        exact = basis.exact or fit.plane.exact or size > 1e3 * scale
        plane = Plane(basis.shift, direction if exact else direction.high)
        if scale <= 1e-15 * size + 1e-25 * first_scale:
            return Huber(plane, 0.0, None, True)
        sums = data.sum(partial(_sums, basis, plane, scale, bounds, damping), exact)
        if (middle := sums.window.middle(count)) is None:
            bounds = _EVERYTHING
            continue
        change = sum(middle) / 2 / NORMAL_MEDIAN / scale - 1
        step: Floats = np.zeros(basis.rank)
        if passes:  # the first only finds the scale of the least-squares residuals
            pull = sums.pull + (1 - damping) * change * sums.outer_pull
            step = np.linalg.solve(whitener.T @ sums.curvature @ whitener, pull)
        move = max(float(lengths(step)), abs(change))
        is_exact = sums.window.is_exact or bounds[1] - bounds[0] < SETTLED * scale
        if passes and is_exact and (move <= SETTLED or 1e4 * SETTLED > move >= last_move):
            return Huber(plane, scale, sums, True)
        direction -= basis.whitener @ (step * scale)
        effects, scale = effects + step * scale, scale * (1 + change)
        damping = max(damping / 5, 1e-3) if move < 0.7 * last_move and abs(change) < 0.1 else 1.0
        if count > MOST_VALUES:
            margin = scale * (
                4 * min(abs(change), 0.01) + 8 * float(lengths(step)) / math.sqrt(count) + 1e-13
            )
            bounds = middle[0] - margin, middle[1] + margin
        last_move = move if passes else math.inf
    return Huber(plane, scale, sums, False)


def loss_of(data: Data, plane: Plane, scale: float) -> float:
    return data.sum(partial(_loss, plane, scale), plane.exact) * scale * scale if scale else 0.0


def _loss(plane: Plane, scale: float, batch: Batch) -> float:
    u = _weighted(plane.residuals(batch), batch) / scale
    psi = u.clip(-CORNER, CORNER)
    return float(psi @ (u - psi / 2))


def _weighted(values: Floats, batch: Batch) -> Floats:
    return values if batch.rows.weights is None else values * np.sqrt(batch.rows.weights)


def _sums(
    basis: Basis,
    plane: Plane,
    scale: float,
    bounds: tuple[float, float],
    damping: float,
    batch: Batch,
) -> Sums:
    view, weighted = basis.view(batch.rows), _weighted(plane.residuals(batch), batch)
    sizes, u = np.abs(weighted), weighted / scale
    psi, outside = u.clip(-CORNER, CORNER), sizes > CORNER * scale
    bends = np.where(outside, damping * CORNER * scale / sizes, 1.0)
    weights = batch.rows.weights
    return Sums(
        Window.of(sizes, *bounds),
        float(psi @ u - psi @ psi / 2),
        float(psi @ psi),
        len(u) - int(np.count_nonzero(outside)),
        view.transposed_times(_weighted(psi, batch)),
        view.transposed_times(_weighted(psi * outside, batch)),
        rounded(view.rows.gram(view.shift, bends if weights is None else bends * weights)),
    )
