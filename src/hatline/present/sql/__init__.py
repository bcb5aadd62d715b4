"""A fit's prediction as a query, in SQL that both DuckDB and SQLite run."""

from collections.abc import Iterator, Mapping

import numpy as np

from hatline.errors import HatlineError, quoted, setting
from hatline.inference.aliasing import kept_relations
from hatline.inference.conditioning import digits_in_float64
from hatline.present.sql import words
from hatline.present.sql.effects import Lookups
from hatline.present.sql.terms import Terms
from hatline.results.model import Model

FEWEST_DIGITS = 7  # that a prediction must keep


def query_of(models: Mapping[str, Model], table: str) -> str:
    """Every column of the table, and one for each model. It is NULL where `predict` gives NaN."""
    columns = (
        f"{_prediction(model)} AS {words.identifier(name)}" for name, model in models.items()
    )
    source = ".".join(map(words.identifier, table.split(".")))
    return ",\n".join([f"SELECT {words.ROWS}.*", *columns]) + f"\nFROM {source} AS {words.ROWS}"


def _prediction(model: Model) -> str:
    design, terms = model.design, Terms(model.design)
    if model.base_fit and digits_in_float64(model.base_fit, design, model.coef) < FEWEST_DIGITS:
        raise HatlineError(
            f"The terms of {quoted(design.description)} cancel so nearly that a database would "
            "lose the prediction to rounding. Use poly() or center(), and fit again."
        )
    weights = np.zeros(design.width)
    weights[design.coefficients] = np.nan_to_num(model.coef)
    summands = terms.summands(weights) + [terms.of(v.argument) for v in design.offset_variables]
    conditions = list(terms.conditions())
    if lookups := Lookups(terms, model.absorbed) if model.absorbed else None:
        summands += lookups.summands(model.estimate.plane.direction)
        conditions += lookups.conditions()
    if np.isnan(model.coef).any():
        conditions += _dependences(model, terms, lookups)
    condition = words.joined("\n    AND ", conditions) or "TRUE"
    value = words.joined("\n    + ", summands)
    return f"  CASE WHEN {condition}\n  THEN {value}\n  END"


def _dependences(model: Model, terms: Terms, lookups: Lookups | None) -> Iterator[str]:
    """That a new row's columns depend on each other as the fitted rows' do."""
    if model.base_fit is None:
        raise HatlineError(
            "With so many more columns than rows, the fit determines almost no new row. "
            f"Fit with a penalty, such as {setting('lasso', 'cv')}."
        )
    aliased = model.design.columns_of(np.isnan(model.coef))
    for j, (relation, allowed) in zip(aliased, kept_relations(model.least_squares), strict=True):
        summands = terms.summands(relation)
        if lookups:
            summands += lookups.summands(-relation)
            if vanished := lookups.effects.vanished.get(j):
                allowed = vanished.leeway * abs(relation[j])
        yield f"ABS({words.joined(' + ', summands)}) <= {words.number(allowed)}"
