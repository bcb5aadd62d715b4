"""Which fold each row belongs to, in cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.batch import Batch
from hatline.linalg.double import Integers
from hatline.passes.groups import distinct, groups_of, rows_of_groups
from hatline.passes.hashing import hashed
from hatline.passes.passes import Passes


@dataclass(frozen=True)
class Folds:
    how: Any  # the key of a column of labels, a count, or an array with a label for each row

    def prepare(self, passes: Passes) -> Passes:
        """The passes whose batches `of` takes."""
        return passes if isinstance(self.how, str) else passes.renumbered().in_order()

    def of(self, batch: Batch) -> Any:
        """A label for each row."""
        if isinstance(how := self.how, str):
            (keys,), codes = groups_of([batch.usable.columns[how]])
            return keys[codes]
        if isinstance(how, np.ndarray):
            return how[batch.usable.source_rows(np.arange(batch.rows.size))]
        # Each run of that many rows gives one to every fold, starting from a random fold.
        numbers = batch.usable.row_numbers(np.arange(batch.rows.size))
        return (numbers + (hashed(numbers // how) * 2**31).astype(int)) % how

    def members(self, batch: Batch) -> dict[Any, Integers]:
        """For each fold that has rows in the batch, their places."""
        if not batch.rows.size:
            return {}
        (keys,), codes = distinct([self.of(batch)])
        return dict(zip(keys.tolist(), rows_of_groups(codes, len(keys)), strict=True))
