"""Numbers that carry their derivative, so that computing an expression also differentiates it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.linalg.double import Double, Floats, Mask, rounded, widened


@dataclass(frozen=True, slots=True)
class Dual:
    """value + slope·ε, where ε² = 0. Either part may be float64 or double-double."""

    value: Any
    slope: Any

    __array_ufunc__ = None  # makes `ndarray + Dual` call our reflected operators

    def __neg__(self) -> Dual:
        return Dual(-self.value, -self.slope)

    def __add__(self, other: Any) -> Dual:
        if isinstance(other, Dual):
            return Dual(self.value + other.value, self.slope + other.slope)
        return Dual(self.value + other, self.slope)

    def __mul__(self, other: Any) -> Dual:
        if isinstance(other, Dual):
            slope = self.slope * other.value + self.value * other.slope
            return Dual(self.value * other.value, slope)
        return Dual(self.value * other, self.slope * other)

    def __truediv__(self, other: Any) -> Dual:
        if isinstance(other, Dual):
            ratio = self.value / other.value
            return Dual(ratio, (self.slope - ratio * other.slope) / other.value)
        return Dual(self.value / other, self.slope / other)

    def __sub__(self, other: Any) -> Dual:
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> Dual:
        return (-self).__add__(other)

    def __rtruediv__(self, other: Any) -> Dual:
        return lifted(other) / self

    __radd__ = __add__
    __rmul__ = __mul__


def lifted(x: Any) -> Dual:
    """Anything else is a constant."""
    return x if isinstance(x, Dual) else Dual(x, np.float64(0.0))


def plain(x: Any) -> Floats:
    """The value alone, in float64."""
    return rounded(x.value if isinstance(x, Dual) else x)


def in_float64(x: Any) -> Any:
    return Dual(rounded(x.value), rounded(x.slope)) if isinstance(x, Dual) else rounded(x)


def in_precision(x: Any, exact: bool) -> Any:
    """As double-double if `exact`, and otherwise as at least float64."""
    if isinstance(x, Dual):
        return Dual(in_precision(x.value, exact), in_precision(x.slope, exact))
    return widened(x) if exact or isinstance(x, Double) else x.astype(float, copy=False)


def combined(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """An operator on any two kinds of number. A Double would not know a Dual on its right."""
    return operation(lifted(left) if isinstance(right, Dual) else left, right)


def chosen(mask: Mask, first: Any, second: Any) -> Any:
    """np.where, for any two kinds of number."""
    if isinstance(first, Dual) or isinstance(second, Dual):
        a, b = lifted(first), lifted(second)
        return Dual(chosen(mask, a.value, b.value), chosen(mask, a.slope, b.slope))
    if isinstance(first, Double) or isinstance(second, Double):
        c, d = widened(first), widened(second)
        return Double(np.where(mask, c.high, d.high), np.where(mask, c.low, d.low))
    return np.where(mask, first, second)
