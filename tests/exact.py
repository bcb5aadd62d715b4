"""Least squares in rational arithmetic, as an oracle."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np


def rational(values):
    """An array of Fractions with exactly these values."""
    values = np.asarray(values)
    return np.array([Fraction(v) for v in values.ravel().tolist()], object).reshape(values.shape)


def root(square):
    """The square root as a float, even where the square is beyond the range of one."""
    half = (square.numerator.bit_length() - square.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(square / Fraction(4) ** half), half)


def gram_of(columns, weights=None):
    """ZᵀWZ. The sums are of whole numbers, which is far quicker than summing Fractions."""
    numerators, denominators = zip(*map(_over_one_denominator, columns), strict=True)
    w, unit = (1, 1) if weights is None else _over_one_denominator(weights)
    Z, denominators = np.array(numerators), np.array(denominators, object)
    return rational((Z * w) @ Z.T) / np.outer(denominators, denominators * unit)


@dataclass
class Solution:
    coef: np.ndarray  # of Fractions
    se: np.ndarray
    sigma: float
    left: list  # the length of what the earlier columns leave of each, the response last

    def errors(self, coef, se):
        """The worst of the coefficients, relative to max(|coef|, se), and of the errors."""
        sizes = np.maximum(abs(self.coef), rational(self.se))
        return (
            float((abs(rational(coef) - self.coef) / sizes).max()),
            float(abs(np.asarray(se) / self.se - 1).max()),
        )


def solve(gram, count):
    """Regress the last column on the others, by sweeping. Dependent columns divide by zero."""
    A, size, left = gram.copy(), len(gram) - 1, []
    for j in range(size):
        pivot, row = A[j, j], A[j].copy()
        left.append(root(pivot))
        A -= np.outer(row, row / pivot)
        A[j] = A[:, j] = row / pivot
        A[j, j] = -1 / pivot
    variance = A[-1, -1] / (count - size)
    se = np.array([root(-variance * A[j, j]) for j in range(size)])
    return Solution(A[-1, :-1], se, root(variance), [*left, root(A[-1, -1])])


def least_squares(columns, y, weights=None):
    return solve(gram_of([*columns, y], weights), len(y))


def _over_one_denominator(column):
    ratios = [value.as_integer_ratio() for value in np.asarray(column).tolist()]
    common = math.lcm(*{denominator for _, denominator in ratios})
    return np.array([top * (common // bottom) for top, bottom in ratios], object), common
