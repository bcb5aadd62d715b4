"""The covariance of the coefficients, held in the orthonormal basis where it is well scaled."""

import math
from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats, lengths
from hatline.solvers.basis import Basis
from hatline.solvers.normal_equations import LeastSquares


@dataclass(slots=True)
class Covariance:
    """Cov(θ) = scale² middle."""

    name: str
    df: float  # of the t and F distributions
    scale: float
    middle: Floats | None = None  # None for the identity
    notes: tuple[str, ...] = ()

    def standard_errors(self, combinations: Floats) -> Floats:
        """Of each row times θ."""
        sizes = lengths(combinations)
        if self.middle is None:
            return self.scale * sizes
        units = combinations / np.where(sizes > 0, sizes, 1.0)[:, None]
        return self.scale * sizes * self.roots(np.vecdot(units @ self.middle, units))

    def roots(self, variances: Floats) -> Floats:
        """A variance below zero by more than rounding, as two-way clusters allow, is NaN."""
        rounding = 1e-14 * (1.0 if self.middle is None else np.abs(self.middle).max(initial=0.0))
        return np.where(variances < -rounding, np.nan, np.sqrt(np.maximum(variances, 0.0)))

    def of_coefficients(self, basis: Basis) -> Floats:
        result = np.full((len(basis.kept),) * 2, np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            factor = self.scale * basis.to_coefficients
            left = factor if self.middle is None else factor @ self.middle
            result[np.ix_(basis.kept, basis.kept)] = left @ factor.T
        return result

    def wald(self, directions: Floats, distances: Floats) -> float:
        """F for the hypothesis that orthonormal `directions` of θ are off by these distances."""
        if not (len(distances) and self.scale > 0):
            return math.nan
        distances = distances / self.scale
        if self.middle is not None:
            variances, axes = np.linalg.eigh(directions @ self.middle @ directions.T)
            if variances[0] <= 1e-12 * np.abs(self.middle).max():
                return math.nan
            distances = distances @ axes / np.sqrt(variances)
        return float(lengths(distances)) ** 2 / len(distances)


def residual_deviation(fit: LeastSquares) -> float:
    df = fit.freedom.residual
    return fit.residual_length / math.sqrt(df) if df > 0 else math.nan


def classical(fit: LeastSquares) -> Covariance:
    return Covariance("classical", fit.freedom.residual, residual_deviation(fit))
