"""The design of a formula, with what it has learnt from the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hatline.design.assembly import entries_of, rows_of
from hatline.design.batch import Batch
from hatline.design.contrasts import averaged_effect
from hatline.design.design import Design, no_slope, zero_column
from hatline.design.faults import first_fault
from hatline.design.holdings import conformed, holdings
from hatline.design.layout import check_width, computed_columns, spans_of, spans_of_numbers
from hatline.design.levels import Levels, doubts, in_order, named_bases
from hatline.design.matrix_design import matrix_of_width
from hatline.design.ranges import UNSEEN, Ranges
from hatline.design.screening import Usable
from hatline.design.selection import EVERY_ROW, Selection
from hatline.errors import HatlineError, listed, quoted
from hatline.formula.dual import Dual, in_precision, lifted
from hatline.formula.formula import Formula
from hatline.formula.syntax import as_name
from hatline.formula.terms import first_stage_of
from hatline.formula.transforms.transform import Transform
from hatline.formula.variables import Variable
from hatline.linalg.double import Floats, Mask, Numbers, rounded
from hatline.linalg.rows import Rows
from hatline.sources.columns import Column, Labels
from hatline.sources.conversion import library_of, sliceable
from hatline.sources.memory import MemorySource
from hatline.sources.source import Block, Request, Source

_SPARE_COLUMNS = 1000  # for base levels, that the first pass carries rather than make a second


@dataclass
class FormulaDesign(Design):
    formula: Formula
    weights: str | None = None
    labels: tuple[str, ...] = ()
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by variable, base first
    learnt: Mapping[str, Transform] = field(default_factory=dict)
    bases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # named by base= or ref=
    every_level: bool = False
    selection: Selection = EVERY_ROW
    roles: Mapping[str, str] = field(default_factory=dict)
    ranges: Ranges = UNSEEN

    def __post_init__(self) -> None:
        formula = self.formula
        self.intercept, self.is_plain = formula.intercept and not formula.absorbed, formula.is_plain
        self.absorbed, self.endogenous = (
            tuple(":".join(variable.label for variable in term) for term in terms)
            for terms in (formula.absorbed, formula.endogenous)
        )
        self.responses = tuple(response.label for response in formula.responses)
        self.spans = spans_of_numbers(formula)
        if self.levels:
            self.spans = spans_of(formula, self.levels, self.every_level, self.bases)
        self.width = 1 + sum(span.size for span in self.spans) + len(self.responses)

    @property
    def description(self) -> str:
        return self.formula.spelled_out

    @property
    def column_names(self) -> list[str]:
        return [name for span in self.spans for name in span.names]

    @property
    def column_keys(self) -> list[Any]:
        return [key for span in self.spans for key in span.keys]

    @property
    def terms(self) -> Mapping[str, range]:
        return {span.label: range(span.first, span.first + span.size) for span in self.spans}

    @property
    def offset_variables(self) -> Sequence[Variable]:
        return self.formula.offsets

    @property
    def absorbed_variables(self) -> Sequence[Sequence[Variable]]:
        return self.formula.absorbed

    @property
    def response_variable(self) -> Variable:
        return self.formula.response

    @property
    def base_levels(self) -> dict[str, str]:
        parts = (part for span in self.spans for part in span.parts)
        lacking = (p.variable for p in parts if p.levels and p.size < len(p.levels))
        return {variable.label: self.levels[variable.key][0] for variable in lacking}

    @property
    def transforms_response(self) -> bool:
        return self.formula.response.node.kind != "name"

    @property
    def transforms(self) -> Mapping[str, Transform]:
        return self.formula.transforms | dict(self.learnt)

    @property
    def numeric_inputs(self) -> list[str]:
        nodes = (
            variable.multiplier if variable.key in self.levels else variable.argument
            for variable in self.formula.inputs
        )
        parts = (part for node in nodes if node for part in node.walk())
        names = dict.fromkeys(part.value for part in parts if part.kind == "name")
        return [name for name in names if self.roles.get(name) not in ("text", "category")]

    @property
    def term_inputs(self) -> list[set[str]]:
        terms = (*self.formula.terms, *((offset,) for offset in self.formula.offsets))
        return [{name for variable in term for name in variable.columns} for term in terms]

    def averaged_terms(self) -> Iterator[Floats]:
        return (
            averaged_effect(span, self.spans, self.width, self.intercept) for span in self.spans
        )

    def response_request(self) -> Request:
        return {name: self.formula.roles[name] for name in self.formula.response.columns}

    def observed(self, block: Block) -> Numbers:
        evaluator = self.evaluator(Usable(block, conformed(block, self.roles).columns, block.size))
        values: Numbers = evaluator.numbers(self.formula.response, False)[0]
        return values

    def levels_of(self, column: str) -> Sequence[str]:
        for variable in self.formula.predictors:
            is_bare = variable.argument.kind == "name" and not variable.intervals
            if is_bare and variable.argument.value == column and variable.key in self.levels:
                return self.levels[variable.key]
        return ()

    def for_response(self, number: int) -> FormulaDesign:
        return replace(self, formula=self.formula.for_response(number))

    def with_transforms(self, transforms: Mapping[str, Transform]) -> FormulaDesign:
        return replace(self, learnt=transforms)

    def with_every_level(self, levels: Levels, most: int) -> tuple[FormulaDesign, bool]:
        spans = spans_of(self.formula, levels, False, {}) if levels else self.spans
        check_width(spans, self.intercept, most)
        if not levels:
            return self, True
        design = replace(self, levels=in_order(levels, self.formula, {}), every_level=True)
        return design, design.width <= _SPARE_COLUMNS + 1.2 * sum(span.size for span in spans)

    def settled(self, levels: Levels, roles: Mapping[str, str], ranges: Ranges) -> FormulaDesign:
        design = copy(self)
        if levels:
            bases = named_bases(levels, self.formula)
            ordered = in_order(levels, self.formula, bases)
            design = replace(self, levels=ordered, bases=bases, every_level=False)
        design.roles, design.ranges = roles, ranges
        if len(set(names := design.names)) < len(names):
            twice = quoted(Counter(names).most_common(1)[0][0])
            raise HatlineError(f"Two coefficients would be named {twice}. Rename that column.")
        return design

    def interactions_of(self, term: str) -> list[str]:
        if self.is_plain:
            return []
        keys = {span.label: {part.variable.key for part in span.parts} for span in self.spans}
        return [other for other in keys if keys[term] < keys[other]]

    def computed(self) -> tuple[Mask, Mask] | None:
        return None if self.is_plain else computed_columns(self.formula, self.spans)

    def notes(self) -> list[str]:
        notes, numeric = [], set(self.numeric_inputs)
        numeric.update(name for response in self.formula.responses for name in response.columns)
        counted = numeric.intersection(self.formula.counted_columns)
        if dates := [quoted(name) for name in self.dates if name in counted]:
            notes.append(f"Dates in {listed(dates)} are counted as days since 1970-01-01.")
        if self.transforms_response:
            notes.append(
                f"Fitted values and predictions are on the scale of {quoted(self.response)}."
            )
        return notes

    def doubts(self) -> list[str]:
        return list(doubts(self.formula, self.levels))

    def uses(self, new: bool) -> Request:
        return self.formula.input_roles if new else self.formula.roles

    def check(self, usable: Usable) -> None:
        if not self.is_plain or self.formula.bare_powers or self.absorbed:
            self.formula.check(holdings(usable.columns, usable.block))

    def factors(self, usable: Usable) -> dict[str, Labels]:
        evaluator, factors = self.evaluator(usable), {}
        for variable in self.formula.predictors:
            if self.levels or self.roles:
                is_factor = variable.key in self.levels
            else:
                column = usable.columns[variable.label] if not variable.function else None
                is_factor = variable.is_factor or isinstance(column, Labels)
            if is_factor:
                factors[variable.key] = evaluator.labels(variable)
        return factors

    def absorbed_columns(self, usable: Usable) -> list[list[Column]]:
        evaluator = self.evaluator(usable)
        return [
            [
                evaluator.labels(variable)
                if variable.is_computed
                else usable.columns[variable.argument.value]
                for variable in term
            ]
            for term in self.formula.absorbed
        ]

    @property
    def absorbed_dates(self) -> list[list[bool]]:
        return [
            [self.roles.get(variable.argument.spelling) == "date" for variable in term]
            for term in self.formula.absorbed
        ]

    def first_stage(self) -> FormulaDesign:
        spans = [span for span in self.spans if span.label in self.endogenous]
        responses = [
            span.label
            if span.names == [span.label]
            and len(span.parts) == 1
            and span.parts[0].variable.function
            else as_name(name)
            for span in spans
            for name in span.names
        ]
        return self._stage(first_stage_of(self.formula, responses))

    def second_stage(self) -> FormulaDesign:
        return self._stage(self.formula.without_instruments())

    def _stage(self, formula: Formula) -> FormulaDesign:
        keys = {variable.key for variable in formula.predictors}
        levels = {key: names for key, names in self.levels.items() if key in keys}
        return replace(self, formula=formula, levels=levels)

    def from_matrix(self, matrix: Any) -> Source:
        names = list(self.request(new=True))
        if len(names) > 1 and self.formula.dot != tuple(names):
            raise HatlineError(
                "The model matches columns by name. Give new rows as a frame or a dict, "
                f"such as {{{quoted(names[0])}: [...], {quoted(names[1])}: [...]}}."
            )
        index = matrix_of_width(matrix, len(names)).index
        if library_of(matrix) == "scipy":
            raise HatlineError(
                "A model of named columns cannot take a sparse matrix. Give a frame."
            )
        columns = np.asarray(sliceable(matrix, "X")).reshape(-1, len(names)).T
        return MemorySource(columns, {n: j for j, n in enumerate(names)}, columns.shape[1], index)

    def batch(self, usable: Usable, exact: bool, new: bool = False) -> Batch:
        return self.assembled(usable, self.factors(usable), exact, new)

    def assembled(
        self, usable: Usable, factors: Mapping[str, Labels], exact: bool, new: bool = False
    ) -> Batch:
        formula, values = self.formula, self._values(usable, exact, new)
        variables = formula.inputs if new else formula.variables
        absorbed = [
            variable for term in formula.absorbed for variable in term if variable.is_computed
        ]
        labels = {variable.key: self.evaluator(usable).labels(variable) for variable in absorbed}
        fault = first_fault(variables, values, factors, self.levels, usable, new)
        if fault := fault or first_fault(absorbed, {}, labels, {}, usable, new):
            batch = self.batch(usable.only(~fault[0]), exact, new)
            return replace(batch, faults=[fault[1], *batch.faults])
        Y = [zero_column(usable.size) if new else values[y.key][0] for y in formula.responses]
        offset: Any = 0.0
        if formula.offsets:
            offset = sum(in_precision(values[v.key][0], exact) for v in formula.offsets)
            Y = [y - offset for y in Y]
        entries = list(entries_of(self.spans, values, factors, exact))
        return Batch(rows_of(entries, Y, usable, self.width), usable, rounded(offset))

    def derivative(self, usable: Usable, column: str, exact: bool = False) -> Rows:
        x = usable.columns.get(column)
        if x is None or isinstance(x, Labels) or column not in self.request(new=True):
            raise no_slope(column, self.numeric_inputs)
        moving: Any = Dual(in_precision(x, False), np.ones(usable.size))
        usable = replace(usable, columns=usable.columns | {column: moving})
        factors, values = self.factors(usable), self._values(usable, exact, new=True)

        def slope(value: Any) -> Any:
            is_moving = isinstance(value, Dual) and value.slope.ndim
            return value.slope if is_moving else zero_column(usable.size)

        entries = entries_of(self.spans, values, factors, exact)
        offset = sum(lifted(values[variable.key][0]) for variable in self.formula.offsets)
        slopes = [entry._replace(values=slope(entry.values)) for entry in entries]
        return rows_of(slopes, [slope(-offset)] * len(self.responses), usable, self.width)

    def as_data(self) -> dict[str, Any]:
        formula = self.formula
        return super().as_data() | {
            "formula": formula.text,
            "dot": list(formula.dot),
            "terms": [[v.key for v in term] for term in formula.terms]
            if formula.is_stage
            else None,
            "constants": list(formula.constants),
            "levels": {key: list(levels) for key, levels in self.levels.items()},
            "bases": {key: list(levels) for key, levels in self.bases.items()},
            "learnt": {key: transform.as_data() for key, transform in self.learnt.items()},
        }

    def _values(self, usable: Usable, exact: bool, new: bool) -> dict[str, list[Any]]:
        """The columns of every variable that has numbers."""
        evaluator = self.evaluator(usable)
        return {
            variable.key: evaluator.numbers(variable, exact)
            for variable in (self.formula.inputs if new else self.formula.variables)
            if variable.key not in self.levels or variable.multiplier
        }
