"""Several models side by side."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from hatline.present.document import Document
from hatline.present.grid import Grid
from hatline.present.numbers import figure, p_value, share
from hatline.results.model import Model
from hatline.results.testing import WaldTest, nested_test, same_response

_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "R²": ("r2", share),
    "adjusted R²": ("adj_r2", share),
    "sigma": ("sigma", figure),
    "AIC": ("aic", "{:.1f}".format),  # only differences matter, however large the figure
    "BIC": ("bic", "{:.1f}".format),
}


@dataclass(frozen=True, repr=False)
class Comparison(Document):
    """Print it. `tests[k]` compares model k + 2 with the one before, or is None if it cannot."""

    tests: Sequence[WaldTest | None]


def comparison_of(models: Sequence[Model]) -> Comparison:
    rows = []
    columns = [
        dict(zip(m.design.names, zip(m.coef, m.se, strict=True), strict=True)) for m in models
    ]
    for term in dict.fromkeys(name for column in columns for name in column):
        pairs = [column.get(term) for column in columns]
        rows.append([term, *(figure(pair[0]) if pair else "" for pair in pairs)])
        rows.append(
            ["", *(f"({figure(p[1], 3)})" if p and not math.isnan(p[1]) else "" for p in pairs)]
        )
    rows.append(["rows", *(f"{model.nobs:,}" for model in models)])
    for label, (name, shown) in _FIGURES.items():
        values = [getattr(model, name) for model in models]
        rows.append([label, *("" if math.isnan(value) else shown(value) for value in values)])
    tests = [nested_test(*pair) for pair in pairwise(models)]
    rows.append(["F against the previous", "", *(figure(t.f) if t else "" for t in tests)])
    rows.append(["its df", "", *(f"{t.df}, {t.df_denominator}" if t else "" for t in tests)])
    rows.append(["its p", "", *(p_value(t.p) if t else "" for t in tests)])
    header = ["term", *(f"({number})" for number in range(1, len(models) + 1))]
    notes = [
        f"{number} {model.design.description}, by {model.method}"
        + f", with {model.covariance.name} standard errors in brackets" * model.has_errors
        + "."
        for number, model in zip(header[1:], models, strict=True)
    ]
    for number, (pair, test) in enumerate(zip(pairwise(models), tests, strict=True), 1):
        if not test:
            notes.append(f"No F test of ({number}) and ({number + 1}): {_obstacle(*pair)}.")
    if not all(same_response(*pair) for pair in pairwise(models)):
        notes.append("The responses or the rows differ, so R², sigma, AIC and BIC do not compare.")
    return Comparison([Grid(header, [row for row in rows if any(row[1:])]), *notes], tests)


def _obstacle(first: Model, second: Model) -> str:
    if first.nobs != second.nobs:
        return "they use different rows. Leave out the rows with gaps before fitting both"
    if (
        not (first.has_errors and second.has_errors)
        or first.options.method != second.options.method
    ):
        return "it needs one loss for both, with standard errors"
    if not (first.passes.source and second.passes.source):
        return "neither adds columns to the other, and a saved model has no rows to show more"
    return "neither extends the other on the same rows"
