"""Degrees of freedom for CR2, which differ from one combination of the coefficients to the next.

If the errors were independent and normal, a CR2 variance would be a quadratic form in them, with a
matrix P that has an entry for each two clusters. Satterthwaite matches its mean and variance with
a scaled χ². For a joint test each entry is a small matrix, and the match is with Hotelling's T²
(Pustejovsky and Tipton's HTZ test).
"""

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import Floats

CHUNK_CELLS = 2**20
MOST_PRODUCTS = 2e11  # a joint test that would take more has no degrees of freedom, and is NaN
LEAST_MEAN = 1e-12  # beside 1 for the usual combination: a variance with less is 0 by construction


@dataclass
class Satterthwaite:
    """For directions U of θ, P[g, g] = Uᵀ own[g] U, and P[g, h] = -(shared[g] U)ᵀ shared[h] U."""

    own: Floats
    shared: Floats

    def df(self, sets: Floats) -> Floats:
        """The denominator's degrees of freedom, for each set of directions, a row for each."""
        (clusters, width, _), count = self.shared.shape, sets.shape[1]
        if not 0 < count < clusters or clusters * (count * width) ** 2 > MOST_PRODUCTS:
            return np.full(len(sets), np.nan)
        step = CHUNK_CELLS // ((clusters + width) * width * count) + 1
        with np.errstate(all="ignore"):
            parts = [self._df(sets[start : start + step]) for start in range(0, len(sets), step)]
        return np.concatenate([np.empty(0), *parts])

    def _df(self, sets: Floats) -> Floats:
        size, count, _ = sets.shape
        units = np.nan_to_num(sets / abs(sets).max(axis=2, keepdims=True)).mT
        means, axes = np.linalg.eigh(units.mT @ self.own.sum(axis=0) @ units)
        # Now the variances have a mean of I. The axes are: set, cluster, and a matrix.
        units = (units @ axes / np.sqrt(means)[:, None])[:, None]
        shared = self.shared @ units
        spread = _spread(units.mT @ self.own @ units) - _spread(shared.mT @ shared)
        # The sum over all g and h, in an order that never forms P.
        side_by_side = shared.reshape(size, len(self.own), -1)
        for s in range(count):
            sums = (shared[..., s].mT @ side_by_side).reshape(size, -1, shared.shape[2], count)
            spread += (sums * (sums + sums.swapaxes(1, 2))).sum(axis=(1, 2, 3))
        df = count * (count + 1) / spread - count + 1
        return np.where((means[:, 0] > LEAST_MEAN) & (df > 0), df, np.nan)


def _spread(blocks: Floats) -> Floats:
    """Σ tr(P P) + (tr P)² over the clusters, for symmetric blocks."""
    spread: Floats = ((blocks**2).sum(axis=(2, 3)) + blocks.trace(axis1=2, axis2=3) ** 2).sum(
        axis=1
    )
    return spread
