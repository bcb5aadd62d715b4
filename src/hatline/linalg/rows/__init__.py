"""A block of the matrix Z = [1, X, Y], and its products.

Each product subtracts a `shift` from the columns as it reads them, so nothing is copied whole.
A large job runs compiled kernels. A small one forms the matrix and calls BLAS, and so never
waits for Numba. Where X is on a device, its own library does the work there.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hatline.linalg import kernels
from hatline.linalg.double import Floats, Integers, Numbers
from hatline.linalg.rows import blas, compiled, device
from hatline.linalg.rows.cells import Cells, Sparse

__all__ = ["Rows", "Sparse"]


class Rows(Cells):
    __slots__ = ()

    @property
    def compiled(self) -> bool:
        """Whether kernels should run on these rows."""
        return self.is_large and not self.device and kernels.usable()

    @property
    def longest_run(self) -> float:
        """The most additions in a row that go into an entry of the plain `gram`."""
        if self.device:
            return device.run_length(self.width) + device.MOST_RUNS
        return compiled.longest_run(self) if self.compiled else blas.LONGEST_RUN

    def gram(self, shift: Floats, weights: Floats | None, exact: bool = False) -> Numbers:
        """(Z - shift)ᵀ W (Z - shift), for weights that are not negative."""
        gram: Numbers = self._product("gram", shift, weights, exact)
        return gram

    def times(self, shift: Floats, factor: Numbers) -> Floats:
        """(Z - shift) factor, for a vector or a matrix. Rounded only once if that is a Double."""
        product: Floats = self._product("times", shift, factor)
        return product

    def combined(self, shift: Floats, factor: Numbers) -> Rows:
        """The rows of [1, (Z - shift) factor], which stay where these are."""
        X = self._product("combined" if self.device else "times", shift, factor)
        return Rows(self.size, 1 + X.shape[1], [X], self.weights, self.is_large)

    def transposed_times(self, shift: Floats, vector: Floats) -> Floats:
        """(Z - shift)ᵀ vector, or that for each row of a matrix."""
        product: Floats = self._product("transposed_times", shift, vector)
        return product

    def grouped(self, shift: Floats, vector: Floats, groups: Integers, count: int) -> Floats:
        """(Z - shift)ᵀ vector within each group, as a row for each."""
        sums: Floats = self._product("grouped", shift, vector, groups, count)
        return sums

    def less_effects(
        self, shift: Floats, effects: Sequence[Numbers], codes: Sequence[Integers]
    ) -> Numbers:
        """Z - shift without its ones, less a row of each of `effects`, in their precision."""
        within: Numbers = self._product("less_effects", shift, effects, codes)
        return within

    def quadratic(self, shift: Floats, form: Floats) -> Floats:
        """zᵀ form z for each row z of Z - shift. The form is symmetric."""
        values: Floats = self._product("quadratic", shift, form)
        return values

    def for_kernels(self, shift: Floats) -> tuple[Integers, Floats, Integers, Any]:
        """The table of dense columns, their shifts and places, and the sparse entries."""
        return compiled.arguments(self, shift)

    def _product(self, name: str, *arguments: Any) -> Any:
        if place := self.device:
            with place.in_use():
                return getattr(device, name)(self, *arguments)
        return getattr(compiled if self.compiled else blas, name)(self, *arguments)
