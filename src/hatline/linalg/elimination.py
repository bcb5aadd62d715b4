"""Gram-Schmidt carried out on the moments: Gaussian elimination in the columns' own order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Mask, Numbers, rounded, zeros


@dataclass(slots=True)
class Orthogonal:
    """What the earlier columns leave of each column of Z."""

    recipes: Numbers  # row j is v with v[j] = 1, such that Z v is what they leave of column j
    squares: Floats  # ‖Z v‖², the pivots
    overlaps: Floats  # (Z v)ᵀ (the last column)
    kept: Mask  # False where later columns were not allowed to use it


def orthogonalise(
    gram: Numbers, is_negligible: Callable[[int, float, Floats], bool] | None = None
) -> Orthogonal:
    """Row-reduce [G | I] to [U | V], in the precision of G = ZᵀZ. No square root is taken.

    `is_negligible(j, square, recipe)` says whether to pass over column j.
    """
    size = len(gram)
    work: Any = zeros((size, 2 * size), not isinstance(gram, np.ndarray))
    work[:, :size] = gram
    high = rounded(work)
    high.reshape(-1)[size :: 2 * size + 1] = 1.0
    kept = np.ones(size, dtype=bool)

    def reduce(first: int, last: int) -> None:
        """Finish these rows, from which all earlier pivots have been eliminated."""
        if last - first == 1:
            if is_negligible and is_negligible(first, high[first, first], high[first, size:]):
                kept[first] = False
            return
        middle = (first + last) // 2
        reduce(first, middle)
        # Rows above `middle` are zero from column size + middle on, and spent before `middle`.
        pivots, squares = work[first:middle, middle : size + middle], work.diagonal()[first:middle]
        if is_negligible:
            pivots, squares = pivots[kept[first:middle]], squares[kept[first:middle]]
        if len(pivots):
            multipliers = pivots[:, : last - middle].T / squares
            work[middle:last, middle : size + middle] -= multipliers @ pivots
        reduce(middle, last)

    reduce(0, size)
    return Orthogonal(work[:, size:], high.diagonal(), high[:, size - 1], kept)
