"""Fits that grow batch by batch, from the exact moments of the rows so far."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

from hatline.design.binding import Problem
from hatline.design.design import Design
from hatline.errors import HatlineError, quoted
from hatline.fitting.models import models_from
from hatline.formula.syntax import words_in
from hatline.options import Options
from hatline.passes.passes import Passes, check_any_used
from hatline.passes.survey import Survey, surveyed
from hatline.results.model import Model


@dataclass(frozen=True)
class Accumulated:
    """All that is kept of some batches."""

    design: Design  # before it has seen any rows
    survey: Survey
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, problem: Problem) -> Accumulated:
        source, design = problem.source, problem.design
        survey = surveyed(source, design, problem.options.missing, exact=True)
        return cls(design, survey, tuple(source.notes()), tuple(source.warnings()))

    @classmethod
    def after(cls, model: Model, design: Design) -> Accumulated:
        """The rows that a model was fitted to. `design` has all the responses fitted with it."""
        passes, moments = model.passes, model.least_squares.joint
        if not moments.exact:
            with suppress(HatlineError):  # if the rows are gone or have changed, these must do
                rows = model.rows()
                whole = replace(rows, design=rows.reader or rows.design, changes=(), known=None)
                moments = whole.moments(exact=True)
        return cls(design, Survey(design, moments.widened(), passes.tally, {}, {}))

    def __add__(self, other: Accumulated) -> Accumulated:
        if words_in(self.design.description) != words_in(other.design.description):
            raise HatlineError(
                f"The formulas differ: {quoted(self.design.description)} and "
                f"{quoted(other.design.description)}. Only totals of the same model can be merged."
            )
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        warnings = tuple(dict.fromkeys(self.warnings + other.warnings))
        return Accumulated(self.design, self.survey + other.survey, notes, warnings)

    def models(self, options: Options, expects_dependence: bool = False) -> list[Model]:
        check_any_used(self.survey.tally, "the batches so far")
        design, moments = self.survey.settled()
        passes = Passes(None, design, self.survey.tally, moments)
        return models_from(passes, options, self.notes, self.warnings, expects_dependence)
