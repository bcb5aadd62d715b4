"""Rows for which a variable has no value: an error in a fit, and a reason for NaN in new rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hatline.design.assembly import places_among
from hatline.design.screening import Usable
from hatline.errors import BadRow, listed, quoted, setting
from hatline.formula.dual import plain
from hatline.formula.variables import Variable
from hatline.linalg.double import Mask, rounded
from hatline.sources.columns import Labels


def first_fault(
    variables: Sequence[Variable],
    values: Mapping[str, list[Any]],
    factors: Mapping[str, Labels],
    levels: Mapping[str, Sequence[str]],
    usable: Usable,
    new: bool,
) -> tuple[Mask, str] | None:
    """Some new rows that cannot be predicted, and why. In rows to be fitted, that is an error."""
    for variable in variables:
        labels, is_computed = factors.get(variable.key), variable.is_computed
        if labels is not None and (new or is_computed) and (fault := labels.codes < 0).any():
            return fault, _undefined(variable, usable, fault, new)
        if labels is not None and new and variable.key in levels:
            is_unseen = places_among(labels, levels[variable.key]) < 0
            if (fault := is_unseen[labels.codes]).any():
                codes = np.unique(labels.codes[fault])
                unseen = listed([quoted(labels.levels[code]) for code in codes], word="or")
                return fault, f"the fit never saw {unseen} in {quoted(variable.label)}"
        if is_computed and variable.key in values:
            is_finite = np.isfinite(plain(values[variable.key][-1]))
            if not is_finite.all():
                return ~is_finite, _undefined(variable, usable, ~is_finite, new)
    return None


def _undefined(variable: Variable, usable: Usable, fault: Mask, new: bool) -> str:
    if new:
        state = "undefined there" if variable.is_computed else "missing"
        return f"{quoted(variable.label)} is {state}"
    inputs = [
        f"{quoted(name)} is {rounded(column)[fault][0]:g}"
        for name in dict.fromkeys(variable.columns)
        if not isinstance(column := usable.columns[name], Labels)
    ]
    problem, remedy = "is infinite or undefined", "Change the formula"
    if variable.intervals:
        problem, remedy = "has no interval", "Widen the breaks, as far as -Inf and Inf"
    raise BadRow(
        usable.row_number(fault),
        f"{quoted(variable.label)} {problem}"
        + (f", as {listed(inputs)}" if inputs else "")
        + f". {remedy}, or leave such rows out with {setting('subset')}.",
    )
