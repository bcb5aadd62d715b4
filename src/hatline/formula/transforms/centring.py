"""center() and scale(): the orthogonal polynomial of degree 1, in other units."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from hatline.formula.transforms.polynomials import Polynomials, Recurrence


@dataclass(frozen=True)
class Centring(Polynomials):
    is_product: ClassVar[bool] = False

    @property
    def without_learning(self) -> str:
        return f"Write {self.argument.spelling}: the fitted values are the same."

    def learn(self, total: Recurrence) -> Self:
        return replace(self, recurrence=total.about_mean())

    def apply(self, x: Any) -> list[Any]:
        learnt = self.recurrence
        assert learnt
        return [(x - learnt.origin - learnt.centres[0]) / self.divisor]

    @property
    def divisor(self) -> float:
        learnt = self.recurrence
        assert learnt
        if self.call.value == "center" or not learnt.spreads:  # a constant has no spread
            return 1.0
        return learnt.spreads[0] * math.sqrt(learnt.count / (learnt.count - 1))
