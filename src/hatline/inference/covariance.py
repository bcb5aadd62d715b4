"""The covariance of the coefficients, held in the orthonormal basis where it is well scaled."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hatline.errors import HatlineError
from hatline.linalg.double import Double, Floats, Numbers, lengths, rounded
from hatline.solvers.basis import Basis, View
from hatline.solvers.least_squares import LeastSquares

if TYPE_CHECKING:
    from hatline.inference.satterthwaite import Satterthwaite

# Beside the largest variance, float64 holds fewer than 11 digits of one that is below this share,
FAINT = 1e-4
# and none of one that is below this.
LOST = 1e-13


@dataclass(slots=True)
class Covariance:
    """Cov(θ) = scale² middle. A variance that is negative, or only rounding, gives NaN."""

    name: str
    df: float  # of the t and F distributions; for CR2, of the F that tests all the slopes
    scale: float
    middle: Numbers | None = None  # None for the identity; a Double if some variances are faint
    notes: tuple[str, ...] = ()
    noise: float = 0.0  # the variance that rounding alone may have put in `middle`
    # For CR2: each coefficient's degrees of freedom, and unless saved, those of any combination.
    term_df: Floats | None = None
    shares: Satterthwaite | None = None

    def standard_errors(self, combinations: Floats) -> Floats:
        """Of each row times θ."""
        sizes = lengths(combinations)
        if self.middle is None:
            return self.scale * sizes
        units = combinations / np.where(sizes > 0, sizes, 1.0)[:, None]
        variances = np.vecdot(units @ rounded(self.middle), units)
        if (faint := variances < FAINT * self._largest).any():
            products = (units[faint] @ self.middle) * units[faint]
            variances[faint] = rounded(products @ np.ones(len(self.middle)))
        variances[(variances <= self._least) & (sizes > 0)] = np.nan
        errors: Floats = self.scale * sizes * np.sqrt(variances)
        return errors

    def errors_of_fit(self, view: View) -> Floats:
        """The standard error of each row's fitted value."""
        whitener = view.whitener
        squares = view.quadratic(whitener @ whitener.T)
        if self.middle is None:
            return self.scale * np.sqrt(np.maximum(squares, 0.0))
        variances = view.quadratic(whitener @ rounded(self.middle) @ whitener.T)
        errors: Floats = self.scale * np.sqrt(np.maximum(variances, 0.0))
        faint = np.flatnonzero(variances <= max(FAINT * self._largest, self._least) * squares)
        errors[faint] = self.standard_errors(view.rows.take(faint).times(view.shift, whitener))
        return errors

    def of_coefficients(self, basis: Basis) -> Floats:
        result = np.full((len(basis.kept),) * 2, np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            factor = self.scale * basis.to_coefficients
            left = factor if self.middle is None else factor @ self.middle
            result[np.ix_(basis.kept, basis.kept)] = rounded(left @ factor.T)
        undefined = np.isnan(basis.everywhere(self.standard_errors(basis.to_coefficients)))
        result[undefined] = result[:, undefined] = np.nan
        return result

    def df_of(self, combinations: Floats) -> Any:
        """The degrees of freedom of the t for each row times θ."""
        return self.df if self.term_df is None else self._shares.df(combinations[:, None])

    def test(self, directions: Floats, distances: Floats) -> tuple[float, float]:
        """The F of `wald`, and the degrees of freedom of its denominator."""
        df = self.df if self.term_df is None else float(self._shares.df(directions[None])[0])
        return self.wald(directions, distances) * self.shrinkage(len(distances), df), df

    def shrinkage(self, count: int, df: float) -> float:
        """CR2's joint tests are Hotelling's, whose F is smaller by this factor."""
        return 1.0 if self.term_df is None else df / (df + count - 1)

    @property
    def _shares(self) -> Satterthwaite:
        if self.shares is None:
            raise HatlineError(
                "With CR2 this has degrees of freedom of its own, from sums by cluster that a "
                "saved or pickled model does not keep. Fit it to the table again."
            )
        return self.shares

    def wald(self, directions: Floats, distances: Floats) -> float:
        """F for the hypothesis that orthonormal `directions` of θ are off by these distances."""
        if not (len(distances) and self.scale > 0):
            return math.nan
        distances = distances / self.scale
        if self.middle is not None:
            variances, axes = spectrum(directions @ self.middle @ directions.T, self._least)
            if variances[0] <= self._least:
                return math.nan
            distances = distances @ axes / np.sqrt(variances)
        length = float(lengths(distances))
        return length * length / len(distances)  # a power would raise where this is infinite

    @property
    def is_definite(self) -> bool:
        """Whether every combination of the coefficients has a variance."""
        return self.middle is None or bool(
            (spectrum(self.middle, self._least)[0] > self._least).all()
        )

    @property
    def _largest(self) -> float:
        return 1.0 if self.middle is None else float(np.abs(rounded(self.middle)).max(initial=0.0))

    @property
    def _least(self) -> float:
        share = LOST**2 / 100 if isinstance(self.middle, Double) else LOST
        return max(self.noise, share * self._largest)


def spectrum(matrix: Numbers, least: float) -> tuple[Floats, Floats]:
    """Eigenvalues in rising order, and their axes. Of a Double, the faint ones are accurate too.

    The faint axes span the right space even where their values are lost, so the matrix is
    projected onto them and solved again. That stops once any value is known to be under `least`.
    """
    values, axes = np.linalg.eigh(rounded(matrix))
    count = int(np.sum(values < FAINT * values.max(initial=0.0)))
    if (
        isinstance(matrix, Double)
        and count
        and values[-1] > least
        and values[0] > -LOST * values[-1]
    ):
        faint = axes[:, :count]
        values[:count], turn = spectrum(faint.T @ matrix @ faint, least)
        axes[:, :count] = faint @ turn
    return values, axes


def residual_deviation(fit: LeastSquares) -> float:
    df = fit.freedom.residual
    return fit.residual_length / math.sqrt(df) if df > 0 else math.nan


def classical(fit: LeastSquares) -> Covariance:
    return Covariance("classical", fit.freedom.residual, residual_deviation(fit))
