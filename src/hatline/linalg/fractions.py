"""Small matrices in exact fractions, for working that a reader can check by hand."""

from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from hatline.linalg.double import Floats

Values: TypeAlias = np.ndarray[Any, Any]  # of floats or of fractions

MOST_CHARACTERS = 8
SMALLEST, LARGEST = 1e-12, 1e12  # beyond these, a short number is a long fraction


def are_short(values: Floats) -> bool:
    """Whether all are decimals that a person might have typed."""
    return all(
        len(repr(value)) <= MOST_CHARACTERS and (value == 0 or SMALLEST < abs(value) < LARGEST)
        for value in values.ravel().tolist()
    )


def as_written(values: Floats) -> Values:
    """The decimals that the values print as, so that 0.1 is exactly a tenth."""
    fractions = [Fraction(repr(value)) for value in values.ravel().tolist()]
    return np.array(fractions, dtype=object).reshape(values.shape)


def inverse_and_determinant(matrix: Values) -> tuple[Values, Fraction]:
    """By Gauss-Jordan elimination. The determinant is the product of the pivots."""
    size, determinant = len(matrix), Fraction(1)
    work = np.hstack([matrix, np.eye(size, dtype=int).astype(object)])
    for j in range(size):
        pivot = j + int(np.argmax(work[j:, j] != 0))
        work[[j, pivot]] = work[[pivot, j]]
        determinant *= work[j, j] if pivot == j else -work[j, j]
        row = work[j] / work[j, j]
        work -= np.outer(work[:, j], row)
        work[j] = row
    return work[:, size:], determinant
