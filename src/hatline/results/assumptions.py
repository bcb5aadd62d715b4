"""Tests of a fit's assumptions: the classical ones where they are valid, or else on its scores."""

import math

import numpy as np

from hatline.inference.scores import Test, curve_test, neighbour_test, spread_test
from hatline.linalg.double import Integers, Mask
from hatline.results.diagnosis import DOUBT, Diagnosis

SHARED = 1 / 3  # the share of neighbours within one cluster, above which rows lie in its order


def curve(diagnosis: Diagnosis) -> Test:
    """With the standard errors' own view of which rows are independent. RESET has but one."""
    if "reset" in diagnosis.checks and not diagnosis.has_robust_errors:
        return diagnosis.checks["reset"]
    options, tested = diagnosis.model.options, _tested(diagnosis)
    rows, places = diagnosis.rows[tested], np.arange(tested.sum())
    groupings: list[Integers | None] = [places if diagnosis.has_robust_errors else None]
    if options.cluster:
        groupings = [np.unique(rows.columns[n], return_inverse=True)[1] for n in options.cluster]
    elif options.cov == "HAC":
        groupings = [places // math.isqrt(len(places) + 1)]
    scores, index = diagnosis.scores[tested], diagnosis.index[tested]
    tests = (curve_test(scores, index, rows.root_weight, groups) for groups in groupings)
    return max(tests, key=lambda test: test.p)


def spread(diagnosis: Diagnosis) -> Test:
    if classical := diagnosis.checks.get("breusch_pagan"):
        return classical
    tested = _tested(diagnosis)
    if diagnosis.model.absorbed and not diagnosis.has_leverage:
        tested[:] = False  # a level of few rows has small residuals, by an unknown amount
    return spread_test(diagnosis.scores[tested], diagnosis.index[tested])


def neighbours(diagnosis: Diagnosis) -> Test:
    return diagnosis.checks.get("durbin_watson") or _neighbours(diagnosis, _tested(diagnosis))


def clusters_hold_neighbours(diagnosis: Diagnosis) -> bool:
    """Whether neighbours share clusters, and show no likeness where they do not."""
    shares_cluster = diagnosis.rows.shares_cluster
    apart = _neighbours(diagnosis, _tested(diagnosis) & ~shares_cluster)
    return shares_cluster[diagnosis.rows.is_random].mean() > SHARED and not apart.p < DOUBT


def _neighbours(diagnosis: Diagnosis, tested: Mask) -> Test:
    previous = diagnosis.scores_of(diagnosis.rows.previous[tested])
    return neighbour_test(diagnosis.scores[tested], previous)


def _tested(diagnosis: Diagnosis) -> Mask:
    return diagnosis.rows.is_random & np.isfinite(diagnosis.scores)
