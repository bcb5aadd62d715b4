"""Checks that suit any loss, on a sample of rows. They look at each row's score: how hard it pulls.

A fit's scores average 0 wherever one looks, if the model is right. For least squares a score is
the residual; for a quantile it is the residual's side of the fit; for Huber, the clipped residual.
"""

import math
from typing import NamedTuple

import numpy as np

from hatline.inference.distributions import chi_square_p_value
from hatline.linalg.double import Floats, Integers

DEPENDENT = 1e-6  # a column with less than this share of its length left over adds nothing


class Test(NamedTuple):
    name: str
    statistic: float = math.nan
    p: float = math.nan


def curve_test(scores: Floats, fitted: Floats, roots: Floats, groups: Integers | None) -> Test:
    """Do the scores bend with the fitted values? Ranks keep a far row from deciding that."""
    name, rank = "score test for a curve", _ranks(fitted)
    if not len(scores):
        return Test(name)
    line = np.column_stack([np.ones(len(fitted)), fitted - fitted.mean()])
    curves = np.column_stack([rank**2, rank**3, rank])
    found = _score_test(scores, line * roots[:, None], curves * roots[:, None], groups)
    return Test(name, *found)


def spread_test(scores: Floats, fitted: Floats) -> Test:
    """Does the size of the scores change with the fitted values?"""
    name, rank = "score test for the spread", _ranks(fitted)
    if not len(scores):
        return Test(name)
    found = _score_test(abs(scores), np.ones((len(rank), 1)), np.column_stack([rank, rank**2]))
    return Test(name, *found)


def neighbour_test(scores: Floats, previous: Floats) -> Test:
    """The correlation of each score with the one before, and p for its being above 0."""
    name, known = "correlation of neighbouring scores", ~np.isnan(scores + previous)
    if known.sum() < 3:
        return Test(name)
    later, earlier = (each[known] - each[known].mean() for each in (scores, previous))
    products = later * earlier
    if not products.any():
        return Test(name)
    correlation = products.sum() / np.linalg.norm(later) / np.linalg.norm(earlier)
    z = products.sum() / np.linalg.norm(products)
    return Test(name, correlation, math.erfc(z / math.sqrt(2)) / 2)


def _score_test(
    scores: Floats, known: Floats, added: Floats, groups: Integers | None = None
) -> tuple[float, float]:
    """χ² for whether `added` explains the scores, after `known`.

    With `groups`, the scores may differ in variance, and be related within a group.
    """
    span = _orthonormal(_unit_columns(known))
    scores, added = (each - span @ (span.T @ each) for each in map(_unit_columns, (scores, added)))
    added = _orthonormal(added)
    if not added.shape[1] or np.linalg.norm(scores) < DEPENDENT:
        return math.nan, math.nan
    if groups is None:
        statistic = len(scores) * np.sum((scores @ added) ** 2) / (scores @ scores)
    else:
        # With a row of S for each group's sums, 1ᵀS (SᵀS)⁻¹ Sᵀ1 is the ones' projection on S.
        sums = np.array([np.bincount(groups, scores * column) for column in added.T], float).T
        statistic = np.sum(_orthonormal(_unit_columns(sums)).sum(axis=0) ** 2)
    return float(statistic), chi_square_p_value(float(statistic), added.shape[1])


def _ranks(values: Floats) -> Floats:
    """From -1 to 1, with ties alike."""
    ordered = np.sort(values)
    below, up_to = np.searchsorted(ordered, values), np.searchsorted(ordered, values, "right")
    return (below + up_to) / len(values) - 1


def _unit_columns(matrix: Floats) -> Floats:
    largest = abs(matrix).max(axis=0)
    matrix = matrix / np.where(largest > 0, largest, 1.0)  # so that no square overflows
    unit: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1.0)
    return unit


def _orthonormal(matrix: Floats) -> Floats:
    vectors, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    return vectors[:, sizes > DEPENDENT]
