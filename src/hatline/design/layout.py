"""Which columns each term makes, given the levels of its factors, by R's rules."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import prod

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.formula.formula import Formula, Term
from hatline.formula.variables import Variable
from hatline.linalg.double import Mask


@dataclass(frozen=True, slots=True)
class Part:
    """One variable within a term."""

    variable: Variable
    levels: Collection[str] | None  # None for numbers
    choices: Sequence[str]  # what tells its columns apart: the levels that have one, or numbers
    mark: str = ""  # "T." where the coefficients are differences from a base

    @property
    def size(self) -> int:
        return len(self.choices)

    @property
    def names(self) -> list[str]:
        if self.levels is None and not self.variable.transform:
            return [self.variable.label]
        return [f"{self.variable.label}[{self.mark}{choice}]" for choice in self.choices]


@dataclass(frozen=True)
class Span:
    """A term's columns: every combination of its parts' columns, the first varying fastest."""

    parts: tuple[Part, ...]
    first: int  # in Z = [1, X, y]
    size: int

    @property
    def label(self) -> str:
        return ":".join(part.variable.label for part in self.parts)

    @cached_property
    def names(self) -> list[str]:
        return [":".join(names) for names in _combinations([part.names for part in self.parts])]

    @property
    def keys(self) -> list[tuple[str, ...]]:
        """What identifies each column, whichever levels are left out."""
        term = tuple(part.variable.key for part in self.parts)
        return [term + choice for choice in _combinations([part.choices for part in self.parts])]


def spans_of(
    formula: Formula,
    levels: Mapping[str, Collection[str]],
    every_level: bool,
    bases: Mapping[str, Sequence[str]],
) -> list[Span]:
    """With `every_level` there are no base levels, so any can be chosen afterwards."""
    spans, first = [], 1
    constant_spanned = formula.intercept
    earlier: list[set[str]] = []
    for term in formula.terms:
        parts = []
        for variable in term:
            own, named = levels.get(variable.key), bases.get(variable.key, ())
            if own is None:
                count = variable.transform.size if variable.transform else 1
                parts.append(Part(variable, None, [str(k + 1) for k in range(count)]))
            elif every_level or variable.multiplier or (variable.function == "i" and named):
                parts.append(Part(variable, own, [level for level in own if level not in named]))
            else:
                first_level, *others = own or [""]
                if constant_spanned and _has_margin(term, variable, earlier):
                    parts.append(Part(variable, own, others, "T."))
                else:  # of dependent columns the last is dropped, so a named base goes there
                    parts.append(Part(variable, own, [*others, first_level] if named else [*own]))
                constant_spanned = True  # with no intercept, the first factor keeps every level
        spans.append(Span(tuple(parts), first, prod(part.size for part in parts)))
        first += spans[-1].size
        earlier.append({variable.key for variable in term})
    return spans


@lru_cache(maxsize=64)
def spans_of_numbers(formula: Formula) -> list[Span]:
    """Before any levels are known, or without factors. Many small fits share these."""
    return spans_of(formula, {}, False, {})


def computed_columns(formula: Formula, spans: Sequence[Span]) -> tuple[Mask, Mask]:
    """The columns of Z that arithmetic may round, and those that are powers or products."""
    inputs, responses = 1 + sum(span.size for span in spans), formula.responses
    arithmetic, products = np.zeros((2, inputs + len(responses)), dtype=bool)
    for span in spans:
        numeric = [p.variable for p in span.parts if p.levels is None or p.variable.multiplier]
        columns = slice(span.first, span.first + span.size)
        arithmetic[columns] = len(numeric) > 1 or any(v.is_arithmetic for v in numeric)
        products[columns] = any(len(span.parts) > 1 or v.is_product for v in numeric)
    arithmetic[inputs:] = [y.is_arithmetic or bool(formula.offsets) for y in responses]
    return arithmetic, products


def check_width(spans: Sequence[Span], intercept: bool, most: int) -> None:
    if intercept + sum(span.size for span in spans) <= max(most, intercept + len(spans)):
        return
    widest = max(spans, key=lambda span: span.size)
    part = max(widest.parts, key=lambda part: part.size)
    cause = f"The widest term is {quoted(widest.label)}. Use fewer terms."
    if part.levels is not None:
        cause = (
            f"{quoted(part.variable.label)} has at least {len(part.levels):,} levels, each of "
            "which needs a column. If it is an identifier, leave it out; or group its levels."
        )
    raise HatlineError(f"The model would have more than {most:,} columns. {cause}")


def _has_margin(term: Term, variable: Variable, earlier: Sequence[set[str]]) -> bool:
    """Whether the term without this variable is empty, or lies within an earlier term."""
    margin = {other.key for other in term if other is not variable}
    return not margin or any(map(margin.issubset, earlier))


def _combinations(lists: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    return [combination[::-1] for combination in product(*reversed(lists))]
