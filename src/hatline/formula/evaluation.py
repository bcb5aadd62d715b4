"""The values of a variable on a block of columns. Nothing is ever run as Python.

A column may be a `Dual`. Whatever is computed from it then carries its derivative.
"""

from __future__ import annotations

import datetime as dt
import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.formula.calls import ELEMENTWISE, EXTREMES
from hatline.formula.conditions import compared, joined, negated
from hatline.formula.dates import PARTS, WEEKDAYS, as_dates, date_value, part_of
from hatline.formula.dual import Dual, chosen, combined, in_precision, lifted, plain
from hatline.formula.syntax import COMPARISONS, LOGIC, Node, as_name
from hatline.formula.transforms.transform import Transform
from hatline.formula.variables import Variable, key_of
from hatline.linalg.double import Numbers
from hatline.sources.columns import (
    TRUTH_LEVELS,
    Column,
    Labels,
    as_labels,
    from_reals,
)

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_MOST_MULTIPLIED = 1024  # a whole power up to this is a few products, which keep double-double


@dataclass(slots=True)
class Evaluator:
    columns: Mapping[str, Any]
    learnt: Mapping[str, Transform] = field(default_factory=dict)
    dates: Collection[str] = ()  # the columns that hold days since 1970-01-01
    zones: Mapping[str, dt.tzinfo] = field(default_factory=dict)  # of those that have one

    def numbers(self, variable: Variable, exact: bool) -> list[Any]:
        """The variable's columns. If `exact`, sums, products and powers keep 32 digits."""
        node, transform = variable.multiplier or variable.argument, variable.transform
        if node.kind == "name" and not transform:
            return [self.column(node.value)]
        x = self.arithmetic(node, exact and variable.is_arithmetic)
        return self.learnt.get(variable.key, transform).apply(x) if transform else [x]

    def column(self, name: str) -> Numbers:
        return as_numbers(self.columns[name], name)

    def labels(self, variable: Variable) -> Labels:
        node = variable.argument
        x = self.columns[node.value] if node.kind == "name" else self.arithmetic(node, False)
        _refuse_slope(variable.node, x)
        if variable.intervals:
            return variable.intervals.labels(plain(as_numbers(x, node.value)))
        if node.kind == "call" and node.value == "weekday":
            return Labels(np.nan_to_num(x).astype(np.int8) - 1, WEEKDAYS, range(7))
        return as_labels(x, node.kind == "name" and node.value in self.dates)

    def arithmetic(self, node: Node, exact: bool) -> Any:
        if node.kind == "number":
            return np.float64(node.value)
        if node.kind == "name":
            return in_precision(self.column(node.value), exact)
        operands = []
        for child, is_exact in zip(node.children, _precisions(node, exact), strict=True):
            as_given = self._as_given(child, node)
            operands.append(self.arithmetic(child, is_exact) if as_given is None else as_given)
        if node.kind == "call":
            return self._call(node, operands)
        if node.kind == "power":
            return _power(*operands)
        symbol = node.operators[0] if node.operators else node.value
        if symbol in _ARITHMETIC:
            if node.kind == "sign":
                return -operands[0] if symbol == "-" else operands[0]
            result = operands[0]
            for symbol, right in zip(node.operators, operands[1:], strict=True):
                result = combined(_ARITHMETIC[symbol], result, right)
            return result
        _refuse_slope(node, *operands)
        if symbol in COMPARISONS:
            return compared(node, *operands)
        return joined(symbol, operands) if symbol in LOGIC else negated(operands[0])

    def _as_given(self, child: Node, parent: Node) -> Any:
        """An operand that is more than a float64: text, a date, or a side of a comparison."""
        is_compared = parent.kind == "chain" and parent.value in COMPARISONS
        if child.kind == "text":
            other = parent.children[parent.children[0] is child] if is_compared else child
            is_match = parent.value in ("==", "!=") and other.kind == "name"
            if is_match and other.value not in self.dates:
                return child.value
            if child.value in WEEKDAYS:
                return np.float64(WEEKDAYS.index(child.value) + 1)
            return date_value(child, self._zone(parent))
        if child.kind == "number" and is_compared and child.value.isdecimal():
            return from_reals([int(child.value[:400])])[0]  # an identifier may have many digits
        if child.kind != "name" or not (is_compared or parent.value in PARTS):
            return None
        column = self.columns[child.value]
        if not isinstance(column, Labels) or parent.value in ("==", "!="):
            return column
        if parent.value in PARTS or any(other.kind == "text" for other in parent.children):
            return as_dates(column, child.value)
        return None

    def _zone(self, node: Node) -> dt.tzinfo | None:
        names = (part.value for part in node.walk() if part.kind == "name")
        return next((self.zones[name] for name in names if name in self.zones), None)

    def _call(self, node: Node, operands: list[Any]) -> Any:
        name, x = node.value, operands[0]
        if name in ELEMENTWISE:
            function, derivative = ELEMENTWISE[name]
            if derivative and isinstance(x, Dual):
                return Dual(function(plain(x)), _times_slope(derivative(plain(x)), x))
            _refuse_slope(node, x)
            return function(plain(x))
        if name in PARTS:
            _refuse_slope(node, x)
            return part_of(name, x, self._zone(node))
        if name in EXTREMES:
            beats = operator.lt if name == "pmin" else operator.gt
            return reduce(
                lambda a, b: chosen(beats(plain(a), plain(b)) | np.isnan(plain(a)), a, b), operands
            )
        return x if name == "I" else self.learnt[key_of(node)].apply(x)[0]


def as_numbers(column: Column, name: str) -> Numbers:
    if not isinstance(column, Labels):
        return column
    if tuple(column.levels) == TRUTH_LEVELS or not (column.codes >= 0).any():
        return np.where(column.codes < 0, np.nan, column.codes)
    example = column.levels[column.codes[np.argmax(column.codes >= 0)]]
    raise HatlineError(
        f"Column {quoted(name)} holds text, such as {quoted(example)}, where numbers are needed. "
        f"Convert it to numbers, or use it as a predictor of its own: ... ~ {as_name(name)}."
    )


def _precisions(node: Node, exact: bool) -> list[bool]:
    """Which of a node's operands to compute in double-double.

    A comparison or a function must come out the same in either precision. A sum may cancel, and
    lay bare the rounding of its operands.
    """
    children, symbol = node.children, node.operators[0] if node.operators else node.value
    if node.kind == "power":
        return [exact, False]
    if symbol in ("center", "scale") or (node.kind == "chain" and symbol in ("+", "-")):
        exact = exact or len(children) > 2 or any(map(_may_round, children))
    elif symbol not in ("I", *EXTREMES, *_ARITHMETIC):
        exact = False
    return [exact] * len(children)


def _may_round(node: Node) -> bool:
    return any(part.kind in ("chain", "power") for part in node.walk())


def _power(base: Any, exponent: Any) -> Any:
    x, power = plain(base), plain(exponent)
    is_whole = not isinstance(exponent, Dual) and not np.ndim(power) and float(power).is_integer()
    if is_whole and 0 < abs(power) <= _MOST_MULTIPLIED:
        result = base
        for bit in bin(int(abs(power)))[3:]:
            result = result * result * base if bit == "1" else result * result
        return result if power > 0 else 1.0 / result
    value = np.where(np.isnan(x + power), np.nan, x**power)
    if not (isinstance(base, Dual) or isinstance(exponent, Dual)):
        return value
    by_base = _times_slope(np.where(power == 0, 0.0, power * x ** (power - 1)), lifted(base))
    by_exponent = _times_slope(np.where(value == 0, 0.0, value * np.log(x)), lifted(exponent))
    return Dual(value, by_base + by_exponent)


def _times_slope(derivative: Any, x: Dual) -> Any:
    """The chain rule. Where x stands still, it does not matter that the derivative is infinite."""
    slope = plain(x.slope)
    return np.where(slope == 0, 0.0, derivative * slope)


def _refuse_slope(step: Node, *operands: Any) -> None:
    if any(isinstance(operand, Dual) for operand in operands):
        raise step.error(
            f"{quoted(step.spelling)} changes in steps, so it has no slope. Compare predictions at "
            "two values instead. For a bend without a step, write pmax(x - 5, 0)."
        )
