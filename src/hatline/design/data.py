"""A source seen through a design. Solvers make their passes over this, and know nothing else."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from hatline.design.design import Batch, Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.learning import taught
from hatline.design.levels import doubts
from hatline.design.screening import Missing
from hatline.design.survey import Tally, surveyed
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.numerics.double import Floats
from hatline.numerics.moments import Moments, moments_of
from hatline.sources.source import Block, Source

T = TypeVar("T")


@dataclass(slots=True)
class Data:
    source: Source
    design: Design
    tally: Tally

    def map(self, function: Callable[[Batch], T], exact: bool = False) -> Iterator[T]:
        return self.source.map(self._on_block(function, exact), self.design.request())

    def reduce(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], exact: bool = False
    ) -> T:
        return self.source.reduce(self._on_block(function, exact), merge, self.design.request())

    def sum(self, function: Callable[[Batch], T], exact: bool = False) -> T:
        total: T = self.reduce(function, operator.add, exact)
        return total

    def for_each_row(self, function: Callable[[Batch], Floats], exact: bool) -> Iterator[Floats]:
        """Blocks of values for the input rows, with NaN for those left out."""
        return self.map(lambda batch: batch.usable.spread(function(batch)), exact)

    def moments(self, exact: bool) -> Moments:
        return self.sum(lambda batch: moments_of(batch.rows, exact), exact)

    def check_unchanged(self, before: Moments) -> None:
        """Refuse to go on if the rows no longer have the moments that they were fitted with."""
        if not self.source.guards_itself and not self.moments(before.exact).agrees_with(before):
            raise HatlineError(
                "The data have changed since the fit, so this would not belong to it. Fit again."
            )

    def _on_block(self, function: Callable[[Batch], T], exact: bool) -> Callable[[Block], T]:
        missing: Missing = "drop" if self.tally.gaps else "trust"
        return partial(_on_batch, function, self.design, missing, exact)


def prepared(source: Source, design: Design, missing: Missing) -> tuple[Data, Moments]:
    """Learn the design from the source, and form the plain moments, usually in one pass."""
    if isinstance(design, FormulaDesign):
        design = taught(design, source, missing)
    survey = surveyed(source, design, missing)
    check_any_used(survey.tally, source.title)
    design, moments = survey.settled()
    data = Data(source, design, survey.tally)
    return data, moments or data.moments(exact=False)


def check_any_used(tally: Tally, title: str) -> None:
    if not tally.used:
        reasons = " ".join(_left_out(tally)) or "It is empty."
        raise HatlineError(
            f"There are no usable rows in {title}. {reasons} "
            "A fit needs rows with every column of the model present."
        )


def notes_on(design: Design, tally: Tally) -> tuple[list[str], list[str]]:
    """What was done to the rows and columns, and what deserves a warning."""
    notes = _left_out(tally) if tally.used < tally.read else []
    if not isinstance(design, FormulaDesign):
        return notes, []
    numeric = {n for v in design.formula.variables if v.key not in design.levels for n in v.columns}
    if dates := [quoted(n) for n, role in design.roles.items() if role == "date" and n in numeric]:
        notes.append(f"Dates in {listed(dates)} are counted as days since 1970-01-01.")
    if (response := design.formula.response).node.kind != "name":
        notes.append(f"Fitted values and predictions are on the scale of {quoted(response.label)}.")
    return notes, list(doubts(design.formula, design.levels))


def _left_out(tally: Tally) -> list[str]:
    notes = []
    if incomplete := tally.read - tally.used - tally.weightless:
        gaps = [f"{count:,} in {quoted(name)}" for name, count in tally.gaps.items()]
        notes.append(
            f"Left out {incomplete:,} of {counted(tally.read, 'row')} "
            f"for missing values: {listed(gaps, most=20)}."
        )
    if tally.weightless:
        notes.append(f"Left out {counted(tally.weightless, 'row')} of weight 0.")
    return notes


def _on_batch(
    function: Callable[[Batch], T], design: Design, missing: Missing, exact: bool, block: Block
) -> T:
    with np.errstate(all="ignore"):
        return function(design.batch(design.usable(block, missing), exact))
