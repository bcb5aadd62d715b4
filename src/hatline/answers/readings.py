"""Average slopes, for the columns that no single coefficient describes."""

import warnings
from collections.abc import Iterator

import numpy as np

from hatline.answers.margins import slopes
from hatline.errors import HatlineError, HatlineWarning
from hatline.results.model import Model
from hatline.results.readings import Interpretation, entwined_inputs

MOST_LEVELS = 30  # each is one more prediction for every row


def average_readings(model: Model) -> Iterator[Interpretation]:
    """A pass for each column. The columns of an i() are left to its plot."""
    design = model.design
    variables = (part.variable for span in design.spans for part in span.parts)
    plotted = {name for each in variables if each.function == "i" for name in each.columns}
    for column in entwined_inputs(design):
        if column not in plotted:
            yield from _averages(model, column) or [
                Interpretation("varying", column, np.full(3, np.nan))
            ]


def _averages(model: Model, column: str) -> list[Interpretation]:
    if len(levels := model.design.levels_of(column)) > MOST_LEVELS:
        return []
    try:
        with warnings.catch_warnings(action="ignore", category=HatlineWarning):  # NaN says it
            table = slopes(model, column, None, None, 0.95)
    except HatlineError:  # it moves in steps, or the fit has no standard errors
        return []
    changes = np.column_stack([table[name] for name in ("coef", "ci_low", "ci_high")])
    if "contrast" not in table:
        return [Interpretation("unit", column, changes[0])]
    return [
        Interpretation("level", column, change, contrast.removesuffix(f" - {levels[0]}"), levels[0])
        for contrast, change in zip(table["contrast"] if levels else (), changes, strict=False)
    ]
