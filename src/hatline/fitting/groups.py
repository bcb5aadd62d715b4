"""A least-squares fit for each group of rows, as one table with a reason for each NaN.

One pass gives every group's moments, and all are solved together. A group for which that is not
accurate enough, or that wants other than classical errors, goes the way of any single fit.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from hatline.design.binding import Problem
from hatline.design.columns import ONES, Columns
from hatline.design.design import Design
from hatline.design.levels import lookalikes
from hatline.errors import HatlineError, counted, listed, quoted, setting, warn
from hatline.inference.distributions import t_multipliers, t_p_value, t_values
from hatline.linalg.double import Floats, Mask
from hatline.linalg.grouping import GroupMoments
from hatline.methods.squares import SquaresModel
from hatline.options import Options
from hatline.passes.grouped import Groups, HasFactors, gathered, single_groups
from hatline.passes.held import label_key
from hatline.passes.learning import learn_transforms
from hatline.passes.passes import Passes, check_any_used, notes_on, ungrouped_warning
from hatline.passes.survey import surveyed
from hatline.solvers.batched import BatchFits, solve_batch
from hatline.sources.columns import Coded, as_times
from hatline.threads import all_of, in_order

COLUMNS = ("term", "coef", "se", "t", "p", "ci_low", "ci_high", "nobs", "note")
MANY_P_VALUES = 10_000  # take a millisecond, which repays threads


def fits_by_group(problem: Problem, by: Sequence[str]) -> dict[str, Any]:
    source, missing = problem.source, problem.options.missing
    source.is_read_plainly = problem.design.is_plain
    source.expect_groups()
    design = learn_transforms(problem.design, source, missing)
    require_plain_formula(design)
    if problem.options.cov == "CR2":
        raise HatlineError(
            "CR2 gives each term its own degrees of freedom, which the table of groups does not "
            f"hold. Leave out {setting('cov', 'CR2')}, or call fit() with {setting('subset')}."
        )
    if clash := set(by) & set(COLUMNS):
        raise HatlineError(
            f"The result has a column {quoted(min(clash))} of its own. Rename yours."
        )
    try:
        groups = gathered(source, design, by, missing)
    except HasFactors:
        survey = surveyed(source, design, missing)
        check_any_used(survey.tally, source.title)
        design = survey.settled()[0]
        groups = gathered(source, design, by, missing)
    check_any_used(groups.tally, source.title)
    with np.errstate(all="ignore"):
        fits, notes = _solved(Passes(source, design, groups.tally), by, groups, problem.options)
        table = _table(design, by, groups, fits, notes)
    doubts = [*source.warnings(), *notes_on(design, groups.tally)[1]]
    for name, keys in zip(by, groups.keys, strict=True):
        if keys.dtype.kind == "T":
            doubts += lookalikes(quoted(name), keys.tolist())
    tally = groups.tally
    if ungrouped := tally.read - tally.excluded + tally.repeats - int(groups.read.sum()):
        doubts.append(ungrouped_warning(ungrouped))
    for doubt in doubts:
        warn(doubt)
    return table


def require_plain_formula(design: Design) -> None:
    if len(design.responses) > 1:
        raise HatlineError("Groups and windows take one response. Fit each of them on its own.")
    if design.absorbed or design.endogenous:
        raise HatlineError(
            'Groups and windows are fitted by plain least squares, with no "|" in the formula. '
            f"Make the factors predictors, or call fit() for each group with {setting('subset')}."
        )


def _solved(
    passes: Passes, by: Sequence[str], groups: Groups, options: Options
) -> tuple[BatchFits, dict[int, str]]:
    """With NaN for what cannot be estimated, and the reasons by group."""
    design, moments, columns = passes.design, groups.moments, passes.design.columns
    if groups.is_rounded:
        columns.computed = np.arange(design.width) != ONES
    parts = list(in_order(partial(_solve, moments, batch, columns) for batch in moments.batches()))
    fits = BatchFits(
        *(np.concatenate([getattr(p, n) for p in parts], -1) for n in BatchFits.__slots__)
    )
    # A column of zeros, such as a level that the group lacks, needs no row of its own.
    absent = ((moments.shifts == 0) & (moments.rounding_scales == 0))[columns.coefficients]
    is_small = moments.counts < np.maximum((~absent).sum(axis=0), 1)
    is_classical = options.cov == "classical" and not options.cluster
    alone = np.flatnonzero(~(fits.is_settled & is_classical) & ~is_small)
    notes, aliased = dict[int, str](), np.isnan(fits.coefficients)
    for group, rows in single_groups(passes, by, groups, alone):
        aliased[:, group], note = fit_alone(rows, options, fits, group)
        notes |= {group: note} if note else {}
    names = [quoted(name) for name in design.names]
    for marks, reason in (
        (aliased & absent, "0 in every row"),
        (aliased & ~absent, "constant or depends on other terms"),
    ):
        for group in np.flatnonzero(marks.any(axis=0) & ~is_small).tolist():
            terms = list(compress(names, marks[:, group]))
            subject = terms[0] if len(terms) == 1 else f"Each of {listed(terms)}"
            notes[group] = f"{notes.get(group, '')} {subject} is {reason}, so it is NaN."
    for group in np.flatnonzero(is_small).tolist():
        notes[group] = f"No fit: too few rows ({moments.counts[group]}) for the coefficients."
    fits.coefficients[:, is_small], fits.errors[:, is_small], fits.df[is_small] = np.nan, np.nan, -1
    return fits, notes


def _solve(moments: GroupMoments, batch: slice, columns: Columns) -> BatchFits:
    return solve_batch(moments[batch], columns)


def fit_alone(rows: Passes, options: Options, fits: BatchFits, place: int) -> tuple[Mask, str]:
    """Fit one of a batch from its rows. Gives the aliased terms, and any other cause of NaN."""
    fits.coefficients[:, place] = fits.errors[:, place] = np.nan
    aliased = np.zeros(len(fits.errors), bool)
    if options.cluster and not rows.changes:
        options = replace(options, cluster=tuple(map(label_key, options.cluster)))
    try:
        (model,) = SquaresModel.fit(rows, options)
        fits.coefficients[:, place], aliased = model.coef, ~model.basis.kept
        fits.errors[:, place], fits.df[place] = model.se, model.covariance.df
    except HatlineError as refusal:
        return aliased, str(refusal)
    if np.isnan(model.least_squares.residual_length):
        return (
            aliased,
            "Rounding leaves too few digits, because of a huge row such as a fill value.",
        )
    return aliased, " ".join(model.covariance.notes)


def _table(
    design: Design, by: Sequence[str], groups: Groups, fits: BatchFits, notes: dict[int, str]
) -> dict[str, Any]:
    counts, coef, se, df = groups.moments.counts, fits.coefficients, fits.errors, fits.df
    t, margin = t_values(coef, se), se * t_multipliers(0.95, df)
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
    p = all_of((partial(t_p_value, row, df) for row in t), t.size > MANY_P_VALUES)
    figures = [coef, se, t, np.array(p), coef - margin, coef + margin]
    columns = [
        *(
            Coded(_as_given(key, name in groups.dates), which)
            for name, key in zip(by, groups.keys, strict=True)
        ),
        Coded(design.names, np.tile(np.arange(len(coef)), len(counts))),
        *(figure.T.ravel() for figure in figures),
        counts[which],
        Coded([text.strip() for text in texts], note_codes[which]),
    ]
    return dict(zip((*by, *COLUMNS), columns, strict=True))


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
