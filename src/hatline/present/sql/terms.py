"""Any combination of a design's columns as SQL: a factor becomes a CASE, with no dummies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hatline.design.columns import ONES
from hatline.design.layout import Part
from hatline.formula.dates import WEEKDAYS
from hatline.formula.intervals import Intervals
from hatline.formula.variables import Variable
from hatline.linalg.double import Floats
from hatline.present.sql import words
from hatline.present.sql.arithmetic import Arithmetic
from hatline.present.sql.curves import combination
from hatline.present.sql.words import case, number
from hatline.sources.columns import TRUTH_LEVELS


@dataclass(frozen=True)
class Terms(Arithmetic):
    def summands(self, weights: Floats) -> list[str]:
        """With a weight for each column of [1, X]. Terms whose weights are 0 are left out."""
        spans, summands = {span.label: span for span in self.design.spans}, [number(weights[ONES])]
        for name, columns in self.design.terms.items():
            if not (own := weights[columns.start : columns.stop]).any():
                continue
            if span := spans.get(name):  # the first part varies fastest
                sizes = [part.size for part in span.parts]
                summands.append(self._product(span.parts, own.reshape(sizes, order="F")))
            else:
                summands.append(f"{number(own[0])} * {self.input(name)}")
        return summands

    def conditions(self) -> Iterator[str]:
        """Also that each level was seen, and each computed value is defined."""
        yield from super().conditions()
        parts = {part.variable.key: part for span in self.design.spans for part in span.parts}
        for part in parts.values():
            variable = part.variable
            if part.levels is not None:
                subject, levels = self.factor(variable, list(part.levels))
                yield f"{subject} IN ({', '.join(levels)})"
            node = variable.multiplier or (variable.argument if part.levels is None else None)
            if node and node.kind != "name":
                yield words.is_finite(self.of(node))
        for offset in self.design.offset_variables:
            yield words.is_finite(self.of(offset.argument))

    def factor(self, variable: Variable, levels: Sequence[str]) -> tuple[str, list[str]]:
        """An expression, and the value that it has for each of these levels."""
        node = variable.argument
        holds = self.design.roles.get(node.value) if node.kind == "name" else None
        if intervals := variable.intervals:
            places = [str(intervals.names.index(level)) for level in levels]
            return _interval_of(self.of(node), intervals), places
        if node.kind == "call" and node.value == "weekday":
            return self.of(node), [str(WEEKDAYS.index(level) + 1) for level in levels]
        if holds == "text":
            return self.of(node), [words.text(level) for level in levels]
        if holds == "category":
            return self.of(node), [str(TRUTH_LEVELS.index(level)) for level in levels]
        if holds == "date":
            seconds = np.array(levels, "M8[ms]").astype(np.int64) / 1000
            return f"ROUND({words.DAY} * {self.of(node)}, 3)", [number(each) for each in seconds]
        # A number is matched as it is stored, so that a float32 or a long identifier is found.
        subject = f"({words.column(node.value)} + 0)" if holds else self.of(node)
        return subject, [n if n.lstrip("-").isdecimal() else repr(float(n)) for n in levels]

    def _product(self, parts: Sequence[Part], weights: Floats) -> str:
        """The weights have an axis for each part."""
        if not parts:
            return number(float(weights))
        part, *others = parts
        variable, used = part.variable, [k for k in range(part.size) if weights[k].any()]
        if part.levels is not None:
            subject, levels = self.factor(variable, [part.choices[k] for k in used])
            values = (self._product(others, weights[k]) for k in used)
            chosen = case(zip(levels, values, strict=True), "0", subject)
            return f"{chosen} * {self.of(variable.multiplier)}" if variable.multiplier else chosen
        x = self.of(variable.argument)
        if variable.transform is None:
            return f"{self._product(others, weights[0])} * {x}"
        transform = self.design.transforms[variable.key]
        if not others:
            return combination(transform, x, weights.tolist())
        columns = (combination(transform, x, np.eye(part.size)[k].tolist()) for k in used)
        values = (self._product(others, weights[k]) for k in used)
        return f"({' + '.join(f'{v} * {c}' for v, c in zip(values, columns, strict=True))})"


def _interval_of(x: str, intervals: Intervals) -> str:
    """Its place, or NULL outside them all. The name of each says which ends it holds."""
    signs = {"(": ">", "[": ">=", ")": "<", "]": "<="}
    ends = zip(intervals.names, intervals.breaks, intervals.breaks[1:], strict=False)
    return case(
        (f"{x} {signs[name[0]]} {number(low)} AND {x} {signs[name[-1]]} {number(high)}", str(place))
        for place, (name, low, high) in enumerate(ends)
    )
