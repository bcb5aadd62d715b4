"""The equations among many levels, once the largest factor is eliminated.

Call that factor's levels workers, and the others firms. The matrix is then the Laplacian of the
network in which workers who move link their firms. Where the links are many, its diagonal is a
good enough preconditioner. Where they are few, an approximate Cholesky factor takes over.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import block_array, block_diag, csr_array, diags_array, hstack

from hatline.linalg import kernels
from hatline.linalg.double import Floats
from hatline.linalg.levels.crossings import (
    COMPILED_PAIRS,
    Crossings,
    Table,
    dummies,
    reciprocal,
    split_like,
)
from hatline.linalg.levels.gradients import conjugate_gradients
from hatline.linalg.levels.links import Links
from hatline.threads import all_of, thread_count

# The diagonal is given up when so many steps fail to cut the squares that are left by this much.
TRIAL_STEPS, TRIAL_GAIN = 4, 1e-2
MOST_STEPS = 3000
# The firms' Laplacian is formed only if it has at most so many entries for each pair that occurs.
MOST_FILL = 32

Product: TypeAlias = Callable[[Floats], Floats]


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
        self.diagonal = np.concatenate(self.totals)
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
        self.members = block_diag(
            [dummies(links.parts[b, first], links.counts[b, first]).T for b in factors], "csr"
        )
        sizes = self.members @ self.diagonal
        self.portions = csr_array(self.members.T * self.diagonal[:, None] * reciprocal(sizes))

    def solve(
        self, right: Floats, border: Floats, squares: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        """x for (the matrix - border borderᵀ) x = right, and the length of its error in DA.

        `squares` is what the factors already eliminated explain.
        """
        shares = reciprocal(self.diagonal)[:, None]
        enough = tolerance**2 * (squares + np.einsum("ij,ij->j", right, right * shares))

        def less_border(times: Product, x: Floats) -> Floats:
            product: Floats = times(x) - border @ border.T.dot(x)
            return product

        def by_diagonal(residuals: Floats) -> Floats:
            return self._balanced(residuals) * shares

        times, history = partial(less_border, self._times), list[Floats]()
        for solution, left in conjugate_gradients(times, by_diagonal, right, enough):  # noqa: B007
            history.append(left)
            earlier = history[-TRIAL_STEPS - 1] if len(history) > TRIAL_STEPS else np.inf
            if (left > np.maximum(TRIAL_GAIN * earlier, enough)).any():
                break
        else:
            return solution, np.sqrt(abs(left))
        laplacian, *others = self._laplacians
        if not others and laplacian.shape == self.among.shape:  # it is the whole matrix
            times = partial(less_border, laplacian.dot)
        rest = self._balanced(right - times(solution))
        steps = conjugate_gradients(times, self._by_factors, rest, enough)
        [(step, left)] = deque(islice(steps, MOST_STEPS), maxlen=1)
        return solution + step, np.sqrt(abs(left))

    def _times(self, x: Floats) -> Floats:
        """The matrix times x, without forming the matrix."""
        if self.table.nnz < COMPILED_PAIRS or not kernels.usable():
            through = self.table.T @ ((self.table @ x) * self.shares[:, None])
        else:
            ends = np.linspace(0, len(self.shares), thread_count() + 1).astype(int)
            tasks = [partial(self._through_workers, x, *span) for span in pairwise(ends)]
            through = sum(all_of(tasks, is_large=True))
        product: Floats = self.among @ x - through
        return product

    def _through_workers(self, x: Floats, start: int, stop: int) -> Floats:
        from hatline.linalg.kernels.levels import through_rows
        from hatline.linalg.kernels.simd import LANES

        table, width = self.table, x.shape[1]
        padded, out = np.zeros((2, len(x), width + -width % LANES))
        padded[:, :width] = x
        starts, shares = table.indptr[start : stop + 1], self.shares[start:stop]
        through_rows(starts, table.indices, table.data, shares, padded, out)
        through: Floats = out[:, :width]
        return through

    def _balanced(self, residuals: Floats) -> Floats:
        """Residuals sum to 0 in each connected part. This takes out what rounding adds to that."""
        balanced: Floats = residuals - self.portions @ (self.members @ residuals)
        return balanced

    def _by_factors(self, residuals: Floats) -> Floats:
        results = []
        for factor, own in zip(self._factors, split_like(residuals, self.totals), strict=True):
            padded = np.zeros((own.shape[1], factor.shape[0]))
            padded[:, : len(own)] = own.T
            results.append(np.array([factor.solve(column)[: len(own)] for column in padded]).T)
        return np.vstack(results)

    @cached_property
    def _laplacians(self) -> list[Table]:
        return [_laplacian(table, self.shares) for table in self.tables]

    @cached_property
    def _factors(self) -> list[Any]:
        from approx_chol import factorize

        return list(map(factorize, self._laplacians))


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
