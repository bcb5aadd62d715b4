"""Sandwich covariances. In the basis the bread is the identity, which leaves only the meat:

the sum of products of the scores w r q, over single rows, neighbours, or whole clusters.
"""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.inference.covariance import Covariance, classical, residual_deviation
from hatline.inference.influence import leverage, weighted_rows, weights_of
from hatline.linalg.double import Floats, rounded
from hatline.options import Options
from hatline.passes.groups import Keys, distinct, groups_of, united
from hatline.passes.passes import Passes
from hatline.passes.serial import Serial
from hatline.solvers.normal_equations import LeastSquares
from hatline.sources.source import merged_pairwise


def sandwich(fit: LeastSquares, passes: Passes, options: Options) -> Covariance:
    plain, count, whitener = classical(fit), fit.freedom.observations, fit.basis.viewed_whitener
    if not plain.scale > 0:
        return replace(plain, name="clustered" if options.cluster else options.cov)
    if options.cluster:
        return _clustered(fit, passes, options.cluster)
    if options.cov == "HAC":
        lags = int(4 * (count / 100) ** (2 / 9)) if options.lags is None else options.lags
        if lags >= count:
            raise HatlineError(f"lags is {lags:,}, but there are only {count:,} rows. Use fewer.")
        meat = passes.sum(partial(_neighbours, fit, lags), fit.is_exact).total * count / plain.df
        return replace(plain, name=f"Newey-West ({counted(lags, 'lag')})", middle=meat)
    power = {"HC2": 1, "HC3": 2}.get(options.cov, 0)
    meat = passes.sum(partial(_single_rows, fit, power), fit.is_exact)
    if np.isnan(meat).any():
        note = (
            f"{options.cov} standard errors are undefined, because a row has leverage 1: it alone "
            "decides a coefficient. Use HC1, or merge the level that has only one row."
        )
        return Covariance(options.cov, plain.df, math.nan, notes=(note,))
    meat = whitener.T @ meat @ whitener * (count / plain.df if options.cov == "HC1" else 1)
    return replace(plain, name=options.cov, middle=meat)


def _pulls(fit: LeastSquares, batch: Batch) -> Floats:
    """w r / σ."""
    pulls: Floats = fit.plane.residuals(batch) * (weights_of(batch.rows) / residual_deviation(fit))
    return pulls


def _single_rows(fit: LeastSquares, power: int, batch: Batch) -> Floats:
    squares, view = _pulls(fit, batch) ** 2, fit.basis.view(batch.rows)
    if power:
        free = 1 - leverage(fit.basis, batch.rows)
        squares /= np.where(free > 0, free, np.nan) ** power
    return rounded(view.rows.gram(view.shift, squares))


def _neighbours(fit: LeastSquares, lags: int, batch: Batch) -> Serial:
    scores = (Q * residuals[:, None] for Q, residuals in weighted_rows(fit, batch.rows))
    parts = (Serial.of(partial(_bartlett, lags), lags, part) for part in scores)
    return merged_pairwise(parts, operator.add)


def _bartlett(lags: int, scores: Floats) -> Floats:
    """Two rows l apart share lags + 1 - l of the moving windows, which is their Bartlett weight."""
    totals = np.pad(scores, [(lags + 1, lags), (0, 0)]).cumsum(axis=0)
    windows: Floats = totals[lags + 1 :] - totals[: -lags - 1]
    return windows.T @ windows / (lags + 1)


@dataclass(slots=True)
class _Clusters:
    keys: Keys
    scores: Floats  # summed within each cluster

    def __add__(self, other: _Clusters) -> _Clusters:
        if not (len(self.scores) and len(other.scores)):
            return self if len(self.scores) else other
        keys, mine, theirs = united(self.keys, other.keys)
        scores = np.zeros((len(keys[0]), self.scores.shape[1]))
        scores[mine] = self.scores
        scores[theirs] += other.scores
        return _Clusters(keys, scores)

    def by(self, way: int) -> Floats:
        codes = distinct([self.keys[way]])[1]
        return np.array([np.bincount(codes, column) for column in self.scores.T], float).T


def _clustered(fit: LeastSquares, passes: Passes, names: tuple[str, ...]) -> Covariance:
    """Two ways add their meats, less that of the cells that both count."""
    cells, whitener = (
        passes.sum(partial(_cells, fit, names), fit.is_exact),
        fit.basis.viewed_whitener,
    )
    ways = [cells.scores] if len(names) == 1 else [cells.by(0), cells.by(1), cells.scores]
    plain, meat = classical(fit), np.zeros((fit.basis.rank,) * 2)
    for sign, name, sums in zip([1, 1, -1], [*names, ""], ways, strict=False):
        if len(sums) < 2:
            raise HatlineError(
                f"{quoted(name)} has only one cluster in the rows used, and standard errors need "
                "at least two. Cluster by another column."
            )
        scores = sums @ whitener
        meat += sign * len(sums) / (len(sums) - 1) * (scores.T @ scores)
    meat *= (fit.freedom.observations - 1) / plain.df
    counts = [f"{len(sums):,} of {quoted(name)}" for name, sums in zip(names, ways, strict=False)]
    df = min(map(len, ways)) - 1
    covariance = Covariance(f"clustered ({listed(counts)})", df, plain.scale, meat)
    if np.linalg.eigvalsh(meat).min(initial=1.0) <= 1e-12 * np.abs(meat).max(initial=0.0):
        covariance.notes = (
            "The clustered covariance is not positive definite, as with few clusters or a term "
            "for each. Standard errors and joint tests that it cannot support are NaN.",
        )
    return covariance


def _cells(fit: LeastSquares, names: tuple[str, ...], batch: Batch) -> _Clusters:
    keys, codes = groups_of([batch.usable.columns[name] for name in names])
    view = fit.basis.view(batch.rows)
    return _Clusters(keys, view.rows.grouped(view.shift, _pulls(fit, batch), codes, len(keys[0])))
