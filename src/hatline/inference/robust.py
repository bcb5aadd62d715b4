"""Sandwich covariances. In the basis the bread is the identity, which leaves only the meat:

the sum of products of the scores w r q, over single rows, neighbours, or whole clusters.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from hatline.design.batch import Batch
from hatline.design.crossed import parts_of
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.inference.covariance import FAINT, Covariance, classical, residual_deviation
from hatline.inference.influence import leverage, weighted_rows, weights_of
from hatline.linalg.devices import DeviceMatrix
from hatline.linalg.double import (
    ROUNDING,
    Floats,
    Numbers,
    cross_products,
    lengths,
    rounded,
    widened,
)
from hatline.linalg.rows import Rows
from hatline.options import Options
from hatline.passes.groups import Keys, add_rows, distinct, groups_of, united
from hatline.passes.passes import Passes
from hatline.passes.resampling import at_least_two
from hatline.passes.serial import Serial
from hatline.solvers.least_squares import LeastSquares
from hatline.sources.source import merged_pairwise
from hatline.threads import one_blas_thread

# The meat in the basis, over σ². If the flag is set, it is summed in double-double.
Meat: TypeAlias = Callable[[bool], Numbers]
# A standard error counts as real once it is this many times the rounding found in the scores.
MARGIN = 30
MANY_CLUSTERS = 10_000  # BLAS would wake its threads for their products, and leave them spinning


def sandwich(fit: LeastSquares, passes: Passes, options: Options) -> Covariance:
    plain, count = classical(fit), fit.freedom.observations
    if not plain.scale > 0:
        return replace(plain, name="clustered" if options.cluster else options.cov)
    if options.cluster:
        return _clustered(fit, passes, options.cluster)
    if options.cov != "HAC":
        meat = partial(_meat_of_rows, fit, passes, options.cov)
        return from_meat(fit, passes, options.cov, plain.df, meat)
    lags = int(4 * (count / 100) ** (2 / 9)) if options.lags is None else options.lags
    if lags >= count:
        raise HatlineError(f"lags is {lags:,}, but there are only {count:,} rows. Use fewer.")
    name = f"Newey-West ({counted(lags, 'lag')})"
    return from_meat(fit, passes, name, plain.df, partial(_meat_of_neighbours, fit, passes, lags))


def from_meat(fit: LeastSquares, passes: Passes, name: str, df: float, meat: Meat) -> Covariance:
    """A meat with faint variances is summed again, to tell the small ones from mere rounding."""
    middle, scale = rounded(meat(False)), residual_deviation(fit)
    if np.isnan(middle).any():
        note = (
            f"{name} standard errors are undefined, because a row has leverage 1: it alone "
            "decides a coefficient. Use HC1, or merge the level that has only one row."
        )
        return Covariance(name, df, math.nan, notes=(note,))
    variances = np.linalg.eigvalsh(middle)
    largest = float(variances.max(initial=1.0))  # classical errors have variances of 1
    if (variances >= FAINT * largest).all():
        return Covariance(name, df, scale, middle)
    imbalance, skew = _rounding_in_scores(fit, passes)
    noise = (MARGIN * (imbalance + skew * math.sqrt(largest))) ** 2
    covariance = Covariance(name, df, scale, meat(True), noise=noise)
    if not covariance.is_definite:
        covariance.notes = (
            "The robust covariance is not positive definite, as with few clusters, a term for each "
            "cluster, or a level that is fitted exactly. Standard errors, tests and intervals "
            "whose variance is only rounding, or below zero, are NaN.",
        )
    return covariance


def summed_products(scores: Floats, exact: bool) -> Numbers:
    """scoresᵀ scores, for a matrix that may be very tall."""
    if not (exact or isinstance(scores, DeviceMatrix)):
        return cross_products(scores)
    size, width = scores.shape
    return Rows(size, width + 1, [scores]).gram(np.zeros(width + 1), None, exact)[1:, 1:]


def _rounding_in_scores(fit: LeastSquares, passes: Passes) -> tuple[float, float]:
    """How far the scores are from summing to 0, and how far the basis is from orthonormal."""
    probe = np.cos(np.arange(fit.basis.rank) + 0.5)
    total, image = passes.weighted_by_counts().sum(
        partial(_total_and_image, fit, probe), fit.is_exact
    )
    skew = lengths(image - probe) + 4 * ROUNDING * lengths(probe)
    return float(lengths(total)), float(skew)


def _total_and_image(fit: LeastSquares, probe: Floats, batch: Batch) -> Floats:
    """The sum of the scores, and QᵀWQ times the probe."""
    view = fit.basis.view(batch.rows)
    along = batch.rows.weighted(view.rows.times(view.shift, view.whitener @ probe))
    return np.array([view.transposed_times(_pulls(fit, batch)), view.transposed_times(along)])


def _pulls(fit: LeastSquares, batch: Batch) -> Floats:
    """w r / σ."""
    pulls: Floats = fit.plane.residuals(batch) * (weights_of(batch.rows) / residual_deviation(fit))
    return pulls


def _with_exact_residuals(fit: LeastSquares) -> LeastSquares:
    return replace(fit, plane=replace(fit.plane, direction=widened(fit.plane.direction)))


def _meat_of_rows(fit: LeastSquares, passes: Passes, kind: str, exact: bool) -> Numbers:
    fit = _with_exact_residuals(fit) if exact else fit
    power, whitener = {"HC2": 1, "HC3": 2}.get(kind, 0), fit.basis.viewed_whitener
    meat: Numbers = passes.weighted_by_counts().sum(
        partial(_single_rows, fit, power, exact), fit.is_exact
    )
    factor: float = fit.freedom.observations / fit.freedom.residual if kind == "HC1" else 1.0
    return whitener.T @ meat @ whitener * factor


def _single_rows(fit: LeastSquares, power: int, exact: bool, batch: Batch) -> Numbers:
    counts, batch = batch.usable.counts, batch.one_copy()
    squares, view = _pulls(fit, batch) ** 2, fit.basis.view(batch.rows)
    if counts is not None:
        squares *= counts
    if power:
        free = 1 - leverage(fit.basis, batch)
        squares /= np.where(free > 0, free, np.nan) ** power
    return view.rows.gram(view.shift, squares, exact)


def _meat_of_neighbours(fit: LeastSquares, passes: Passes, lags: int, exact: bool) -> Numbers:
    """Two rows l apart share lags + 1 - l of the moving windows, which is their Bartlett weight."""
    fit = _with_exact_residuals(fit) if exact else fit
    serial = partial(Serial.of, partial(_moving_windows, lags + 1, exact), lags)
    overhang = serial(np.zeros((lags, fit.basis.rank)))  # for the windows that pass either end
    within: Serial = passes.in_order().sum(partial(_neighbours, fit, serial), fit.is_exact)
    factor: float = fit.freedom.observations / fit.freedom.residual / (lags + 1)
    meat: Numbers = (overhang + within + overhang).total * factor
    return meat


def _neighbours(fit: LeastSquares, serial: Callable[[Floats], Serial], batch: Batch) -> Serial:
    scores = (
        Q * residuals[:, None] for Q, residuals in weighted_rows(fit, batch.rows, on_device=True)
    )
    return merged_pairwise(map(serial, scores), operator.add)


def _moving_windows(length: int, exact: bool, scores: Floats) -> Numbers:
    """Over every whole window among these rows, so that a shorter run costs nothing."""
    if len(scores) < length:
        return summed_products(scores[:0], exact)
    if isinstance(scores, DeviceMatrix):
        return summed_products(scores.moving_sums(length), exact)
    totals = scores.cumsum(axis=0)
    windows = totals[length - 1 :].copy(order="K")
    windows[1:] -= totals[:-length]
    return summed_products(windows, exact)


@dataclass(slots=True)
class ClusterSums:
    keys: Keys
    scores: Floats  # summed within each cluster
    split: int = 1  # how many of the keys belong to the first way of clustering

    def __add__(self, other: ClusterSums) -> ClusterSums:
        if not (len(self.scores) and len(other.scores)):
            return self if len(self.scores) else other
        keys, mine, theirs = united(self.keys, other.keys)
        scores = np.zeros((len(keys[0]), self.scores.shape[1]))
        if len(scores) == len(self.scores):
            scores += self.scores
        else:
            add_rows(scores, mine, self.scores)
        add_rows(scores, theirs, other.scores)
        return ClusterSums(keys, scores, self.split)

    def by(self, way: int) -> Floats:
        codes = distinct(self.keys[self.split :] if way else self.keys[: self.split])[1]
        return np.array([np.bincount(codes, column) for column in self.scores.T], float).T


def _clustered(fit: LeastSquares, passes: Passes, names: tuple[str, ...]) -> Covariance:
    cells = passes.weighted_by_counts().sum(partial(_cells, fit, names), fit.is_exact)
    ways = [cells.scores] if len(names) == 1 else [cells.by(0), cells.by(1), cells.scores]
    sizes = {n: at_least_two(len(sums), n) for n, sums in zip(names, ways, strict=False)}
    title = f"clustered ({listed([f'{size:,} of {quoted(n)}' for n, size in sizes.items()])})"
    meat = partial(_meat_of_clusters, fit, ways)
    with one_blas_thread() if len(cells.scores) > MANY_CLUSTERS else nullcontext():
        return from_meat(fit, passes, title, min(sizes.values()) - 1, meat)


def _meat_of_clusters(fit: LeastSquares, ways: list[Floats], exact: bool) -> Numbers:
    """Two ways add their meats, less that of the cells that both count."""
    meat: Numbers = np.zeros((fit.basis.rank,) * 2)
    for sign, sums in zip([1, 1, -1], ways, strict=False):
        products = summed_products(sums @ fit.basis.viewed_whitener, exact)
        meat = meat + products * (sign * len(sums) / (len(sums) - 1))
    return meat * float(fit.freedom.total(has_mean=True) / fit.freedom.between_clusters)


def _cells(fit: LeastSquares, names: tuple[str, ...], batch: Batch) -> ClusterSums:
    ways = [parts_of(batch.clusters(name)) for name in names]
    keys, codes = groups_of([part for way in ways for part in way], batch.rows.is_large)
    view = fit.basis.view(batch.rows)
    scores = view.rows.grouped(view.shift, _pulls(fit, batch), codes, len(keys[0]))
    return ClusterSums(keys, scores, len(ways[0]))
