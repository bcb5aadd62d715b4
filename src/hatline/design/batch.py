"""The rows of Z that a design makes from one block, which is what a pass works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from hatline.design.screening import Usable
from hatline.linalg.block_moments import moments_of
from hatline.linalg.double import Floats, Integers, Mask
from hatline.linalg.moments import Moments
from hatline.linalg.rows import Rows
from hatline.sources.columns import Column


class RowEffects(Protocol):
    """The absorbed effects of a batch's rows."""

    def fitted(self) -> Floats:
        """What they took from the response."""

    def leverages(self) -> Floats:
        """Their share of each row's leverage, for a weight of 1."""

    def basis(self, rows: Integers) -> Floats:
        """These rows of an orthonormal basis of the dummies. It may omit any within one cluster."""

    def levels_of(self, name: str) -> Integers | None:
        """Numbers that tell its levels apart, if this is an absorbed factor."""

    def with_columns(self, places: Integers) -> RowEffects:
        """For a batch that has only these of the columns."""


@dataclass(slots=True)
class Batch:
    """The usable rows of a block as numbers. The last columns are the responses less any offset."""

    rows: Rows
    usable: Usable
    offset: Floats | float = 0.0
    faults: Sequence[str] = ()  # why new rows, other than those with gaps, cannot be predicted
    absorbed: RowEffects | None = None  # if they have been removed from the rows

    def only(self, keep: Mask) -> Batch:
        offset = self.offset if isinstance(self.offset, float) else self.offset[keep]
        return Batch(
            self.rows.take(np.flatnonzero(keep)), self.usable.only(keep), offset, self.faults
        )

    def one_copy(self) -> Batch:
        """Each row as one observation, whatever its frequency."""
        if self.usable.counts is None:
            return self
        rows = replace(self.rows, weights=self.usable.weights)
        return replace(self, rows=rows, usable=replace(self.usable, counts=None))

    def clusters(self, name: str) -> Column | Integers:
        """A column of labels, or numbers for them if those are at hand."""
        numbers = self.absorbed.levels_of(name) if self.absorbed else None
        return self.usable.columns[name] if numbers is None else numbers

    def moments(self, exact: bool) -> Moments:
        moments = moments_of(self.rows, exact)
        if self.usable.counts is not None:
            moments.count += self.usable.observations - self.usable.size
        return moments
