"""Rows held in memory as numbers, so that any few of them can be fitted like a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import INPUTS, RESPONSE
from hatline.design.design import Design
from hatline.design.matrix_design import MatrixDesign
from hatline.linalg.double import Double, Floats, Integers, Mask, Numbers, widened
from hatline.passes.groups import distinct, groups_of
from hatline.passes.passes import Passes
from hatline.passes.tally import Tally
from hatline.sources.memory import OneBlock
from hatline.sources.source import Block


@dataclass(slots=True)
class Held:
    Z: Numbers  # without the ones
    weights: Floats | None
    labels: dict[str, Any]  # each row's value in some columns of labels

    @classmethod
    def of(cls, batch: Batch, labels: Sequence[str]) -> Held:
        rows, values = batch.rows, {}
        for name in labels:
            (keys,), codes = groups_of([batch.usable.columns[name]])
            values[name] = keys[codes]
        exact = any(
            isinstance(piece, Double) for piece in [*rows.dense, rows.sparse and rows.sparse.values]
        )
        return cls(rows.matrix(np.zeros(rows.width), exact)[:, 1:], rows.weights, values)

    @classmethod
    def joined(cls, parts: Sequence[Held]) -> Held:
        """With whole numbers in place of the labels."""
        parts = [part for part in parts if len(part.Z)] or parts
        first, matrices = parts[0], list[Any](part.Z for part in parts)
        if any(isinstance(matrix, Double) for matrix in matrices):
            halves = zip(*((m.high, m.low) for m in map(widened, matrices)), strict=True)
            Z: Numbers = Double(*map(np.concatenate, halves))
        else:
            Z = np.concatenate(matrices) if len(parts) > 1 else first.Z
        weights = None if first.weights is None else np.hstack(list[Any](p.weights for p in parts))
        columns = {name: np.concatenate([p.labels[name] for p in parts]) for name in first.labels}
        return cls(Z, weights, {name: distinct([v])[1] for name, v in columns.items()})

    def passes(self, rows: Integers, design: Design) -> Passes:
        Z = self.Z[rows]
        columns: dict[str, Any] = {"X": Z[:, INPUTS], "y": Z[:, RESPONSE]}
        weights = None if self.weights is None else "weights"
        if self.weights is not None:
            columns["weights"] = self.weights[rows]
        columns |= {
            label_key(name): codes[rows].astype(float) for name, codes in self.labels.items()
        }
        own = _Formed(design.width, design.intercept, weights, masks=design.computed())
        tally = Tally(len(rows), len(rows), 0, {}, 0.0)
        return Passes(OneBlock(Block(columns, 0, len(rows), False)), own, tally)


def label_key(name: str) -> str:
    """Under which held rows have a column of labels, whose own name might be taken."""
    return f"{name} " if name.rstrip() in ("X", "y", "weights") else name


@dataclass
class _Formed(MatrixDesign):
    masks: tuple[Mask, Mask] | None = None  # those of the design that made the columns

    def computed(self) -> tuple[Mask, Mask] | None:
        return self.masks
