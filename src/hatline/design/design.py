"""What every design does: name the columns of Z = [1, X, y], and make them from a block."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import Columns
from hatline.design.layout import Span
from hatline.design.levels import Levels
from hatline.design.ranges import Ranges
from hatline.design.reader import Reader
from hatline.design.screening import Usable
from hatline.errors import HatlineError, quoted, suggestion
from hatline.formula.evaluation import Evaluator, as_numbers
from hatline.formula.transforms.transform import Transform
from hatline.formula.variables import Variable
from hatline.linalg.double import Floats, Integers, Mask, Numbers
from hatline.linalg.rows import Rows
from hatline.sources.columns import Column, Labels
from hatline.sources.source import Block, Request

INTERCEPT = "Intercept"


class Design(Reader):
    """Z always starts with a column of ones, which only a model with an intercept uses."""

    intercept: bool
    responses: tuple[str, ...]  # their names
    width: int  # of Z
    is_plain: bool  # whether every number goes straight into Z, so that a gap shows in the sums
    absorbed: tuple[str, ...] = ()  # the factors whose effects take the place of an intercept
    endogenous: tuple[str, ...] = ()  # the terms that have instruments
    spans: Sequence[Span] = ()  # how a formula makes each term; a matrix has its columns as given
    # What the first pass found:
    levels: Mapping[str, Sequence[str]]  # of each factor, base first
    ranges: Ranges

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

    @property
    @abstractmethod
    def numeric_inputs(self) -> list[str]:
        """The keys of the columns that a prediction takes as numbers."""

    @abstractmethod
    def derivative(self, usable: Usable, column: str, exact: bool = False) -> Rows:
        """The derivative of each row of Z, as made for new rows, with respect to an input column.

        The responses' columns hold minus that of any offset. `Rows` always start with ones, whose
        derivative is 0: give them a factor of 0, and use no shift.
        """

    @abstractmethod
    def batch(self, usable: Usable, exact: bool, new: bool = False) -> Batch:
        """If `exact`, computed columns are double-double. `new` rows have a response of 0."""

    @abstractmethod
    def settled(self, levels: Levels, roles: Mapping[str, str], ranges: Ranges) -> Design:
        """With all that the first pass found, and without the columns of base levels."""

    @abstractmethod
    def for_response(self, number: int) -> Design:
        """The design of one response alone."""

    @property
    def response(self) -> str:
        return self.responses[0]

    @property
    def columns(self) -> Columns:
        return Columns(self.width, self.intercept, len(self.responses), *self.computed() or ())

    def absorbed_columns(self, usable: Usable) -> list[list[Column]]:
        """For each absorbed factor, the columns whose combinations are its levels."""
        return []

    @property
    def absorbed_dates(self) -> list[list[bool]]:
        """Which of those columns hold dates."""
        return []

    def first_stage(self) -> Design:
        """With instruments: the endogenous columns as the responses to all the others."""
        raise NotImplementedError

    def second_stage(self) -> Design:
        """Without the columns of any instruments."""
        return self

    def computed(self) -> tuple[Mask, Mask] | None:
        """The columns of Z that arithmetic may round, and those that are powers or products."""
        return None

    @property
    def inputs(self) -> list[str]:
        """The names of the columns that a table of new rows must have."""
        return list(self.request(new=True))

    def input_columns(self, usable: Usable) -> Mapping[str, Column]:
        return {name: usable.columns[name] for name in self.inputs}

    @property
    def offset_variables(self) -> Sequence[Variable]:
        """The terms that have a coefficient fixed at 1."""
        return ()

    @property
    def offset_labels(self) -> list[str]:
        return [offset.label for offset in self.offset_variables]

    @property
    def absorbed_variables(self) -> Sequence[Sequence[Variable]]:
        return ()

    @property
    def response_variable(self) -> Variable | None:
        return None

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

    def names_of(self, places: Iterable[int]) -> list[str]:
        """Those of some coefficients."""
        names = self.names
        return [names[place] for place in places]

    @property
    def coefficients(self) -> slice:
        """The columns of Z that have coefficients."""
        return slice(0 if self.intercept else 1, self.width - len(self.responses))

    def columns_of(self, chosen: Mask) -> Integers:
        """The columns of Z that some of the coefficients multiply."""
        return np.arange(self.width)[self.coefficients][chosen]

    # What a formula adds to a plain matrix:

    @property
    def transforms_response(self) -> bool:
        return False

    @property
    def transforms(self) -> Mapping[str, Transform]:
        return {}

    @property
    def column_keys(self) -> list[Any]:
        """What identifies each column of X, whichever levels are left out."""
        return self.column_names

    @property
    def term_inputs(self) -> list[set[str]]:
        """For each term and offset, the named columns that it uses."""
        return []

    def averaged_terms(self) -> Iterator[Floats]:
        """For each term, the combinations of Z's columns that are 0 if it has no effect.

        Its effect is averaged over the levels of the other factors, each counting equally.
        """
        return (np.eye(len(own), self.width, own.start) for own in self.terms.values())

    def response_request(self) -> Request:
        return {self.response: "number"}

    def observed(self, block: Block) -> Numbers:
        """The response of new rows."""
        return as_numbers(block.columns[self.response], self.response)

    def levels_of(self, column: str) -> Sequence[str]:
        """If the input column is a factor, its levels with the base first."""
        return ()

    def notes(self) -> list[str]:
        return []

    def doubts(self) -> list[str]:
        """What deserves a warning."""
        return []

    def check(self, usable: Usable) -> None:
        """Refuse a formula that does not suit what the columns hold."""
        return

    def evaluator(self, usable: Usable) -> Evaluator:
        return Evaluator(usable.columns, self.transforms, usable.block.dates, usable.block.zones)

    def factors(self, usable: Usable) -> dict[str, Labels]:
        """The variables that are factors: as learnt, or else as this block has them."""
        return {}

    def assembled(self, usable: Usable, factors: Mapping[str, Labels], exact: bool) -> Batch:
        """The batch, where its factors are already at hand."""
        return self.batch(usable, exact)

    def with_transforms(self, transforms: Mapping[str, Transform]) -> Design:
        return self

    def with_every_level(self, levels: Levels, most: int) -> tuple[Design, bool]:
        """With a column for each level, and whether the spare ones are few enough to carry.

        More than `most` columns are refused.
        """
        return self, True

    def as_data(self) -> dict[str, Any]:
        """Plain values, from which `saved.design_from` makes the design again."""
        shared = {"weights": self.weights, "labels": list(self.labels), "roles": dict(self.roles)}
        return shared | {"selection": self.selection.as_data()}


def no_slope(column: str, names: Sequence[str]) -> HatlineError:
    return HatlineError(
        f"The model does not take {quoted(column)} as a number. {suggestion(column, names)}"
    )


def zero_column(size: int) -> Any:
    """It takes no memory, and cannot be written to."""
    return np.ndarray(size, float, bytes(8), 0, (0,))


def places_by_name(narrow: Design, wide: Design) -> Integers:
    """Where the columns of one design's Z stand in another's."""
    place = {name: j for j, name in enumerate([*wide.column_names, *wide.responses], 1)}
    return np.array([0, *(place[name] for name in [*narrow.column_names, *narrow.responses])])
