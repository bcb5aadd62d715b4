"""Orthonormal coordinates for the columns of X, in which every later step is well conditioned."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hatline.linalg.double import Double, Floats, Mask, Numbers, lengths, rounded
from hatline.linalg.rows import Rows


@dataclass
class Basis:
    """Q = (Z - shift) whitener has QᵀWQ = I, and its first k columns span the first k kept."""

    shift: Floats
    whitener: Numbers  # a Double where float64 would lose the promised digits to cancellation
    kept: Mask  # for each coefficient, whether it can be estimated
    to_coefficients: Floats  # S, such that Q θ = X (S θ); it has rows for the kept only
    known_lengths: Floats | None = None  # of the rows of S

    @property
    def per_sigma(self) -> Floats:
        """The classical standard errors of the kept coefficients, if sigma were 1."""
        return lengths(self.to_coefficients) if self.known_lengths is None else self.known_lengths

    @property
    def rank(self) -> int:
        return len(self.to_coefficients)

    @property
    def exact(self) -> bool:
        return isinstance(self.whitener, Double)

    @property
    def viewed_whitener(self) -> Floats:
        """What makes Q from the rows of a view."""
        return np.eye(self.rank + 1)[:, 1:] if self.exact else rounded(self.whitener)

    @cached_property
    def length_form(self) -> Floats:
        """The quadratic form that gives ‖q‖² from a row of a view."""
        return self.viewed_whitener @ self.viewed_whitener.T

    def leading(self, rank: int) -> Basis:
        """The basis of the model that has only the first columns."""
        kept = self.kept & (np.cumsum(self.kept) <= rank)
        return Basis(self.shift, self.whitener[:, :rank], kept, self.to_coefficients[:rank, :rank])

    def view(self, rows: Rows) -> View:
        if not self.exact:
            return View(rows, self.shift, self.viewed_whitener)
        whitened = rows.combined(self.shift, self.whitener)
        return View(whitened, np.zeros(self.rank + 1), self.viewed_whitener)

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

    def quadratic(self, form: Floats) -> Floats:
        return self.rows.quadratic(self.shift, form)

    def transposed_times(self, vector: Floats) -> Floats:
        return self.rows.transposed_times(self.shift, vector) @ self.whitener

    def gram(self, weights: Floats | None) -> Floats:
        return self.whitener.T @ rounded(self.rows.gram(self.shift, weights)) @ self.whitener
