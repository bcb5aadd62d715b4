"""How to read the coefficients: what change in a predictor goes with what change in the fit."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hatline.design.design import Design
from hatline.design.layout import Part
from hatline.formula.variables import Variable
from hatline.linalg.double import Floats, Integers
from hatline.results.model import Model

PERCENT = 10  # the rise in a logged predictor that is read out
_LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Interpretation:
    """A step in a predictor, and the change in the fit with the ends of its 95% interval."""

    step: Literal["unit", "percent", "level", "varying"]
    name: str  # of the column, or of the term if that is computed
    change: Floats
    level: str = ""
    base: str = ""
    place: int | None = None  # of the coefficient, if the change is that one's alone

    @property
    def is_average(self) -> bool:
        return self.place is None


@dataclass(frozen=True)
class Series:
    """The coefficients of an i(), in the order of its levels."""

    label: str
    along: str
    multiplier: str  # or "" if each coefficient is just its level's
    levels: Sequence[str]
    positions: Floats  # the levels as numbers, if they all are
    places: Integers  # of each level's coefficient, or -1 for a reference


def readings_of(model: Model) -> Iterator[Interpretation]:
    """For each term that can be read alone, because no other term uses its columns."""
    design, table = model.design, model.tidy()
    changes = np.column_stack([table[name] for name in ("coef", "ci_low", "ci_high")])
    entwined, parts = set(entwined_inputs(design)), {s.label: s.parts[0] for s in design.spans}
    shown = set(model.shown.tolist())
    for term, columns in design.terms.items():
        first = columns.start - design.coefficients.start
        if shown.isdisjoint(range(first, first + len(columns))):
            continue
        if (part := parts.get(term)) is None:
            yield Interpretation("unit", term, changes[first], place=first)
        elif entwined.intersection(part.variable.columns) or not _is_readable(part):
            continue
        elif part.levels is not None:
            base = design.base_levels[term]
            for place, level in enumerate(part.choices, first):
                name = _factor_name(part.variable)
                yield Interpretation("level", name, changes[place], level, base, place)
        elif log_base := logged(part.variable):
            step = math.log(1 + PERCENT / 100, log_base)
            yield Interpretation(
                "percent", part.variable.columns[0], step * changes[first], place=first
            )
        else:
            yield Interpretation("unit", term, changes[first], place=first)


def entwined_inputs(design: Design) -> list[str]:
    """The columns that act through an interaction, a curve, or more than one term."""
    uses = Counter(name for offset in design.offset_variables for name in set(offset.columns))
    for span in design.spans:
        is_simple = len(span.parts) == 1 and (span.size <= 1 or span.parts[0].levels is not None)
        for name in dict.fromkeys(n for part in span.parts for n in part.variable.columns):
            uses[name] += 1 if is_simple else 2
    return [name for name, count in uses.items() if count > 1]


def in_percent(design: Design, change: Floats) -> tuple[str, Floats] | None:
    """If the response is the logarithm of a column: that column, and its change in percent."""
    response = design.response_variable
    if response is None or not (base := logged(response)):
        return None
    with np.errstate(over="ignore"):
        return response.columns[0], 100 * np.expm1(change * math.log(base))


def logged(variable: Variable) -> float | None:
    """The base, if the variable is the logarithm of a column."""
    is_simple = variable.function in _LOG_BASES and variable.node.children[0].kind == "name"
    return _LOG_BASES[variable.function] if is_simple else None


def series_of(design: Design) -> list[Series]:
    found = []
    for span in design.spans:
        part = span.parts[0]
        if len(span.parts) == 1 and part.variable.function == "i":
            first = span.first - design.coefficients.start
            place = {level: number for number, level in enumerate(part.choices, first)}
            levels = list(part.levels or ())
            places = np.array([place.get(level, -1) for level in levels])
            along, times = part.variable.argument.spelling, part.variable.multiplier
            multiplier = times.spelling if times else ""
            found.append(Series(span.label, along, multiplier, levels, _positions(levels), places))
    return found


def partner_of(design: Design, column: str) -> str | None:
    """The first other column that this one interacts with."""
    for span in design.spans:
        columns = [name for part in span.parts for name in part.variable.columns]
        if len(span.parts) > 1 and column in columns:
            return next((name for name in columns if name != column), None)
    return None


def _is_readable(part: Part) -> bool:
    """A factor's coefficients are differences only if it has a base."""
    return part.levels is None or (
        part.size == len(part.levels) - 1 and part.variable.function != "i"
    )


def _factor_name(variable: Variable) -> str:
    is_wrapped = variable.function in ("C", "factor")
    return variable.argument.spelling if is_wrapped else variable.label


def _positions(levels: Sequence[str]) -> Floats:
    try:
        return np.array(levels, dtype=float)
    except ValueError:
        return np.arange(len(levels), dtype=float)
