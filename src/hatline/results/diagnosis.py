"""A fit's residuals, scaled and judged in the way that suits its method."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtri

from hatline.inference.influence import cooks_distance
from hatline.inference.scores import Test
from hatline.linalg.double import Floats, Integers, Mask, lengths
from hatline.results.highlights import Highlights, highlights_of, residuals_at
from hatline.results.model import Model
from hatline.solvers.huber import NORMAL_MEDIAN
from hatline.solvers.normal_equations import FEW_ROUNDINGS

DOUBT = 0.01  # several checks are made, so each is held to a stricter level than 5%
STRONG_COOK = 0.5  # Cook's distance at which a row is named
HIGH_LEVERAGE = 0.5  # the same for a quantile fit, which has no such distance
DISPUTED = 3  # standard errors between a slope and its resistant counterpart
MANY_TIES = 0.05  # as a share of the rows
ON_THE_FIT = 1e-9  # a residual this small beside the others is only rounding

Approach: TypeAlias = Literal[
    "squares", "resistant", "quantile", "penalised", "wide", "absorbed", "instruments", "unfinished"
]
_TEST_NAMES = {
    "reset": "RESET test",
    "breusch_pagan": "Breusch-Pagan test",
    "durbin_watson": "Durbin-Watson test",
    "jarque_bera": "Jarque-Bera test",
    "wu_hausman": "Wu-Hausman test",
    "sargan": "Sargan test",
}
_WITH_LEVERAGE = ("squares", "resistant", "quantile", "absorbed")


@dataclass(frozen=True)
class Diagnosis:
    model: Model
    approach: Approach
    rows: Highlights
    resistant: Model | None = None  # a fit of the same model that outliers cannot sway

    @property
    def quantile(self) -> float | None:
        """The quantile of the residuals that should be 0 everywhere, or None for their mean."""
        if self.approach in ("quantile", "resistant"):
            return self.model.options.quantile or 0.5
        return None

    @property
    def has_leverage(self) -> bool:
        return not np.isnan(self.rows.leverage).any()

    @cached_property
    def index(self) -> Floats:
        """The part of the fitted values that a right model's residuals have no pattern along.

        Absorbed effects would hide a pattern, and an endogenous predictor is meant to show one.
        """
        model, rows = self.model, self.rows
        index = rows.fitted - rows.effects if model.design.column_names else rows.fitted
        for first in model.first_stages:
            slope = model.coef[model.design.names.index(first.design.response)]
            index = index - np.nan_to_num(slope) * residuals_at(first, rows)
        return index

    @property
    def has_robust_errors(self) -> bool:
        """Whether the standard errors hold however the errors' spread varies."""
        options = self.model.options
        return options.cov != "classical" or bool(options.cluster) or options.loss == "mm"

    @property
    def may_be_logged(self) -> bool:
        """Whether the response is positive, and is not already transformed."""
        return not self.model.design.transforms_response and bool(self.rows.response.min() > 0)

    @cached_property
    def scale(self) -> float:
        """The residuals' standard deviation: the fit's own, or else from the sample."""
        if self.has_leverage and self.approach != "quantile":
            return self.model.sigma
        sample = self.rows.weighted[self.rows.is_random]
        typical = np.median(abs(sample - np.median(sample))) / NORMAL_MEDIAN
        if self.approach == "quantile" and typical:
            return float(typical)
        return float(lengths(sample)) / math.sqrt(len(sample))

    @cached_property
    def is_perfect(self) -> bool:
        """Whether the residuals are all 0, or only rounding."""
        sizes = abs(self.rows.fitted)
        return bool((abs(self.rows.residual) <= FEW_ROUNDINGS * (sizes + np.median(sizes))).all())

    @cached_property
    def scaled(self) -> Floats:
        """Each residual over its standard deviation. Least squares shrinks one of high leverage."""
        scaled: Floats = self.rows.weighted / (self.scale or math.nan)
        return scaled / self._root_freedom if self._is_shrunk else scaled

    @cached_property
    def scores(self) -> Floats:
        return self.scaled if self._is_shrunk else self.scores_of(self.rows.weighted)

    @cached_property
    def pulls(self) -> Floats:
        """The standardized residuals as the loss counts them."""
        return self.scores / self._root_freedom if self.approach == "resistant" else self.scaled

    @cached_property
    def distances(self) -> Floats:
        """Cook's, from the pulls, so that a row that the fit resists is not blamed."""
        return cooks_distance(self.pulls, self.rows.leverage, self.model.freedom.parameters)

    @cached_property
    def influential(self) -> Integers:
        """The places of the rows that the fit leans on, the strongest first."""
        if self.approach == "quantile":
            return _above(self.rows.leverage, HIGH_LEVERAGE)
        return _above(self.distances, STRONG_COOK)

    @property
    def decisive(self) -> Integers:
        """The places of the rows of leverage 1, which the fit must pass through."""
        return np.flatnonzero(self.rows.leverage == 1)

    @cached_property
    def disputed(self) -> int | None:
        """The slope that the resistant fit differs on most, if it differs by much."""
        if self.resistant is None:
            return None
        first, errors = int(self.model.design.intercept), self.model.se
        gaps = abs(self.resistant.coef - self.model.coef) / np.where(errors > 0, errors, np.nan)
        places = _above(gaps[first:], DISPUTED)
        return first + int(places[0]) if len(places) else None

    @cached_property
    def masked(self) -> Integers:
        """Rows that move a slope together, though each may hide the others from Cook's distance."""
        if self.resistant is None or self.disputed is None:
            return np.zeros(0, dtype=int)
        u = self.rows.root_weight * residuals_at(self.resistant, self.rows) / self.resistant.sigma
        places = np.flatnonzero(self.resistant.row_weights(u) == 0)
        return places[np.argsort(-(abs(u) * np.sqrt(self.rows.leverage))[places], kind="stable")]

    @cached_property
    def outliers(self) -> Integers:
        """Rows so far out that normal errors would give none, in all but 1% of such tables."""
        limit = -ndtri(DOUBT / 2 / self.model.nobs)
        if self.model.absorbed and not self.has_leverage:  # a level of many rows has the full σ
            limit *= self.model.sigma / self.scale
        return _above(abs(self.scaled), limit)

    @cached_property
    def on_the_fit(self) -> Mask:
        return abs(self.rows.weighted) <= ON_THE_FIT * self.scale

    @property
    def has_ties(self) -> bool:
        """Whether a quantile fit meets many more rows than the one for each coefficient."""
        sample = self.on_the_fit[self.rows.is_random]
        return bool(sample.sum() > self.model.freedom.parameters + MANY_TIES * len(sample))

    @cached_property
    def checks(self) -> dict[str, Test]:
        """The method's own tests, from all the rows."""
        if self.approach not in ("squares", "instruments"):
            return {}
        rows = zip(*self.model.checks().values(), strict=True)
        return {name: Test(_TEST_NAMES.get(name, name), *figures) for name, *figures in rows}

    @property
    def _is_shrunk(self) -> bool:
        return self.has_leverage and self.approach in ("squares", "absorbed")

    @property
    def _root_freedom(self) -> Floats:
        return np.sqrt(np.where(self.rows.leverage < 1, 1 - self.rows.leverage, np.nan))

    def scores_of(self, weighted: Floats) -> Floats:
        u: Floats = weighted / (self.scale or math.nan)
        if self.approach == "quantile":  # a row on the fit is on neither side
            sides = np.where(abs(u) > ON_THE_FIT, (self.quantile or 0.5) - (u < 0), 0.0)
            return np.where(np.isnan(u), np.nan, sides)
        return u * self.model.row_weights(u) if self.approach == "resistant" else u


def diagnosis_of(model: Model, resistant: Model | None = None) -> Diagnosis:
    approach = _approach_of(model)
    has_leverage = approach in _WITH_LEVERAGE
    if model.absorbed and not model.absorbed.gives_leverage:
        has_leverage = False
    rows = highlights_of(model, has_leverage)
    if approach == "resistant" and model.sigma > 0:  # a row that counts for nothing has no leverage
        is_rejected = model.row_weights(rows.weighted / model.sigma) == 0
        rows = replace(rows, leverage=np.where(is_rejected, 0.0, rows.leverage))
    return Diagnosis(model, approach, rows, resistant)


def _approach_of(model: Model) -> Approach:
    options = model.options
    if model.design.endogenous:
        return "instruments"
    if model.design.absorbed:
        return "absorbed"
    if options.is_quantile:
        return "quantile"
    if options.is_restrained:
        return "penalised"
    if model.base_fit is None:
        return "wide"
    if options.loss != "squared":
        return "resistant"
    return "squares" if model.estimate.figures.get("arrived", True) else "unfinished"


def _above(values: Floats, limit: float) -> Integers:
    places = np.flatnonzero(values > limit)
    return places[np.argsort(-values[places], kind="stable")]
