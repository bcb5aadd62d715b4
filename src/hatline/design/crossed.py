"""The combinations of several columns as one column of labels, as in cluster="state:year"."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hatline.sources.columns import Column, Labels, as_labels, distinct_with_codes


class Crossed(Labels):
    """Naming the combinations is slow, so it waits until they are asked for by name.

    What only sorts the rows into groups can use the parts.
    """

    parts: Sequence[Column]
    role, ranks = "text", None

    def __init__(self, parts: Sequence[Column]) -> None:
        object.__setattr__(self, "parts", parts)  # since labels are frozen

    def __getitem__(self, rows: Any) -> Crossed:
        return Crossed([part[rows] for part in self.parts])

    def __reduce__(self) -> tuple[Any, ...]:
        return Crossed, (self.parts,)

    @property
    def codes(self) -> Any:
        return self._named.codes

    @property
    def levels(self) -> Sequence[str]:
        return self._named.levels

    @cached_property
    def _named(self) -> Labels:
        codes: Any = np.int64(0)
        names = np.array([""], object)
        for factor in map(as_labels, self.parts):
            count = len(factor.levels) or 1
            pairs, codes = distinct_with_codes(codes * count + factor.codes.astype(np.int64))
            # With its length before it, no level can run into the next.
            levels = np.array([f"{len(level)}:{level}" for level in factor.levels], object)
            names = names[pairs // count] + levels[pairs % count]
        return Labels(codes, names.tolist())


def parts_of(column: Any) -> Sequence[Any]:
    """Columns that between them tell the same groups apart."""
    return column.parts if isinstance(column, Crossed) else [column]
