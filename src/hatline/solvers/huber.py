"""Huber's M-estimate, as R's rlm defines it: squared loss near the plane, absolute loss beyond.

The corner is at 1.345 scales, and the scale is median |√w r| / 0.6745. One pass gives both the
next scale and a step for θ. The steps start as reweighted least squares, which always descends,
and become Newton's for as long as the gradient keeps shrinking.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.linalg.double import Floats, lengths, rounded, scaled, widened
from hatline.passes.median import MOST_VALUES, Window
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane
from hatline.threads import one_blas_thread

CORNER, NORMAL_MEDIAN = 1.345, 0.6745
MOST_PASSES, PATIENCE = 1000, 10
SETTLED = 1e-11  # in standard errors
NEGLIGIBLE = 1e-15  # a scale, against the fitted values
NEWTON = 1e-3  # the share of their curvature that outer rows keep, so that a step always exists
STEADY = 0.1  # the largest change of scale over which the pull is taken as linear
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


@dataclass(slots=True)
class Pace:
    """How boldly to step, judged by the steps so far."""

    damping: float = 1.0  # 1 for reweighted least squares, or NEWTON
    least_pull: float = math.inf
    least_move: float = math.inf
    stale: int = 0  # steps since the least move
    last: tuple[Floats, Floats] | None = None  # Newton's step, and the one taken

    def has_settled(self, move: float) -> bool:
        """The moves are negligible, or so small that rounding keeps them from shrinking."""
        self.stale = 0 if move < self.least_move else self.stale + 1
        self.least_move = min(move, self.least_move)
        return move <= SETTLED or (move < 1e3 * SETTLED and self.stale >= PATIENCE)

    def adjusted(self, step: Floats, pull: float, change: float) -> Floats:
        # A step moves the median, and so the next step along the same line: a secant sums them.
        taken = step
        if self.last and self.damping == NEWTON:
            length = lengths(self.last[1])
            slope = float((self.last[0] - step) / length @ (self.last[1] / length))
            taken = step / min(slope, 3.0) if slope > 0.2 else step
        self.last = (step, taken) if self.damping == NEWTON else None
        # Each bold step must be earned by a new low, so that they cannot form a cycle.
        if pull < 0.9 * self.least_pull and abs(change) < STEADY:
            self.damping, self.least_pull = NEWTON, pull
        else:
            self.damping = 1.0
        return taken


def huber(fit: LeastSquares, passes: Passes) -> Huber:
    with one_blas_thread(), np.errstate(all="ignore"):
        return _iterated(fit, passes)


def _iterated(fit: LeastSquares, passes: Passes) -> Huber:
    basis, count, whitener = fit.basis, fit.moments.count, fit.basis.viewed_whitener
    moments, direction = fit.moments.about(basis.shift), widened(fit.plane.direction)
    to_effects = moments.gram[:-1] @ scaled(basis.whitener, moments.units[:, None])
    scale = first_scale = fit.residual_length / math.sqrt(count)
    bounds, pace, finest = _EVERYTHING, Pace(), 0.0
    for number in range(MOST_PASSES):
        effects = rounded(scaled(direction, moments.units)[:-1] @ to_effects)
        size = float(lengths(effects)) / math.sqrt(count)
        exact = basis.exact or fit.plane.exact or size > 1e3 * scale
        plane = Plane(basis.shift, direction if exact else direction.high)
        if not finest and scale < NEGLIGIBLE * first_scale:  # a flat plane has no size to judge by
            finest = passes.reduce(partial(_finest_response, basis.shift), min)
        if scale <= NEGLIGIBLE * max(size, finest):
            return Huber(plane, 0.0, None, True)
        sums = passes.sum(partial(_sums, basis, plane, scale, bounds, pace.damping), exact)
        if (middle := sums.window.middle(count)) is None:
            bounds = _EVERYTHING
            continue
        change = sum(middle) / 2 / NORMAL_MEDIAN / scale - 1
        step: Floats = np.zeros(basis.rank)
        if number:  # the first only finds the scale of the least-squares residuals
            pull = sums.pull + change * (abs(change) < STEADY) * sums.outer_pull
            curvature = whitener.T @ sums.curvature @ whitener + NEGLIGIBLE * np.eye(basis.rank)
            step = np.linalg.solve(curvature, pull)
            is_exact = sums.window.is_exact or bounds[1] - bounds[0] < SETTLED * scale
            if is_exact and pace.has_settled(max(float(lengths(step)), abs(change))):
                return Huber(plane, scale, sums, True)
            step = pace.adjusted(step * scale, float(lengths(pull)) * scale, change)
        direction -= basis.whitener @ step
        scale = sum(middle) / 2 / NORMAL_MEDIAN
        if count > MOST_VALUES:
            margin = scale * (4 * min(abs(change), 0.01) + 1e-13)
            margin += 8 * float(lengths(step)) / math.sqrt(count)
            bounds = middle[0] - margin, middle[1] + margin
    return Huber(plane, scale, sums, False)


def loss_of(passes: Passes, plane: Plane, scale: float) -> float:
    return passes.sum(partial(_loss, plane, scale), plane.exact) * scale * scale if scale else 0.0


def _loss(plane: Plane, scale: float, batch: Batch) -> float:
    u = _weighted(plane.residuals(batch), batch) / scale
    psi = u.clip(-CORNER, CORNER)
    return float(psi @ (u - psi / 2))


def _finest_response(shift: Floats, batch: Batch) -> float:
    """The least distance of a response from the central one, other than 0."""
    sizes = abs(_weighted(batch.rows.times(shift, np.eye(1, len(shift), len(shift) - 1)[0]), batch))
    return float(sizes[sizes > 0].min(initial=math.inf))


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
