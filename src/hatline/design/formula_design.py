"""The design of a formula, with what it has learnt from the data as plain values."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from hatline.design.design import Batch, Design, no_response
from hatline.design.layout import Span, spans_of
from hatline.design.screening import Usable
from hatline.errors import BadRow, listed, quoted
from hatline.formula.evaluation import Evaluator
from hatline.formula.syntax import as_name, dots_in
from hatline.formula.terms import Formula
from hatline.formula.transforms.polynomials import Polynomials
from hatline.formula.variables import FACTORS, Variable
from hatline.linalg.double import Double, Integers, Mask, Numbers, rounded, widened
from hatline.linalg.rows import Rows, Sparse
from hatline.sources.columns import Column, Labels
from hatline.sources.source import Request, Role

_NO_COLUMN = -(2**24)  # stays negative whatever the other factors of an interaction add


@dataclass
class FormulaDesign(Design):
    formula: Formula
    weights: str | None = None
    labels: tuple[str, ...] = ()
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by variable, base first
    learnt: Mapping[str, Polynomials] = field(default_factory=dict)
    roles: Mapping[str, Role] = field(default_factory=dict)  # what columns were found to hold
    every_level: bool = False

    def __post_init__(self) -> None:
        formula = self.formula
        self.intercept = formula.intercept and not formula.absorbed
        self.absorbed, self.endogenous = (
            tuple(":".join(variable.label for variable in term) for term in terms)
            for terms in (formula.absorbed, formula.endogenous)
        )
        self.responses = tuple(response.label for response in formula.responses)
        self.spans = spans_of(formula, self.levels, self.every_level)
        self.width = 1 + sum(span.size for span in self.spans) + len(self.responses)
        self.is_plain = all(len(term) == 1 for term in formula.terms) and all(
            variable.node.kind == "name" for variable in formula.variables
        )

    @property
    def description(self) -> str:
        """As typed, but with any "." spelled out."""
        text, names = self.formula.text, [as_name(name) for name in self.formula.dot]
        for dot in reversed(dots_in(text)):
            alone = not text[dot.end :].strip() and text[: dot.start].rstrip().endswith(("~", "+"))
            spelled = " + ".join(names) if alone else f"({' + '.join(names)})"
            text = text[: dot.start] + (spelled if names else "1") + text[dot.end :]
        return text.strip()

    @property
    def column_names(self) -> list[str]:
        return [name for span in self.spans for name in span.names]

    @property
    def terms(self) -> Mapping[str, range]:
        return {span.label: range(span.first, span.first + span.size) for span in self.spans}

    @property
    def offset_labels(self) -> list[str]:
        return [offset.label for offset in self.formula.offsets]

    @property
    def base_levels(self) -> dict[str, str]:
        parts = (part for span in self.spans for part in span.parts)
        return {p.variable.label: p.levels[0] for p in parts if p.levels and p.contrasts}

    def for_response(self, number: int) -> FormulaDesign:
        return replace(self, formula=self.formula.for_response(number))

    def interactions_of(self, term: str) -> list[str]:
        if self.is_plain:
            return []
        keys = {span.label: {part.variable.key for part in span.parts} for span in self.spans}
        return [other for other in keys if keys[term] < keys[other]]

    def computed(self) -> tuple[Mask, Mask] | None:
        if self.is_plain:
            return None
        arithmetic, products = np.zeros((2, self.width), dtype=bool)
        for span in self.spans:
            numeric = [part.variable for part in span.parts if part.levels is None]
            columns = slice(span.first, span.first + span.size)
            arithmetic[columns] = len(numeric) > 1 or any(v.is_arithmetic for v in numeric)
            products[columns] = any(len(span.parts) > 1 or v.is_product for v in numeric)
        responses, offsets = self.formula.responses, self.formula.offsets
        arithmetic[-len(responses) :] = [y.is_arithmetic or bool(offsets) for y in responses]
        return arithmetic, products

    def request(self, new: bool = False) -> Request:
        labels = self.formula.absorbed_columns if new else self.labels
        request: dict[str, Role] = dict.fromkeys(labels, "category")
        for variable in self.formula.inputs if new else self.formula.variables:
            role: Role = "number"
            if variable.argument.kind == "name" and variable not in self.formula.responses:
                role = _BARE_ROLES.get(variable.function, "number")
            for name in variable.columns:
                if _STRICTNESS.index(role) >= _STRICTNESS.index(request.get(name, "category")):
                    request[name] = role
        if self.weights and not new:
            request[self.weights] = "number"
        return (
            {name: self.roles.get(name, role) for name, role in request.items()} if new else request
        )

    def batch(self, usable: Usable, exact: bool, new: bool = False) -> Batch:
        return self.assembled(usable, self.factors(usable), exact, new)

    def factors(self, usable: Usable) -> dict[str, Labels]:
        """The variables that are factors: as learnt, or else as this block has them."""
        evaluator, factors = Evaluator(usable.columns, self.learnt), {}
        dates = usable.block.dates | {name for name, role in self.roles.items() if role == "date"}
        for variable in self.formula.predictors:
            if self.levels or self.roles:
                is_factor = variable.key in self.levels
            else:
                column = usable.columns[variable.label] if not variable.function else None
                is_factor = variable.function in FACTORS or isinstance(column, Labels)
            if is_factor:
                factors[variable.key] = evaluator.labels(variable, dates)
        return factors

    def absorbed_columns(self, usable: Usable) -> list[list[Column]]:
        evaluator = Evaluator(usable.columns, self.learnt)
        return [
            [
                usable.columns[variable.argument.value]
                if variable.argument.kind == "name"
                else evaluator.labels(variable, usable.block.dates)
                for variable in term
            ]
            for term in self.formula.absorbed
        ]

    def assembled(
        self, usable: Usable, factors: Mapping[str, Labels], exact: bool, new: bool = False
    ) -> Batch:
        evaluator, formula = Evaluator(usable.columns, self.learnt), self.formula
        variables = formula.inputs if new else formula.variables
        values = {v.key: evaluator.numbers(v, exact) for v in variables if v.key not in factors}
        ranks = {key: _ranks(labels, self.levels[key]) for key, labels in factors.items()}
        faults = []
        for variable in variables:
            if variable.key in factors:
                labels = factors[variable.key]
                if not (new or variable.argument.kind != "name"):
                    continue
                fault = ranks[variable.key][labels.codes] < 0
            elif variable.argument.kind != "name" or variable.degree:
                fault = ~np.isfinite(rounded(values[variable.key][-1]))
            else:
                continue
            if fault.any():
                faults.append(
                    (fault, _fault(variable, factors.get(variable.key), usable, fault, new))
                )
        if faults:
            batch = self.batch(usable.only(~faults[0][0]), exact, new)
            return Batch(batch.rows, batch.usable, batch.offset, [faults[0][1], *batch.faults])

        Y = [no_response(usable.size) if new else values[y.key][0] for y in formula.responses]
        offset: Any = 0.0
        if formula.offsets:
            offset = sum(_float(values[variable.key][0], exact) for variable in formula.offsets)
            Y = [y - offset for y in Y]
        dense, places, entries = [], [0], []
        for span in self.spans:
            codes = _cell_columns(span, factors, ranks)
            for place, value in _products(span, values, exact):
                if codes is None:
                    dense.append(value)
                    places.append(place)
                else:
                    entries.append((codes + np.int32(place), value))
        rows = Rows(usable.size, self.width, [*dense, *Y], usable.weights, usable.block.large)
        if entries:
            places += range(self.width - len(Y), self.width)
            rows.sparse, rows.places = _sparse(entries), np.array(places)
        return Batch(rows, usable, rounded(offset))


_STRICTNESS = ("category", "any", "number")
_BARE_ROLES: dict[str, Role] = {"": "any", "C": "category", "factor": "category"}


def _ranks(labels: Labels, levels: Sequence[str]) -> Integers:
    """For each of the labels' codes, and last for missing, its place among the levels or -1."""
    place = {level: position for position, level in enumerate(levels)}
    return np.array([*(place.get(level, -1) for level in labels.levels), -1], dtype=np.int32)


def _fault(
    variable: Variable, labels: Labels | None, usable: Usable, fault: Mask, new: bool
) -> str:
    """Why some new rows cannot be predicted. In rows to be fitted, that is an error."""
    if labels is not None and (codes := labels.codes[fault]).min() >= 0 and new:
        unseen = [quoted(labels.levels[code]) for code in np.unique(codes)]
        return f"the fit never saw {listed(unseen, word='or')} in {quoted(variable.label)}"
    if new:
        return f"{quoted(variable.label)} is undefined there"
    inputs = [
        f"{quoted(name)} is {rounded(column)[fault][0]:g}"
        for name in dict.fromkeys(variable.columns)
        if not isinstance(column := usable.columns[name], Labels)
    ]
    raise BadRow(
        usable.row_number(fault),
        f"{quoted(variable.label)} is infinite or undefined"
        + (f", as {listed(inputs)}" if inputs else "")
        + ". Change the formula, or leave such rows out.",
    )


def _float(values: Numbers, exact: bool) -> Numbers:
    return (
        widened(values) if exact or isinstance(values, Double) else values.astype(float, copy=False)
    )


def _products(
    span: Span, values: Mapping[str, list[Numbers]], exact: bool
) -> list[tuple[int, Any]]:
    """Each product of the term's numeric columns (None if it has none), and its first column."""
    choices, stride = [], 1
    for part in span.parts:
        if part.levels is None:
            choices.append([(k * stride, x) for k, x in enumerate(values[part.variable.key])])
        stride *= part.size
    products = []
    for choice in product(*reversed(choices)) if span.size else ():
        factors = [x if len(choice) == 1 else _float(x, exact) for _, x in choice]
        place = span.first + sum(step for step, _ in choice)
        products.append((place, reduce(operator.mul, factors) if factors else None))
    return products


def _cell_columns(
    span: Span, factors: Mapping[str, Labels], ranks: Mapping[str, Integers]
) -> Integers | None:
    """How far each row's levels move it along the term's columns. None if it has no factor."""
    columns, stride = None, 1
    for part in span.parts:
        if part.levels is not None:
            rank = ranks[part.variable.key] - np.int32(part.contrasts)
            steps = np.where(rank < 0, _NO_COLUMN, rank * stride).astype(np.int32)
            moved = steps.take(factors[part.variable.key].codes)
            columns = moved if columns is None else columns + moved
        stride *= part.size
    return columns


def _sparse(entries: Sequence[tuple[Integers, Any]]) -> Sparse:
    size, count = len(entries[0][0]), len(entries)
    indices = entries[0][0] if count == 1 else np.column_stack([i for i, _ in entries]).ravel()
    values: Numbers | None = None
    if any(value is not None for _, value in entries):
        exact = any(isinstance(value, Double) for _, value in entries)
        values = Double(np.ones(size * count)) if exact else np.ones(size * count)
        for position, (_, value) in enumerate(entries):
            if value is not None:
                values[position::count] = value
    return Sparse(np.arange(0, size * count + 1, count), indices, values)
