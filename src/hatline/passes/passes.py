"""A source seen through a design. Solvers make their passes over this, and know nothing else."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from hatline.design.design import Batch, Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.levels import doubts
from hatline.design.screening import Missing
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.linalg.double import Floats
from hatline.linalg.moments import Moments, moments_of
from hatline.passes.freedom import Freedom
from hatline.passes.learning import learn_transforms
from hatline.passes.survey import Tally, surveyed
from hatline.sources.source import Block, Request, Source

T = TypeVar("T")
Change: TypeAlias = Callable[[Batch], Batch]  # it must pickle


@dataclass
class Passes:
    """Without a source, as in a saved or accumulated model, only the moments are known."""

    source: Source | None
    design: Design  # of the batches that a pass sees
    tally: Tally
    known: Moments | None = None  # from an earlier pass
    absorbed: int = 0  # the rank of the effects that the changes remove
    reader: Design | None = None  # the design that makes the batches, if they are then changed
    changes: tuple[Change, ...] = ()

    def through(self, change: Change, design: Design | None = None) -> Passes:
        """The same rows, with each batch changed, so that it fits `design` if that is given."""
        reader, changes = self.reader or self.design, (*self.changes, change)
        return replace(
            self, design=design or self.design, known=None, reader=reader, changes=changes
        )

    def for_response(self, number: int) -> Passes:
        """Of the same rows, so one that lacks any response is left out."""
        if (count := len(self.design.responses)) == 1:
            return self
        return self.through(partial(_one_response, number, count), self.design.for_response(number))

    def freedom(self, rank: int) -> Freedom:
        return Freedom(self.tally.used, rank, self.absorbed)

    @property
    def rows(self) -> Source:
        if self.source is None:
            raise HatlineError(
                "This needs the rows, which a saved, pickled or accumulated model does not have. "
                "Fit it to the table with fit()."
            )
        return self.source

    def map(self, function: Callable[[Batch], T], exact: bool = False) -> Iterator[T]:
        return self.rows.map(self._on_block(function, exact), self._request())

    def reduce(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], exact: bool = False
    ) -> T:
        return self.rows.reduce(self._on_block(function, exact), merge, self._request())

    def sum(self, function: Callable[[Batch], T], exact: bool = False) -> T:
        total: T = self.reduce(function, operator.add, exact)
        return total

    def for_each_row(self, function: Callable[[Batch], Floats], exact: bool) -> Iterator[Floats]:
        """Blocks of values for the input rows, with NaN for those left out."""
        return self.map(lambda batch: batch.usable.spread(function(batch)), exact)

    def moments(self, exact: bool = False) -> Moments:
        """From a pass, unless they are already known that precisely."""
        if self.known is None or (exact and not self.known.exact):
            self.known = self._summed_moments(exact)
        return self.known

    def check_unchanged(self) -> None:
        """Refuse to go on if the rows no longer have the moments that they were fitted with."""
        if self.rows.guards_itself or not (before := self.known):
            return
        if not self._summed_moments(before.exact).agrees_with(before):
            raise HatlineError(
                "The data have changed since the fit, so this would not belong to it. Fit again."
            )

    def _summed_moments(self, exact: bool) -> Moments:
        return self.sum(lambda batch: moments_of(batch.rows, exact), exact)

    def _request(self) -> Request:
        return (self.reader or self.design).request()

    def _on_block(self, function: Callable[[Batch], T], exact: bool) -> Callable[[Block], T]:
        missing: Missing = "drop" if self.tally.gaps else "trust"
        return partial(
            _on_batch, (*self.changes, function), self.reader or self.design, missing, exact
        )


def prepared(source: Source, design: Design, missing: Missing) -> Passes:
    """Learn the design from the source. The same pass usually gives the plain moments too."""
    if isinstance(design, FormulaDesign):
        design = learn_transforms(design, source, missing)
    survey = surveyed(source, design, missing)
    check_any_used(survey.tally, source.title)
    design, moments = survey.settled()
    return Passes(source, design, survey.tally, moments)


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


def _one_response(number: int, count: int, batch: Batch) -> Batch:
    """The responses are the last of the dense pieces, a vector each."""
    rows, width = batch.rows, batch.rows.width - count + 1
    dense = [*rows.dense[:-count], rows.dense[number - count]]
    places = None if rows.places is None else np.append(rows.places[:-count], width - 1)
    return replace(batch, rows=replace(rows, width=width, dense=dense, places=places))


def _on_batch(
    steps: Sequence[Callable[[Any], Any]],
    design: Design,
    missing: Missing,
    exact: bool,
    block: Block,
) -> Any:
    with np.errstate(all="ignore"):
        result = design.batch(design.usable(block, missing), exact)
        for step in steps:
            result = step(result)
        return result
