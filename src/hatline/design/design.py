"""What every design does: name the columns of Z = [1, X, y], and make them from a block."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.columns import Columns
from hatline.design.screening import Missing, Usable, screened
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.linalg.double import Floats, Integers, Mask
from hatline.linalg.rows import Rows
from hatline.sources.columns import Column
from hatline.sources.source import Block, Request

INTERCEPT = "Intercept"


@dataclass(slots=True)
class Batch:
    """The usable rows of a block as numbers. The last columns are the responses less any offset."""

    rows: Rows
    usable: Usable
    offset: Floats | float = 0.0
    faults: Sequence[str] = ()  # why new rows, other than those with gaps, cannot be predicted


class Design(ABC):
    """Z always starts with a column of ones, which only a model with an intercept uses."""

    intercept: bool
    responses: tuple[str, ...]  # their names
    width: int  # of Z
    weights: str | None  # the key of that column in a block
    labels: tuple[str, ...]  # the keys of columns that mark clusters, folds or groups
    is_plain: bool  # whether every number goes straight into Z, so that a gap shows in the sums
    absorbed: tuple[str, ...] = ()  # the factors whose effects take the place of an intercept
    endogenous: tuple[str, ...] = ()  # the terms that have instruments

    @property
    @abstractmethod
    def description(self) -> str:
        """The formula."""

    @property
    @abstractmethod
    def column_names(self) -> list[str]:
        """The names of the columns of X."""

    @property
    @abstractmethod
    def terms(self) -> Mapping[str, range]:
        """The columns of Z that each term makes."""

    @abstractmethod
    def request(self, new: bool = False) -> Request:
        """The columns needed for fitting, or for predicting `new` rows."""

    @abstractmethod
    def batch(self, usable: Usable, exact: bool, new: bool = False) -> Batch:
        """If `exact`, computed columns are double-double. `new` rows have a response of 0."""

    @abstractmethod
    def for_response(self, number: int) -> Design:
        """The design of one response alone."""

    @property
    def response(self) -> str:
        return self.responses[0]

    @property
    def columns(self) -> Columns:
        return Columns(self.width, self.intercept, len(self.responses), *self.computed() or ())

    def name_of(self, key: str, place: int) -> str:
        return key

    def absorbed_columns(self, usable: Usable) -> list[list[Column]]:
        """For each absorbed factor, the columns whose combinations are its levels."""
        return []

    def computed(self) -> tuple[Mask, Mask] | None:
        """The columns of Z that arithmetic may round, and those that are powers or products."""
        return None

    @property
    def offset_labels(self) -> list[str]:
        """The terms that have a coefficient fixed at 1."""
        return []

    @property
    def base_levels(self) -> dict[str, str]:
        """For each factor that has one, the level that the others are measured from."""
        return {}

    def interactions_of(self, term: str) -> list[str]:
        """The other terms that have all of this one's variables."""
        return []

    @property
    def names(self) -> list[str]:
        """The names of the coefficients."""
        return [INTERCEPT] * self.intercept + self.column_names

    @property
    def coefficients(self) -> slice:
        """The columns of Z that have coefficients."""
        return slice(0 if self.intercept else 1, self.width - len(self.responses))

    def columns_of(self, chosen: Mask) -> Integers:
        """The columns of Z that some of the coefficients multiply."""
        return np.arange(self.width)[self.coefficients][chosen]

    def usable(self, block: Block, missing: Missing, new: bool = False) -> Usable:
        usable = screened(block, None if new else self.weights, self.labels, missing, self.name_of)
        return usable or self.usable(block, "drop", new)


def no_response(size: int) -> Any:
    return np.broadcast_to(0.0, size)


def coefficient_vector(given: Any, design: Design, what: str, may_be_nan: Mask) -> Floats:
    """A caller's coefficients, in order or by name, with 0 for the NaN of an aliased column."""
    names = design.names
    try:
        if isinstance(given, Mapping) and len(given) == len(names):
            given = [given[name] for name in names]
        values = np.array(given, dtype=float)
    except (KeyError, TypeError, ValueError):
        values = np.empty(0)
    if (
        values.shape != (len(names),)
        or not (np.isfinite(values) | np.isnan(values) & may_be_nan).all()
    ):
        raise HatlineError(
            f"{what} must be {counted(len(names), 'finite number')}, "
            f"for {listed([quoted(name) for name in names])}."
        )
    return np.where(np.isnan(values), 0.0, values)
