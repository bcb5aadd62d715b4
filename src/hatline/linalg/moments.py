"""The moments ZᵀWZ of Z = [1, X, Y]: all that least squares needs, and they add across blocks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hatline.linalg.batches import diagonal
from hatline.linalg.double import (
    ROUNDING,
    Double,
    Floats,
    Integers,
    Numbers,
    rounded,
    scaled,
    widened,
    zeros,
)

TINIEST = np.finfo(float).smallest_subnormal
SAFE_SQUARES = 1e-100, 1e100  # sums of squares within these leave room for all that follows
# The error of an entry of double-double moments, relative to the lengths of its two columns.
EXACT_ERROR = 1e-28
WIDEST_SPREAD = 1e280  # 2^50 times this does not overflow
NO_UNIT = -1100  # the exponent of a column of zeros, below that of any float64


@dataclass(slots=True)
class Moments:
    """gram[i, j] = Σ w zᵢ zⱼ, where zⱼ = (column j - shift[j]) / 2^exponents[j].

    For groups and windows each part ends in a batch axis, and there are no exponents.
    """

    count: Any
    shift: Floats
    gram: Numbers
    rounding_scale: Floats  # for each column, the sum of squares that its errors are relative to
    exponents: Integers | None = None  # None for zeros
    plain_error: Any = 1e-14  # of an entry summed in float64, relative to its columns' lengths
    grain: Floats | None = None  # with exact moments, each column's: see `typical.grain_of`

    @property
    def exact(self) -> bool:
        return isinstance(self.gram, Double)

    @property
    def units(self) -> Integers:
        return np.zeros(len(self.shift), np.int32) if self.exponents is None else self.exponents

    @property
    def scaled_shift(self) -> Floats:
        """The shift of each zⱼ, as a multiple of z₀."""
        if self.exponents is None:
            return self.shift
        shift: Floats = np.ldexp(self.shift, self.exponents[0] - self.exponents)
        return shift

    @property
    def total_weight(self) -> float:
        return float(np.ldexp(rounded(self.gram)[0, 0], 2 * self.units[0]))

    def means(self) -> Floats:
        sums = rounded(self.gram)[0]
        means: Floats = self.shift + np.ldexp(sums / sums[0], self.units - self.units[0])
        return means

    def centred(self, intercept: bool = True) -> Numbers:
        """The products of the columns about their means or, with no intercept, about zero."""
        if not intercept:
            return self.about(np.zeros_like(self.shift)).gram
        sums = self.gram[0]
        return self.gram - sums[:, None] * (sums / sums[0])

    def products(self, intercept: bool = True) -> Floats:
        """The same in the data's own units."""
        return rounded(scaled(self.centred(intercept), self.units + self.units[:, None]))

    def correlations(self, columns: Integers, intercept: bool) -> Floats:
        products = rounded(self.select(np.append(0, columns)).centred(intercept))[1:, 1:]
        roots = np.sqrt(products.diagonal())
        correlations: Floats = products / roots / roots[:, None]
        return correlations

    def centred_squares(self) -> Floats:
        """Σ w (zⱼ - its mean)²."""
        sums = self.gram[0]
        squares = rounded(diagonal(self.gram) - sums * sums / sums[0])
        return np.where(squares < 0, 0.0, squares)

    def raw_squares(self) -> Floats:
        """The sums of squares without the shift."""
        return self.centred_squares() + self._squares_of_means()

    def _squares_of_means(self) -> Floats:
        sums = rounded(self.gram)[0]
        squares: Floats = (sums + self.scaled_shift * sums[0]) ** 2 / sums[0]
        return squares

    def lengths(self) -> tuple[Floats, Floats]:
        """Of the columns in the data's own units: about their means, and about zero."""
        squares = self.centred_squares()
        spreads, sizes = np.sqrt(squares), np.sqrt(squares + self._squares_of_means())
        if self.exponents is None:
            return spreads, sizes
        return np.ldexp(spreads, self.exponents), np.ldexp(sizes, self.exponents)

    def scale(self, combinations: Numbers) -> Numbers:
        """Combinations of the columns of Z - shift, a row for each, as combinations of the zⱼ."""
        if self.exponents is None:
            return combinations
        return scaled(combinations, self.exponents.reshape(-1, *[1] * (combinations.ndim - 1)))

    def between(self, left: Numbers, right: Numbers) -> Floats:
        """The sums of products of two sets of combinations of the columns of Z - shift."""
        return rounded(self.scale(left).T @ self.gram @ self.scale(right))

    def about(self, shift: Floats) -> Moments:
        """The same moments about another point: each zⱼ gains a multiple δⱼ of z₀."""
        delta: Numbers = widened(self.shift) - shift if self.exact else self.shift - shift
        if self.exponents is not None:
            delta = scaled(delta, self.exponents[0] - self.exponents)
        # The product of two columns gains δⱼ hₖ + hⱼ δₖ, where h = Σ z z₀ + δ Σ z₀² / 2.
        change = delta[:, None] * (self.gram[0] + delta * (self.gram[0, 0] * 0.5))
        gram = change + change.swapaxes(0, 1)
        gram += self.gram
        scale = np.maximum(self.rounding_scale, diagonal(rounded(gram)))
        return Moments(self.count, shift, gram, scale, self.exponents, self.plain_error, self.grain)

    def widened(self) -> Moments:
        """In double-double, to be added to exact moments. Its rounding so far is remembered."""
        if self.exact:
            return self
        scale = self.rounding_scale * (self.plain_error / EXACT_ERROR)
        return replace(self, gram=widened(self.gram), rounding_scale=scale)

    def spread(self, places: Integers, width: int) -> Moments:
        """The moments of a wider matrix, whose other columns are zero."""

        def padded(values: Any, filler: float) -> Any:
            if values is None:
                return None
            result = np.full(width, filler, values.dtype)
            result[places] = values
            return result

        gram: Any = zeros((width, width), self.exact)
        gram[np.ix_(places, places)] = self.gram
        shift, scale = padded(self.shift, 0), padded(self.rounding_scale, 0)
        exponents, grain = padded(self.exponents, NO_UNIT), padded(self.grain, math.inf)
        return Moments(self.count, shift, gram, scale, exponents, self.plain_error, grain)

    def problems(self, which: Any) -> Moments:
        """Some of a batch."""
        parts: Any = self.count, self.shift, self.gram, self.rounding_scale
        count, shift, gram, scale = (part[..., which] for part in parts)
        grain = None if self.grain is None else self.grain[:, which]
        return Moments(count, shift, gram, scale, None, self.plain_error[which], grain)

    def select(self, columns: Integers) -> Moments:
        exponents = None if self.exponents is None else self.exponents[columns]
        grain = None if self.grain is None else self.grain[columns]
        gram = self.gram[np.ix_(columns, columns)]
        shift, scale = self.shift[columns], self.rounding_scale[columns]
        return Moments(self.count, shift, gram, scale, exponents, self.plain_error, grain)

    def __add__(self, other: Moments) -> Moments:
        if not (np.any(self.count) and np.any(other.count)):
            return self if np.any(self.count) else other
        if self.exponents is not None or other.exponents is not None:
            exponents = np.maximum(self.units, other.units)
            self, other = self.in_units(exponents), other.in_units(exponents)
        with np.errstate(all="ignore"):
            grain, apart = None, abs(self.shift - other.shift)
            if self.grain is not None or other.grain is not None:
                grains = [each for each in (self.grain, other.grain) if each is not None]
                step = apart * np.sqrt(min(self.total_weight, other.total_weight))
                grain = np.min([*grains, np.where(step > 0, step, math.inf)], axis=0)
            if (
                self.shift.ndim == 1
                and (is_copied := (self.rounding_scale == 0) & (apart > 0)).any()
            ):
                self = self.about(np.where(is_copied, coarse(self.shift, apart), self.shift))
            moved = other.about(self.shift)
            moved.gram += self.gram
            scale = self.rounding_scale + moved.rounding_scale
        error = np.hypot(np.maximum(self.plain_error, other.plain_error), ROUNDING)
        count = self.count + other.count
        return Moments(count, self.shift, moved.gram, scale, self.exponents, error, grain)

    def in_units(self, exponents: Integers) -> Moments:
        change = self.units - exponents
        gram = scaled(self.gram, change[:, None] + change)
        return replace(
            self,
            gram=gram,
            rounding_scale=np.ldexp(self.rounding_scale, 2 * change),
            exponents=exponents,
        )


def in_range(squares: Floats) -> bool:
    smallest, largest = SAFE_SQUARES
    values: list[float] = squares.tolist()
    return smallest < min(values, default=1) and sum(values) < largest  # which NaN fails


def coarse(values: Floats, spreads: Floats) -> Floats:
    """Rounded to a multiple of a power of two near an eighth of the spread, unless that is 0."""
    # A sum of about 2^52 units has no bits below one unit.
    lever = np.minimum(spreads, WIDEST_SPREAD) * (1.5 * 2.0**49)
    result: Floats = (values + lever) - lever
    return result
