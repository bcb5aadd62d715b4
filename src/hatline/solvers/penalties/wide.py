"""Penalised fits with too many columns for their moments to be formed.

Most slopes of a lasso are 0. So the exact solver gets only a working set of columns. One pass then
gives the gradient for all of them, and the worst offenders join the set, until there are none.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from typing import Any

import numpy as np

from hatline.design.columns import Columns
from hatline.design.widths import MOST_FORMED
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, Integers
from hatline.passes.passes import Passes
from hatline.passes.wide import WidePasses
from hatline.solvers.penalties.active_set import (
    OPTIMAL,
    Curvature,
    Formed,
    faults_of,
    minimum,
    rounding_at,
)
from hatline.solvers.penalties.conjugate import Unformed, ridges_together
from hatline.solvers.penalties.dual import through_residuals
from hatline.solvers.penalties.few_rows import FewRows
from hatline.solvers.penalties.problem import Minimum, PenalisedProblem, ScaledMinimum
from hatline.solvers.penalties.refinement import gradient_of_rows, refined
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.standardised import Standardised, standardised
from hatline.solvers.plane import MOST_CANCELLATION, moved

RUN = 6  # neighbouring penalties that share a working set and a pass
MOST_ROUNDS = 100  # the set can double in each, so a few are usual
FIRST_SET = 1000  # columns at most, and no more than half the rows
NEARLY = 0.9  # a column pulled by this share of the lasso may soon enter, so it joins the set
# Down to this share of the largest lasso, a fit starts from 0. Below it, lassos in that ratio lead.
STRAIGHT, DESCENT = 0.02, 0.7
FORMED_CELLS = 2**21  # A or X Xᵀ may be this large, or else as large as what it is made from
FEW_SPARSE = 300  # with more sparse columns, sweeping them costs less than forming A
BATCH_CELLS = 2**21  # of the slopes that are checked in one pass
ENTRIES = 10  # the work on one column of a vector costs about as much as so many entries of X
INNER = OPTIMAL / 4  # leaves room for the rounding of the check


class Wide(PenalisedProblem):
    def __init__(self, rows: WidePasses, columns: Columns, standardize: bool) -> None:
        self.rows = rows
        self.data, self.scaling = standardised(rows, columns, standardize)
        self.usable = self.scaling.usable[columns.predictors]
        self.mean_weight = self.data.mean_weight
        self._few_rows: FewRows | None = None

    def pulls(self, responses: Integers) -> Floats:
        return self.data.pulls(np.zeros((len(responses), len(self.usable))), responses)[0]

    def correlations(self, predictors: Integers) -> Floats:
        return self.data.select(predictors).correlations()

    def solutions(self, penalties: Sequence[Penalty]) -> Iterator[ScaledMinimum]:
        cost = np.count_nonzero(~self.usable) * (1 if penalties[0].is_signed else ENTRIES)
        if cost > self.data.rows.cells() and not self._few_rows:
            yield from self._without_empty_columns(penalties)
            return
        for response, group in groupby(penalties, lambda p: p.response if p.is_signed else None):
            if response is None:
                yield from self._ridges(list(group))
            else:
                wanted, pulls = list(group), self.pulls(np.array([response]))[0]
                way = self._way_down(wanted[0], pulls)
                path = self._path(way + wanted, np.zeros(len(pulls)), pulls)
                yield from islice(path, len(way), None)

    def finished(self, solution: ScaledMinimum, passes: Passes) -> Minimum:
        penalty, u, fault, unexplained = solution
        found = Minimum(penalty, self.scaling.plane(u, penalty.response), fault, unexplained)
        # With few rows, a close fit is usual, and has all its digits unless a row is huge.
        is_close = unexplained < MOST_CANCELLATION**-2
        if is_close and self.data.is_swamped(self.data.columns.input_count + penalty.response):
            gradient = gradient_of_rows(self, passes, penalty.response)
            found = refined(self, found, gradient, self.near)
        if self.scaling.is_lopsided:  # the centre is then a row, which a saved model must not hold
            found = found._replace(plane=moved(found.plane, 0 * found.plane.shift))
        return found

    def near(self, u: Floats, pulls: Floats, penalty: Penalty) -> tuple[Any, Curvature]:
        chosen, _, curvature = self._working_set(u, pulls, [penalty])
        return chosen, curvature

    def left_out(self, ridges: Floats) -> Iterator[tuple[Floats, Floats]]:
        rows = self.data.rows
        if self.data.count > MOST_FORMED or rows.blocks is None:
            raise HatlineError(
                f"Leaving out each row in turn needs at most {MOST_FORMED:,} rows or columns. "
                "Use folds, such as cv=5."
            )
        self._few_rows = few_rows = FewRows(self.data, self.scaling, float(ridges.max()))
        yield few_rows.left_out(ridges), few_rows.roots**2

    def _without_empty_columns(self, penalties: Sequence[Penalty]) -> Iterator[ScaledMinimum]:
        """Hashed words leave most columns empty, and every step of ridge would work on them."""
        columns = self.data.columns
        places = np.flatnonzero(np.hstack([True, self.usable, [True] * columns.response_count]))
        narrow = Columns(len(places), columns.intercept, columns.response_count)
        for solution in Wide(self.rows.select(places), narrow, self.scaling.standardize).solutions(
            penalties
        ):
            u = np.zeros(len(self.usable))
            u[self.usable] = solution.u
            yield solution._replace(u=u)

    def _way_down(self, first: Penalty, pulls: Floats) -> list[Penalty]:
        """Stronger lassos to pass on the way to a weak one, lest far too many columns enter."""
        if not (first.lasso and self._has_few_rows):
            return []
        lasso, way = self.scaling.largest_lasso(pulls, first.response) * STRAIGHT, list[Penalty]()
        while lasso > first.lasso and len(way) < MOST_ROUNDS // 2:
            way.append(first._replace(lasso=lasso, ridge=first.ridge / first.lasso * lasso))
            lasso *= DESCENT**3 if first.ridge else DESCENT
        return way

    def _path(self, penalties: list[Penalty], u: Floats, pulls: Floats) -> Iterator[ScaledMinimum]:
        """From u, where `pulls` is b - A u."""
        rounds, has_jumped = 0, False
        while penalties:
            run = penalties[: min(RUN, self._batch_size)]
            chosen, part, curvature = self._working_set(u, pulls, run)
            is_net = run[0].ridge and run[0].is_signed
            if is_net and isinstance(curvature, Unformed) and self._has_few_rows:
                run = run[:1]
                if not has_jumped:
                    restraint, response = self.scaling.restraint(run[0]), run[0].response
                    u, has_jumped = through_residuals(self.data, restraint, u, response), True
                    pulls = self.data.pulls(u[None], np.array([response]))[0][0]
                    continue
            # Taken from the gradient at the rows, b corrects what rounding did to A.
            b, slopes, stalled = pulls[chosen] + curvature.times(u[chosen]), [u[chosen]], False
            tolerance = INNER if len(run) > 1 else self._tolerance(u, pulls, run[0], rounds)
            for penalty in run:
                restraint = self.scaling.restraint(penalty, chosen)
                found, fault = minimum(curvature, b, restraint, slopes[-1], tolerance)
                slopes.append(found)
                stalled |= bool(fault)
            responses = np.full(len(run), run[0].response)
            checks = part.pulls(np.array(slopes[1:]), responses, everywhere=True)
            rounds += 1
            del part, curvature  # so that the next set is not held beside this one
            for found, pulls, unexplained in zip(slopes[1:], *checks, strict=True):
                u = np.zeros(len(u))
                u[chosen] = found
                fault = self._fault(u, pulls, penalties[0])
                if fault and rounds < MOST_ROUNDS and not stalled:
                    break
                yield ScaledMinimum(penalties.pop(0), u, fault, unexplained)
                rounds, has_jumped = 0, False

    def _tolerance(self, u: Floats, pulls: Floats, penalty: Penalty, rounds: int) -> float:
        """While many columns are still to enter, the set is not worth solving exactly."""
        entering = np.count_nonzero(self.scaling.strengths(pulls, penalty) * NEARLY > penalty.lasso)
        if entering <= np.count_nonzero(u) / 10 or rounds > MOST_ROUNDS // 5:
            return INNER
        least_l1 = self.scaling.restraint(penalty, [self.scaling.ratios.argmin()]).l1[0]
        return max(float(least_l1) * (1 - NEARLY) / 10, INNER)

    def _working_set(
        self, u: Floats, pulls: Floats, run: list[Penalty]
    ) -> tuple[Any, Standardised, Curvature]:
        """The slopes that are not 0 and those pulled hardest, their columns and their curvature."""
        if not run[0].is_signed:
            return slice(None), self.data, self._every_column
        strengths, active = self.scaling.strengths(pulls, run[0]), np.flatnonzero(u)
        strengths[active] = 0.0
        candidates = np.flatnonzero(strengths > NEARLY * min(penalty.lasso for penalty in run))
        if len(candidates) > (room := max(len(active), min(self.data.count // 2, FIRST_SET), 10)):
            candidates = candidates[np.argpartition(-strengths[candidates], room)[:room]]
        chosen = np.sort(np.concatenate([active, candidates]))
        part = self.data.select(chosen)
        is_swept = part.has_compressed_columns and len(chosen) > FEW_SPARSE and run[-1].lasso
        is_swept = is_swept and len(chosen) < self.data.count / 2  # or else A is ill-conditioned
        return chosen, part, Unformed(part) if is_swept else _curvature(part)

    @cached_property
    def _every_column(self) -> Curvature:
        return _curvature(self.data)

    def _ridges(self, penalties: list[Penalty]) -> Iterator[ScaledMinimum]:
        """With a ridge of 0, the shortest slopes."""
        if self._has_few_rows:
            strongest = max(penalty.ridge for penalty in penalties)
            self._few_rows = self._few_rows or FewRows(self.data, self.scaling, strongest)
        for first in range(0, len(penalties), self._batch_size):
            batch = penalties[first : first + self._batch_size]
            slopes = self._few_rows.slopes(batch) if self._few_rows else self._solved(batch)
            checks = self.data.pulls(slopes, np.array([penalty.response for penalty in batch]))
            for penalty, u, pulls, unexplained in zip(batch, slopes, *checks, strict=True):
                # With no ridge, to follow the columns' rounding would take enormous slopes.
                allowed = 0.0 if penalty.ridge else self.scaling.roundings.max(initial=0.0)
                if self._fault(u, pulls, penalty) > allowed:
                    yield from self._path([penalty], u, pulls)
                else:
                    yield ScaledMinimum(penalty, u, 0.0, unexplained)

    def _solved(self, penalties: list[Penalty]) -> Floats:
        ratios, count, weakest = self.scaling.ratios, self.usable.sum(), min(penalties)
        is_tall, l2 = count <= self.data.count, self.scaling.restraint(weakest).l2
        # Scaling the columns alike saves steps if the ridge is strong, but each step is dearer.
        is_strong = np.count_nonzero(l2[self.usable] > 1) > count / 2
        if len(penalties) == 1 and is_strong and len(l2) * ENTRIES < self.data.rows.cells():
            b, curvature = self.pulls(np.array([weakest.response]))[0], self._every_column
            return curvature.newton_step(b, l2, self.usable, np.zeros(1), OPTIMAL / 2)[None]
        if not count or (weakest.ridge and is_tall):
            solutions = self.from_curvature(self._every_column, penalties, OPTIMAL)
            return np.array([solution.u for solution in solutions])
        groups = groupby(penalties, lambda penalty: penalty.response)
        ridges = [(j, np.array([penalty.ridge for penalty in own])) for j, own in groups]
        return np.vstack([ridges_together(self.data, ratios, *each) for each in ridges])

    def _fault(self, u: Floats, pulls: Floats, penalty: Penalty) -> float:
        """The largest gradient left, or 0 if the optimality conditions hold."""
        own: Any = slice(None)
        if penalty.lasso:  # which holds most slopes at 0
            own = np.flatnonzero(
                (self.scaling.strengths(pulls, penalty) > penalty.lasso) | (u != 0)
            )
        u, restraint = u[own], self.scaling.restraint(penalty, own)
        fault = float(faults_of(pulls[own] - restraint.l2 * u, restraint, u)[2].max(initial=0.0))
        return 0.0 if fault <= OPTIMAL + 2 * rounding_at(u) else fault

    @property
    def _has_few_rows(self) -> bool:
        count, rows = self.data.count, self.data.rows
        return bool(rows.blocks) and count <= len(self.usable) and _can_form(count, rows)

    @property
    def _batch_size(self) -> int:
        return max(BATCH_CELLS // max(len(self.usable), 1), 1)


def _can_form(size: int, rows: WidePasses) -> bool:
    return size**2 <= FORMED_CELLS or (size <= MOST_FORMED and size**2 <= rows.cells())


def _curvature(part: Standardised) -> Curvature:
    if _can_form(part.columns.predictor_count, part.rows):
        return Formed(part.correlations(), part.rows.compiled, part.count - part.columns.intercept)
    return Unformed(part)
