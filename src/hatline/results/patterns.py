"""The lines and marks that help the eye to find a pattern in a fit's residuals."""

import math

import numpy as np
from scipy.special import ndtri

from hatline.inference.influence import cooks_distance
from hatline.linalg.double import Floats, Integers
from hatline.results.diagnosis import STRONG_COOK, Diagnosis
from hatline.results.highlights import EXTREMES

ROWS_A_BIN = 10  # at the median; a bin for another quantile has as many rows beyond the fit


def strong_pulls(diagnosis: Diagnosis, highest: float) -> tuple[Floats, Floats]:
    """Leverages up to the highest, and at each the pull that makes a row influential."""
    leverages = np.linspace(0, highest, 200)[1:]
    unit = cooks_distance(np.ones(1), leverages, diagnosis.model.freedom.parameters)
    return leverages, np.sqrt(STRONG_COOK / unit)


def _bins(diagnosis: Diagnosis) -> list[Integers]:
    """The places of the random rows, in runs of like fitted values. Too few rows make none."""
    places = np.flatnonzero(diagnosis.rows.is_random)
    places = places[np.argsort(diagnosis.index[places], kind="stable")]
    tail = min(diagnosis.quantile or 0.5, 1 - (diagnosis.quantile or 0.5))
    count = min(int(2 * tail * len(places) / ROWS_A_BIN), 4 + int(len(places) ** 0.3))
    return np.array_split(places, count) if count else []


def local_levels(diagnosis: Diagnosis) -> Floats:
    """For each bin, its fitted value, and the mean or the quantile of its residuals."""
    fitted, weighted, quantile = diagnosis.index, diagnosis.rows.weighted, diagnosis.quantile
    levels = [
        (np.median(fitted[each]), np.quantile(weighted[each], quantile))
        if quantile
        else (fitted[each].mean(), weighted[each].mean())
        for each in _bins(diagnosis)
    ]
    return np.array(levels).reshape(-1, 2)


def shares_below(diagnosis: Diagnosis) -> Floats:
    """For each bin: its fitted value, the shares of its rows below the fit and not above it,
    and how far chance moves such a share in 95% of bins."""
    rows, quantile, found = diagnosis.rows, diagnosis.quantile or 0.5, []
    below = (rows.residual < 0) & ~diagnosis.on_the_fit
    for each in _bins(diagnosis) or [np.flatnonzero(rows.is_random)]:
        chance = ndtri(0.975) * math.sqrt(quantile * (1 - quantile) / len(each))
        shares = below[each].mean(), (below | diagnosis.on_the_fit)[each].mean()
        found.append((np.median(rows.fitted[each]), *shares, chance))
    return np.array(found)


def normal_quantiles(diagnosis: Diagnosis) -> tuple[Integers, Floats]:
    """The places of rows in order of their scaled residuals, and where normal errors would be.

    In a sample, the most extreme rows have their exact ranks among all the rows.
    """
    order = np.argsort(diagnosis.scaled)[: np.count_nonzero(~np.isnan(diagnosis.scaled))]
    middle = order[diagnosis.rows.is_random[order]]
    normal = ndtri((np.arange(len(middle)) + 0.5) / max(len(middle), 1))
    if diagnosis.rows.is_random.all() or len(order) < 2 * EXTREMES:
        return middle, normal
    tail = ndtri((np.arange(EXTREMES) + 0.5) / diagnosis.model.nobs)
    inner = abs(normal) < -tail[-1]
    places = np.hstack([order[:EXTREMES], middle[inner], order[-EXTREMES:]])
    return places, np.hstack([tail, normal[inner], -tail[::-1]])
