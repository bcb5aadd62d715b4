"""Huber's M-estimate, as R's rlm defines it: squared loss near the plane, absolute loss beyond.

The corner is at 1.345 scales, and the scale is median |√w r| / 0.6745. One pass gives both the
next scale and a step for θ. The steps start as reweighted least squares, which always descends,
and become Newton's for as long as the gradient keeps shrinking.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.linalg.double import Floats, lengths, rounded, widened
from hatline.passes.median import MOST_VALUES, Window
from hatline.passes.merging import Additive
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane, cancels, moved
from hatline.threads import one_blas_thread

CORNER, NORMAL_MEDIAN = 1.345, 0.6745
MOST_PASSES, PATIENCE = 1000, 10
SETTLED, NEARLY_SETTLED = 1e-11, 1e-8  # in standard errors
COLLAPSED = 1e-3  # a scale this far below that of least squares shows that to be a poor start
LEAST_BEND = 1e-15  # added to the curvature, which is 1 for least squares
NEWTON = 1e-3  # the share of their curvature that outer rows keep, so that a step always exists
STEADY = 0.1  # the largest change of scale over which the pull is taken as linear
NEW_LOW = 0.9  # of the least pull so far
LEAST_SLOPE, MOST_SLOPE = 0.2, 3.0  # of a secant that is trusted; Newton's step assumes 1
SLOW = 0.7  # steps that shrink by less than this are summed ahead
_EVERYTHING = 0.0, math.inf


@dataclass(slots=True)
class HuberSums(Additive):
    """Of u = √w r / scale, and ψ = u clipped at the corner."""

    window: Window
    loss: float
    psi_squares: float
    inside: int
    ties: int  # the rows on the plane
    pull: Floats  # Σ √w ψ q
    outer_pull: Floats  # the same beyond the corner, which grows with the scale
    curvature: Floats


@dataclass(slots=True)
class Huber:
    plane: Plane
    scale: float
    sums: HuberSums | None  # None if the scale is 0
    is_settled: bool


@dataclass(slots=True)
class _Start:
    plane: Plane
    scale: float
    terms: float  # the size of those that make a typical residual
    least_scale: float = 0.0
    tolerance: float = -1.0  # a residual this small is 0. Negative if that is not known


@dataclass(slots=True)
class Pace:
    """How boldly to step, judged by the steps so far."""

    damping: float = 1.0  # 1 for reweighted least squares, or NEWTON
    least_pull: float = math.inf
    least_move: float = math.inf
    stale: int = 0  # steps since the least move
    last: tuple[Floats, Floats] | None = None  # Newton's step, and the one taken
    last_move: Floats | None = None  # of θ and the scale

    def has_settled(self, move: float) -> bool:
        """The moves are negligible, or so small that rounding keeps them from shrinking."""
        self.stale = 0 if move < self.least_move else self.stale + 1
        self.least_move = min(move, self.least_move)
        return move <= SETTLED or (move < NEARLY_SETTLED and self.stale >= PATIENCE)

    def adjusted(self, step: Floats, pull: float, change: float) -> Floats:
        # A step moves the median, and so the next step along the same line: a secant sums them.
        taken = step
        if self.last and self.damping == NEWTON:
            length = lengths(self.last[1])
            slope = float((self.last[0] - step) / length @ (self.last[1] / length))
            taken = step / min(slope, MOST_SLOPE) if slope > LEAST_SLOPE else step
        self.last = (step, taken) if self.damping == NEWTON else None
        # Each bold step must be earned by a new low, so that they cannot form a cycle.
        if pull < NEW_LOW * self.least_pull and abs(change) < STEADY:
            self.damping, self.least_pull = NEWTON, pull
        else:
            self.damping = 1.0
        return taken

    def leap(self, step: Floats, change: float) -> float:
        """Where steps shrink slowly along one line, how many of this one the rest add up to."""
        move, last = np.append(step, change), self.last_move
        self.last_move = move
        if last is None or not lengths(last) > lengths(move) > SLOW * lengths(last):
            return 1.0
        ratio = float(lengths(move) / lengths(last))
        if lengths(move - ratio * last) > (1 - ratio) * lengths(move):
            return 1.0
        self.last_move = None
        return 1 / (1 - ratio)


def huber(fit: LeastSquares, passes: Passes) -> Huber:
    if not fit.residual_length:
        return Huber(fit.plane, 0.0, None, True)
    with one_blas_thread(), np.errstate(all="ignore"):
        root = math.sqrt(fit.freedom.observations)
        scale, terms = fit.residual_length / root, fit.cancelled_length / root
        start = _Start(fit.plane, scale, terms, least_scale=COLLAPSED * scale)
        if scale > 0 and (found := _iterated(fit, passes, start)):
            return found
        return _from_absolute_error(fit, passes)


def _from_absolute_error(fit: LeastSquares, passes: Passes) -> Huber:
    """Where huge values have thrown least squares far off, or the scale is falling to 0."""
    from hatline.solvers.quantile.position import PLAIN_ROUNDING
    from hatline.solvers.quantile.search import minimum

    root = math.sqrt(fit.joint.total_weight / fit.freedom.observations)
    rows = passes.through(partial(_with_root_weights, root)) if passes.design.weights else passes
    position = minimum(rows, fit, fit.basis, 0.5).position
    terms = math.inf if position.plane.exact else root * position.tolerance / PLAIN_ROUNDING
    plane = moved(position.exact_plane, fit.basis.shift)
    start = _Start(plane, root * position.unit, terms, tolerance=position.tolerance)
    return _iterated(fit, passes, start) or Huber(plane, 0.0, None, True)


def _with_root_weights(factor: float, batch: Batch) -> Batch:
    """As its scale falls to 0, Huber's loss becomes Σ √w |r|."""
    weights = batch.rows.root_weighted(np.full(batch.rows.size, factor))
    return replace(batch, rows=replace(batch.rows, weights=weights))


def _iterated(fit: LeastSquares, passes: Passes, start: _Start) -> Huber | None:
    """None if the scale falls below the least, or over half the rows come to lie on the plane."""
    basis, count, whitener = fit.basis, fit.freedom.observations, fit.basis.viewed_whitener
    direction, scale = widened(start.plane.direction), start.scale
    bounds, pace = _EVERYTHING, Pace()
    for number in range(MOST_PASSES):
        exact = basis.exact or cancels(start.terms, scale)
        plane = Plane(basis.shift, direction if exact else direction.high)
        on_batch = partial(_sums, basis, plane, scale, start.tolerance, bounds, pace.damping)
        sums = passes.sum(on_batch, exact)
        if (middle := sums.window.middle(count)) is None:
            bounds = _EVERYTHING
            continue
        next_scale, is_tied = sum(middle) / 2 / NORMAL_MEDIAN, 2 * sums.ties > count
        if is_tied and number == 0:  # a larger scale may hold too, and is the one that R finds
            nearest = passes.reduce(partial(_nearest, plane, start.tolerance), min, exact)
            next_scale, start.least_scale = scale, COLLAPSED * min(nearest, scale)
        elif is_tied or next_scale < start.least_scale:
            return None
        change = next_scale / scale - 1
        step: Floats = np.zeros(basis.rank)
        if number or is_tied:  # otherwise the first pass only finds the scale
            pull = sums.pull + change * (abs(change) < STEADY) * sums.outer_pull
            curvature = whitener.T @ sums.curvature @ whitener + LEAST_BEND * np.eye(basis.rank)
            step = np.linalg.solve(curvature, pull)
            is_exact = sums.window.is_exact or bounds[1] - bounds[0] < SETTLED * scale
            if number and is_exact and pace.has_settled(max(float(lengths(step)), abs(change))):
                return Huber(plane, scale, sums, True)
            step = pace.adjusted(step * scale, float(lengths(pull)) * scale, change)
            # The scale may be on its way to 0, so one leap moves it by three quarters at most.
            leap = min(pace.leap(step, next_scale - scale), max(0.75 / (abs(change) + SETTLED), 1))
            step, next_scale = leap * step, next_scale + (leap - 1) * (next_scale - scale)
        direction, scale = direction - basis.whitener @ step, next_scale
        if count > MOST_VALUES:
            # The next median is looked for within a few times this pass's change and step.
            margin = scale * (4 * min(abs(change), 0.01) + SETTLED / 100)
            margin += 8 * float(lengths(step)) / math.sqrt(count)
            bounds = middle[0] - margin, middle[1] + margin
    return Huber(plane, scale, sums, False)


def loss_of(passes: Passes, plane: Plane, scale: float) -> float:
    return passes.sum(partial(_loss, plane, scale), plane.exact) * scale * scale if scale else 0.0


def _loss(plane: Plane, scale: float, batch: Batch) -> float:
    u = batch.rows.root_weighted(plane.residuals(batch)) / scale
    psi = u.clip(-CORNER, CORNER)
    return float(psi @ (u - psi / 2))


def _nearest(plane: Plane, tolerance: float, batch: Batch) -> float:
    """Of the rows off the plane. Far below that, a falling scale has nothing to stop it."""
    sizes = np.abs(plane.residuals(batch))
    return float(batch.rows.root_weighted(sizes)[sizes > tolerance].min(initial=math.inf))


def _sums(
    basis: Basis,
    plane: Plane,
    scale: float,
    tolerance: float,
    bounds: tuple[float, float],
    damping: float,
    batch: Batch,
) -> HuberSums:
    view, residuals = basis.view(batch.rows), plane.residuals(batch)
    ties = int(np.count_nonzero(np.abs(residuals) <= tolerance)) if tolerance >= 0 else 0
    residuals = batch.rows.root_weighted(residuals)
    sizes, u = np.abs(residuals), residuals / scale
    psi, outside = u.clip(-CORNER, CORNER), sizes > CORNER * scale
    bends = np.where(outside, damping * CORNER * scale / sizes, 1.0)
    return HuberSums(
        Window.of(sizes, *bounds),
        float(psi @ u - psi @ psi / 2),
        float(psi @ psi),
        len(u) - int(np.count_nonzero(outside)),
        ties,
        view.transposed_times(batch.rows.root_weighted(psi)),
        view.transposed_times(batch.rows.root_weighted(psi * outside)),
        rounded(view.rows.gram(view.shift, batch.rows.weighted(bends))),
    )
