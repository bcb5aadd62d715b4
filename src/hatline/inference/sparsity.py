"""Standard errors of a quantile fit, from the density of the response at each row (R's "nid")."""

import math
from functools import partial
from statistics import NormalDist

import numpy as np

from hatline.design.batch import Batch
from hatline.inference.covariance import FAINT, Covariance, spectrum
from hatline.linalg.double import Numbers, rounded
from hatline.linalg.elimination import orthogonalise
from hatline.passes.merging import added_by_place
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane, moved
from hatline.solvers.quantile.search import minimum

NAME = "local density (nid)"
UNDEFINED = (
    "Standard errors are undefined: the fits at the neighbouring quantiles coincide on too many "
    "rows, as happens with few rows, many ties, or a row that decides a coefficient."
)
MEETING = 100  # ties: two fits that are this close at a row meet there
SINGULAR = 1e-24  # a share of the largest eigenvalue that the rounding of the basis may account for


def sparsity_covariance(passes: Passes, fit: LeastSquares, quantile: float) -> Covariance:
    """τ(1 - τ) H⁻¹ J H⁻¹, where H sums f qqᵀ and f is 2h over the gap between the fits at τ ± h."""
    basis, count = fit.basis, fit.moments.count
    df, width = fit.freedom.residual, bandwidth(quantile, count)
    if not fit.residual_length:
        return Covariance(NAME, df, 0.0 if df else math.nan)
    below, above = (minimum(passes, fit, basis, quantile + h).position for h in (-width, width))
    shift = min(below.plane.shift, above.plane.shift, key=np.count_nonzero)  # 0 if either needs it
    lower, upper = (moved(each.exact_plane, shift).direction for each in (below, above))
    gap = lower - upper
    exact = below.plane.exact or above.plane.exact
    unit, meeting = min(below.unit, above.unit), MEETING * min(below.tolerance, above.tolerance)
    grams = partial(_grams, basis, Plane(shift, gap if exact else rounded(gap)), unit, meeting)
    passes = passes.weighted_by_counts()
    H, J = map(rounded, passes.reduce(partial(grams, False), added_by_place, exact))
    if not np.isfinite([H, J]).all():
        return Covariance(NAME, df, math.nan, notes=(UNDEFINED,))
    densities = np.linalg.eigvalsh(H)
    scale = math.sqrt(quantile * (1 - quantile)) * unit / (2 * width)
    if (densities > FAINT**0.5 * densities.max(initial=0.0)).all():
        inverse = np.linalg.inv(H)
        return Covariance(NAME, df, scale, inverse @ J @ inverse)
    return _uneven(df, scale, *passes.reduce(partial(grams, True), added_by_place, exact))


def _uneven(df: int, scale: float, H: Numbers, J: Numbers) -> Covariance:
    """Where the density differs widely among the rows, in double-double."""
    least = SINGULAR * float(np.abs(rounded(H)).max())
    if not spectrum(H, least)[0][0] > least:
        return Covariance(NAME, df, math.nan, notes=(UNDEFINED,))
    result = orthogonalise(H)
    factor = result.recipes.T / np.sqrt(result.squares)
    inverse = factor @ factor.T
    middle = inverse @ J @ inverse
    covariance = Covariance(NAME, df, scale, middle, noise=SINGULAR * np.abs(rounded(middle)).max())
    if not covariance.is_definite:
        covariance.notes = (
            "Some rows scatter so much less than others that their variance is lost in rounding. "
            "Standard errors, tests and intervals that rest on it are NaN. Fit those rows apart.",
        )
    return covariance


def bandwidth(quantile: float, count: int) -> float:
    """Hall and Sheather's, halved until τ ± h are both quantiles."""
    normal = NormalDist()
    z = normal.inv_cdf(quantile)
    cubed = normal.inv_cdf(0.975) ** 2 * 1.5 * normal.pdf(z) ** 2 / (2 * z**2 + 1) / count
    width = math.cbrt(cubed)
    while width >= min(quantile, 1 - quantile):
        width /= 2
    return width


def _grams(
    basis: Basis, gap: Plane, unit: float, meeting: float, exact: bool, batch: Batch
) -> list[Numbers]:
    """A weight multiplies its whole row. Where the two fits meet or cross, the density is 0."""
    gaps, view = gap.residuals(batch), basis.view(batch.rows)
    weights = batch.rows.all_weights()
    densities = np.where(gaps > meeting, weights * (unit / gaps), 0.0)
    squares = weights**2 if batch.usable.counts is None else weights**2 / batch.usable.counts
    grams = (view.rows.gram(view.shift, each, exact) for each in (densities, squares))
    return [view.whitener.T @ gram @ view.whitener for gram in grams]
