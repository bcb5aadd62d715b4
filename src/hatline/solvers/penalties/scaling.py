"""The coordinates u in which every column has unit variance, and the penalties in them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hatline.design.columns import ONES, PREDICTORS, RESPONSE, Columns
from hatline.linalg.double import (
    ROUNDING,
    Double,
    Floats,
    Integers,
    Mask,
    Numbers,
    rounded,
    scaled,
    widened,
)
from hatline.solvers.normal_equations import FEW_ROUNDINGS
from hatline.solvers.plane import Plane

# A column whose spread is this many times the usual step between its values is all one huge row.
SWAMPED = 1e7
# A column this many times larger than most is as good as unpenalised: its l₂ is 1e-14 of theirs.
# Where columns are scaled by their penalties it counts as no larger, lest it swamp the others.
LARGEST_REACH = 1e7
LOPSIDED = 1e8  # the mean weight over the usual one, where a few rows have nearly all of it
SLIGHT = 1e-6  # an l₂ that changes little but how ties are broken
STIFFEST = 1e100  # a larger l₂ counts as this, since its column adds nothing to the fit either way


class Penalty(NamedTuple):
    ridge: float
    lasso: float
    nonnegative: bool = False
    response: int = 0  # which one it is for

    @property
    def is_signed(self) -> bool:
        """Whether the signs of the slopes matter, so that some are exactly 0."""
        return bool(self.lasso or self.nonnegative)


class Restraint(NamedTuple):
    """A penalty as it falls on each of u."""

    l1: Floats
    l2: Floats
    nonnegative: bool

    @property
    def is_signed(self) -> bool:
        return self.nonnegative or bool(self.l1.any())

    @property
    def has_ridge(self) -> bool:
        """Enough of one that many more slopes than rows may be kept."""
        return bool(self.l2.max(initial=0.0) > SLIGHT)


@dataclass(slots=True)
class Scaling:
    """The columns of Z - shift are measured in units of 2^units, so that no square overflows."""

    columns: Columns
    standardize: bool
    shift: Floats
    units: Integers
    means: Numbers  # zeros without an intercept
    spreads: Floats  # the root mean squares about those; 1 where there is none
    usable: Mask  # False where there is none
    sizes: Floats  # the spreads in the data's units
    ratios: Floats  # for each predictor, what u is multiplied by before it is penalised
    is_lopsided: bool  # whether a few rows have nearly all the weight

    @classmethod
    def of(
        cls,
        columns: Columns,
        standardize: bool,
        shift: Floats,
        units: Integers,
        means: Numbers,
        variances: Floats,
        raw_squares: Floats,
        evenness: float = 1.0,
    ) -> Scaling:
        """From each column's mean, its variance and its mean square without the shift.

        A column is constant if its rows differ only by rounding. Where a few rows have nearly all
        the weight, the others show less: `evenness` is the usual weight over the mean.
        """
        varies = variances > (4 * ROUNDING) ** 2 * evenness * raw_squares
        usable = varies if columns.intercept else raw_squares > 0
        spreads = np.sqrt(np.where(usable, variances if columns.intercept else raw_squares, 1.0))
        sizes = np.where(usable, np.ldexp(spreads, units), 1.0)
        ratios = np.where(varies, np.sqrt(variances) / spreads, 1.0) if standardize else 1 / sizes
        if not columns.intercept:
            shift, means = np.zeros(columns.width), means * 0.0
        ratios = ratios[columns.predictors]
        return cls(
            columns,
            standardize,
            shift,
            units,
            means,
            spreads,
            usable,
            sizes,
            ratios,
            evenness * LOPSIDED < 1,
        )

    @property
    def roundings(self) -> Floats:
        """How much of each predictor's spread may be rounding, for its distance from zero."""
        shares = FEW_ROUNDINGS * self.usable * abs(self.shift) / self.sizes
        return shares[self.columns.predictors]

    def size_of(self, response: int) -> float:
        return float(self.sizes[self.columns.input_count + response])

    @property
    def unscaled_means(self) -> Floats:
        """Those of Z - shift, in the data's units."""
        means: Floats = np.ldexp(rounded(self.means), self.units)
        return means

    def restraint(self, penalty: Penalty, chosen: Any = slice(None)) -> Restraint:
        ratios = self.ratios[chosen]
        l1 = penalty.lasso * ratios / self.size_of(penalty.response)
        return Restraint(
            l1, np.minimum((penalty.ridge**0.5 * ratios) ** 2, STIFFEST), penalty.nonnegative
        )

    def largest_lasso(self, pulls: Floats, response: int) -> float:
        """The least penalty that keeps every slope at 0, given b."""
        return float((abs(pulls) / self.ratios).max(initial=0.0) * self.size_of(response))

    def strengths(self, pulls: Floats, penalty: Penalty) -> Floats:
        """For each slope at 0, the least lasso that would hold it there."""
        strengths: Floats = (pulls if penalty.nonnegative else abs(pulls)) / self.ratios
        return strengths * self.size_of(penalty.response)

    def cost(self, slopes: Floats, penalty: Penalty) -> float:
        """The penalties on these slopes, which are in the data's units."""
        sized = slopes * (self.ratios * self.sizes[self.columns.predictors])
        ridge, lasso = penalty.ridge, penalty.lasso
        return float((lasso and lasso * abs(sized).sum()) + (ridge and ridge / 2 * sized @ sized))

    def stiffened(self, plane: Plane, ridge: float) -> Plane:
        """With each slope whose l₂ counted as `STIFFEST` shrunk to what its true l₂ gives."""
        if ridge**0.5 * self.ratios.max(initial=0.0) <= STIFFEST**0.5:
            return plane
        roots, direction = (
            np.minimum(STIFFEST**0.5 / ridge**0.5 / self.ratios, 1.0),
            plane.direction.copy(),
        )
        direction[PREDICTORS] = direction[PREDICTORS] * roots * roots
        return Plane(plane.shift, direction)

    def plane(self, u: Numbers, response: int) -> Plane:
        """In [1, X, y], for one solution; or with a row of directions for each row of them."""
        own, slopes = self.columns.with_response(response), self.columns.predictors
        spreads, means, units = self.spreads[own], self.means[own], self.units[own]
        direction: Any = np.ones((*u.shape[:-1], len(own)))
        direction = widened(direction) if isinstance(means, Double) else direction
        direction[..., slopes] = -u * (spreads[RESPONSE] / spreads[slopes])
        direction[..., ONES] = 0.0
        direction[..., ONES] = -(direction @ means)
        return Plane(self.shift[own], scaled(direction, units[RESPONSE] - units))
