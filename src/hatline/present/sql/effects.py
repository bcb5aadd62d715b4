"""Absorbed effects as SQL: a CASE over the levels of each factor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hatline.errors import HatlineError
from hatline.formula.variables import Variable
from hatline.linalg.double import Floats, Integers, Numbers
from hatline.linalg.levels.rank import NULL
from hatline.passes.absorbed.effects import Effects
from hatline.present.sql.terms import Terms
from hatline.present.sql.words import case, number

MOST_LEVELS = 10_000  # a database tries them in turn, for every row


@dataclass(frozen=True)
class Lookups:
    terms: Terms
    effects: Effects

    def __post_init__(self) -> None:
        if (count := sum(self.effects.links.sizes)) > MOST_LEVELS:
            raise HatlineError(
                f"The absorbed factors have {count:,} levels, and a query has room for "
                f"{MOST_LEVELS:,}. Load the table of fixed effects into the database, and join it."
            )

    def summands(self, combination: Numbers) -> list[str]:
        """The effects on a combination of the columns of Z. An unseen level gives NULL."""
        return [self._lookup(*pair) for pair in enumerate(self.effects.on(combination))]

    def conditions(self) -> Iterator[str]:
        """That the fitted rows connect a new row's levels."""
        links = self.effects.links
        for (a, b), count in links.counts.items():
            if a < b and count > 1:
                yield f"{self._lookup(a, links.parts[a, b])} = {self._lookup(b, links.parts[b, a])}"
        if null := self.effects.null:
            total = " + ".join(self._lookup(factor, own[:, 0]) for factor, own in enumerate(null))
            yield f"ABS({total}) <= {number(NULL)}"

    def _lookup(self, factor: int, values: Floats | Integers) -> str:
        design = self.terms.design
        labels = self.effects.levels[factor].labels(design.absorbed_dates[factor])
        used = np.flatnonzero(self.effects.links.used[factor])
        return self._case(design.absorbed_variables[factor], {labels[k]: values[k] for k in used})

    def _case(self, variables: Sequence[Variable], values: dict[tuple[str, ...], float]) -> str:
        """A factor of several columns is a CASE on the first, around those on the others."""
        if not variables:
            return number(values[()])
        inner: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
        for (first, *others), value in values.items():
            inner[first][*others,] = value
        subject, levels = self.terms.factor(variables[0], list(inner))
        results = (self._case(variables[1:], each) for each in inner.values())
        return case(zip(levels, results, strict=True), subject=subject)
