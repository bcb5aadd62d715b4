"""The linear program of a quantile fit on a few rows, which stand for all the others."""

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats, Mask

# Ties are broken as if each response had gained this much noise, far less than can be seen.
INFINITESIMAL = 1e-22


@dataclass(slots=True)
class Program:
    """Minimise Σ wᵢ ρ(rᵢ - qᵢ·θ) - pull·θ, where ρ(r) is τ r above zero and (τ - 1) r below."""

    quantile: float
    Q: Floats
    residuals: Floats  # in units of their typical size; exactly 0 where the row is on the plane
    noise: Floats
    weights: Floats
    pull: Floats  # Σ w ρ'(r) q over the rows that are not here
    tolerance: float  # a residual this small is a tie
    slack: float  # a pull this small is rounding


def untied(residuals: Floats, noise: Floats) -> Floats:
    return np.where(residuals == 0, INFINITESIMAL * noise, residuals)


def slopes(above: Mask, quantile: float) -> Floats:
    """ρ'(r), for rows above the plane and below it."""
    return above - (1.0 - quantile)


def check_loss(residuals: Floats, weights: Floats | None, quantile: float) -> float:
    """Σ w ρ(r). No term is negative, so nothing cancels."""
    pulls = slopes(residuals > 0, quantile)
    return float(residuals @ (pulls if weights is None else pulls * weights))
