"""A term's effect averaged over other factors, which does not depend on their base levels."""

from collections.abc import Sequence

import numpy as np

from hatline.design.columns import ONES
from hatline.design.layout import Part, Span
from hatline.linalg.double import Floats


def averaged_effect(term: Span, spans: Sequence[Span], width: int, intercept: bool) -> Floats:
    """A row for each of the term's columns: what its coefficient would be under sum contrasts."""
    rows = np.zeros((term.size, width))
    own = {part.variable.key: part for part in term.parts}
    shape = [part.size for part in term.parts]
    places = (
        dict(zip(own, np.unravel_index(np.arange(term.size), shape, order="F"), strict=True))
        if term.size
        else {}
    )
    for span in [Span((), ONES, 1)] * intercept + list(spans) if term.size else ():
        lacking = own.keys() - {part.variable.key for part in span.parts}
        if any(own[key].mark or not _is_factor(own[key]) for key in lacking):
            continue  # the span is the same at every value of that part, so it cancels
        weights = np.ones((term.size, 1))
        for part in span.parts:
            if mine := own.get(part.variable.key):
                shares = _contrasts(mine, part)[places[part.variable.key]]
            else:  # a factor is averaged over, and a number stands at 0
                shares = np.full(
                    (term.size, part.size), 1 / len(part.levels or ()) if _is_factor(part) else 0.0
                )
            weights = (shares[:, :, None] * weights[:, None, :]).reshape(term.size, -1)
        rows[:, span.first : span.first + span.size] = weights
    return rows


def _is_factor(part: Part) -> bool:
    return part.levels is not None and not part.variable.multiplier


def _contrasts(mine: Part, theirs: Part) -> Floats:
    """Which of their columns each of my choices takes, less the one that my base takes."""
    choices = np.array(theirs.choices, "T")
    marks: Floats = (np.array(mine.choices, "T")[:, None] == choices).astype(float)
    return marks - (choices == next(iter(mine.levels or ()))) if mine.mark else marks
