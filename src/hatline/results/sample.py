"""A random sample of the rows that were fitted, for drawing."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.linalg.double import Floats, rounded
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane


@dataclass(frozen=True)
class Sample:
    Z: Floats
    Q: Floats
    residuals: Floats  # of least squares
    weights: Floats


def sample_of(fit: LeastSquares, passes: Passes, size: int) -> Sample:
    """About so many rows, or all of them if there are no more. The same ones each time."""
    on_batch = partial(_sampled, fit.basis, fit.plane, size / passes.tally.used)
    parts = passes.map(on_batch, fit.is_exact)
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def _sampled(basis: Basis, plane: Plane, share: float, batch: Batch) -> tuple[Floats, ...]:
    random = np.random.default_rng(batch.usable.block.start)
    rows = batch.rows.take(np.flatnonzero(random.random(batch.rows.size) < share))
    weights = np.ones(rows.size) if rows.weights is None else rows.weights
    Z, residuals = rows.matrix(np.zeros(rows.width)), rows.times(plane.shift, plane.direction)
    return rounded(Z), rows.times(basis.shift, basis.whitener), residuals, weights
