"""A least-squares fit for the window of rows that ends at each row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.binding import Problem
from hatline.design.columns import Columns
from hatline.design.design import Design
from hatline.errors import HatlineError, counted, listed, quoted, setting, warn
from hatline.fitting.groups import fit_alone, require_plain_formula
from hatline.linalg.batches import as_slice
from hatline.linalg.double import Double, Floats, Integers
from hatline.linalg.grouping import CACHED_CELLS
from hatline.linalg.windows import PIECE, Runs
from hatline.options import Options
from hatline.passes.grouped import labelled_rows
from hatline.passes.groups import distinct, groups_of
from hatline.passes.held import Held
from hatline.passes.passes import Passes, notes_on, prepared, ungrouped_warning
from hatline.solvers.batched import BatchFits, solve_batch
from hatline.threads import in_order

# Windows that even exact moments cannot settle are fitted one by one, up to about so many rows.
MOST_ROWS_REFITTED = 10**8
COST_OF_A_FIT = 10**4  # as a number of rows


def rolling_fits(problem: Problem, window: int | None, min_rows: int | None) -> dict[str, Any]:
    """A window of None expands. A row with a gap takes up its place, but is not counted."""
    source, options = problem.source, problem.options
    require_plain_formula(problem.design)
    passes = prepared(source, problem.design, options.missing)
    names = passes.design.names
    _check_sizes(names, window, min_rows)
    series = _Series.of(passes)
    fits, counts, is_due = _fitted(series, passes.design.columns, window, min_rows)
    doubts = [*source.warnings(), *notes_on(passes.design, passes.tally)[1]]
    if lost := _refit_unsettled(series, passes.design, options, window, fits, is_due):
        doubts.append(
            f"Rounding leaves fewer than 10 digits in {counted(lost, 'window')}, so NaN is given. "
            "Look for a fill value or another huge row, and make it missing."
        )
    blank = np.flatnonzero(~is_due)
    fits.coefficients[:, blank] = fits.errors[:, blank] = np.nan
    aliased = np.isnan(fits.coefficients)
    aliased &= is_due & fits.is_settled
    if aliased.any():
        which = [quoted(name) for name, row in zip(names, aliased, strict=True) if row.any()]
        doubts.append(
            f"In {counted(int(aliased.any(axis=0).sum()), 'window')}, {listed(which, word='or')} "
            "is constant or depends on other terms, so it is NaN there."
        )
    if not (is_due.any() or lost):
        doubts.append(
            f"No window has enough rows, so every fit is NaN: the fullest has {counts.max():,}. "
            f"Use a shorter window, or a smaller {setting('min_rows')}."
        )
    if ungrouped := passes.tally.read - len(counts):
        doubts.append(ungrouped_warning(ungrouped))
    for doubt in doubts:
        warn(doubt)
    figures = [counts, *fits.coefficients, *fits.errors]
    titles = ["nobs", *names, *(f"se[{name}]" for name in names)]
    return dict(zip(titles, map(series.in_input_order, figures), strict=True))


def _refit_unsettled(
    series: _Series, design: Design, options: Options, window: int | None, fits: BatchFits, due: Any
) -> int:
    """Fit those windows from their rows. Gives how many of them still lack their digits."""
    held, budget, lost = Held(series.Z[1:].T, series.weights, {}), MOST_ROWS_REFITTED, 0
    for end in np.flatnonzero(due & ~fits.is_settled).tolist():
        first = max(series.first_of(end), 0 if window is None else end + 1 - window)
        budget -= end - first + COST_OF_A_FIT
        if budget < 0:
            due[end], lost = False, lost + 1
            continue
        rows = first + np.flatnonzero(series.weights[first : end + 1])
        _, trouble = fit_alone(held.passes(rows, design), options, fits, end)
        fits.is_settled[end], lost = not trouble, lost + bool(trouble)
    return lost


def _check_sizes(names: list[str], window: int | None, min_rows: int | None) -> None:
    if "nobs" in names:
        raise HatlineError('The result has a column "nobs" of its own. Rename yours.')
    if window is not None and window < len(names):
        raise HatlineError(
            f"A window of {counted(window, 'row')} cannot determine {len(names):,} coefficients. "
            "Use a longer one."
        )
    if window is not None and (min_rows or 0) > window:
        raise HatlineError(
            f"{setting('min_rows', min_rows)} is more than the window holds. Use fewer."
        )


@dataclass(slots=True)
class _Series:
    """All the rows in memory, one group after another."""

    Z: Any  # a row for each column
    weights: Floats  # 0 for a row that is not usable
    group_starts: Integers
    order: Integers | None  # each row's number in the input, if they were sorted into groups
    size: int  # of the input
    is_compiled: bool  # whether the job is large enough for kernels

    @classmethod
    def of(cls, passes: Passes) -> _Series:
        design, size = passes.design, passes.tally.read
        Z: Any = np.zeros((design.width, size))
        weights, labels, is_compiled = np.zeros(size), [], False
        for rows, held, labelled, compiled in passes.map(partial(_numbers, design.labels), True):
            is_compiled |= compiled
            if isinstance(held.Z, Double) and not isinstance(Z, Double):
                Z = Double(Z)
            Z[1:, rows], weights[rows] = held.Z.T, 1.0 if held.weights is None else held.weights
            labels += [labelled] if labelled and len(labelled[0]) else []
        Z[0] = 1.0
        if not design.labels:
            return cls(Z, weights, np.zeros(1, int), None, size, is_compiled)
        numbers, *keys = map(np.concatenate, zip(*labels, strict=True))
        codes = distinct(keys)[1]
        counts, order = np.bincount(codes), numbers[np.argsort(codes, kind="stable")]
        starts = np.cumsum(counts) - counts
        return cls(Z[:, order].copy(), weights[order], starts, order, size, is_compiled)

    def first_of(self, row: int) -> int:
        """Where that row's group begins."""
        return int(self.group_starts[np.searchsorted(self.group_starts, row, "right") - 1])

    def runs(self, window: int | None) -> Iterator[Runs]:
        """In batches of about one length, and of a size that stays in the cache."""
        sizes = np.diff(self.group_starts, append=len(self.weights))
        window = min(window or len(self.weights), int(sizes.max()))
        counts = -(-sizes // window)
        steps = _counting(counts) * window
        starts = np.repeat(self.group_starts, counts) + steps
        lengths, follows = np.minimum(np.repeat(sizes, counts) - steps, window), steps > 0
        classes = np.where(follows, 0, np.frexp(lengths)[1])
        for chosen in (np.flatnonzero(classes == each) for each in np.unique(classes)):
            length = min(window if follows[chosen[0]] else lengths[chosen].max(), PIECE)
            step = max(2 * CACHED_CELLS // len(self.Z) ** 2 // length, 1)
            for own in (chosen[at : at + step] for at in range(0, len(chosen), step)):
                spans = starts[own], lengths[own], follows[own]
                yield Runs(self.Z, self.weights, window, *spans, self.is_compiled)

    def in_input_order(self, values: Any) -> Any:
        if self.order is None:
            return values
        result = np.full(self.size, np.nan if values.dtype.kind == "f" else 0)
        result[self.order] = values
        return result


def _counting(counts: Integers) -> Integers:
    """0, 1, … up to each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _numbers(by: tuple[str, ...], batch: Batch) -> tuple[Any, Held, list[Any], bool]:
    """The usable rows' places and values; all rows' places and labels; and whether kernels run."""
    usable, labels = batch.usable, []
    start, size = usable.block.start, usable.block.size
    if by:
        labelled = labelled_rows(usable, by)
        keys, codes = groups_of([labelled.columns[name] for name in by])
        labels = [start + labelled.positions, *(key[codes] for key in keys)]
    rows = slice(start, start + size) if usable.kept is None else start + usable.kept
    return rows, Held.of(batch, ()), labels, batch.rows.compiled


def _fitted(
    series: _Series, columns: Columns, window: int | None, min_rows: int | None
) -> tuple[BatchFits, Integers, Any]:
    """With each window's count of usable rows, and whether that is enough for a fit."""
    size, terms = len(series.weights), len(range(columns.width)[columns.coefficients])
    coefficients, errors = np.empty((2, terms, size))
    fits = BatchFits(coefficients, errors, np.empty(size, np.int32), np.empty(size, bool))
    counts, is_due = np.empty(size, int), np.ones(size, bool)
    if window is not None and min_rows is None:  # a window must have reached its length
        ends = np.append(series.group_starts[1:], size)
        filling = np.minimum(ends - series.group_starts, window - 1)
        is_due[np.repeat(series.group_starts, filling) + _counting(filling)] = False
    if isinstance(series.Z, Double):
        columns = replace(columns, computed=np.asarray(series.Z.low.any(axis=1)))

    @np.errstate(all="ignore")
    def fit_runs(runs: Runs) -> None:
        is_vague = np.zeros(len(runs.starts), bool)
        for ends, moments in runs.moments(exact=False):
            at = as_slice(ends)
            fits[at], counts[at] = solve_batch(moments, columns), moments.count
            is_due[at] &= moments.count >= max(min_rows or 0, terms)
            vague = ends[is_due[at] & ~fits.is_settled[at]]
            is_vague[np.searchsorted(runs.starts, vague, "right") - 1] = True
        for ends, moments in runs.only(is_vague).moments(exact=True) if is_vague.any() else ():
            if (vague := is_due[ends] & ~fits.is_settled[ends]).any():
                fits[ends[vague]] = solve_batch(moments.problems(vague), columns)

    for _ in in_order(partial(fit_runs, runs) for runs in series.runs(window)):
        pass
    return fits, counts, is_due
