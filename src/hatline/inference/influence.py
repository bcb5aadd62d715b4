"""What each row does to a least-squares fit."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.inference.covariance import residual_deviation
from hatline.linalg.double import Floats
from hatline.linalg.rows import Rows
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares

COLUMNS = ("fitted", "residual", "leverage", "cooks_distance", "studentized")
ALMOST_ALL = 1e-10  # a leverage this near to 1 is 1 but for rounding
CHUNK_CELLS, FEWEST_CHUNK_ROWS = 2**18, 256  # a chunk of Q should stay in the cache


def influence(fit: LeastSquares, batch: Batch) -> Floats:
    """A row of COLUMNS for each row."""
    residuals, leverages = fit.plane.residuals(batch), leverage(fit.basis, batch)
    rank = fit.freedom.parameters
    free = np.where(leverages < 1, 1 - leverages, np.nan)
    scaled = standardized(residuals, batch.rows, residual_deviation(fit)) / np.sqrt(free)
    columns = [fit.plane.fitted(batch), residuals, leverages]
    columns += [
        cooks_distance(scaled, leverages, rank),
        studentized(scaled, fit.freedom.residual),
    ]
    return np.array(columns).T


def leverage(basis: Basis, batch: Batch) -> Floats:
    """The share of its own fitted value that a row's response decides: w ‖q‖²."""
    shares: Floats = basis.view(batch.rows).quadratic(basis.length_form)
    if batch.absorbed:
        shares += batch.absorbed.leverages()
    shares *= weights_of(batch.rows)
    shares[shares > 1 - ALMOST_ALL] = 1.0
    return shares


def standardized(residuals: Floats, rows: Rows, sigma: float) -> Floats:
    """√w r / σ, which has a variance near 1. Undefined for a perfect fit."""
    result: Floats = residuals * (np.sqrt(weights_of(rows)) / (sigma or math.nan))
    return result


def cooks_distance(scaled: Floats, leverages: Floats, rank: int) -> Floats:
    """How far all the fitted values move when each row is left out."""
    return scaled**2 * leverages / (rank * (1 - leverages))


def studentized(scaled: Floats, df: int) -> Floats:
    """Each residual over the standard deviation of the fit that leaves its row out."""
    return scaled * np.sqrt((df - 1 if df > 1 else math.nan) / np.maximum(df - scaled**2, 0.0))


def weights_of(rows: Rows) -> Any:
    return 1.0 if rows.weights is None else rows.weights


def weighted_rows(
    fit: LeastSquares, rows: Rows, on_device: bool = False
) -> Iterator[tuple[Floats, Floats]]:
    """√w Q and the standardized residuals, formed a few rows at a time on the host.

    If `on_device`, a Q that is on one stays there.
    """
    stays = on_device and rows.device
    size = max(CHUNK_CELLS // rows.width, FEWEST_CHUNK_ROWS)
    for chunk in [rows] if stays else rows.chunks(size):
        Q: Any = chunk.combined(fit.basis.shift, fit.basis.whitener).dense[0]
        Q = Q if stays else np.asarray(Q)
        residuals = chunk.times(fit.basis.shift, fit.plane.direction)
        Q = Q if chunk.weights is None else Q * np.sqrt(chunk.weights)[:, None]
        yield Q, standardized(residuals, chunk, residual_deviation(fit))
