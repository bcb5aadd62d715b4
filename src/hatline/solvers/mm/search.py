"""From the start to the S-estimate, and from there to the MM-estimate, by passes over all the rows.

Both minimise Σ ρ(√w r / scale). The S-estimate also moves the scale, to keep that sum at half the
residual degrees of freedom. Steps are those of reweighted least squares, which always descend,
and become Newton's for as long as they do too.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.linalg.double import Floats, lengths, rounded, widened
from hatline.passes.merging import Additive
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.mm.bisquare import EFFICIENT, RESISTANT, closeness, loss_and_slope, rescaled
from hatline.solvers.mm.start import Start, start_of
from hatline.solvers.plane import Plane, cancels, moved
from hatline.threads import one_blas_thread

MOST_PASSES = 500
USUAL_PASSES = 20  # after these, the rounding of a few huge rows may be what keeps the steps going
SETTLED, NEARLY_SETTLED = 1e-11, 1e-7  # in standard errors
LEVEL = 1e-12  # a rise of the loss by this share may be rounding
# The least share of the reweighted curvature that a step may assume: at first, and in the end.
FIRST_BEND, LEAST_BEND = 0.3, 1e-3
SWAMPED = 1e-4  # the least share of any direction of the basis that the rows that count must have


@dataclass(slots=True)
class MM:
    fit: LeastSquares  # supplies the basis
    plane: Plane
    resistant_plane: Plane  # the S-estimate
    scale: float
    is_settled: bool


@dataclass(slots=True)
class _Sums(Additive):
    """Of the closeness c, and u = √w r / scale."""

    loss: float
    slope: float  # of the loss, as the logarithm of the scale falls
    comparable_loss: float  # at the last pass's scale
    pull: Floats  # Σ c² u √w q
    weighted: Floats  # Σ c² w q qᵀ
    relief: Floats  # Σ 4 c (1 - c) w q qᵀ: the curvature is less than `weighted` by this

    def step(self, least_bend: float) -> Floats:
        """Newton's, with a floor under the curvature. A floor of 1 gives the reweighted step."""
        sizes, axes = np.linalg.eigh(self.weighted)
        held = sizes > LEVEL * sizes.max(initial=0.0)
        root = axes[:, held] / np.sqrt(sizes[held])
        reliefs, turn = np.linalg.eigh(root.T @ self.relief @ root)
        axes = root @ turn
        step: Floats = axes @ (self.pull @ axes / np.maximum(1 - reliefs, least_bend))
        return step


def mm(fit: LeastSquares, passes: Passes, seed: int) -> MM:
    """`fit` is that of least squares, whose basis is kept unless outliers have swamped it."""
    if not fit.residual_length:
        return MM(fit, fit.plane, fit.plane, 0.0, True)
    with one_blas_thread(), np.errstate(all="ignore"):
        freedom = fit.freedom
        start = start_of(passes, fit.basis, freedom.residual / freedom.observations / 2, seed)
        clean = _reweighted_fit(passes, start.plane, RESISTANT * start.scale)
        is_swamped = _is_swamped(fit, clean)
        own = clean if is_swamped else fit
        search = _Search(passes, own, start)
        resistant, scale = search.minimum(clean.plane, start.scale, RESISTANT)
        if not scale:
            return MM(own, resistant, resistant, 0.0, True)
        plane, _ = search.minimum(resistant, scale, EFFICIENT)
        if is_swamped:
            own = _reweighted_fit(passes, plane, EFFICIENT * scale)
        return MM(own, moved(plane, own.basis.shift), resistant, scale, search.is_settled)


def _reweighted_fit(passes: Passes, plane: Plane, cutoff: float) -> LeastSquares:
    return least_squares(passes.through(partial(_reweighted, plane, cutoff), alike=True))[0][1]


def _reweighted(plane: Plane, cutoff: float, batch: Batch) -> Batch:
    weights = closeness(batch.one_copy().rows.root_weighted(plane.residuals(batch)), cutoff) ** 2
    return replace(batch, rows=replace(batch.rows, weights=batch.rows.weighted(weights)))


def _is_swamped(fit: LeastSquares, clean: LeastSquares) -> bool:
    """Whether far rows decide which columns are dependent, or are nearly all of some direction."""
    if (fit.basis.kept != clean.basis.kept).any():
        return True
    whitener = fit.basis.whitener
    shares = np.linalg.eigvalsh(clean.moments.about(fit.basis.shift).between(whitener, whitener))
    return not (shares > SWAMPED).all()


@dataclass
class _Search:
    passes: Passes
    fit: LeastSquares
    start: Start
    is_settled: bool = True

    def minimum(self, plane: Plane, scale: float, cutoff: float) -> tuple[Plane, float]:
        """The nearest minimum. With the resistant cutoff, the scale is found too, and may be 0."""
        basis, target = self.fit.basis, self.fit.freedom.residual / 2
        direction = widened(moved(plane, basis.shift).direction)
        least_bend, last_move = FIRST_BEND, math.inf
        last, last_direction, last_scale = None, direction, scale
        for number in range(MOST_PASSES):
            exact = self.fit.is_exact or cancels(self.start.terms, scale) or number > USUAL_PASSES
            plane = Plane(basis.shift, direction if exact else direction.high)
            sums = self.passes.sum(partial(_sums, basis, plane, cutoff, scale, last_scale), exact)
            if last and least_bend < 1 and sums.comparable_loss > last.loss * (1 + LEVEL):
                least_bend = 1.0
                direction = last_direction - basis.whitener @ (last.step(1.0) * last_scale)
                continue
            if cutoff == RESISTANT and sums.loss < target and scale <= self.start.least_scale:
                return plane, 0.0
            least_bend = max(least_bend / 3, LEAST_BEND)
            step, last, last_direction, last_scale = sums.step(least_bend), sums, direction, scale
            direction = direction - basis.whitener @ (step * scale)
            if cutoff == RESISTANT:
                scale = max(rescaled(scale, sums.loss - target, sums.slope), self.start.least_scale)
            move = max(float(lengths(step)), abs(scale / last_scale - 1))
            # Small moves that no longer shrink are rounding.
            if move <= SETTLED or last_move <= move < NEARLY_SETTLED:
                break
            last_move = move
        else:
            self.is_settled = False
        return Plane(basis.shift, direction if exact else rounded(direction)), float(scale)


def _sums(
    basis: Basis, plane: Plane, cutoff: float, scale: float, last_scale: float, batch: Batch
) -> _Sums:
    view, residuals = basis.view(batch.rows), batch.rows.root_weighted(plane.residuals(batch))
    close = closeness(residuals, cutoff * scale)
    squares = close * close
    comparable = close if scale == last_scale else closeness(residuals, cutoff * last_scale)
    loss, slope = (float(each.sum()) for each in loss_and_slope(close))
    bends = squares, 4 * (close - squares)
    return _Sums(
        loss,
        slope,
        len(close) - float(comparable @ comparable**2),
        view.transposed_times(batch.rows.root_weighted(squares * residuals / scale)),
        *(view.gram(batch.rows.weighted(each)) for each in bends),
    )


def loss_of(passes: Passes, plane: Plane, scale: float) -> float:
    """In units that make it half the sum of squares near the plane, as Huber's loss is."""
    cutoff = EFFICIENT * scale
    return (
        passes.sum(partial(_loss, plane, cutoff), plane.exact) * cutoff * cutoff / 6
        if scale
        else 0.0
    )


def _loss(plane: Plane, cutoff: float, batch: Batch) -> float:
    close = closeness(batch.rows.root_weighted(plane.residuals(batch)), cutoff)
    return float(loss_and_slope(close)[0].sum())
