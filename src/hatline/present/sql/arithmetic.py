"""A formula's arithmetic as SQL. Where NumPy gives NaN it gives NULL, and never an error."""

from collections.abc import Iterator
from dataclasses import dataclass

from hatline.design.design import Design
from hatline.errors import HatlineError, quoted
from hatline.formula.calls import EXTREMES
from hatline.formula.dates import PARTS, date_value
from hatline.formula.syntax import COMPARISONS, LOGIC, Node
from hatline.formula.variables import key_of
from hatline.present.sql import words
from hatline.present.sql.curves import combination
from hatline.present.sql.words import as_float, as_text, case, column, number

_SIGNS = {"==": "=", "!=": "<>", "&": " AND ", "|": " OR "}
# Each function of {0}, and where it is defined if not everywhere.
_FUNCTIONS = {
    "I": ("{0}", ""),
    "log": ("LN({0})", "{0} > 0"),
    "log2": ("LOG2({0})", "{0} > 0"),
    "log10": ("LOG10({0})", "{0} > 0"),
    "log1p": ("LN(1 + {0})", "{0} > -1"),
    "sqrt": ("SQRT({0})", "{0} >= 0"),
}
_TRUTHS = [("'true'", "1e0"), ("'1'", "1e0"), ("'false'", "0e0"), ("'0'", "0e0")]


@dataclass(frozen=True)
class Arithmetic:
    design: Design

    def conditions(self) -> Iterator[str]:
        """That each input column has a value of the kind that was fitted."""
        for name in self.design.inputs:
            holds, cell = self.design.roles.get(name), column(name)
            if holds == "duration":
                raise HatlineError(
                    f"{quoted(name)} holds durations, which databases do not store alike. "
                    "Convert it to numbers, and fit again."
                )
            if holds == "date":
                yield words.is_plain_date(cell)
            elif holds == "text":
                yield f"{cell} IS NOT NULL"
            elif holds == "category":
                yield f"{self.input(name)} IS NOT NULL"
            else:  # SQLite casts text that is no number, such as '' or 'NA', to 0
                value = as_float(cell)
                yield f"{words.is_finite(value)} AND ({value} <> 0 OR {cell} = {value})"

    def input(self, name: str) -> str:
        holds = self.design.roles.get(name)
        if holds == "category":
            return case(_TRUTHS, subject=f"LOWER({as_text(column(name))})")
        return {"date": words.days, "text": as_text}.get(str(holds), as_float)(column(name))

    def of(self, node: Node) -> str:
        """Always a single operand."""
        if node.kind == "number":
            return number(float(node.value))
        if node.kind == "name":
            return self.input(node.value)
        if node.kind == "text":
            return number(float(date_value(node).high))
        if node.kind == "call" and node.value in PARTS:
            return words.date_part(node.value, column(_date_column(node)))
        if node.kind == "chain" and node.value in COMPARISONS:
            left, right = (self._compared(node, side) for side in (0, 1))
            return as_float(f"{left} {_SIGNS.get(node.value, node.value)} {right}")
        first, *others = operands = [self.of(child) for child in node.children]
        if node.kind == "call":
            return self._call(node, operands)
        if node.kind == "sign":
            return as_float(f"{first} = 0") if node.value == "!" else f"({node.value}{first})"
        if node.kind == "power":
            return _power(first, others[0], node.children[1])
        if node.operators[0] in LOGIC:
            return as_float(
                words.joined(_SIGNS[node.operators[0]], [f"{x} <> 0" for x in operands])
            )
        steps = (
            f" / NULLIF({operand}, 0)" if symbol == "/" else f" {symbol} {operand}"
            for symbol, operand in zip(node.operators, others, strict=True)
        )
        return f"({first}{''.join(steps)})"

    def _compared(self, node: Node, side: int) -> str:
        own, other = node.children[side], node.children[1 - side]
        holds = {n: self.design.roles.get(n.value) for n in node.children if n.kind == "name"}
        if own.kind == "text" and holds.get(other) == "category":
            return {"True": "1", "False": "0"}.get(own.value, "-1")
        if own.kind == "text" and holds.get(other) == "text":
            if node.value not in ("==", "!="):
                raise node.error("SQL cannot read this text as dates. Convert the column first.")
            return words.text(own.value)
        if holds.get(own) == "number" and other.kind == "number":  # all an identifier's digits
            return f"({column(own.value)} + 0)"
        is_whole = own.kind == "number" and own.value.isdecimal()
        return own.value if is_whole else self.of(own)

    def _call(self, node: Node, operands: list[str]) -> str:
        if node.value in EXTREMES:
            beats = " <= " if node.value == "pmin" else " >= "
            return case((" AND ".join(a + beats + b for b in operands), a) for a in operands)
        if transform := self.design.transforms.get(key_of(node)):
            return combination(transform, operands[0], [1.0])
        value, domain = _FUNCTIONS.get(node.value, (node.value.upper() + "({0})", ""))
        return (case([(domain, value)]) if domain else value).format(operands[0])


def _power(base: str, exponent: str, written: Node) -> str:
    power = f"POWER({base}, {exponent})"
    if written.kind == "number" and float(written.value).is_integer():
        return power
    return case([(f"{base} >= 0 OR {exponent} = FLOOR({exponent})", power)])


def _date_column(call: Node) -> str:
    if (argument := call.children[0]).kind != "name":
        raise call.error("In SQL, this takes a column of dates as it is. Compute that beforehand.")
    return argument.value
