"""The equations among many levels, once the largest factor is eliminated.

Call that factor's levels workers, and the others firms. The matrix is then the Laplacian of the
network in which workers who move link their firms. Where the links are many, its diagonal is a
good enough preconditioner. Where they are few, an approximate Cholesky factor takes over.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, hstack

from hatline.linalg.double import Floats, Integers
from hatline.linalg.levels.crossings import Crossings, Table, reciprocal, split_like
from hatline.linalg.levels.gradients import conjugate_gradients
from hatline.linalg.levels.links import Links

# The diagonal is given up when so many steps fail to cut the squares that are left by this much.
TRIAL_STEPS, TRIAL_GAIN = 4, 1e-2
MOST_STEPS = 3000
# The firms' Laplacian is formed only if it has at most so many entries for each pair that occurs.
MOST_FILL = 32


class Network:
    def __init__(
        self, crossings: Crossings, links: Links, first: int, factors: Sequence[int]
    ) -> None:
        tables = [csr_array(crossings.table(first, b)) for b in factors]
        shares = reciprocal(crossings.totals[first])
        if len(tables) == 1 and not (moves := np.diff(tables[0].indptr) > 1).all():
            tables, shares = [tables[0][moves]], shares[moves]  # the others link nothing
        self.tables, self.shares = tables, shares
        self.table = tables[0] if len(tables) == 1 else hstack(tables, "csr")
        self.totals = [np.ones(len(shares)) @ table for table in tables]
        self.diagonal = np.concatenate(self.totals)[:, None]
        self.among = block_array(
            [
                [
                    diags_array(totals) if b == c else csr_array(crossings.table(b, c))
                    for c in factors
                ]
                for b, totals in zip(factors, self.totals, strict=True)
            ],
            format="csr",
        )
        starts = np.cumsum([0, *(links.counts[b, first] for b in factors)])
        parts = np.concatenate([links.parts[b, first] + starts[k] for k, b in enumerate(factors)])
        self.parts: Integers = parts
        self.members = csr_array((np.ones(len(parts)), (parts, np.arange(len(parts)))))
        self.part_shares = reciprocal(self.members @ self.diagonal[:, 0])[:, None]
        self.is_poorly_linked = False

    def solve(
        self, right: Floats, border: Floats, squares: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        """x for (the matrix - border borderᵀ) x = right, and the length of its error in DA.

        `squares` is what the factors already eliminated explain.
        """
        times, solution = partial(self._times, border), np.zeros_like(right)
        shares = reciprocal(self.diagonal[:, 0])[:, None]
        squares = squares + np.einsum("ij,ij->j", right, right * shares)
        enough = tolerance**2 * squares
        if not self.is_poorly_linked:
            inverse = partial(self._inverse, partial(np.multiply, shares))
            history = []
            for solution, left in conjugate_gradients(times, inverse, right, enough):  # noqa: B007
                history.append(left)
                if len(history) > TRIAL_STEPS and (
                    (left > np.maximum(TRIAL_GAIN * history[-TRIAL_STEPS - 1], enough)).any()
                ):
                    self.is_poorly_linked = True
                    break
        if self.is_poorly_linked:
            inverse = partial(self._inverse, self._by_factors)
            steps = conjugate_gradients(times, inverse, right - times(solution), enough)
            for step, left in islice(steps, MOST_STEPS):  # noqa: B007
                pass
            solution = solution + step
        return solution, np.sqrt(abs(left))

    def _times(self, border: Floats, x: Floats) -> Floats:
        means = (self.table @ x) * self.shares[:, None]
        product: Floats = self.among @ x - self.table.T @ means - border @ (border.T @ x)
        return product

    def _inverse(self, rough: Callable[[Floats], Floats], residuals: Floats) -> Floats:
        """Residuals sum to 0 in each connected part. What rounding adds to that is taken out."""
        excess = (self.members @ residuals) * self.part_shares
        x = rough(residuals - self.diagonal * excess[self.parts])
        centred: Floats = x - ((self.members @ (self.diagonal * x)) * self.part_shares)[self.parts]
        return centred

    def _by_factors(self, residuals: Floats) -> Floats:
        results = []
        for factor, own in zip(self._factors, split_like(residuals, self.totals), strict=True):
            padded = np.zeros((own.shape[1], factor.shape[0]))
            padded[:, : len(own)] = own.T
            results.append(np.array([factor.solve(column)[: len(own)] for column in padded]).T)
        return np.vstack(results)

    @cached_property
    def _factors(self) -> list[Any]:
        from approx_chol import factorize

        return [factorize(_laplacian(table, self.shares)) for table in self.tables]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_factors"}


def _laplacian(table: Table, shares: Floats) -> Table:
    """Of the firms; or if that would be too full, of the firms and after them the workers."""
    degrees = np.diff(table.indptr).astype(float)
    if degrees @ degrees <= MOST_FILL * table.nnz:
        scaled = diags_array(np.sqrt(shares)) @ table
        links = scaled.T.tocsr() @ scaled
        links = links - diags_array(links.diagonal())
    else:
        links = block_array([[None, table.T], [table, None]], format="csr")
    laplacian = csr_array(diags_array(links.sum(axis=1)) - links)
    laplacian.sort_indices()
    return laplacian
