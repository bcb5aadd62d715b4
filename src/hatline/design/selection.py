"""The options that choose, count, weigh and group the rows, when they are more than a column."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hatline.design.crossed import Crossed
from hatline.design.holdings import holdings
from hatline.design.screening import MOST_FREQUENT
from hatline.formula.evaluation import Evaluator
from hatline.formula.kinds import check_kinds, roles_in
from hatline.formula.variables import Variable, expression_of
from hatline.linalg.double import Floats, Integers, rounded
from hatline.sources.columns import Column
from hatline.sources.source import Block, Role


@dataclass(frozen=True)
class Selection:
    """An option's key is the name of a column, unless it is among those computed here."""

    subset: str | None = None
    frequencies: str | None = None
    expressions: Sequence[str] = ()  # such as "1 / conc^2"
    constants: tuple[str, ...] = ()  # the names in them, such as pi, that are not columns
    crossings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # such as "state:year"

    @cached_property
    def is_plain(self) -> bool:
        """Whether every row counts once, and no option has to be computed."""
        return not (self.subset or self.frequencies or self.expressions or self.crossings)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {text: expression_of(text, self.constants) for text in self.expressions}

    def uses(self, key: str | None, role: Role) -> Iterator[tuple[str, Role]]:
        """The columns to read for an option."""
        if key in self.variables:
            yield from roles_in(self.variables[key], is_term=False)
        elif key is not None:
            yield from ((name, role) for name in self.crossings.get(key, [key]))

    def numbers(self, key: str, columns: Mapping[str, Column], block: Block) -> Floats:
        """The values of the subset's condition, the weights or the frequencies."""
        evaluator = Evaluator(columns, {}, block.dates, block.zones)
        if variable := self.variables.get(key):
            check_kinds(variable, holdings(columns, block))
            with np.errstate(all="ignore"):
                values = evaluator.numbers(variable, exact=False)[0]
        else:
            values = evaluator.column(key)
        return rounded(values).astype(float, copy=False)

    def copies(self, block: Block) -> Integers:
        """How often each row would stand in a table that had only the subset, written out."""
        copies: Floats = np.ones(block.size)
        if self.frequencies is not None:
            copies = self.numbers(self.frequencies, block.columns, block)
        if self.subset is not None:
            copies = np.where(self.numbers(self.subset, block.columns, block) == 1, copies, 0.0)
        return np.where((copies > 0) & (copies <= MOST_FREQUENT), copies, 0.0).astype(np.int64)

    def as_data(self) -> dict[str, Any]:
        lists = {"expressions": list(self.expressions), "constants": list(self.constants)}
        crossings = {key: list(names) for key, names in self.crossings.items()}
        return lists | {
            "subset": self.subset,
            "frequencies": self.frequencies,
            "crossings": crossings,
        }

    def crossed(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """For each crossing, labels for the combinations that occur."""
        crossings = self.crossings.items()
        return {key: Crossed([columns[name] for name in names]) for key, names in crossings}


EVERY_ROW = Selection()
