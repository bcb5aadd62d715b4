"""How well a model predicts: on any rows that have a response."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from hatline.answers.settings import is_of_array
from hatline.design.binding import responses_in
from hatline.design.design import Design
from hatline.errors import HatlineError, counted, warn
from hatline.formula.evaluation import as_numbers
from hatline.linalg.block_moments import moments_of
from hatline.linalg.double import Floats, lengths, rounded
from hatline.linalg.moments import Moments, in_range
from hatline.linalg.rows import Rows
from hatline.results.model import Model
from hatline.results.prediction import predictions
from hatline.sources.conversion import one_column
from hatline.sources.source import Block, Request, Source, merged_pairwise
from hatline.sources.wrappers import Beside, Wrapper

GIVEN = "y___"  # the key of a response that is given apart from the table


class Score:
    """Sums over the rows that have both a response and a prediction. They add across blocks."""

    def __init__(self, y: Floats, errors: Floats) -> None:
        is_scored = np.isfinite(y) & np.isfinite(errors)
        self.skipped = len(y) - int(np.count_nonzero(is_scored))
        y, errors = (y[is_scored], errors[is_scored]) if self.skipped else (y, errors)
        self.length, self.absolute = float(lengths(errors)), float(abs(errors).sum())
        # Only exact moments guard against squares that overflow or vanish.
        is_extreme = len(y) > 0 and not in_range(np.array([y @ y]))
        self.moments: Moments = moments_of(Rows(len(y), 2, [y]), is_extreme).widened()

    def __add__(self, other: Score) -> Score:
        total = copy(self)
        total.skipped, total.absolute = self.skipped + other.skipped, self.absolute + other.absolute
        total.length = math.hypot(self.length, other.length)
        total.moments = self.moments + other.moments
        return total

    def table(self) -> dict[str, list[Any]]:
        """R² is about the mean of the rows scored, and so may be below 0."""
        if not (count := int(self.moments.count)):
            raise HatlineError(
                "No row has both a response and a prediction, so none can be scored."
            )
        spread = float(self.moments.lengths()[0][1])
        ratio = self.length / spread if spread else math.nan
        rmse, mae = self.length / math.sqrt(count), self.absolute / count
        return {"nobs": [count], "rmse": [rmse], "mae": [mae], "r2": [1 - ratio * ratio]}


def score(model: Model, source: Source, y: Any) -> dict[str, list[Any]]:
    """The response is in the table, unless `y` is given."""
    if isinstance(y, str):
        raise HatlineError("y is an array of responses. Leave it out if they are in the table.")
    if y is not None:
        if (count := len(responses_in(y))) > 1:
            raise HatlineError(
                f"y has {count:,} columns, but this fit has one response. Give its own."
            )
        source = Beside(source, {GIVEN: one_column(y, "y")})
    elif is_of_array(model.design) and model.design.response not in source.names:
        raise HatlineError("A model of an array needs the responses too: score(X, y).")
    observed = _Observed(source, model.design, y is not None)
    with np.errstate(all="ignore"):
        pairs = ((observed.values.popleft(), fitted) for fitted in predictions(model, observed))
        total = merged_pairwise((Score(own, own - fitted) for own, fitted in pairs), Score.__add__)
    if total.skipped:
        warn(f"Left out {counted(total.skipped, 'row')} with no response or no prediction.")
    return total.table()


def scores(models: Sequence[Model], source: Source, Y: Any) -> list[dict[str, list[Any]]]:
    """The score of each model. `Y`, if given, has a column for each response, in their order."""
    given = dict.fromkeys(model.design.response for model in models)
    if Y is not None:
        if len(columns := responses_in(Y)) != len(given):
            raise HatlineError(
                f"Y has {counted(len(columns), 'column')}, but the fits have "
                f"{counted(len(given), 'response')}. Give a column for each."
            )
        is_named = columns.keys() == given.keys()
        given = columns if is_named else dict(zip(given, columns.values(), strict=True))
    source.expect_passes()
    return [score(model, source, given[model.design.response]) for model in models]


class _Observed(Wrapper):
    """The pass that predicts also sets aside each block's responses."""

    def __init__(self, table: Source, design: Design, is_given: bool) -> None:
        super().__init__(table)
        self.design, self.is_given, self.values = design, is_given, deque[Floats]()

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        return self.table.readers(request)

    def run(self, function: Callable[[Block], Any], request: Request) -> Iterator[Any]:
        wanted: Request = {GIVEN: "number"} if self.is_given else self.design.response_request()
        on_block = partial(_with_response, function, None if self.is_given else self.design)
        for result, values in self.table.run(on_block, {**wanted, **request}):
            self.values.append(values)
            yield result


@np.errstate(all="ignore")
def _with_response(function: Callable[[Block], Any], design: Design | None, block: Block) -> Any:
    values = design.observed(block) if design else as_numbers(block.columns[GIVEN], "y")
    return function(block), rounded(values).astype(float, copy=False)
