"""Passes whose columns are combinations of other passes' columns, so their moments need no pass."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from hatline.design.batch import Batch
from hatline.design.design import Design
from hatline.linalg.double import Double, Floats, Integers, Numbers, scaled, widened
from hatline.linalg.rows import Rows
from hatline.passes.passes import Passes

CHUNK_ROWS = 2**14  # formed at a time in double-double


@dataclass
class Recombination:
    """Column j is column places[j] of Z, less (Z - shift) taken[j] if there is one."""

    places: Integers
    shift: Floats  # that of the exact moments of Z
    taken: Mapping[int, Double] = field(default_factory=dict)

    def passes(self, source: Passes, design: Design) -> Passes:
        """The source's rows with these columns, which the design names."""
        moments = source.moments(exact=True)
        known = moments.select(self.places)
        if self.taken:
            recipes = widened(scaled(moments.scale(self._recipes), -known.units))
            scale = (np.sqrt(moments.rounding_scale) @ abs(recipes.high)) ** 2
            known = replace(known, gram=recipes.T @ moments.gram @ recipes, rounding_scale=scale)
        return replace(
            source.through(partial(self._batch, design), design, alike=True),
            known=known,
        )

    def in_source(self, combinations: Numbers, shift: Floats) -> Double:
        """Combinations of these columns less `shift`, as combinations of those of Z - its own."""
        moved = widened(combinations) + 0.0
        moved[0] += (widened(self.shift[self.places]) - shift) @ moved
        return self._recipes @ moved

    def _batch(self, design: Design, batch: Batch) -> Batch:
        rows, made = batch.rows, dict[int, Numbers]()
        for j in range(design.width)[design.columns.responses]:
            if rows.places is not None and self.places[j] not in rows.places:  # a dummy
                made[j] = rows.times(np.zeros(rows.width), np.eye(1, rows.width, self.places[j])[0])
        made |= {j: self._column(rows, j) for j in self.taken}
        return replace(
            batch,
            rows=rows.with_columns(self.places, made),
            offset=batch.offset if design.offset_labels else 0.0,
            absorbed=batch.absorbed and batch.absorbed.with_columns(self.places),
        )

    @cached_property
    def _recipes(self) -> Double:
        recipes = Double(np.eye(len(self.shift))[:, self.places])
        for j, combination in self.taken.items():
            recipes[:, j] -= combination
        return recipes

    def _column(self, rows: Rows, j: int) -> Double:
        recipe = self._recipes[:, j] + 0.0
        recipe[0] += self.shift[self.places[j]]
        parts = [
            widened(chunk.matrix(self.shift, True) @ recipe) for chunk in rows.chunks(CHUNK_ROWS)
        ]
        return Double(np.hstack([p.high for p in parts]), np.hstack([p.low for p in parts]))
