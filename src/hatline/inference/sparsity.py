"""Standard errors of a quantile fit, from the density of the response at each row (R's "nid")."""

import math
from functools import partial
from statistics import NormalDist

import numpy as np

from hatline.design.design import Batch
from hatline.inference.covariance import Covariance
from hatline.linalg.double import Floats, lengths, rounded, widened
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane
from hatline.solvers.quantile.search import minimum

NAME = "local density (nid)"


def sparsity_covariance(passes: Passes, fit: LeastSquares, quantile: float) -> Covariance:
    """τ(1 - τ) H⁻¹ J H⁻¹, where H sums f qqᵀ and f is 2h over the gap between the fits at τ ± h."""
    basis, count = fit.basis, fit.moments.count
    df, width = fit.freedom.residual, bandwidth(quantile, count)
    if not fit.residual_length:
        return Covariance(NAME, df, 0.0 if df else math.nan)
    below, above = (minimum(passes, fit, basis, quantile + h).plane for h in (-width, width))
    gap = widened(below.direction) - above.direction
    plane = Plane(basis.shift, gap if basis.exact else rounded(gap))
    sums = passes.sum(partial(_gap_sums, basis, plane), basis.exact)
    typical = float(lengths(sums)) / math.sqrt(count)
    H, J = passes.sum(partial(_grams, basis, plane, typical), basis.exact)
    if not (typical and np.linalg.eigvalsh(H).min(initial=1.0) > 1e-12 * np.abs(H).max(initial=0)):
        note = (
            "Standard errors are undefined: the fits at the neighbouring quantiles coincide on too "
            "many rows, as happens with few rows or many ties."
        )
        return Covariance(NAME, df, math.nan, notes=(note,))
    inverse = np.linalg.inv(H)
    scale = math.sqrt(quantile * (1 - quantile)) * typical / (2 * width)
    return Covariance(NAME, df, scale, inverse @ J @ inverse)


def bandwidth(quantile: float, count: int) -> float:
    """Hall and Sheather's, halved until τ ± h are both quantiles."""
    normal = NormalDist()
    z = normal.inv_cdf(quantile)
    cubed = normal.inv_cdf(0.975) ** 2 * 1.5 * normal.pdf(z) ** 2 / (2 * z**2 + 1) / count
    width = math.cbrt(cubed)
    while width >= min(quantile, 1 - quantile):
        width /= 2
    return width


def _gap_sums(basis: Basis, gap: Plane, batch: Batch) -> Floats:
    """QᵀW gaps, whose length is that of the gaps."""
    gaps, weights = gap.residuals(batch), batch.rows.weights
    return basis.view(batch.rows).transposed_times(gaps if weights is None else gaps * weights)


def _grams(basis: Basis, gap: Plane, typical: float, batch: Batch) -> Floats:
    """A weight multiplies its whole row. Where the two fits meet or cross, the density is 0."""
    gaps, view = gap.residuals(batch) / typical, basis.view(batch.rows)
    weights = np.ones(len(gaps)) if batch.rows.weights is None else batch.rows.weights
    densities = np.where(gaps * np.sqrt(weights) > 1.5e-8, weights / gaps, 0.0)
    return np.array([view.gram(densities), view.gram(weights**2)])
