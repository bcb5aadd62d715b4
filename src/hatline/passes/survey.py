"""The first pass: the moments, the levels of the factors and the gaps, all at once.

Levels appear as the rows stream by. So each block keeps a column for every level that it has,
blocks are aligned as they merge, and the base levels are chosen at the end.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hatline.design.columns import ONES
from hatline.design.design import Design
from hatline.design.holdings import holdings
from hatline.design.levels import Levels, levels_in, united
from hatline.design.ranges import UNSEEN, Ranges, sample_of
from hatline.design.screening import Missing, Usable
from hatline.design.widths import ALL_FORMED, Room, check_formed
from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Integers
from hatline.linalg.moments import Moments
from hatline.passes.tally import Tally
from hatline.sources.memory import BLOCK_CELLS, FEWEST_BLOCK_ROWS
from hatline.sources.source import Block, Source, merged_pairwise

if TYPE_CHECKING:
    from hatline.passes.absorbed.sums import LevelSums


@dataclass(slots=True)
class Survey:
    design: Design  # with a column for every level seen
    moments: Moments | None  # None where that many columns would be wasteful
    tally: Tally
    levels: Levels
    roles: dict[str, str]
    ranges: Ranges = UNSEEN
    room: Room = ALL_FORMED
    sums: LevelSums | None = None  # with absorbed factors, and the same columns as the moments

    def __add__(self, other: Survey) -> Survey:
        tally = self.tally + other.tally
        if not (self.tally.used and other.tally.used):
            return replace(self if self.tally.used else other, tally=tally)
        for name, role in self.roles.items():
            if other.roles.get(name, role) != role:
                raise HatlineError(
                    f"Column {quoted(name)} holds {role} values in some rows and "
                    f"{other.roles[name]} values in others. Convert it to one type."
                )
        design, levels, left, right = self.design, self.levels, self.moments, other.moments
        mine, theirs = self.sums, other.sums
        if levels != other.levels:
            levels = united(levels, other.levels)
            design, affordable = _with_every_level(design, levels, self.room)
            if left and right and affordable:
                first, second = _places(self.design, design), _places(other.design, design)
                left, right = left.spread(first, design.width), right.spread(second, design.width)
                mine = mine and mine.spread(first, design.width)
                theirs = theirs and theirs.spread(second, design.width)
            else:
                left = None
        moments, ranges = left and right and left + right, self.ranges + other.ranges
        sums = mine + theirs if moments and mine and theirs else None
        return Survey(design, moments, tally, levels, self.roles, ranges, self.room, sums)

    def sums_for(self, settled: Design) -> LevelSums | None:
        if self.sums and self.levels:
            return self.sums.select(_places(settled, self.design))
        return self.sums

    def settled(self) -> tuple[Design, Moments | None]:
        """The design with its base levels left out, and the moments of its columns."""
        design = self.design.settled(self.levels, self.roles, self.ranges)
        if self.moments and self.levels:
            return design, self.moments.select(_places(design, self.design))
        return design, self.moments


def surveyed(
    source: Source, design: Design, missing: Missing, exact: bool = False, room: Room = ALL_FORMED
) -> Survey:
    # Beside reading a file, or double-double, the ranges cost little. Beside a fit to rows in
    # memory they would cost as much again, and so they wait until a prediction needs them.
    hurried = source.in_memory and not exact
    # Where every number goes straight into plain moments, they show whether any is missing.
    trusts = design.is_plain and not exact and room.forms(design.width - len(design.responses))
    if trusts and _only_reads(design):
        source = source.in_long_blocks()
    on_block = partial(_survey_of_block, design, missing, trusts, exact, hurried, room)
    return source.reduce(on_block, Survey.__add__, design.request())


def _only_reads(design: Design) -> bool:
    """Whether, unless there are gaps, the moments come straight from the columns."""
    return design.is_plain and not (design.labels or design.weights) and design.selection.is_plain


def _is_too_long_to_copy(design: Design, block: Block) -> bool:
    are_views = all(type(column) is np.ndarray for column in block.columns.values())
    return are_views and _only_reads(design) and block.size * design.width > 2 * BLOCK_CELLS


@np.errstate(all="ignore")
def _survey_of_block(
    design: Design,
    missing: Missing,
    trusts: bool,
    exact: bool,
    hurried: bool,
    room: Room,
    block: Block,
) -> Survey:
    if trusts:
        survey = _survey(design, design.usable(block, "trust"), exact, hurried, room)
        complete = not (survey.tally.gaps or survey.tally.weightless) and survey.moments
        if complete and math.isfinite(sum(complete.rounding_scale.tolist())):
            return survey
        if _is_too_long_to_copy(design, block):
            parts = block.parts(max(BLOCK_CELLS // design.width, FEWEST_BLOCK_ROWS))
            usables = (design.usable(part, missing) for part in parts)
            surveys = (_survey(design, each, exact, hurried, room) for each in usables)
            return merged_pairwise(surveys, Survey.__add__)
    return _survey(design, design.usable(block, missing), exact, hurried, room)


def _survey(design: Design, usable: Usable, exact: bool, hurried: bool, room: Room) -> Survey:
    if not usable.size:
        return Survey(design, None, Tally.of(usable), {}, {})
    design.check(usable)
    factors = design.factors(usable)
    levels = {key: levels_in(labels) for key, labels in factors.items()}
    design, affordable = _with_every_level(design, levels, room)
    batch = design.assembled(usable, factors, exact) if affordable else None
    moments = batch.moments(exact) if batch else None
    ranges = UNSEEN
    if (usable.block.large or not hurried) and room.forms(design.width - len(design.responses)):
        rows = sample_of(usable.size) if hurried else None
        ranges = Ranges.of(usable.columns, design.numeric_inputs, rows)
    roles = holdings(usable.columns, usable.block)
    survey = Survey(design, moments, Tally.of(usable), levels, roles, ranges, room)
    if batch and design.absorbed:
        from hatline.passes.absorbed.sums import level_sums_of

        survey.sums = level_sums_of(design, batch)
    return survey


def _with_every_level(design: Design, levels: Levels, room: Room) -> tuple[Design, bool]:
    """And whether to form its moments."""
    design, affordable = design.with_every_level(levels, room.made)
    if room.formed is None and not levels:
        check_formed(design.columns.coefficient_count)
    return design, affordable and room.forms(design.width - len(design.responses))


def _places(narrow: Design, wide: Design) -> Integers:
    """Where the columns of one design stand in another."""
    place = {key: j for j, key in enumerate(wide.column_keys, 1)}
    responses = range(wide.width)[wide.columns.responses]
    return np.array([ONES, *(place[key] for key in narrow.column_keys), *responses])
