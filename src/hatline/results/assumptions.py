"""Tests of a fit's assumptions: the classical ones where they are valid, or else on its scores."""

import math
from functools import cached_property

import numpy as np

from hatline.inference.scores import Test, curve_test, neighbour_test, spread_test
from hatline.linalg.double import Integers
from hatline.results.diagnosis import DOUBT, Diagnosis

_NAMES = {
    "reset": "RESET test",
    "breusch_pagan": "Breusch-Pagan test",
    "durbin_watson": "Durbin-Watson test",
    "jarque_bera": "Jarque-Bera test",
}
SHARED = 1 / 3  # the share of neighbours within one cluster, above which rows lie in its order


class Assumptions:
    def __init__(self, diagnosis: Diagnosis) -> None:
        self.diagnosis, self.model = diagnosis, diagnosis.model
        self.rows = diagnosis.rows[diagnosis.rows.is_random]
        self.index = diagnosis.index[diagnosis.rows.is_random]
        self.scores = np.nan_to_num(diagnosis.scores[diagnosis.rows.is_random])

    def curve(self) -> Test:
        """With the standard errors' own view of which rows are independent. RESET has but one."""
        options, places = self.model.options, np.arange(len(self.scores))
        groupings: list[Integers | None] = [places]
        if not self.diagnosis.has_robust_errors:
            if self._classical:
                return self._classical["reset"]
            groupings = [None]
        elif options.cluster:
            labels = (self.rows.columns[name] for name in options.cluster)
            groupings = [np.unique(each, return_inverse=True)[1] for each in labels]
        elif options.cov == "HAC":
            groupings = [places // math.isqrt(len(places))]
        fitted, roots = self.index, self.rows.root_weight
        tests = (curve_test(self.scores, fitted, roots, groups) for groups in groupings)
        return max(tests, key=lambda test: test.p)

    def spread(self) -> Test:
        if self._classical:
            return self._classical["breusch_pagan"]
        known = ~np.isnan(self.diagnosis.scores[self.diagnosis.rows.is_random])
        if self.model.absorbed and not self.diagnosis.has_leverage:
            known[:] = False  # a level of few rows has small residuals, by an unknown amount
        return spread_test(self.scores[known], self.index[known])

    def neighbours(self) -> Test:
        previous = self.diagnosis.scores_of(self.rows.previous)
        return self._classical.get("durbin_watson") or neighbour_test(self.scores, previous)

    def normality(self) -> Test:
        return self._classical["jarque_bera"]

    def of_instruments(self) -> tuple[Test, Test]:
        """Whether least squares would differ, and whether the instruments agree."""
        *_, (_, *exogeneity), (_, *agreement) = zip(*self.model.checks().values(), strict=True)
        return Test("Wu-Hausman test", *exogeneity), Test("Sargan test", *agreement)

    def clusters_hold_neighbours(self) -> bool:
        """Whether neighbours share clusters, and show no likeness where they do not."""
        shares_cluster = self.rows.shares_cluster
        apart = np.where(shares_cluster, np.nan, self.diagnosis.scores_of(self.rows.previous))
        return shares_cluster.mean() > SHARED and not neighbour_test(self.scores, apart).p < DOUBT

    @cached_property
    def _classical(self) -> dict[str, Test]:
        """From all the rows. They are for least squares alone."""
        if self.diagnosis.family != "squares":
            return {}
        table = self.model.checks()
        return {
            name: Test(_NAMES[name], *rest) for name, *rest in zip(*table.values(), strict=True)
        }
