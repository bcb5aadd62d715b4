"""The average prediction, or its average derivative, with some columns held at set values.

Either is the model's plane at an average row of Z. So a pass sums, for each setting and group,
the values themselves and the rows of Q, which say how they move with θ.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from hatline.answers.settings import Setting, Value, places_among
from hatline.design.batch import Batch
from hatline.design.columns import ONES, RESPONSE
from hatline.design.design import Design
from hatline.design.screening import Usable
from hatline.errors import HatlineError
from hatline.inference.aliasing import INVOLVED
from hatline.linalg.double import Floats, Integers, Mask, Numbers, lengths, rounded
from hatline.results.model import Model
from hatline.solvers.basis import Basis

MOST_CELLS = 2**26


@dataclass(frozen=True)
class Averager:
    """Called on a batch, it gives sums by setting, level and group: of 1, the value, Q, and Z.

    The value lacks the response's shift. Z is summed only if some columns are aliased.
    """

    design: Design
    basis: Basis
    direction: Numbers
    settings: Sequence[Setting]
    levels: Sequence[Setting]  # of the one column that is compared, or one that sets nothing
    groups: Mapping[str, Sequence[Value]]
    derivative: str | None

    @classmethod
    def of(
        cls,
        model: Model,
        settings: Sequence[Setting],
        levels: Sequence[Setting],
        groups: Mapping[str, Sequence[Value]],
        derivative: str | None = None,
    ) -> Averager:
        count = len(settings) * len(levels) * prod(map(len, groups.values()))
        if count * model.design.width > MOST_CELLS:
            raise HatlineError(f"The table would have {count:,} rows. Ask for fewer combinations.")
        basis, direction = model.basis, -model.estimate.plane.direction
        if derivative:  # that of the ones is 0, and that of an offset stands in the response
            whitener = basis.whitener.copy()
            whitener[ONES] = direction[ONES] = 0.0
            basis = Basis(0 * basis.shift, whitener, basis.kept, basis.to_coefficients)
        else:
            direction[RESPONSE] = 0.0
        return cls(model.design, basis, direction, settings, levels, groups, derivative)

    def __call__(self, batch: Batch) -> Floats:
        return self.sums(batch.usable)

    def sums(self, usable: Usable) -> Floats:
        codes, count = np.zeros(usable.size, np.intp), 1
        for name, values in self.groups.items():
            codes = codes * len(values) + places_among(values, usable, name)
            count *= len(values)
        compared = set(self.levels[0].values)
        terms = self.design.term_inputs
        is_additive = all(own <= compared for own in terms if own & compared) and usable.size > 1
        result = []
        for held in (setting.applied(usable) for setting in self.settings):
            first = self._sums(self.levels[0].applied(held), codes, count)
            if is_additive and compared:  # a level changes every row alike, so one row will tell
                one = replace(held.only(np.arange(held.size) == 0), counts=None)
                steps = np.array(
                    [self._sums(each.applied(one), codes[:1] * 0, 1) for each in self.levels]
                )
                result.append(first + first[:, :1] * (steps - steps[0]))
            else:
                others = (self._sums(each.applied(held), codes, count) for each in self.levels[1:])
                result.append(np.array([first, *others]))
        return np.array(result)

    def _sums(self, usable: Usable, codes: Integers, count: int) -> Floats:
        basis, exact = self.basis, self.basis.exact or not isinstance(self.direction, np.ndarray)
        batch = self.design.batch(usable, exact, new=True)
        if batch.faults:
            raise HatlineError(f"The model cannot be evaluated there: {batch.faults[0]}.")
        rows, offset = batch.rows, batch.offset
        if self.derivative:
            rows, offset = self.design.derivative(usable, self.derivative, exact), 0.0
        values, view = rows.times(basis.shift, self.direction) + offset, basis.view(rows)
        times = np.ones(usable.size) if usable.counts is None else usable.counts
        parts: list[Any]
        if count == 1:
            parts = [[[times.sum(), times @ values]], [view.transposed_times(times)]]
            parts += [] if basis.kept.all() else [[rows.transposed_times(basis.shift, times)]]
        else:
            totals = np.column_stack(
                [np.bincount(codes, each, count) for each in (times, times * values)]
            )
            parts = [totals, view.rows.grouped(view.shift, times, codes, count) @ view.whitener]
            parts += [] if basis.kept.all() else [rows.grouped(basis.shift, times, codes, count)]
        return np.hstack(parts)


def undetermined(model: Model, averages: Floats, is_difference: bool) -> Mask:
    """Whether these average rows of Z - shift break a relation among dependent columns."""
    fit = model.least_squares
    spreads, sizes = fit.moments.lengths()
    units = np.where(spreads > 0, spreads, np.where(sizes > 0, sizes, sizes[ONES]))
    rows, relations = averages / units, rounded(fit.relations).T * units
    rows[:, RESPONSE] = 0.0
    if is_difference:
        rows[:, ONES] = 0.0
    allowed = INVOLVED * np.outer(lengths(rows), lengths(relations))
    return np.asarray((abs(rows @ relations.T) > allowed).any(axis=1))
