"""The linear program of a quantile fit on a few rows, which stand for all the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hatline.linalg.double import NEAR_ZERO, Floats, Mask

# Ties are broken as if each response had gained this much noise, far less than can be seen.
INFINITESIMAL = 1e-22
SLIGHT = 1e-11  # of one row's pull
MANY_ROWS = 1000  # beyond so many, the rounding of their summed pull grows, and SLIGHT with it
FARTHEST = 1e140  # in typical residuals: only a row's side matters there, and its square is finite
UNEVEN = 1e3  # by how much the weights along an axis may differ from their mean and be ignored


@dataclass
class Program:
    """Minimise Σ wᵢ ρ(rᵢ - qᵢ·θ) - pull·θ, where ρ(r) is τ r above zero and (τ - 1) r below."""

    quantile: float
    Q: Floats
    residuals: Floats  # in units of their typical size; exactly 0 where the row is on the plane
    noise: Floats
    weights: Floats
    pull: Floats  # Σ w ρ'(r) q over the rows that are not here
    slight: Floats  # along each axis, a pull that is far less than one row's, yet above rounding
    tolerance: float  # a residual this small is a tie

    @property
    def tilted_pull(self) -> Floats:
        """Of several best planes, a tilt picks the same one however the rows are ordered."""
        tilt: Floats = self.slight * np.cos(np.arange(len(self.pull)) + 0.5)
        return self.pull + tilt

    @cached_property
    def lengths(self) -> Floats:
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", self.Q, self.Q))
        return lengths


def slight_pulls(
    Q: Floats, weights: Floats, chances: Floats, mean_weight: float, count: int
) -> Floats:
    """A row pulls with w q, and the rows that an axis moves have w q² of about 1 / n."""
    along = np.full(Q.shape[1], mean_weight)
    if (weights != 1).any():
        leverages = (Q * np.sqrt(weights / chances)[:, None]) ** 2
        means = weights @ leverages / (leverages.sum(axis=0) + NEAR_ZERO)
        along = along.clip(means / UNEVEN, means * UNEVEN)
    pulls: Floats = SLIGHT * max(1.0, count / MANY_ROWS) * np.sqrt(along / count)
    return pulls


def in_units(residuals: Floats, unit: float) -> Floats:
    return (residuals / unit).clip(-FARTHEST, FARTHEST)


def untied(residuals: Floats, noise: Floats) -> Floats:
    return np.where(residuals == 0, INFINITESIMAL * noise, residuals)


def slopes(above: Mask, quantile: float) -> Floats:
    """ρ'(r), for rows above the plane and below it."""
    return above - (1.0 - quantile)


def check_loss(residuals: Floats, weights: Floats | None, quantile: float) -> float:
    """Σ w ρ(r). No term is negative, so nothing cancels."""
    pulls = slopes(residuals > 0, quantile)
    return float(residuals @ (pulls if weights is None else pulls * weights))
