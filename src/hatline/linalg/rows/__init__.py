"""A block of the matrix Z = [1, X, Y], and its products.

Each product subtracts a `shift` from the columns as it reads them, so nothing is copied whole.
A large job runs compiled kernels. A small one forms the matrix and calls BLAS, and so never
waits for Numba.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hatline.linalg import kernels
from hatline.linalg.double import Floats, Integers, Numbers
from hatline.linalg.rows import blas, compiled
from hatline.linalg.rows.cells import Cells, Sparse

__all__ = ["Rows", "Sparse"]


class Rows(Cells):
    __slots__ = ()

    @property
    def compiled(self) -> bool:
        """Whether kernels should run on these rows."""
        return self.is_large and kernels.usable()

    @property
    def longest_run(self) -> int:
        """The most additions in a row that go into an entry of the plain `gram`."""
        if not self.compiled:
            return 400  # BLAS sums a few hundred rows at a time
        dense_columns = self.width if self.places is None else len(self.places)
        return 64 if dense_columns < compiled.WIDE_COLUMNS else 192

    def gram(self, shift: Floats, weights: Floats | None, exact: bool = False) -> Numbers:
        """(Z - shift)ᵀ W (Z - shift), for weights that are not negative."""
        gram: Numbers = self._products().gram(self, shift, weights, exact)
        return gram

    def times(self, shift: Floats, factor: Numbers) -> Floats:
        """(Z - shift) factor, for a vector or a matrix. Rounded only once if that is a Double."""
        product: Floats = self._products().times(self, shift, factor)
        return product

    def transposed_times(self, shift: Floats, vector: Floats) -> Floats:
        """(Z - shift)ᵀ vector."""
        product: Floats = self._products().transposed_times(self, shift, vector)
        return product

    def grouped(self, shift: Floats, vector: Floats, groups: Integers, count: int) -> Floats:
        """(Z - shift)ᵀ vector within each group, as a row for each."""
        sums: Floats = self._products().grouped(self, shift, vector, groups, count)
        return sums

    def less_effects(
        self, shift: Floats, effects: Sequence[Numbers], codes: Sequence[Integers]
    ) -> Numbers:
        """Z - shift without its ones, less a row of each of `effects`, in their precision."""
        within: Numbers = self._products().less_effects(self, shift, effects, codes)
        return within

    def quadratic(self, shift: Floats, form: Floats) -> Floats:
        """zᵀ form z for each row z of Z - shift. The form is symmetric."""
        values: Floats = self._products().quadratic(self, shift, form)
        return values

    def for_kernels(self, shift: Floats) -> tuple[Integers, Floats, Integers, Any]:
        """The table of dense columns, their shifts and places, and the sparse entries."""
        return compiled.arguments(self, shift)

    def _products(self) -> Any:
        return compiled if self.compiled else blas
