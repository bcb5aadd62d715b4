"""Orthonormal coordinates for the columns of X, in which every later step is well conditioned."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hatline.numerics.double import Double, Floats, Mask, Numbers, rounded
from hatline.numerics.rows import Rows


@dataclass(slots=True)
class Basis:
    """Q = (Z - shift) whitener has QᵀWQ = I, and its first k columns span the first k kept."""

    shift: Floats
    whitener: Numbers  # a Double where float64 would lose the promised digits to cancellation
    kept: Mask  # for each coefficient, whether it can be estimated
    to_coefficients: Floats  # S, such that Q θ = X (S θ); it has rows for the kept only

    @property
    def rank(self) -> int:
        return len(self.to_coefficients)

    @property
    def exact(self) -> bool:
        return isinstance(self.whitener, Double)

    def view(self, rows: Rows) -> View:
        if not self.exact:
            return View(rows, self.shift, rounded(self.whitener))
        Q = rows.times(self.shift, self.whitener)
        whitened = Rows(rows.size, self.rank + 1, [Q], rows.weights, rows.compiled)
        return View(whitened, np.zeros(self.rank + 1), np.eye(self.rank + 1)[:, 1:])

    def everywhere(self, values: Floats) -> Floats:
        """Values for the kept coefficients, placed among NaN for the aliased ones."""
        if len(values) == len(self.kept):
            return values
        result = np.full(len(self.kept), np.nan)
        result[self.kept] = values
        return result


@dataclass(slots=True)
class View:
    """A block's rows of Q. They are formed only when they must be."""

    rows: Rows
    shift: Floats
    whitener: Floats

    def transposed_times(self, vector: Floats) -> Floats:
        return self.rows.transposed_times(self.shift, vector) @ self.whitener

    def gram(self, weights: Floats | None) -> Floats:
        return self.whitener.T @ rounded(self.rows.gram(self.shift, weights)) @ self.whitener
