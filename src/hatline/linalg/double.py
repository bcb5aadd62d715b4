"""Double-double arrays: each number is the unevaluated sum of two floats, good to 32 digits.

`Double` has the operators of an ndarray, so an algorithm written with them runs in either
precision.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

ROUNDING = 2.0**-53  # the largest relative error of one float64 operation
NEAR_ZERO = 1e-300  # stands in for a size of 0, and has a reciprocal that is finite


class Double:
    """An array of numbers high + low, where high is the nearest float64."""

    __slots__ = ("high", "low")
    __array_ufunc__ = None  # makes `ndarray + Double` call our reflected operators

    def __init__(self, high: Any, low: Any = None) -> None:
        self.high: Floats = np.asarray(high, dtype=np.float64)
        self.low: Floats = np.zeros_like(self.high) if low is None else np.asarray(low)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.high.shape

    @property
    def ndim(self) -> int:
        return self.high.ndim

    @property
    def T(self) -> Double:
        return Double(self.high.T, self.low.T)

    def swapaxes(self, first: int, second: int) -> Double:
        return Double(self.high.swapaxes(first, second), self.low.swapaxes(first, second))

    def copy(self) -> Double:
        return Double(self.high.copy(), self.low.copy())

    def diagonal(self) -> Double:
        return Double(self.high.diagonal(), self.low.diagonal())

    def __len__(self) -> int:
        return len(self.high)

    def __getitem__(self, index: Any) -> Double:
        return Double(self.high[index], self.low[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        exact = isinstance(value, Double)
        self.high[index], self.low[index] = (value.high, value.low) if exact else (value, 0.0)

    def __neg__(self) -> Double:
        return Double(-self.high, -self.low)

    def __add__(self, other: Any) -> Double:
        other = widened(other)
        total, error = two_sum(self.high, other.high)
        return Double(*two_sum(total, error + (self.low + other.low)))

    def __mul__(self, other: Any) -> Double:
        other = widened(other)
        product = self.high * other.high
        (a, b), (c, d) = _halves(self.high), _halves(other.high)
        error = ((a * c - product) + a * d + b * c) + b * d
        return Double(*two_sum(product, error + (self.high * other.low + self.low * other.high)))

    def __truediv__(self, other: Any) -> Double:
        other = widened(other)
        first = self.high / other.high
        return Double(*two_sum(first, (self - other * first).high / other.high))

    def __matmul__(self, right: Any) -> Double:
        other = widened(right)
        if self.ndim == 1:
            return (self[None] @ other)[0]
        if other.ndim == 1:
            return (other[None] @ self.T)[0]
        if len(other) == 1:
            return self * other
        # Slices are cut relative to the largest entry of a row, so even out the columns' units.
        units = exponent_above(np.abs(self.high).max(axis=0, initial=NEAR_ZERO))
        return _product(widened(scaled(self, -units)), widened(scaled(other, units[:, None])))

    def __sub__(self, other: Any) -> Double:
        return self + -widened(other)

    def __rsub__(self, other: Any) -> Double:
        return -self + widened(other)

    def __rtruediv__(self, other: Any) -> Double:
        return widened(other) / self

    def __rmatmul__(self, other: Any) -> Double:
        return widened(other) @ self

    __radd__ = __add__
    __rmul__ = __mul__


Numbers: TypeAlias = Floats | Double


def widened(values: Any) -> Double:
    return values if isinstance(values, Double) else Double(values)


def rounded(values: Numbers) -> Floats:
    return values.high if isinstance(values, Double) else values


def zeros(shape: int | tuple[int, ...], exact: bool) -> Numbers:
    return Double(np.zeros(shape)) if exact else np.zeros(shape)


def scaled(values: Numbers, exponent: Any) -> Numbers:
    """values × 2^exponent, which involves no rounding."""
    if isinstance(values, Double):
        return Double(np.ldexp(values.high, exponent), np.ldexp(values.low, exponent))
    result: Floats = np.ldexp(values, exponent)
    return result


def exponent_above(values: Any) -> Integers:
    """The least e with |value| < 2^e."""
    exponent: Integers = np.frexp(values)[1]
    return exponent


def cross_products(matrix: Numbers) -> Numbers:
    """matrixᵀ matrix."""
    return _product(matrix.T, matrix) if isinstance(matrix, Double) else matrix.T.dot(matrix)


def lengths(matrix: Floats) -> Floats:
    """The length of each row, even where its square would overflow or vanish."""
    if matrix.size < 1000:
        result: Floats = np.hypot.reduce(matrix, axis=-1, initial=0.0)
    else:
        largest = np.abs(matrix).max(axis=-1, initial=NEAR_ZERO, keepdims=True)
        unit = matrix / largest
        result = np.sqrt(np.vecdot(unit, unit)) * largest[..., 0]
    return result


def two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """a + b rounded, and exactly what the rounding lost (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def _halves(a: Floats) -> tuple[Floats, Floats]:
    """Two parts of 26 bits each, whose products are exact. Rounding the bits cannot overflow."""
    high = ((a.view(np.int64) + (1 << 26)) & -(1 << 27)).view(np.float64)
    return high, a - high


def _product(left: Double, right: Double) -> Double:
    """A matrix product from ordinary BLAS, by error-free splitting (Ozaki).

    Each factor is cut into slices so short that the sums of their products fit in a float64.
    Only products of order 2^(-3·bits), relative to the largest entries, are rounded.
    """
    bits = slice_bits(len(right))
    *others, right_exponent = _slices(right, bits, axis=0)
    result = Double(np.empty((len(left), right.shape[1])))
    step = max(2**15 // max(right.shape[1], 1), 32)  # so that the many terms stay small
    for rows in (slice(first, first + step) for first in range(0, len(left), step)):
        slices, rests, left_exponent = _slices(left[rows], bits, axis=1)
        total = Double(*product_of_slices(slices, rests[-1], *others))
        result[rows] = scaled(total, left_exponent + right_exponent)
    return result


def _slices(matrix: Double, bits: int, axis: int) -> tuple[Any, Any, Integers]:
    exponent = exponent_above(np.abs(matrix.high).max(axis=axis, keepdims=True, initial=0.0))
    return *cut(np.ldexp(matrix.high, -exponent), np.ldexp(matrix.low, -exponent), bits), exponent


# These, like `two_sum`, use only operators, so they serve the arrays of any library.


def slice_bits(terms: int) -> int:
    return (51 - terms.bit_length()) // 2


def cut(rest: Any, low: Any, bits: int) -> tuple[list[Any], list[Any]]:
    """Three slices of a matrix with entries below 1, and what is left before and after each."""
    slices, rests = [], [rest]
    for depth in (1, 2, 3):
        grid = 1.5 * 2.0 ** (52 - depth * bits)  # adding this rounds to a multiple of 2^-depth·bits
        slices.append((rest + grid) - grid)
        rest = rest - slices[-1]
        if depth == 2:
            rest, low = two_sum(rest, low)
        rests.append(rest + low)
    return slices, rests


def product_of_slices(left: Any, left_over: Any, right: Any, right_rests: Any) -> tuple[Any, Any]:
    """Its high and low parts."""
    (a0, a1, a2), (b0, b1, b2), (b, b12, b23, b3) = left, right, right_rests
    large, large_low = two_sum(a0 @ b0, a0 @ b1 + a1 @ b0)
    small, small_low = two_sum(
        a0 @ b2 + a1 @ b1 + a2 @ b0, a0 @ b3 + a1 @ b23 + a2 @ b12 + left_over @ b
    )
    total, error = two_sum(large, small)
    return two_sum(total, error + (large_low + small_low))
