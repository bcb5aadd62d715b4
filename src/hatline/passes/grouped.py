"""The passes that find the groups and their moments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from hatline.design.formula_design import FormulaDesign
from hatline.design.screening import Missing, screened
from hatline.errors import HatlineError
from hatline.linalg.double import Double, Integers
from hatline.linalg.group_moments import GroupMoments
from hatline.linalg.moments import Moments, moments_of
from hatline.passes.groups import Keys, added_by_key, groups_of, rows_of_groups, united
from hatline.passes.survey import Tally
from hatline.sources.source import Block, Source

MOST_CELLS = 2**28


class HasFactors(Exception):
    """Every group's columns depend on the levels, which need a pass first."""


@dataclass(slots=True)
class Groups:
    keys: Keys
    read: Integers  # each group's rows, usable or not
    moments: GroupMoments
    tally: Tally
    dates: frozenset[str]
    is_rounded: bool  # whether some column has more digits than float64

    def __add__(self, other: Groups) -> Groups:
        tally = self.tally + other.tally
        if not (len(self.read) and len(other.read)):
            return replace(self if len(self.read) else other, tally=tally)
        keys, mine, theirs = united(self.keys, other.keys)
        read = np.zeros(len(keys[0]), int)
        _check_room(len(read), len(self.moments.shifts))
        read[mine] = self.read
        read[theirs] += other.read
        with np.errstate(all="ignore"):
            moments = self.moments.merged(mine, other.moments, theirs, len(read))
        return Groups(keys, read, moments, tally, self.dates, self.is_rounded or other.is_rounded)


def _check_room(count: int, width: int) -> None:
    if count * width**2 > MOST_CELLS:
        raise HatlineError(
            f"{count:,} groups or more, of {width - 1:,} coefficients each, are too many to hold. "
            "Use fewer terms, or fit the groups in parts."
        )


def gathered(source: Source, design: FormulaDesign, missing: Missing) -> Groups:
    groups: Groups = source.reduce(partial(_in_block, design, missing), add, design.request())
    return groups


@np.errstate(all="ignore")
def _in_block(design: FormulaDesign, missing: Missing, block: Block) -> Groups:
    usable = design.usable(block, missing)
    if not design.roles and (design.factors(usable) or design.formula.bare_powers):
        raise HasFactors
    labelled: Any = usable
    if usable.kept is not None:  # a group whose rows all have gaps must still be reported
        labels = replace(block, columns={name: block.columns[name] for name in design.labels})
        labelled = screened(labels, None, (), "drop", design.name_of)
    keys, codes = groups_of([labelled.columns[name] for name in design.labels])
    read, rows = np.bincount(codes), design.batch(usable, exact=False).rows
    if usable.kept is not None:
        codes = codes[np.searchsorted(labelled.positions, usable.kept)]
    _check_room(len(read), rows.width)
    tally = Tally(block.size, usable.size, usable.weightless, usable.gaps, 0.0)
    is_rounded = any(isinstance(piece, Double) for piece in rows.dense)
    return Groups(
        keys, read, GroupMoments.of(rows, codes, len(read)), tally, block.dates, is_rounded
    )


def exact_moments(
    source: Source, design: FormulaDesign, keys: Keys, groups: Integers
) -> Iterator[tuple[int, Moments]]:
    if len(groups):
        on_block = partial(_exact_in_block, design, [key[groups] for key in keys])
        for place, moments in source.reduce(on_block, added_by_key, design.request()).items():
            yield int(groups[place]), moments


@np.errstate(all="ignore")
def _exact_in_block(design: FormulaDesign, wanted: Keys, block: Block) -> dict[int, Moments]:
    usable = design.usable(block, "drop")
    if not usable.size:
        return {}
    keys, codes = groups_of([usable.columns[name] for name in design.labels])
    _, mine, theirs = united(keys, wanted)
    _, here, places = np.intersect1d(mine, theirs, assume_unique=True, return_indices=True)
    rows, members = design.batch(usable, exact=True).rows, rows_of_groups(codes, len(mine))
    return {
        place: moments_of(rows.take(members[group]), exact=True)
        for group, place in zip(here.tolist(), places.tolist(), strict=True)
    }
