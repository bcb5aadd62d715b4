"""The effects A that solve DᵀWD A = DᵀWZ.

The factor with the most levels is eliminated exactly, since its block is diagonal. Factors with
few levels are then eliminated as one dense block. What remains is left to `Network`.

A long product with a small result is written with `dot`, as `@` would hold the interpreter's lock.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from hatline.linalg.double import Floats, Integers, exponent_above
from hatline.linalg.levels.crossings import (
    ByLevel,
    Crossings,
    Table,
    by_rows,
    dense,
    dummies,
    reciprocal,
    split_like,
)
from hatline.linalg.levels.links import Links
from hatline.linalg.levels.network import Network
from hatline.threads import all_of

TOLERANCE = 1e-13  # of the error in DA, as a share of its length
DENSE_LEVELS = 300  # beyond this, steps of conjugate gradients cost less than an inverse
BORDER_CELLS = 2**24  # the most that the block between the dense levels and the others may have
CHUNK_CELLS = 2**18
NULL_SHARE = 1e-12  # an eigenvalue this small, beside a diagonal of ones, is only rounding

# The effects, and for each column about how far DA is from exact, but for rounding.
Solved: TypeAlias = tuple[ByLevel, Floats]


class LevelSystem:
    def __init__(self, crossings: Crossings, links: Links, factors: Sequence[int]) -> None:
        self.crossings = crossings
        self.first, *self.others = links.needed(factors)
        self.shares = reciprocal(crossings.totals[self.first])
        self.large, self.small = list(self.others), list[int]()
        while self.large:
            few, many = self._count([*self.small, self.large[-1]]), self._count(self.large[:-1])
            if few > DENSE_LEVELS or few * many > BORDER_CELLS:
                break
            self.small.insert(0, self.large.pop())
        self.root = _inverse_root(self._reduced(self.small, self.small))
        self.border = self._reduced(self.large, self.small) @ self.root
        self.network = Network(crossings, links, self.first, self.large) if self.large else None

    def solve(self, sums: ByLevel) -> Solved:
        # Each column is scaled to about 1 by a power of two, so that its squares stay in range.
        sums = [np.array(own, order="F") for own in sums]  # in which columns are quick to scale
        peaks = np.max([abs(own).max(axis=0) for own in sums], axis=0)
        units = np.ldexp(1.0, exponent_above(peaks).clip(-1000, 1000))
        own, width = sums[self.first], len(units)
        own /= units
        means = own * self.shares[:, None]
        rights = {b: sums[b] / units - self._table(b).T.dot(means) for b in self.others}
        small = self.root.T @ _stacked([rights[b] for b in self.small], width)
        large = _stacked([rights[b] for b in self.large], width)
        errors: Floats = np.zeros(width)
        if self.network:
            squares = np.einsum("ij,ij->j", own, means) + np.einsum("ij,ij->j", small, small)
            right = large - self.border @ small
            large, errors = self.network.solve(right, self.border, squares, TOLERANCE)
        stacked = np.vstack([large, self.root @ (small - self.border.T @ large)])
        effects = [np.zeros((len(totals), width)) for totals in self.crossings.totals]
        totals = [self.crossings.totals[b] for b in self.others]
        for b, values in zip(self.others, split_like(stacked, totals), strict=True):
            own -= self._table(b) @ values
            effects[b] = values * units
        own *= self.shares[:, None]
        own *= units
        effects[self.first] = np.ascontiguousarray(own)
        return effects, errors * units

    def __getstate__(self) -> dict[str, Any]:
        """Workers need only the leverages."""
        return vars(self) | {"network": None}

    @property
    def other_levels(self) -> int:
        return self._count(self.others)

    def leverages(self, codes: Sequence[Integers]) -> Floats:
        """dᵀ (DᵀWD)⁺ d for each row d of D."""
        result = self.shares[codes[self.first]]
        step = CHUNK_CELLS // max(self.other_levels, 1)
        for start in range(0, len(result), step):
            basis = self.basis([own[start : start + step] for own in codes])
            result[start : start + step] += np.vecdot(basis, basis)
        return result

    def basis(self, codes: Sequence[Integers]) -> Floats:
        """These rows of an orthonormal basis of what the first factor leaves of the others.

        It takes the inverse of a matrix with `other_levels` rows.
        """
        firsts = codes[self.first]
        left = [
            dummies(codes[b], len(self.crossings.totals[b]))
            - csr_array(self._table(b)[firsts]) * self.shares[firsts, None]
            for b in self.others
        ]
        return hstack(left, "csr") @ self._whole_root if left else np.empty((len(firsts), 0))

    @cached_property
    def _whole_root(self) -> Floats:
        return _inverse_root(self._reduced(self.others, self.others)) if self.large else self.root

    def _count(self, factors: Sequence[int]) -> int:
        return sum(len(self.crossings.totals[factor]) for factor in factors)

    def _table(self, factor: int) -> Table:
        return by_rows(self.crossings.table(self.first, factor))

    def _reduced(self, rows: Sequence[int], columns: Sequence[int]) -> Floats:
        """These factors' block of DᵀWD, once the first factor is eliminated."""
        if not (rows and columns):
            return np.zeros((self._count(rows), self._count(columns)))
        return np.block([[self._block(b, c) for c in columns] for b in rows])

    def _block(self, b: int, c: int) -> Floats:
        left, right = self._table(b), self._table(c)
        step = max(CHUNK_CELLS, 4 * left.shape[1] * right.shape[1]) // min(right.shape[1], 32)

        def product(start: int) -> Floats:
            rows = slice(start, start + step)
            own, means = left[rows].T, right[rows] * self.shares[rows, None]
            return dense(own.dot(means) if isinstance(means, np.ndarray) else own @ means)

        tasks = [partial(product, start) for start in range(0, len(self.shares), step)]
        block: Floats = -np.sum(all_of(tasks, is_large=True), axis=0)
        if b != c:
            return block + dense(self.crossings.table(b, c))
        # Each row of this block sums to 0, which gives its diagonal without cancellation.
        np.fill_diagonal(block, 0.0)
        np.fill_diagonal(block, -block.sum(axis=1))
        return block


def _inverse_root(matrix: Floats) -> Floats:
    """R such that R Rᵀ is a generalised inverse of a matrix with no negative eigenvalue."""
    scales = np.sqrt(reciprocal(matrix.diagonal()))[:, None]
    values, vectors = np.linalg.eigh(matrix * scales * scales.T)
    kept = values > NULL_SHARE
    root: Floats = scales * vectors[:, kept] / np.sqrt(values[kept])
    return root


def _stacked(parts: ByLevel, width: int) -> Floats:
    return np.vstack([np.empty((0, width)), *parts])
