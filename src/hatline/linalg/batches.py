"""Matrices with a batch axis last, so that one piece of code serves one problem or a million.

Indexing and arithmetic already ignore a trailing axis. These are the operations that do not.
"""

from typing import Any

import numpy as np

from hatline.linalg.double import Double, Integers


def diagonal(matrix: Any) -> Any:
    if matrix.ndim == 2:
        return matrix.diagonal()
    places = np.arange(len(matrix))
    return matrix[places, places]


def product(left: Any, right: Any) -> Any:
    """The matrix product for each problem."""
    if left.ndim == 2:
        return left @ right
    if left.shape[1] == 1:
        return left * right
    if isinstance(left, Double) or isinstance(right, Double):
        first, *others = (left[:, k, None] * right[k] for k in range(len(right)))
        return sum(others, first)
    return np.einsum("ikb,kjb->ijb", left, right)


def combination(weights: Any, matrix: Any) -> Any:
    """The vector times the matrix, for each problem."""
    if weights.ndim > 1:
        return product(weights[None], matrix)[0]
    is_plain = type(weights) is type(matrix) is np.ndarray
    return weights.dot(matrix) if is_plain else weights @ matrix  # the method is quicker to call


def inner(left: Any, right: Any) -> Any:
    """The inner product of two vectors, for each problem."""
    return float(left.dot(right)) if left.ndim == 1 else np.einsum("ib,ib->b", left, right)


def row_squares(matrix: Any) -> Any:
    """Each row's sum of squares."""
    if matrix.ndim == 2:
        return np.vecdot(matrix, matrix)
    return np.einsum("ijb,ijb->ib", matrix, matrix)


def as_slice(places: Integers) -> Any:
    """Ascending places, as a slice if they have no gap, since indexing by that copies nothing."""
    is_run = len(places) and places[-1] - places[0] + 1 == len(places)
    return slice(places[0], places[-1] + 1) if is_run else places
