"""From the groups' moments to one table, with a reason for each NaN."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from hatline.design.binding import Problem
from hatline.design.formula_design import FormulaDesign
from hatline.design.levels import lookalikes
from hatline.errors import HatlineError, counted, listed, quoted, warn
from hatline.inference.distributions import t_multipliers, t_p_value
from hatline.linalg.double import Floats, Mask, lengths
from hatline.passes.grouped import Groups, HasFactors, exact_moments, gathered
from hatline.passes.learning import learn_transforms
from hatline.passes.passes import check_any_used, notes_on
from hatline.passes.survey import surveyed
from hatline.solvers.least_squares import _least_squares as least_squares
from hatline.solvers.least_squares import unmet_promise
from hatline.solvers.many import Many, solved_together
from hatline.sources.columns import Coded, as_times
from hatline.sources.source import Source

COLUMNS = ("term", "coef", "se", "t", "p", "ci_low", "ci_high", "nobs", "note")


def fits_by_group(problem: Problem) -> dict[str, Any]:
    source, missing = problem.source, problem.options.missing
    assert isinstance(problem.design, FormulaDesign)
    design = learn_transforms(problem.design, source, missing)
    if clash := set(design.labels) & set(COLUMNS):
        raise HatlineError(
            f"The result has a column {quoted(min(clash))} of its own. Rename yours."
        )
    try:
        groups = gathered(source, design, missing)
    except HasFactors:
        survey = surveyed(source, design, missing)
        check_any_used(survey.tally, source.title)
        design = survey.settled()[0]  # type: ignore[assignment]
        groups = gathered(source, design, missing)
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


def _solved(source: Source, design: FormulaDesign, groups: Groups) -> tuple[Many, dict[int, str]]:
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
    for group, exact in exact_moments(source, design, groups.keys, doubtful):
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


def _table(
    design: FormulaDesign, groups: Groups, many: Many, notes: dict[int, str]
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
