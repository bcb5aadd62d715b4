"""Penalised fits from the moments of all the columns, which the rows are not needed for again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, PREDICTORS, RESPONSE, Columns
from hatline.linalg.double import Double, Floats, Integers, Mask, rounded, scaled, widened
from hatline.linalg.elimination import Orthogonal, orthogonalise
from hatline.linalg.moments import EXACT_ERROR, Moments
from hatline.passes.passes import Passes
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.penalties.active_set import DAMPING, OPTIMAL, Curvature, Formed
from hatline.solvers.penalties.problem import Minimum, PenalisedProblem, ScaledMinimum
from hatline.solvers.penalties.refinement import gradient_of_rows, refined
from hatline.solvers.penalties.scaling import Penalty, Scaling
from hatline.solvers.plane import MOST_CANCELLATION, Plane

STEADYING = 1e-3  # with every l₂ above this, float64 solves even dependent columns to 12 digits
LEAST_PIVOT = 1e-24  # that double-double moments show to 4 digits
LEAST_FREE = 1e-7  # below this, cancellation leaves 1 - leverage fewer than 8 digits
NOISE = 10  # a variance within this many errors of the moments is only their rounding


class Tall(PenalisedProblem):
    def __init__(
        self,
        moments: Moments,
        columns: Columns,
        standardize: bool,
        passes: Passes | None = None,
        fits: Sequence[LeastSquares] = (),
    ) -> None:
        """Without the rows and their least-squares fits, it gives `solutions` and no more."""
        self.passes, self.fits = passes, fits
        self.moments, self.mean_weight = moments, moments.total_weight / moments.count
        weight, squares = moments.gram[ONES, ONES], moments.centred_squares()
        error = NOISE * (EXACT_ERROR if moments.exact else moments.plain_error)
        squares[squares <= error * moments.rounding_scale] = 0.0
        self.scaling = Scaling.of(
            columns,
            standardize,
            moments.shift,
            moments.units - moments.units[ONES],
            moments.gram[ONES] / weight,
            *(np.array([squares, moments.raw_squares()]) / rounded(weight)),
        )
        scales = self.scaling.usable / self.scaling.spreads
        self.gram = moments.centred(columns.intercept) * scales / weight * scales[:, None]
        own = columns.predictors
        self.curvature = Formed(np.ascontiguousarray(rounded(self.gram)[own, own]))

    def pulls(self, responses: Integers) -> Floats:
        columns = self.scaling.columns
        pulls: Floats = rounded(self.gram)[columns.input_count + responses, columns.predictors]
        return pulls

    def solutions(self, penalties: Sequence[Penalty]) -> Iterator[ScaledMinimum]:
        return self.from_curvature(self.curvature, penalties, OPTIMAL)

    def correlations(self, predictors: Integers) -> Floats:
        return self.curvature.matrix.take(predictors, axis=0).take(predictors, axis=1)

    def near(self, u: Floats, pulls: Floats, penalty: Penalty) -> tuple[Any, Curvature]:
        is_steady = self.scaling.restraint(penalty).l2.min(initial=np.inf) > STEADYING
        return slice(None), self.curvature if is_steady or not self.moments.exact else self._exact

    def finished(self, solution: ScaledMinimum, passes: Passes) -> Minimum:
        penalty, u, fault, _ = solution
        plane = self.scaling.plane(u, penalty.response)
        found = Minimum(penalty, plane, fault, self._unexplained(u, penalty.response))
        if self.near(u, u, penalty)[1] is not self.curvature:
            found = self._from_exact_moments(found)
        # The moments' rounding is relative to the terms that cancel, and the rows' to what is left.
        cancelled = np.hypot(np.linalg.norm(u), 1.0) / MOST_CANCELLATION
        cancelled *= EXACT_ERROR / self.moments.plain_error if self.moments.exact else 1.0
        is_constant = not self.scaling.usable[self.scaling.columns.input_count + penalty.response]
        if passes.source is None or is_constant or found.unexplained > cancelled**2:
            return found
        return refined(self, found, gradient_of_rows(self, passes, penalty.response), self.near)

    def _unexplained(self, u: Floats, response: int) -> float:
        """What least squares leaves, plus δᵀAδ, where δ leads to its slopes. Nothing cancels."""
        scaling, fit = self.scaling, self.fits[response]
        size = scaling.size_of(response)
        slopes = -rounded(fit.plane.direction)[PREDICTORS]
        step = u - slopes * (scaling.sizes[scaling.columns.predictors] / size)
        least = fit.residual_length / self.moments.lengths()[1][ONES] / size
        return float(least**2 + max(step @ self.curvature.times(step), 0.0))

    def _from_exact_moments(self, found: Minimum) -> Minimum:
        """For columns that are nearly dependent."""
        scaling, own = self.scaling, self.scaling.columns.with_response(found.penalty.response)
        gram, spreads, units = self.gram[np.ix_(own, own)], scaling.spreads[own], scaling.units[own]
        scales = 1 / spreads

        def gradient(plane: Plane) -> tuple[Floats, float, float]:
            direction = widened(scaled(plane.direction, units - units[RESPONSE]))
            mean = rounded(direction @ scaling.means[own]) * scales[RESPONSE]
            direction = direction / scales * scales[RESPONSE]
            direction[ONES] = 0.0
            pulls = gram @ direction
            return pulls.high[PREDICTORS], mean, max(float((pulls @ direction).high), 0.0)

        return refined(self, found, gradient, self.near)

    @cached_property
    def _exact(self) -> Formed:
        own = self.scaling.columns.predictors
        return _ExactlyFormed(self.curvature.matrix, widened(self.gram)[own, own])

    def left_out(self, ridges: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Leaving a row out divides its residual by 1 - its leverage.

        In a basis where A and the penalty are both diagonal, every ridge only rescales the axes.
        """
        assert self.passes
        scaling, usable, reference = self.scaling, self.curvature.usable, float(np.median(ridges))
        l2 = scaling.restraint(Penalty(reference, 0.0)).l2[usable]
        A = self.correlations(np.flatnonzero(usable))
        scales = 1 / np.sqrt(1 + l2)
        values, vectors = np.linalg.eigh((A + np.diag(l2)) * scales * scales[:, None])
        is_seen = values > len(values) * self.moments.plain_error
        whitener = vectors[:, is_seen] / np.sqrt(values[is_seen]) * scales[:, None]
        shrinkage, rotation = np.linalg.eigh(whitener.T * l2 @ whitener)
        basis = np.zeros((is_seen.sum(), len(usable)))
        basis[:, usable] = (whitener @ rotation).T
        shares = 1 / (1 + shrinkage.clip(0, 1) * (ridges[:, None] / reference - 1))
        responses = np.arange(scaling.columns.response_count)
        effects = self.pulls(responses) @ basis.T * scaling.sizes[scaling.columns.responses, None]
        axes = np.zeros((len(basis) + len(responses), scaling.columns.width))
        axes[: len(basis), scaling.columns.predictors] = (
            basis / scaling.sizes[scaling.columns.predictors]
        )
        axes[len(basis) :, scaling.columns.responses] = np.eye(len(responses))
        axes[:, ONES] = -axes @ scaling.unscaled_means
        weight, intercept = self.moments.total_weight, scaling.columns.intercept
        return self.passes.map(
            partial(_left_out, scaling.shift, axes.T, shares, effects, weight, intercept)
        )


def _left_out(
    shift: Floats,
    axes: Floats,
    shares: Floats,
    effects: Floats,
    weight: float,
    intercept: bool,
    batch: Batch,
) -> tuple[Floats, Floats]:
    rows = batch.rows
    weights = rows.all_weights() / weight
    Q, Y = np.split(rows.times(shift, axes).T, [shares.shape[1]])
    errors = (shares[:, None] * effects).reshape(len(shares) * len(Y), len(Q)) @ Q
    errors = errors.reshape(len(shares), *Y.shape)
    np.subtract(Y, errors, out=errors)
    free = 1 - weights * (intercept + shares @ Q**2)
    errors /= np.where(free > LEAST_FREE, free, np.nan)[:, None]
    return errors, weights


class _ExactlyFormed(Formed):
    """Its Newton steps are in double-double. Many responses use the same elimination."""

    insists = True

    def __init__(self, matrix: Floats, exact: Double) -> None:
        super().__init__(matrix)
        self.exact = exact
        self.last: tuple[bytes, Orthogonal] | None = None

    def solve(self, pulls: Floats, l2: Floats, active: Mask) -> Floats:
        if not active.any():
            return 0.0 * pulls
        key = l2.tobytes() + active.tobytes()
        if self.last is None or self.last[0] != key:
            block = self.exact[np.ix_(active, active)] + np.diag(l2[active])
            self.last = key, orthogonalise(block, lambda _, square, __: not square > LEAST_PIVOT)
        found, result = self.last[1], 0.0 * pulls
        along = found.recipes @ pulls[active]
        # Along dependent columns the step is long, unless the gradient there may be rounding.
        shares = np.where(
            found.kept, 1 / found.squares, (abs(rounded(along)) > OPTIMAL / 2) / DAMPING
        )
        result[active] = rounded((along * shares) @ found.recipes)
        return result
