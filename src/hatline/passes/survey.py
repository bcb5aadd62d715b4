"""The first pass: the moments, the levels of the factors and the gaps, all at once.

Levels appear as the rows stream by. So each block keeps a column for every level that it has,
blocks are aligned as they merge, and the base levels are chosen at the end.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.design import Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.layout import check_width, spans_of
from hatline.design.levels import Levels, in_order, levels_in, united
from hatline.design.screening import Missing, Usable
from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Integers
from hatline.linalg.moments import Moments, moments_of
from hatline.sources.columns import Labels
from hatline.sources.source import Block, Role, Source


@dataclass(slots=True)
class Tally:
    """What became of the rows."""

    read: int
    used: int
    weightless: int
    gaps: dict[str, int]
    log_weights: float  # their sum, for the likelihood

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.read + other.read,
            self.used + other.used,
            self.weightless + other.weightless,
            dict(Counter(self.gaps) + Counter(other.gaps)),
            self.log_weights + other.log_weights,
        )


@dataclass(slots=True)
class Survey:
    design: Design  # with a column for every level seen
    moments: Moments | None  # None where that many columns would be wasteful
    tally: Tally
    levels: Levels
    roles: dict[str, Role]

    def __add__(self, other: Survey) -> Survey:
        tally = self.tally + other.tally
        if not (self.tally.used and other.tally.used):
            return replace(self if self.tally.used else other, tally=tally)
        for name, role in self.roles.items():
            if other.roles[name] != role:
                raise HatlineError(
                    f"Column {quoted(name)} holds {role} values in some rows and "
                    f"{other.roles[name]} values in others. Convert it to one type."
                )
        design, levels, left, right = self.design, self.levels, self.moments, other.moments
        if levels != other.levels:
            assert isinstance(design, FormulaDesign)
            levels = united(levels, other.levels)
            design, affordable = _with_every_level(design, levels)
            if left and right and affordable:
                left = left.spread(_places(self.design, design), design.width)
                right = right.spread(_places(other.design, design), design.width)
            else:
                left = None
        return Survey(design, left and right and left + right, tally, levels, self.roles)

    def settled(self) -> tuple[Design, Moments | None]:
        """The design with its base levels left out, and the moments of its columns."""
        if not isinstance(self.design, FormulaDesign):
            return self.design, self.moments
        levels = in_order(self.levels, self.design.formula, rebased=True)
        design = replace(self.design, levels=levels, roles=self.roles, every_level=False)
        if len(set(names := design.names)) < len(names):
            twice = quoted(Counter(names).most_common(1)[0][0])
            raise HatlineError(f"Two coefficients would be named {twice}. Rename that column.")
        if self.moments and levels:
            return design, self.moments.select(_places(design, self.design))
        return design, self.moments


def surveyed(source: Source, design: Design, missing: Missing, exact: bool = False) -> Survey:
    on_block = partial(survey_of, design, missing, exact)
    return source.reduce(on_block, Survey.__add__, design.request())


def survey_of(design: Design, missing: Missing, exact: bool, block: Block) -> Survey:
    with np.errstate(all="ignore"):
        if design.is_plain and not exact:
            survey = _survey(design, design.usable(block, "trust"), exact)
            complete = survey.tally.used == block.size and survey.moments
            if complete and math.isfinite(complete.rounding_scale.sum()):
                return survey
        return _survey(design, design.usable(block, missing), exact)


def _survey(design: Design, usable: Usable, exact: bool) -> Survey:
    log_weights = 0.0 if usable.weights is None else float(np.log(usable.weights).sum())
    tally = Tally(usable.block.size, usable.size, usable.weightless, usable.gaps, log_weights)
    if not isinstance(design, FormulaDesign):
        return Survey(design, moments_of(design.batch(usable, exact).rows, exact), tally, {}, {})
    if not usable.size:
        return Survey(design, None, tally, {}, {})
    factors = design.factors(usable)
    for variable, node in design.formula.bare_powers:
        if variable.key not in factors:
            power = f"{variable.node.formula[node.start : node.end]}".replace("**", "^")
            raise node.error(
                f"In a formula, {power} would mean plain {variable.label}. "
                f"For the power, write I({power})."
            )
    levels = {key: levels_in(labels) for key, labels in factors.items()}
    design, affordable = _with_every_level(design, levels)
    moments = (
        moments_of(design.assembled(usable, factors, exact).rows, exact) if affordable else None
    )
    return Survey(design, moments, tally, levels, _roles(usable))


def _roles(usable: Usable) -> dict[str, Role]:
    dates = usable.block.dates
    return {
        name: column.role if isinstance(column, Labels) else "date" if name in dates else "number"
        for name, column in usable.columns.items()
    }


def _with_every_level(design: FormulaDesign, levels: Levels) -> tuple[FormulaDesign, bool]:
    """The design for these levels, and whether its spare columns are few enough to carry."""
    spans = spans_of(design.formula, {key: list(seen) for key, seen in levels.items()}, False)
    check_width(spans, design.intercept)
    if levels:
        design = replace(design, levels=in_order(levels, design.formula), every_level=True)
    return design, design.width <= 1000 + 1.2 * sum(span.size for span in spans)


def _places(narrow: Design, wide: Design) -> Integers:
    """Where the columns of one design stand in another."""
    assert isinstance(narrow, FormulaDesign) and isinstance(wide, FormulaDesign)
    place = {key: j for span in wide.spans for j, key in enumerate(span.keys, span.first)}
    responses = range(wide.width)[wide.columns.responses]
    return np.array([0, *(place[key] for span in narrow.spans for key in span.keys), *responses])
