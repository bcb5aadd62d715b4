"""The effects of absorbed factors on every column of Z, and batches with those removed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, RESPONSE
from hatline.design.design import Design, places_by_name
from hatline.errors import HatlineError, listed, quoted, setting
from hatline.linalg.double import Double, Floats, Integers, Mask, Numbers, rounded, widened
from hatline.linalg.levels.crossings import ByLevel, dense, dummies
from hatline.linalg.levels.links import Links
from hatline.linalg.levels.rank import are_determined
from hatline.linalg.levels.system import LevelSystem
from hatline.linalg.rows import Rows
from hatline.passes.absorbed.numbering import Numbering
from hatline.sources.source import Block

T = TypeVar("T")

FORMED_CELLS = 2**23
MOST_INVERTED = 3000  # levels, besides the largest factor's, whose matrix is inverted for leverage


class Vanished(NamedTuple):
    """A column of which the effects leave nothing."""

    factors: str  # those that absorb it, as a phrase
    leeway: float  # how far a new row may be from the value that they imply


@dataclass
class Effects:
    """As a change of batches, it drops the singletons and leaves Z - DA of the other rows."""

    design: Design  # of the batches that it is given
    levels: list[Numbering]  # by factor
    links: Links
    shift: Floats
    null: ByLevel | None  # see `Rank`
    spreads: Floats  # the columns' lengths about their means, with the effects still in them
    sizes: Floats  # and about zero
    # A: by factor, a row for each level and a column for each of Z - shift but the ones.
    values: Sequence[Numbers]
    vanished: dict[int, Vanished] = field(default_factory=dict)  # by column of Z
    notes: tuple[str, ...] = ()
    system: LevelSystem | None = None  # a saved model has none
    is_first_nested: bool = False  # whether the system's largest factor is nested in the clusters

    @property
    def is_exact(self) -> bool:
        return isinstance(self.values[0], Double)

    def __call__(self, batch: Batch) -> Batch:
        return self.removed(*self.coded(batch))

    def in_parts(
        self, function: Callable[[Block], Any], gather: Callable[[Any], T], block: Block
    ) -> T:
        """Z - DA is dense, so a block with many dummies is taken a part at a time."""
        step = FORMED_CELLS // self.design.width
        return gather(map(function, block.parts(step) if block.size > step else [block]))

    def coded(self, batch: Batch) -> tuple[Batch, list[Integers]]:
        """The rows that are not singletons, and the numbers of their levels."""
        codes = self._codes(batch)
        if self.links.sizes == [len(levels) for levels in self.levels]:
            return batch, codes
        return _only(batch, codes, np.all(self._are_fitted(codes), axis=0))

    def removed(self, batch: Batch, codes: Sequence[Integers]) -> Batch:
        return self._batch(batch, codes, batch.rows.less_effects(self.shift, self.values, codes))

    def for_new_rows(self, batch: Batch) -> Batch:
        """Without the rows that the fit cannot predict, whose faults say why."""
        names, codes = [quoted(name) for name in self.design.absorbed], self._codes(batch)
        known = self._are_fitted(codes)
        faults = [
            f"the fit has no effect for that level of {name}"
            for name, found in zip(names, known, strict=True)
            if not found.all()
        ]
        batch, codes = _only(batch, codes, np.all(known, axis=0))
        if not (keep := are_determined(self.links, self.null, codes)).all():
            faults.append(f"no rows of the fit connect those levels of {listed(names)}")
        # A predictor that the effects absorb must have the value that they imply.
        within = batch.rows.less_effects(self.shift, self.values, codes)
        for j in (j for j in self.vanished if j < self.design.columns.input_count):
            if not (agrees := abs(rounded(within)[:, j - 1]) <= self.vanished[j].leeway).all():
                name = quoted(self.design.column_names[j - 1])
                faults.append(f"the value depends on {name}, which could not be estimated")
            keep &= agrees
        batch, codes = _only(batch, codes, keep)
        return replace(self._batch(batch, codes, within[keep]), faults=[*batch.faults, *faults])

    def for_design(self, design: Design) -> Effects:
        """The effects on the columns of a design that has only some of these."""
        columns = places_by_name(design, self.design)
        return replace(
            self,
            design=design,
            shift=self.shift[columns],
            spreads=self.spreads[columns],
            sizes=self.sizes[columns],
            values=[own[:, columns[1:] - 1] for own in self.values],
            vanished={j: self.vanished[k] for j, k in enumerate(columns) if k in self.vanished},
        )

    def on(self, combination: Numbers) -> list[Floats]:
        """By factor and level, the effects on a combination of the columns of Z."""
        weights = widened(combination)[ONES + 1 :]
        values = [
            rounded(own @ (weights if self.is_exact else weights.high)) for own in self.values
        ]
        values[0] += rounded(weights @ self.shift[ONES + 1 :])
        return values

    @property
    def gives_leverage(self) -> bool:
        return self.system is not None and self.system.other_levels <= MOST_INVERTED

    def invertible_system(self) -> LevelSystem:
        assert self.system is not None
        if not self.gives_leverage:
            raise HatlineError(
                "This needs each row's leverage, which with absorbed effects is worked out only "
                f"up to {MOST_INVERTED:,} levels besides those of the largest factor. This fit has "
                f"{self.system.other_levels:,}. Use the residuals, {setting('cov', 'HC1')} or "
                f"{setting('cluster')}."
            )
        return self.system

    def _codes(self, batch: Batch) -> list[Integers]:
        pairs = zip(self.levels, self.design.absorbed_columns(batch.usable), strict=True)
        return [levels.find(columns, batch.rows.is_large) for levels, columns in pairs]

    def _are_fitted(self, codes: Sequence[Integers]) -> list[Mask]:
        return [
            np.append(u, False).take(own) for u, own in zip(self.links.used, codes, strict=True)
        ]

    def _batch(self, batch: Batch, codes: Sequence[Integers], within: Any) -> Batch:
        rows = batch.rows
        for j in self.vanished:
            within[:, j - 1] = 0.0
        dense = [within[:, j] for j in range(rows.width - 1)]
        rows = Rows(rows.size, rows.width, dense, rows.weights, rows.is_large)
        return replace(batch, rows=rows, absorbed=EffectsOfRows(self, codes, np.arange(rows.width)))


@dataclass(slots=True)
class EffectsOfRows:
    effects: Effects
    codes: Sequence[Integers]
    columns: Integers  # where the batch's columns stand among those that have effects

    def fitted(self) -> Floats:
        column = self.columns[RESPONSE]
        parts = [
            own[:, column - 1][c] for own, c in zip(self.effects.values, self.codes, strict=True)
        ]
        return rounded(sum(parts[1:], parts[0]) + self.effects.shift[column])

    def leverages(self) -> Floats:
        return self.effects.invertible_system().leverages(self.codes)

    def basis(self, rows: Integers) -> Floats:
        system, codes = self.effects.invertible_system(), [own[rows] for own in self.codes]
        if self.effects.is_first_nested:
            return system.basis(codes)
        first = dummies(codes[system.first], len(system.shares)) * np.sqrt(system.shares)
        return np.hstack([dense(first), system.basis(codes)])

    def levels_of(self, name: str) -> Integers | None:
        return dict(zip(self.effects.design.absorbed, self.codes, strict=True)).get(name)

    def with_columns(self, places: Integers) -> EffectsOfRows:
        return replace(self, columns=self.columns[places])


def _only(batch: Batch, codes: Sequence[Integers], keep: Mask) -> tuple[Batch, list[Integers]]:
    if keep.all():
        return batch, list(codes)
    return batch.only(keep), [each.compress(keep) for each in codes]
