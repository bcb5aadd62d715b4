"""Gram-Schmidt carried out on the moments: Gaussian elimination in the columns' own order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from hatline.linalg.batches import diagonal, product
from hatline.linalg.double import Floats, Mask, Numbers, rounded, zeros

FEW_ROWS = 8  # are cleared one pivot at a time; more are halved, and cleared by matrix products
# Given j, the squared length of what is left of column j, and its recipe: whether to pass over it.
Rule: TypeAlias = Callable[[int, Any, Floats], Any]


@dataclass(slots=True)
class Orthogonal:
    """What the earlier columns leave of each column of Z. Each part may end in a batch axis."""

    recipes: Numbers  # row j is v with v[j] = 1, such that Z v is what they leave of column j
    squares: Floats  # ‖Z v‖², the pivots
    upper: Floats  # row j is (Z v)ᵀZ, from column j on
    kept: Mask  # False where later columns were not allowed to use it

    @property
    def overlaps(self) -> Floats:
        """(Z v)ᵀ times the last column."""
        return self.upper[:, -1]


def orthogonalise(
    gram: Numbers, is_negligible: Rule | None = None, responses: int = 0
) -> Orthogonal:
    """Row-reduce [G | I] to [U | V], in the precision of G = ZᵀZ. No square root is taken.

    The last `responses` columns are cleared of those before them, but not of each other.
    """
    size, batch = len(gram), gram.shape[2:]
    work: Any = zeros((size, 2 * size, *batch), not isinstance(gram, np.ndarray))
    work[:, :size] = gram
    high = rounded(work)
    high.reshape(2 * size * size, *batch)[size :: 2 * size + 1] = 1.0
    kept = np.empty((size, *batch), bool)
    kept.fill(True)
    _Elimination(work, kept, is_negligible).finish(0, size - responses, size)
    return Orthogonal(work[:, size:], diagonal(high), high[:, :size], kept)


@dataclass(slots=True)
class _Elimination:
    work: Any  # from [G | I] to [U | V]
    kept: Mask
    is_negligible: Rule | None
    passed_over: int = -1  # the last pivot that was, in any problem

    def clear(self, first: int, middle: int, last: int) -> None:
        """Take the pivots from `first` up to `middle` out of the rows from there up to `last`."""
        work, size = self.work, len(self.kept)
        # The pivots' rows are zero from column size + middle on, and spent before `middle`.
        pivots = work[first:middle, middle : size + middle]
        squares = diagonal(work[first:middle, first:middle])
        overlaps = pivots[:, : last - middle].swapaxes(0, 1)
        if self.passed_over >= first:
            if not (used := self.kept[first:middle]).any():
                return
            overlaps, squares = overlaps * used, squares * used + ~used
        work[middle:last, middle : size + middle] -= product(overlaps / squares, pivots)

    def finish(self, first: int, last: int, end: int) -> None:
        """Finish these rows, already cleared of earlier pivots, and clear those on up to `end`."""
        work, high, rule = self.work, rounded(self.work), self.is_negligible
        is_simple = work is high and work.ndim == 2  # one problem, in float64
        if last - first > (FEW_ROWS if is_simple else 1):
            middle = (first + last) // 2
            self.finish(first, middle, middle)
            self.clear(first, middle, end)
            self.finish(middle, last, end)
            return
        for j in range(first, last):
            if rule and np.count_nonzero(verdict := rule(j, high[j, j], high[j, len(high) :])):
                self.kept[j], self.passed_over = np.logical_not(verdict), j
            if j + 1 == end:
                continue
            if is_simple and self.passed_over < 0:  # with less slicing, for a small fit's sake
                row, below = work[j], work[j + 1 : end]
                below -= (row[j + 1 : end, None] / row[j, ...]).dot(row[None])
            else:
                self.clear(j, j + 1, end)
