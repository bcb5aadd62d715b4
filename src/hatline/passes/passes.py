"""A source seen through a design. Solvers make their passes over this, and know nothing else."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import Columns
from hatline.design.design import Design, places_by_name
from hatline.design.ranges import Ranges
from hatline.design.screening import Missing
from hatline.design.widths import ALL_FORMED, Room, check_formed
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.linalg.double import Floats
from hatline.linalg.moments import Moments
from hatline.passes.freedom import Freedom
from hatline.passes.learning import learn_transforms
from hatline.passes.repeated import Repeated
from hatline.passes.survey import surveyed
from hatline.passes.tally import Tally
from hatline.sources.source import Block, Request, Source

if TYPE_CHECKING:
    from hatline.passes.absorbed.effects import Effects
    from hatline.passes.absorbed.sums import LevelSums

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
    copies_differ: bool = False  # whether the changes may treat the copies of a row differently
    # How a row with a frequency comes: that many times, or once with its weight multiplied.
    view: Literal["repeated", "renumbered", "weighted"] = "repeated"
    ordered: bool = False
    effects: Effects | None = None  # those that the changes remove
    nested: int = 0  # see Freedom
    level_sums: LevelSums | None = None  # from an earlier pass, until they are solved

    def through(self, change: Change, design: Design | None = None, alike: bool = False) -> Passes:
        """The same rows, with each batch changed, so that it fits `design` if that is given.

        `alike` says that the change would do the same to every copy of a row.
        """
        reader, changes = self.reader or self.design, (*self.changes, change)
        changed = replace(self, known=None, level_sums=None, reader=reader, changes=changes)
        changed.design, changed.copies_differ = (
            design or self.design,
            self.copies_differ or not alike,
        )
        return changed

    def for_response(self, number: int) -> Passes:
        """Of the same rows, so one that lacks any response is left out."""
        if (count := len(self.design.responses)) == 1:
            return self
        change = partial(_one_response, number, count)
        return self.through(change, self.design.for_response(number), alike=True)

    def weighted_by_counts(self) -> Passes:
        """For sums that are linear in the weights: each row once, weighted by its frequency too."""
        is_needless = self.view == "repeated" and not self.tally.repeats
        return self if is_needless or self.copies_differ else replace(self, view="weighted")

    @property
    def copies_skipped(self) -> int:
        """How many fewer rows a pass sees than there are observations."""
        return self.tally.repeats if self.view == "weighted" else 0

    def in_order(self) -> Passes:
        """For sums that depend on the order of the rows, or refer to rows by their numbers.

        Every pass proves that it saw the same rows. These, like `map`, also prove the same order.
        """
        return replace(self, ordered=True)

    def renumbered(self) -> Passes:
        """For random draws by row number: as in a table that has the subset alone, written out."""
        selection = (self.reader or self.design).selection
        if selection.subset is None and selection.frequencies is None:
            return self
        return replace(self, view="renumbered")

    @property
    def columns(self) -> Columns:
        columns = self.design.columns
        if effects := self.effects:
            places = places_by_name(self.design, effects.design)
            columns.lengths_before = effects.spreads[places], effects.sizes[places]
        return columns

    def freedom(self, rank: int) -> Freedom:
        return Freedom(self.tally.used, rank, self.absorbed, self.nested)

    @property
    def rows(self) -> Source:
        if self.source is None:
            raise HatlineError(
                "This needs the rows, which a saved, pickled or accumulated model does not have. "
                "Fit it to the table with fit()."
            )
        return self.source

    def map(self, function: Callable[[Batch], T], exact: bool = False) -> Iterator[T]:
        source, on_block = self._pass(function, exact)
        if self.effects:
            listed_parts = partial(self.effects.in_parts, on_block, list)
            return chain.from_iterable(source.map(listed_parts, self._request()))
        return source.map(on_block, self._request())

    def reduce(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], exact: bool = False
    ) -> T:
        source, on_block = self._pass(function, exact)
        if self.effects:
            on_block = partial(self.effects.in_parts, on_block, partial(reduce, merge))
        reduced = source.reduce_in_order if self.ordered else source.reduce
        return reduced(on_block, merge, self._request())

    def sum(self, function: Callable[[Batch], T], exact: bool = False) -> T:
        total: T = self.reduce(function, operator.add, exact)
        return total

    def for_each_row(self, function: Callable[[Batch], Floats], exact: bool) -> Iterator[Floats]:
        """Blocks of values for the input rows, with NaN for those left out."""
        once = replace(self, view="weighted", changes=(Batch.one_copy, *self.changes))
        return once.map(lambda batch: batch.usable.spread(function(batch)), exact)

    def moments(self, exact: bool = False) -> Moments:
        """From a pass, unless they are already known that precisely."""
        if self.known is None or (exact and not self.known.exact):
            check_formed(self.design.columns.coefficient_count)
            self.known = self._summed_moments(exact)
        return self.known

    def ranges(self) -> Ranges:
        """Of the numeric inputs. This takes a pass if the first did not look at every row."""
        if self.design.ranges.is_partial:
            on_batch, found = partial(_ranges, self.design.numeric_inputs), Ranges()
            with suppress(HatlineError):  # the rows are gone, or have changed
                found = self.weighted_by_counts().sum(on_batch)
            self.design.ranges = found
        return self.design.ranges

    def _summed_moments(self, exact: bool) -> Moments:
        return self.weighted_by_counts().sum(lambda batch: batch.moments(exact), exact)

    def _request(self) -> Request:
        return (self.reader or self.design).request()

    def _pass(
        self, function: Callable[[Batch], T], exact: bool
    ) -> tuple[Source, Callable[[Block], T]]:
        source, reader = self.rows, self.reader or self.design
        if self.view == "renumbered" or (self.view == "repeated" and self.tally.repeats):
            source = Repeated.of(source, reader.selection, self.tally.used)
            reader = reader.without_frequencies()
        missing: Missing = "drop" if self.tally.gaps else "trust"
        exact = exact or bool(self.effects and self.effects.is_exact)
        return source, partial(_on_batch, (*self.changes, function), reader, missing, exact)


def prepared(source: Source, design: Design, missing: Missing, room: Room = ALL_FORMED) -> Passes:
    """Learn the design from the source. The same pass usually gives the plain moments too."""
    source.is_read_plainly = design.is_plain
    design = learn_transforms(design, source, missing)
    # Instruments need exact moments, and it is quicker to have them now than to read a file again.
    exact = bool(design.endogenous) and not (design.absorbed or source.in_memory)
    survey = surveyed(source, design, missing, exact, room)
    check_any_used(survey.tally, source.title)
    design, moments = survey.settled()
    return Passes(source, design, survey.tally, moments, level_sums=survey.sums_for(design))


def check_any_used(tally: Tally, title: str) -> None:
    if not tally.used:
        reasons = " ".join(_left_out(tally)) or "It is empty."
        raise HatlineError(
            f"There are no usable rows in {title}. {reasons} "
            "A fit needs rows with every column of the model present."
        )


def notes_on(design: Design, tally: Tally) -> tuple[list[str], list[str]]:
    """What was done to the rows and columns, and what deserves a warning."""
    selection, notes = design.selection, []
    if tally.used - tally.repeats < tally.read:
        zero = "weight or frequency" if design.weights else "frequency"
        notes = _left_out(tally, zero if selection.frequencies else "weight")
    if selection.subset is not None and not tally.excluded:
        notes.append(f"The subset {quoted(selection.subset)} leaves out no row.")
    if tally.repeats:
        notes.append(
            f"By {quoted(selection.frequencies)}, the {counted(tally.used - tally.repeats, 'row')} "
            f"used count as {tally.used:,} observations."
        )
    return notes + design.notes(), design.doubts()


def ungrouped_warning(count: int) -> str:
    return f"Left out {counted(count, 'row')} that belong to no group."


def _left_out(tally: Tally, zero: str = "weight") -> list[str]:
    notes, rows = [], counted(tally.read, "row")
    if tally.excluded:
        notes.append(f"Left out {tally.excluded:,} of {rows} that are not in the subset.")
    if tally.incomplete:
        gaps = [f"{count:,} in {quoted(name)}" for name, count in tally.gaps.items()]
        notes.append(
            f"Left out {tally.incomplete:,} of {rows} for missing values: {listed(gaps, most=20)}."
        )
    if tally.weightless:
        notes.append(f"Left out {counted(tally.weightless, 'row')} of {zero} 0.")
    return notes


def _one_response(number: int, count: int, batch: Batch) -> Batch:
    """The responses are the last of the dense pieces, a vector each."""
    rows, width = batch.rows, batch.rows.width - count + 1
    dense = [*rows.dense[:-count], rows.dense[number - count]]
    places = None if rows.places is None else np.append(rows.places[:-count], width - 1)
    absorbed = batch.absorbed and batch.absorbed.with_columns(
        np.r_[: width - 1, width - 1 + number]
    )
    rows = replace(rows, width=width, dense=dense, places=places)
    return replace(batch, rows=rows, absorbed=absorbed)


def _ranges(keys: Sequence[str], batch: Batch) -> Ranges:
    return Ranges.of(batch.usable.columns, keys if batch.usable.size else ())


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
