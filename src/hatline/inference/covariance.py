"""The covariance of the coefficients, held in the orthonormal basis where it is well scaled."""

import math
from dataclasses import dataclass

import numpy as np

from hatline.numerics.double import Floats, lengths
from hatline.solvers.basis import Basis
from hatline.solvers.normal_equations import LeastSquares


@dataclass(slots=True)
class Covariance:
    """Cov(θ) = scale² I."""

    name: str
    df: float  # of the t and F distributions
    scale: float

    def standard_errors(self, combinations: Floats) -> Floats:
        """Of each row times θ."""
        return self.scale * lengths(combinations)

    def of_coefficients(self, basis: Basis) -> Floats:
        result = np.full((len(basis.kept),) * 2, np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            factor = self.scale * basis.to_coefficients
            result[np.ix_(basis.kept, basis.kept)] = factor @ factor.T
        return result

    def wald(self, directions: Floats, distances: Floats) -> float:
        """F for the hypothesis that orthonormal `directions` of θ are off by these distances."""
        if not (len(distances) and self.scale > 0):
            return math.nan
        return float(lengths(distances / self.scale)) ** 2 / len(distances)


def residual_deviation(fit: LeastSquares) -> float:
    df = fit.moments.count - fit.basis.rank
    return fit.residual_length / math.sqrt(df) if df > 0 else math.nan


def classical(fit: LeastSquares) -> Covariance:
    return Covariance("classical", fit.moments.count - fit.basis.rank, residual_deviation(fit))
