"""CR2: Bell and McCaffrey's clustered covariance, which stays unbiased when clusters are few.

A fit shrinks a cluster's residuals r by I - Q Qᵀ, where Q is the cluster's rows of the basis.
CR2 undoes that with the matrix's inverse root. Since Qᵀ (I - Q Qᵀ)^(-1/2) = (I - QᵀQ)^(-1/2) Qᵀ,
each cluster needs only its moments QᵀQ and Qᵀr, however many rows it has.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.errors import HatlineError, counted, quoted, setting
from hatline.inference.covariance import Covariance, classical
from hatline.inference.influence import weighted_rows
from hatline.inference.robust import ClusterSums, from_meat, summed_products
from hatline.inference.satterthwaite import Satterthwaite
from hatline.linalg.double import Floats
from hatline.passes.groups import groups_of
from hatline.passes.passes import Passes
from hatline.passes.resampling import at_least_two
from hatline.solvers.least_squares import LeastSquares

MOST_CELLS = 2**26  # clusters × columns²
CHUNK_CELLS = 2**20
DECIDED = 1e-10  # a direction with less of its leverage left than this belongs to one cluster


def cr2(fit: LeastSquares, passes: Passes, cluster: str) -> Covariance:
    rank = fit.basis.rank
    if not (plain := classical(fit)).scale > 0 or not rank:
        return replace(plain, name="CR2")
    moments = passes.weighted_by_counts().sum(partial(_moments, fit, cluster), fit.is_exact).scores
    count, width = at_least_two(len(moments), cluster), round(moments.shape[1] ** 0.5)
    _check_size(count, width)
    moments = moments.reshape(count, width, width)
    leverages, axes = np.linalg.eigh(moments[:, :-1, :-1])
    free = 1 - leverages
    roots = np.where(free > DECIDED, np.maximum(free, DECIDED) ** -0.5, 0.0)

    def of_leverages(values: Floats) -> Floats:
        """The function of QᵀQ with these eigenvalues, in the columns that have coefficients."""
        columns: Floats = (axes * values[:, None]) @ axes[:, :rank].mT
        return columns

    scores = (moments[:, -1:, :-1] @ of_leverages(roots))[:, 0]
    shares = Satterthwaite(
        of_leverages(leverages * (free > DECIDED))[:, :rank], of_leverages(leverages * roots)
    )
    df = float(shares.df(np.eye(rank)[None, passes.design.intercept :])[0])
    name = f"CR2 ({count:,} of {quoted(cluster)})"
    covariance = from_meat(fit, passes, name, df, partial(summed_products, scores))
    term_df = fit.basis.everywhere(shares.df(fit.basis.to_coefficients[:, None]))
    return replace(covariance, term_df=term_df, shares=shares)


def _moments(fit: LeastSquares, cluster: str, batch: Batch) -> ClusterSums:
    """Of √w [Q, a basis of the absorbed effects, r / σ], for each cluster."""
    keys, codes = groups_of([batch.clusters(cluster)], batch.rows.is_large)
    effects = batch.absorbed.basis if batch.absorbed else lambda rows: np.empty((len(rows), 0))
    width = fit.basis.rank + effects(np.empty(0, int)).shape[1] + 1
    _check_size(len(keys[0]), width)
    moments, order = np.zeros((len(keys[0]), width, width)), np.argsort(codes, kind="stable")
    for rows in np.array_split(order, len(order) * width // CHUNK_CELLS + 1):
        part = batch.rows.take(rows)
        Q, residuals = map(np.concatenate, zip(*weighted_rows(fit, part), strict=True))
        absorbed = part.root_weighted(effects(rows).T).T
        present, starts = np.unique(codes[rows], return_index=True)
        runs = np.split(np.column_stack([Q, absorbed, residuals]), starts[1:])
        for code, run in zip(present.tolist(), runs, strict=False):
            moments[code] += run.T @ run
    return ClusterSums(keys, moments.reshape(-1, width**2))


def _check_size(count: int, width: int) -> None:
    if count * width**2 > MOST_CELLS:
        raise HatlineError(
            f"CR2 needs a square matrix of {counted(width, 'column')}, for the coefficients and "
            f"any absorbed levels, in each of {count:,} clusters or more. That is past the limit "
            f"of {MOST_CELLS:,} cells. Leave out {setting('cov', 'CR2')}: with many clusters of "
            "like size, the usual clustered errors are nearly the same."
        )
