"""A least-squares fit for each group of rows.

One pass gives every group's moments, and all are solved together. A group for which that is not
accurate enough goes, after one more pass, the way of any single fit.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import add
from typing import Any

import numpy as np

from hatline.design.binding import Problem
from hatline.design.data import check_any_used, notes_on
from hatline.design.formula_design import FormulaDesign
from hatline.design.groups import Keys, groups_of, rows_of_groups, united
from hatline.design.learning import taught
from hatline.design.levels import lookalikes
from hatline.design.screening import Missing, screened
from hatline.design.survey import Tally, surveyed
from hatline.errors import HatlineError, counted, listed, quoted, warn
from hatline.inference.distributions import t_multipliers, t_p_value
from hatline.numerics.double import Double, Floats, Integers, Mask, lengths
from hatline.numerics.group_moments import GroupMoments
from hatline.numerics.moments import Moments, moments_of
from hatline.solvers.least_squares import least_squares, unmet_promise
from hatline.solvers.many import Many, solved_together
from hatline.sources.columns import Coded, as_times
from hatline.sources.source import Block, Source

MOST_CELLS = 2**28
COLUMNS = ("term", "coef", "se", "t", "p", "ci_low", "ci_high", "nobs", "note")


def fits_by_group(problem: Problem) -> dict[str, Any]:
    source, missing = problem.source, problem.options.missing
    assert isinstance(problem.design, FormulaDesign)
    design = taught(problem.design, source, missing)
    if clash := set(design.labels) & set(COLUMNS):
        raise HatlineError(
            f"The result has a column {quoted(min(clash))} of its own. Rename yours."
        )
    try:
        groups = _gathered(source, design, missing)
    except _HasFactors:
        survey = surveyed(source, design, missing)
        check_any_used(survey.tally, source.title)
        design = survey.settled()[0]  # type: ignore[assignment]
        groups = _gathered(source, design, missing)
    check_any_used(groups.tally, source.title)
    with np.errstate(all="ignore"):
        many, notes = _solved(source, design, groups)
        table = _table(design, groups, many, notes)
    doubts = [*source.warnings(), *notes_on(design, groups.tally)[1]]
    for name, keys in zip(design.labels, groups.keys, strict=True):
        if keys.dtype.kind == "T":
            doubts += lookalikes(quoted(name), keys.tolist())
    if ungrouped := groups.tally.read - int(groups.read.sum()):
        doubts.append(f"Left out {counted(ungrouped, 'row')} that belong to no group.")
    for doubt in doubts:
        warn(doubt)
    return table


class _HasFactors(Exception):
    """Every group's columns depend on the levels, which need a pass first."""


@dataclass(slots=True)
class _Groups:
    keys: Keys
    read: Integers  # each group's rows, usable or not
    moments: GroupMoments
    tally: Tally
    dates: frozenset[str]
    is_rounded: bool  # whether some column has more digits than float64

    def __add__(self, other: _Groups) -> _Groups:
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
        return _Groups(keys, read, moments, tally, self.dates, self.is_rounded or other.is_rounded)


def _check_room(count: int, width: int) -> None:
    if count * width**2 > MOST_CELLS:
        raise HatlineError(
            f"{count:,} groups or more, of {width - 1:,} coefficients each, are too many to hold. "
            "Use fewer terms, or fit the groups in parts."
        )


def _gathered(source: Source, design: FormulaDesign, missing: Missing) -> _Groups:
    groups: _Groups = source.reduce(partial(_in_block, design, missing), add, design.request())
    return groups


@np.errstate(all="ignore")
def _in_block(design: FormulaDesign, missing: Missing, block: Block) -> _Groups:
    usable = design.usable(block, missing)
    if not design.roles and (design.factors(usable) or design.formula.bare_powers):
        raise _HasFactors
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
    return _Groups(
        keys, read, GroupMoments.of(rows, codes, len(read)), tally, block.dates, is_rounded
    )


def _solved(source: Source, design: FormulaDesign, groups: _Groups) -> tuple[Many, dict[int, str]]:
    """With NaN for what cannot be estimated, and the reasons by group."""
    moments, computed = groups.moments, design.computed()
    rough = (computed[0] if computed else np.zeros(design.width, bool)) | groups.is_rounded
    step = max(2**17 // design.width**2, 1)  # so that the work stays in the cache
    parts = [
        solved_together(moments[first : first + step], design.intercept, rough)
        for first in range(0, len(groups.read), step)
    ]
    many = Many(
        *(np.concatenate([getattr(p, name) for p in parts], axis=-1) for name in Many.__slots__)
    )
    # A column of zeros, such as a level that the group lacks, leaves the others their meaning.
    absent = many.flat & (moments.shifts[design.coefficients] == 0)
    is_small = moments.counts < np.maximum((~absent).sum(axis=0), 1)
    dependent = many.flat & ~absent
    notes: dict[int, str] = {}
    doubtful = np.flatnonzero(~many.is_accurate & ~is_small & ~dependent.any(axis=0))
    for group, exact in _exact_moments(source, design, groups.keys, doubtful):
        try:
            fit = least_squares(design, exact, None)
        except HatlineError as refusal:
            notes[group], many.coefficients[:, group] = str(refusal), np.nan
            continue
        many.coefficients[:, group] = fit.basis.everywhere(fit.coefficients)
        many.per_sigma[:, group] = fit.basis.everywhere(lengths(fit.basis.to_coefficients))
        many.residual_length[group] = fit.residual_length
        absent[:, group] = (exact.raw_squares() == 0)[design.coefficients]
        dependent[:, group] = ~fit.basis.kept & ~absent[:, group]
        if shortfall := unmet_promise(fit):
            notes[group] = shortfall
    names = [quoted(name) for name in design.names]
    for group in np.flatnonzero(absent.any(axis=0)).tolist():
        notes[group] = f"{_named(names, absent[:, group])} is 0 in every row, so it is NaN."
    for group in np.flatnonzero(dependent.any(axis=0)).tolist():
        notes[group] = (
            f"No fit: {_named(names, dependent[:, group])} is constant or depends on other terms."
        )
    for group in np.flatnonzero(is_small).tolist():
        notes[group] = f"No fit: too few rows ({moments.counts[group]}) for the coefficients."
    many.coefficients[absent | dependent.any(axis=0) | is_small] = np.nan
    return many, notes


def _named(names: Sequence[str], chosen: Mask) -> str:
    return listed(list(compress(names, chosen)))


def _exact_moments(
    source: Source, design: FormulaDesign, keys: Keys, groups: Integers
) -> Iterator[tuple[int, Moments]]:
    if len(groups):
        on_block = partial(_exact_in_block, design, [key[groups] for key in keys])
        for place, moments in source.reduce(on_block, _merged, design.request()).items():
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


def _merged(first: dict[int, Moments], second: Mapping[int, Moments]) -> dict[int, Moments]:
    return first | {
        key: first[key] + part if key in first else part for key, part in second.items()
    }


def _table(
    design: FormulaDesign, groups: _Groups, many: Many, notes: dict[int, str]
) -> dict[str, Any]:
    counts, coef = groups.moments.counts, many.coefficients
    df = counts - (~np.isnan(coef)).sum(axis=0)
    se = np.where(
        np.isnan(coef) | (df <= 0), np.nan, many.per_sigma * (many.residual_length / np.sqrt(df))
    )
    t, margin = coef / np.where(se > 0, se, np.nan), se * t_multipliers(0.95, df)
    for group in np.flatnonzero((df == 0) & (counts > 0)).tolist():
        notes[group] = (
            f"{notes.get(group, '')} As many coefficients as rows, so no standard errors."
        )
    for group in np.flatnonzero(groups.read > counts).tolist():
        left_out = counted(int(groups.read[group] - counts[group]), "row")
        notes[group] = f"{notes.get(group, '')} Left out {left_out} with a gap or a weight of 0."
    texts = {text: code for code, text in enumerate(dict.fromkeys(["", *notes.values()]))}
    note_codes = np.zeros(len(counts), int)
    note_codes[list(notes)] = [texts[text] for text in notes.values()]
    which = np.repeat(np.arange(len(counts)), len(coef))
    figures = [coef, se, t, t_p_value(t, df), coef - margin, coef + margin]
    columns = [
        *(
            Coded(_as_given(key, name in groups.dates), which)
            for name, key in zip(design.labels, groups.keys, strict=True)
        ),
        Coded(design.names, np.tile(np.arange(len(coef)), len(counts))),
        *(figure.T.ravel() for figure in figures),
        counts[which],
        Coded([text.strip() for text in texts], note_codes[which]),
    ]
    return dict(zip((*design.labels, *COLUMNS), columns, strict=True))


def _as_given(keys: Floats, is_date: bool) -> Any:
    """Labels as text, dates, whole numbers or floats."""
    if keys.dtype.kind == "T":
        texts = keys.tolist()
        return [text == "True" for text in texts] if set(texts) <= {"False", "True"} else texts
    if is_date:
        return as_times(keys)
    high, low = keys.real.astype(float), keys.imag.astype(float)
    is_whole = bool((high == np.round(high)).all() and (abs(high) < 2**63).all())
    return high.astype(np.int64) + low.astype(np.int64) if is_whole else high
