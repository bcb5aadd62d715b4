"""The covariance of bootstrap draws; and the draws of least squares, many to a pass.

In the basis, a draw that takes row i cᵢ times moves θ by (Σ c w q qᵀ)⁻¹ Σ c w r q. Those sums are
the product of the counts with a matrix that is the same for every draw.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.errors import quoted
from hatline.inference.covariance import FAINT, Covariance, classical
from hatline.inference.influence import weighted_rows
from hatline.inference.robust import summed_products
from hatline.linalg.double import Floats, Integers, lengths, rounded
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.passes.resampling import MOST_TABLED, Resampling
from hatline.solvers.digits import PROMISED
from hatline.solvers.least_squares import LeastSquares
from hatline.threads import one_blas_thread

ABSENT = 1e-11  # a direction with less weight than this in a draw, where 1 is usual, has no rows
MOST_SUMS = 2**22  # over all the draws of one pass
MOST_SHARED_RANK = 64  # beyond it, a Gram matrix for each draw is as fast, and needs less memory
CHUNK_CELLS = 2**17  # of counts or products, which stay in cache


@dataclass
class Draws:
    """How far each draw moves θ. It does not move along a direction for which it has no rows."""

    moves: list[Floats] = field(default_factory=list)
    absences: Floats | float = 0.0  # the sum of the projections onto such directions
    incomplete: int = 0  # the draws that have any

    def add(self, move: Floats, absent: Floats) -> None:
        """The columns of `absent` are orthonormal."""
        if absent.size:
            move = move - absent @ (move @ absent)
            self.absences, self.incomplete = self.absences + absent @ absent.T, self.incomplete + 1
        self.moves.append(move)

    def covariance(self, resampling: Resampling, df: int, rounding: float) -> Covariance:
        """`rounding` is the largest move that may be nothing else."""
        name, notes, count = name_of(resampling), [], len(self.moves)
        df = df if resampling.cluster is None else resampling.count - 1
        if failed := resampling.draws - count:
            notes.append(f"{failed:,} of the draws could not be fitted, and were left out.")
        if count < 2:
            return Covariance(name, df, np.nan, notes=(*notes,))
        moves = np.array(self.moves)
        moves -= moves.mean(axis=0)
        if self.incomplete:
            notes.append(
                f"{self.incomplete:,} of the draws could not estimate some coefficient, as happens "
                "with a rare level. Its standard error rests on the other draws."
            )
            missed, axes = np.linalg.eigh(self.absences)
            moves = moves @ axes * np.sqrt(count / np.maximum(count - missed, 1)) @ axes.T
        scale = float(lengths(moves.ravel()) / np.sqrt(moves.size or 1)) or 1.0
        moves /= scale * np.sqrt(count - 1)
        variances = np.linalg.eigvalsh(rounded(middle := summed_products(moves, False)))
        if (variances < FAINT * variances.max(initial=0.0)).any():
            middle = summed_products(moves, True)
        covariance = Covariance(name, df, scale, middle, noise=max(rounding / scale, PROMISED) ** 2)
        if not covariance.is_definite:
            notes.append(
                "Some combinations of the coefficients are the same in every draw, as with few "
                "draws or clusters, a term for each cluster, or many ties. Standard errors, tests "
                "and intervals whose variance is only rounding are NaN."
            )
        return replace(covariance, notes=(*notes,))


def name_of(resampling: Resampling) -> str:
    cluster = resampling.cluster
    units = "rows" if cluster is None else f"{resampling.count:,} clusters of {quoted(cluster)}"
    return f"bootstrap ({resampling.draws:,} draws of {units})"


def bootstrap(fit: LeastSquares, passes: Passes, options: Options) -> Covariance:
    """Of least squares on columns that are the same in every draw."""
    resampling, plain, rank = Resampling.of(passes, options), classical(fit), fit.basis.rank
    if not (plain.scale > 0 and rank):
        return replace(plain, name=name_of(resampling))
    draws, step = Draws(), max(MOST_SUMS // (rank + 1) ** 2, 1)
    on_batch = _shared_sums if rank <= MOST_SHARED_RANK else _separate_sums
    passes = passes.weighted_by_counts() if resampling.cluster else passes.in_order()
    for first in range(0, resampling.draws, step):
        counts = resampling.counts(range(resampling.draws)[first : first + step])
        # The shared sums are many small products, for which BLAS's threads only wait.
        is_many = on_batch is _shared_sums and resampling.count > MOST_TABLED
        with one_blas_thread() if is_many else nullcontext():
            sums = passes.sum(partial(on_batch, fit, resampling, counts), fit.is_exact)
        sizes, axes = np.linalg.eigh(sums[:, :rank, :rank], "U")
        pulls = (sums[:, None, :rank, rank] @ axes)[:, 0] * plain.scale
        for size, axis, pull in zip(sizes, axes, pulls, strict=True):
            held = size > ABSENT
            draws.add(axis[:, held] @ (pull[held] / size[held]), axis[:, ~held])
    return draws.covariance(resampling, fit.freedom.residual, PROMISED * plain.scale)


def _shared_sums(
    fit: LeastSquares, resampling: Resampling, counts: Callable[[Integers], Floats], batch: Batch
) -> Floats:
    """For each draw, the upper half of the Gram matrix of √w [Q, r / σ]."""
    rows, units, width = batch.rows, resampling.units(batch.usable), fit.basis.rank + 1
    if resampling.cluster:  # so that each cluster's products can be summed first
        order = np.argsort(units, kind="stable")
        rows, units = rows.take(order), units[order]
    left, right = np.triu_indices(width)
    sums, start = np.zeros((len(left), counts(units[:0]).shape[1])), 0
    step = max(CHUNK_CELLS // max(sums.shape), 256)
    for Q, residuals in weighted_rows(fit, rows):
        columns = np.vstack([Q.T, residuals])
        for first in range(0, len(Q), step):
            part = columns[:, first : first + step]
            products, own = part[left] * part[right], units[start : start + part.shape[1]]
            if resampling.cluster:
                heads = np.flatnonzero(np.append(True, own[1:] != own[:-1]))
                products, own = np.add.reduceat(products, heads, axis=1), own[heads]
            sums += products @ counts(own)
            start += part.shape[1]
    grams = np.zeros((sums.shape[1], width, width))
    grams[:, left, right] = sums.T
    return grams


def _separate_sums(
    fit: LeastSquares, resampling: Resampling, counts: Callable[[Integers], Floats], batch: Batch
) -> Floats:
    """The same for many columns, by products that keep dummies sparse."""
    view, units, rank = fit.basis.view(batch.rows), resampling.units(batch.usable), fit.basis.rank
    residuals, grams = fit.plane.residuals(batch) / classical(fit).scale, []
    parts = np.array_split(units, len(units) // 4096 + 1)
    for column in np.vstack([counts(part).astype(np.uint8) for part in parts]).T:
        weights = batch.rows.weighted(column.astype(float))
        grams.append(gram := np.zeros((rank + 1, rank + 1)))
        gram[:rank, :rank] = view.gram(weights)
        gram[:rank, rank] = view.transposed_times(weights * residuals)
    return np.array(grams)
