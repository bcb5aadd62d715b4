"""A fit that grows batch by batch."""

from __future__ import annotations

import threading
from dataclasses import replace
from typing import Any

from hatline.design.binding import formula_problem
from hatline.errors import HatlineError, listed
from hatline.fits import result_of
from hatline.fitting.growing import Accumulated
from hatline.formula.syntax import words_in
from hatline.formula.terms import formula_of, names_in
from hatline.options import FileOptions, checked, file_options
from hatline.sources.tables import open_table
from hatline.terminal import encodable

_OPTIONS = ("weights", "frequencies", "subset", "missing")
_merging = threading.Lock()


class Accumulator:
    """Least squares on rows that arrive in batches, or on other machines. It pickles.

    It keeps double-double moments and no rows. The options are `weights`, `frequencies`, `subset`
    and `missing`.
    """

    def __init__(self, formula: str, **options: Any) -> None:
        if not isinstance(formula, str):
            raise HatlineError('An Accumulator takes a formula: Accumulator("y ~ x").')
        self._formula, self._options = formula, checked(options)[0]
        if others := [
            name for name in options if name not in _OPTIONS and options[name] is not None
        ]:
            remedy = "give it to add()" if others[0] in FileOptions.__slots__ else "use fit()"
            raise HatlineError(
                f"An Accumulator keeps no rows, and takes only {listed(_OPTIONS)}. "
                f"For {others[0]}, {remedy}."
            )
        for role, column in self._options.columns.items():
            if not isinstance(column, str):
                raise HatlineError(f"Each batch has its own {role}, so give a column's name.")
        parsed = formula_of(formula, ("…",) * names_in(formula)[2])
        if parsed.absorbed or parsed.endogenous:
            raise HatlineError(
                'A formula with a "|" needs the rows more than once, and an Accumulator keeps '
                "none. Give fit() the files, which it reads a block at a time."
            )
        for transform in parsed.transforms.values():
            if not transform.is_learnt:
                raise transform.call.error(
                    f"{transform.call.value}() must see all the rows first, which an Accumulator "
                    f"cannot. {transform.without_learning}"
                )
        self._totals: Accumulated | None = None
        self._pandas = False

    def add(self, table: Any, **options: Any) -> Accumulator:
        """Take in a table. `options` say how to read a file. A refused table changes nothing."""
        source = open_table(table, file_options(options))
        problem = formula_problem(self._formula, source, self._options)
        design = problem.design
        if self._totals and set(design.request()) == set(self._totals.design.request()):
            design = self._totals.design  # "." keeps the order of the first table's columns
        totals = Accumulated.of(replace(problem, design=design))
        try:
            return self._include(totals, source.index is not None)
        except HatlineError as mismatch:
            raise HatlineError(f"Cannot add {source.title} to the rest. {mismatch}") from None

    def merge(self, other: Accumulator) -> Accumulator:
        """Take in all that another accumulator of the same model holds, and leave that as it is."""
        if not isinstance(other, Accumulator) or self._identity() != other._identity():
            raise HatlineError(
                "Only an Accumulator with the same formula and options can be merged."
            )
        return self._include(other._totals, other._pandas) if other._totals else self

    def fit(self) -> Any:
        """The Fit to all the rows so far, or Fits for many responses."""
        if (totals := self._totals) is None:
            raise HatlineError("The Accumulator has no rows yet. Call add(table) first.")
        return result_of(totals.models(self._options), self._pandas)

    def __repr__(self) -> str:
        used = self._totals.survey.tally.used if self._totals else 0
        return encodable(f"Accumulator({self._formula!r}) with {used:,} rows")

    def _identity(self) -> tuple[Any, ...]:
        return words_in(self._formula), self._options

    def _include(self, totals: Accumulated, pandas: bool) -> Accumulator:
        with _merging:
            totals = self._totals + totals if self._totals else totals
            if totals.survey.tally.used and totals.survey.moments is None:
                raise HatlineError(
                    "Until the base levels are known, these interactions of factors need too many "
                    "columns for an Accumulator. Use fit() on the files, or fewer levels."
                )
            self._totals, self._pandas = totals, pandas
        return self
