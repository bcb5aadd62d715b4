"""Notes on clustered errors that another way of fitting would make more trustworthy."""

from collections.abc import Iterator

import numpy as np

from hatline.design.columns import ONES
from hatline.errors import quoted, setting
from hatline.linalg.double import rounded
from hatline.results.model import Model

FEW_CLUSTERS = 30  # with fewer, the usual clustered tests reject too often
MANY_DUMMIES = 10
NO_VARIANCE = 1e-12  # beside 1 for classical errors


def cluster_advice(model: Model) -> Iterator[str]:
    options, covariance = model.options, model.covariance
    if not options.cluster or options.cov in ("CR2", "bootstrap") or covariance.middle is None:
        return
    if len(options.cluster) == 1 and (count := covariance.df + 1) < FEW_CLUSTERS:
        yield (
            f"With only {count:.0f} clusters, these standard errors tend to be too small and the "
            f"intervals too narrow. {setting('cov', 'CR2')} corrects for that."
        )
    for term, columns in model.design.terms.items():
        is_factor = term in model.design.base_levels
        if is_factor and len(columns) >= MANY_DUMMIES and _are_nested(model, columns):
            yield (
                f"The {len(columns):,} dummies of {quoted(term)} are nested in the clusters, so "
                "their own standard errors mean little, and counting them inflates the others. "
                f'Absorb them as fixed effects, which is faster too: "... | {term}".'
            )


def _are_nested(model: Model, columns: range) -> bool:
    """A level's residuals sum to 0. If they are all in one cluster, its dummy has no score."""
    fit, middle = model.least_squares, model.covariance.middle
    assert middle is not None
    tried = np.unique(np.linspace(columns[0], columns[-1], MANY_DUMMIES).astype(int))
    dummies = np.zeros((model.design.width, len(tried)))
    dummies[tried, range(len(tried))], dummies[ONES] = 1.0, fit.basis.shift[tried]
    rows = fit.projected(dummies)
    variances = np.vecdot(rows @ rounded(middle), rows)
    return bool((abs(variances) <= NO_VARIANCE * np.vecdot(rows, rows)).all())
