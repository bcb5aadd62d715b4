"""The passes that find the groups and their moments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from hatline.design.batch import Batch
from hatline.design.design import Design
from hatline.design.screening import Missing, Usable, complete
from hatline.design.selection import EVERY_ROW, Selection
from hatline.errors import HatlineError
from hatline.linalg.double import Double, Integers
from hatline.linalg.grouping import GroupMoments, group_moments
from hatline.passes.groups import Keys, groups_of, rows_of_groups, united
from hatline.passes.held import Held
from hatline.passes.passes import Passes
from hatline.passes.tally import Tally
from hatline.sources.source import Block, Source

MOST_CELLS = 2**28
HELD_CELLS = 2**23


class HasFactors(Exception):
    """Every group's columns depend on the levels, which need a pass first."""


@dataclass(slots=True)
class Groups:
    keys: Keys
    read: Integers  # each group's rows, usable or not, and their repeats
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


def gathered(source: Source, design: Design, by: Sequence[str], missing: Missing) -> Groups:
    groups: Groups = source.reduce(partial(_in_block, design, by, missing), add, design.request())
    return groups


@np.errstate(all="ignore")
def _in_block(design: Design, by: Sequence[str], missing: Missing, block: Block) -> Groups:
    usable = design.usable(block, missing)
    if usable.size and not design.roles:
        design.check(usable)
    if not design.roles and design.factors(usable):
        raise HasFactors
    # A group whose rows all have gaps must still be reported.
    labelled = labelled_rows(usable, by, design.selection)
    keys, codes = groups_of([labelled.columns[name] for name in by], block.large)
    read, rows = np.bincount(codes), design.batch(usable, exact=False).rows
    if usable.kept is not None:
        codes = codes[np.searchsorted(labelled.positions, usable.kept)]
    _check_room(len(read), rows.width)
    tally = Tally.of(usable)
    is_rounded = any(isinstance(piece, Double) for piece in rows.dense)
    moments = group_moments(rows, codes, len(read))
    if usable.counts is not None:
        repeats = np.bincount(codes, usable.counts - 1, len(read)).astype(int)
        read, moments.counts = read + repeats, moments.counts + repeats
    return Groups(keys, read, moments, tally, block.dates, is_rounded)


def labelled_rows(usable: Usable, by: Sequence[str], selection: Selection = EVERY_ROW) -> Usable:
    """All the subset's rows that belong to a group, usable or not."""
    if usable.kept is None:
        return usable
    block = usable.block
    labels = Usable(block, {name: block.columns[name] for name in by}, block.size)
    if selection.subset is not None:
        labels = labels.only(selection.numbers(selection.subset, block.columns, block) != 0)
    labelled = complete(labels, (), "drop", lambda key, _: key)
    assert labelled
    return labelled


def single_groups(
    passes: Passes, by: Sequence[str], groups: Groups, wanted: Integers
) -> Iterator[tuple[int, Passes]]:
    """Each of these groups' own rows. As many as fit in memory are gathered by one pass."""
    counts, clusters = groups.moments.counts, passes.design.labels[: -len(by)]
    cells = counts[wanted] * passes.design.width
    for group in wanted[cells > HELD_CELLS].tolist():
        own = passes.through(partial(_only, by, [key[[group]] for key in groups.keys]), alike=True)
        yield group, replace(own, tally=replace(passes.tally, used=int(counts[group])))
    wanted, cells = wanted[cells <= HELD_CELLS], cells[cells <= HELD_CELLS]
    portions = np.cumsum(cells) // HELD_CELLS
    for portion in (wanted[portions == number] for number in np.unique(portions)):
        on_batch = partial(_held, by, [key[portion] for key in groups.keys], clusters)
        places, parts = zip(*passes.map(on_batch, exact=True), strict=True)
        held, members = Held.joined(parts), rows_of_groups(np.concatenate(places), len(portion))
        for group, rows in zip(portion.tolist(), members, strict=True):
            yield group, held.passes(rows, passes.design)


def _places(by: Sequence[str], wanted: Keys, batch: Batch) -> Integers:
    """Each row's place among the wanted groups, or -1."""
    if not batch.rows.size:
        return np.empty(0, int)
    keys, codes = groups_of([batch.usable.columns[name] for name in by])
    every, mine, theirs = united(keys, wanted)
    places = np.full(len(every[0]), -1)
    places[theirs] = np.arange(len(theirs))
    return places[mine][codes]


def _only(by: Sequence[str], wanted: Keys, batch: Batch) -> Batch:
    return batch.only(_places(by, wanted, batch) >= 0)


def _held(
    by: Sequence[str], wanted: Keys, clusters: Sequence[str], batch: Batch
) -> tuple[Integers, Held]:
    places = _places(by, wanted, batch)
    return places[places >= 0], Held.of(batch.only(places >= 0), clusters)
