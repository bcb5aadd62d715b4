"""The values of a variable on a block of columns."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, repeat
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.formula.syntax import Node, as_name
from hatline.formula.transforms.polynomials import Polynomials
from hatline.formula.variables import Variable, key_of
from hatline.linalg.double import Double, Numbers, rounded, widened
from hatline.sources.columns import TRUTH_LEVELS, Column, Labels, as_labels, date_labels

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(slots=True)
class Evaluator:
    columns: Mapping[str, Column]
    learnt: Mapping[str, Polynomials]

    def numbers(self, variable: Variable, exact: bool) -> list[Numbers]:
        """The variable's columns. If `exact`, sums, products and powers keep 32 digits."""
        if variable.argument.kind == "name" and not variable.degree:
            return [as_numbers(self.columns[variable.argument.value], variable.argument.value)]
        x = self.arithmetic(variable.argument, exact and variable.is_arithmetic)
        if not variable.degree:
            return [x]
        if variable.raw:
            return list(accumulate(repeat(x, variable.degree), operator.mul))
        return self.learnt[variable.key].at(x)

    def labels(self, variable: Variable, dates: frozenset[str]) -> Labels:
        node = variable.argument
        if node.kind == "name":
            column = self.columns[node.value]
            if node.value in dates and not isinstance(column, Labels):
                return date_labels(column)
            return as_labels(column)
        return as_labels(self.arithmetic(node, exact=False))

    def arithmetic(self, node: Node, exact: bool) -> Any:
        if node.kind == "number":
            return np.float64(node.value)
        if node.kind == "name":
            column = as_numbers(self.columns[node.value], node.value)
            return (
                widened(column)
                if exact or isinstance(column, Double)
                else column.astype(float, copy=False)
            )
        if node.kind == "call":
            return self._call(node, exact)
        if node.kind == "sign":
            value = self.arithmetic(node.children[0], exact)
            return -value if node.value == "-" else value
        if node.kind == "power":
            base, exponent = node.children
            return _power(self.arithmetic(base, exact), rounded(self.arithmetic(exponent, False)))
        # A comparison must come out the same in either precision. A sum may cancel, and lay bare
        # the rounding of its operands.
        exact = exact and node.operators[0] in _ARITHMETIC
        if node.operators[0] in ("+", "-"):
            exact = exact or len(node.children) > 2 or any(map(_may_round, node.children))
        result = self.arithmetic(node.children[0], exact)
        for symbol, child in zip(node.operators, node.children[1:], strict=True):
            right = self.arithmetic(child, exact)
            if symbol in _ARITHMETIC:
                result = _ARITHMETIC[symbol](result, right)
            else:
                left, right = rounded(result), rounded(right)
                undefined = np.isnan(left) | np.isnan(right)
                result = np.where(undefined, np.nan, _COMPARISONS[symbol](left, right))
        return result

    def _call(self, node: Node, exact: bool) -> Any:
        if node.value not in ("I", "center", "scale"):
            return getattr(np, node.value)(rounded(self.arithmetic(node.children[0], False)))
        if node.value == "I":
            return self.arithmetic(node.children[0], exact)
        x = self.arithmetic(node.children[0], exact or _may_round(node.children[0]))
        learnt = self.learnt[key_of(node)]
        if node.value == "center" or not learnt.spreads:  # a constant has no spread to divide by
            return learnt.centred(x)
        return learnt.centred(x) / (learnt.spreads[0] * np.sqrt(learnt.count / (learnt.count - 1)))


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


def _may_round(node: Node) -> bool:
    return any(part.kind in ("chain", "power") for part in node.walk())


def _power(base: Any, exponent: Any) -> Any:
    if np.ndim(exponent) or not float(exponent).is_integer() or not 0 < abs(exponent) <= 1024:
        return np.where(np.isnan(rounded(base) + exponent), np.nan, rounded(base) ** exponent)
    result = base
    for bit in bin(int(abs(exponent)))[3:]:
        result = result * result * base if bit == "1" else result * result
    return result if exponent > 0 else 1.0 / result
