"""Where things stand in Z = [1, X, y], the matrix that a design makes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from hatline.linalg.double import Floats, Integers, Mask

# For one response, as in every fitted model:
ONES = 0
PREDICTORS = slice(1, -1)
INPUTS = slice(None, -1)  # the ones and the predictors
RESPONSE = -1


@dataclass(slots=True)
class Columns:
    """All that a solver needs to know of a design. Z = [1, X, Y] may have many responses."""

    width: int
    intercept: bool  # whether the ones have a coefficient
    response_count: int = 1
    computed: Mask | None = None  # the columns that arithmetic may have rounded
    products: Mask | None = None  # those that are powers or products
    # If effects were absorbed: the columns' lengths before that, about their means and about zero.
    lengths_before: tuple[Floats, Floats] | None = None

    @property
    def input_count(self) -> int:
        return self.width - self.response_count

    @property
    def predictor_count(self) -> int:
        return self.input_count - 1

    @property
    def coefficient_count(self) -> int:
        return self.predictor_count + self.intercept

    @property
    def predictors(self) -> slice:
        return slice(1, self.input_count)

    @property
    def coefficients(self) -> slice:
        return slice(0 if self.intercept else 1, self.input_count)

    @property
    def responses(self) -> slice:
        return slice(self.input_count, self.width)

    def with_response(self, number: int) -> Integers:
        """Where [1, X, y] stands in [1, X, Y]."""
        places = np.arange(self.input_count + 1)
        places[RESPONSE] += number
        return places

    def only(self, places: Integers) -> Columns:
        """These columns alone, of which the last is the response."""
        computed, products = (
            None if m is None else m[places] for m in (self.computed, self.products)
        )
        return replace(
            self, width=len(places), response_count=1, computed=computed, products=products
        )
