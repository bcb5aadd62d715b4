"""The first half of a design: which columns to read, and which of a block's rows to use."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

from hatline.design.holdings import conformed, role_for
from hatline.design.screening import Missing, Usable, complete, in_subset, with_counts, with_weights
from hatline.design.selection import EVERY_ROW, Selection
from hatline.formula.kinds import strictest
from hatline.sources.source import Block, Request, Role, Source


class Reader(ABC):
    weights: str | None  # the key of that column in a block
    labels: tuple[str, ...]  # the keys of columns that mark clusters, folds or groups
    selection: Selection
    roles: Mapping[str, str]  # what each column was found to hold

    @abstractmethod
    def uses(self, new: bool) -> Request:
        """The columns of the predictors, and unless for `new` rows those of the responses."""

    def __copy__(self) -> Self:
        """Every fit copies its design, and the general way takes several times as long."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        return twin

    def name_of(self, key: str, place: int) -> str:
        return key

    @property
    def dates(self) -> list[str]:
        """The columns that hold dates."""
        return [name for name, held in self.roles.items() if held == "date"]

    def request(self, new: bool = False) -> Request:
        """The columns needed for fitting, or for predicting `new` rows."""
        own, held = self.uses(new), self.roles
        if new:
            return {n: role_for(held[n]) if n in held else role for n, role in own.items()}
        if not (options := self._option_roles) and self.selection.subset is None:
            return own
        subset = self.selection.uses(self.selection.subset, "number")
        return strictest([*options.items(), *own.items(), *subset])

    def without_frequencies(self) -> Self:
        """For rows that have already been repeated."""
        design = copy(self)
        design.selection = replace(self.selection, frequencies=None)
        return design

    def from_table(self, table: Source) -> Source:
        """The source of new rows that are given by name."""
        return table

    @abstractmethod
    def from_matrix(self, matrix: Any) -> Source:
        """The source of new rows that are given as an array, with the model's columns in order."""

    def usable(self, block: Block, missing: Missing, new: bool = False) -> Usable:
        """The rows of the subset that have every value present, and a weight above 0."""
        selection = EVERY_ROW if new else self.selection
        block = conformed(block, self.roles) if new else block
        options = () if new else self._option_roles
        usable = Usable(block, block.columns, block.size)
        if (key := selection.subset) is not None:
            condition = selection.numbers(key, block.columns, block)
            usable = in_subset(block, key, condition, {*options, *self.uses(new)}, missing)
        found = complete(usable, options, missing, self.name_of)
        if found is None:
            return self.usable(block, "drop", new)
        if (key := selection.frequencies) is not None:
            found = with_counts(found, key, selection.numbers(key, found.columns, block))
        if (key := self.weights) is not None and not new:
            found = with_weights(found, key, selection.numbers(key, found.columns, block))
        if selection.crossings:
            found.columns = found.columns | selection.crossed(found.columns)
        return found

    @property
    def _option_roles(self) -> dict[str, Role]:
        """The columns that the labels, the weights and the frequencies are made of."""
        selection = self.selection
        if not (self.labels or self.weights or selection.frequencies):
            return {}
        uses = [use for key in self.labels for use in selection.uses(key, "category")]
        for key in filter(None, (self.weights, selection.frequencies)):
            uses += selection.uses(key, "number")
        return strictest(uses)
