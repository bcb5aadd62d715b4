"""The covariance of the MM-estimate, as in R's lmrob (Croux, Dhaene and Hoorelbeke's).

It is a sandwich that allows for heteroskedasticity and for the error in the scale. A row's
influence on θ / scale is H⁻¹ (ψ q - a (ρ - its mean)), where ψ is the slope of the efficient loss,
ρ is the resistant loss at the S-estimate, and a is how the pull changes with the scale.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.inference.covariance import LOST, Covariance
from hatline.inference.influence import weights_of
from hatline.linalg.double import Floats
from hatline.passes.merging import Additive
from hatline.passes.passes import Passes
from hatline.solvers.mm.bisquare import EFFICIENT, RESISTANT, closeness, loss_and_slope
from hatline.solvers.mm.search import MM

NAME = "asymptotic sandwich"
LIMIT = 0.5  # the mean of ρ in a large sample


@dataclass(slots=True)
class SandwichSums(Additive):
    """q stands for √w q."""

    curvature: Floats  # H = Σ ψ' q qᵀ
    meat: Floats  # Σ ψ² q qᵀ
    stretch: Floats  # Σ ψ' u q
    overlap: Floats  # Σ ψ ρ q
    resistant: Floats  # Σ ρ², and Σ u ρ'(u)
    loss: float  # the efficient one
    rejected: int  # the rows beyond its cutoff


def sums_at(best: MM, passes: Passes) -> SandwichSums:
    return passes.sum(partial(_sums, best), best.fit.basis.exact or best.plane.exact)


def covariance_of(best: MM, sums: SandwichSums) -> Covariance:
    count, df = best.fit.freedom.observations, best.fit.freedom.residual
    bends = np.linalg.eigvalsh(sums.curvature)
    if not (bends > LOST * bends.max(initial=0.0)).all():
        note = "Standard errors are undefined: too few rows are near the fit to hold it in place."
        return Covariance(NAME, df, math.nan, notes=(note,))
    squares, slope = sums.resistant
    a, inverse = sums.stretch / slope, np.linalg.inv(sums.curvature)
    meat = sums.meat - np.outer(a, sums.overlap) - np.outer(sums.overlap, a)
    # R centres ρ at its limit. Where that gives a negative variance, its actual mean is used.
    for centre in (LIMIT, LIMIT * df / count):
        middle = inverse @ (meat + (squares - count * centre**2) * np.outer(a, a)) @ inverse
        if (covariance := Covariance(NAME, df, best.scale, middle)).is_definite:
            return covariance
    covariance.notes = (
        "Some coefficient rests on one row alone, or on rows that scatter far less than others. "
        "Standard errors, tests and intervals whose variance is only rounding are NaN.",
    )
    return covariance


def _sums(best: MM, batch: Batch) -> SandwichSums:
    view, weights = best.fit.basis.view(batch.rows), weights_of(batch.rows)
    u, resistant = (
        batch.rows.root_weighted(plane.residuals(batch)) / best.scale
        for plane in (best.plane, best.resistant_plane)
    )
    close, (rho, slope) = closeness(u, EFFICIENT), loss_and_slope(closeness(resistant, RESISTANT))
    u, squares = u.clip(-EFFICIENT, EFFICIENT), close * close
    psi, relief = u * squares, 4 * (close - squares)
    return SandwichSums(
        view.gram(squares * weights) - view.gram(relief * weights),
        view.gram(psi * psi * weights),
        view.transposed_times(batch.rows.root_weighted((squares - relief) * u)),
        view.transposed_times(batch.rows.root_weighted(psi * rho)),
        np.array([rho @ rho, slope.sum()]),
        float(loss_and_slope(close)[0].sum()),
        len(u) - int(np.count_nonzero(close)),
    )
