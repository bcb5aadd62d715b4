"""Several models side by side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hatline.model.model import Model
from hatline.model.testing import WaldTest, nested_test
from hatline.present.document import Document
from hatline.present.grid import Grid
from hatline.present.numbers import figure, p_value, share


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
    figures = {"R²": "r2", "adjusted R²": "adj_r2", "sigma": "sigma", "AIC": "aic", "BIC": "bic"}
    for label, name in figures.items():
        values, shown = [getattr(m, name) for m in models], share if "r2" in name else figure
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
    for pair, test in zip(pairwise(header[1:]), tests, strict=True):
        if not test:
            notes.append(
                f"No F test of {pair[0]} and {pair[1]}: they are not nested on the same rows."
            )
    if len({(model.design.response, model.nobs) for model in models}) > 1:
        notes.append("The responses or the rows differ, so R², sigma, AIC and BIC do not compare.")
    return Comparison([Grid(header, [row for row in rows if any(row[1:])]), *notes], tests)
