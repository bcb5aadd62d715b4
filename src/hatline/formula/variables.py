"""A variable is a column or a call in a formula. This checks its form; `evaluation` computes it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from hatline.errors import quoted, suggestion
from hatline.formula.syntax import COMPARISONS, Node
from hatline.options.foreign import FOREIGN_FUNCTIONS

ELEMENTWISE = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
LEARNING = ("center", "scale", "poly")
FACTORS = ("C", "factor")
HIGHEST_DEGREE = 100
_TRUTHS = {"True": True, "TRUE": True, "T": True, "False": False, "FALSE": False, "F": False}
_PARAMETERS = dict.fromkeys(("I", *ELEMENTWISE, "center", "scale", "offset"), ("x",)) | {
    "poly": ("x", "degree", "raw"),
    "C": ("x", "base"),
    "factor": ("x", "base"),
}


@dataclass(frozen=True)
class Variable:
    node: Node
    key: str  # the same however it was spaced
    argument: Node  # what is computed, inside any C(), poly() or offset()
    degree: int = 0  # of a poly(), which has that many columns
    raw: bool = False
    base: Node | None = None

    @property
    def label(self) -> str:
        return self.node.spelling

    @property
    def function(self) -> str:
        return self.node.value if self.node.kind == "call" else ""

    @cached_property
    def columns(self) -> list[str]:
        return [node.value for node in self.argument.walk() if node.kind == "name"]

    @cached_property
    def is_arithmetic(self) -> bool:
        """Whether float64 may round it, where double-double would not."""
        return self.degree > 0 or any(
            node.kind in ("chain", "power") or (node.kind == "call" and node.value in LEARNING)
            for node in self.argument.walk()
        )

    @cached_property
    def is_product(self) -> bool:
        """Whether it raises a column to a power, or multiplies two."""
        return self.degree > 0 or any(
            node.kind == "power"
            or ("*" in node.operators and sum(map(_has_column, node.children)) > 1)
            for node in self.argument.walk()
        )


def variable_of(node: Node) -> Variable:
    """The variable that a node stands for, with every function and argument in it checked."""
    if node.kind == "name":
        return Variable(node, key_of(node), node)
    whole = node.kind == "call" and node.value in (*FACTORS, "poly", "offset")
    arguments = _arguments(node) if whole else {"x": node}
    for part in arguments["x"].walk():
        _check_arithmetic(part)
    if not _has_column(arguments["x"]):
        raise node.error(f"{quoted(node.spelling)} uses no column. Put a column's name in it.")
    if (base := arguments.get("base")) and base.kind in ("call", "chain", "power", "dot"):
        raise base.error('The base must be one of the levels, such as base="Lyon" or base=4.')
    if not whole or node.value != "poly":
        return Variable(node, key_of(node), arguments["x"], base=base)
    degree, raw = arguments.get("degree"), arguments.get("raw")
    if raw and raw.value not in _TRUTHS:
        raise raw.error("raw must be True or False.")
    order = whole_number(degree, HIGHEST_DEGREE, "The degree of poly()") if degree else 1
    return Variable(node, key_of(node), arguments["x"], order, bool(raw and _TRUTHS[raw.value]))


def key_of(node: Node) -> str:
    """The tree in prefix notation, with each operator's count of operands."""
    return " ".join(
        f"`{part.value}`" if part.kind == "name" else f"{part.value}/{len(part.children)}"
        for part in node.walk()
    )


def whole_number(node: Node, most: int, what: str) -> int:
    if node.kind != "number" or float(node.value) not in range(1, most + 1):
        raise node.error(f"{what} must be a whole number from 1 to {most}.")
    return int(float(node.value))


def _has_column(node: Node) -> bool:
    return any(part.kind == "name" for part in node.walk())


def _check_arithmetic(node: Node) -> None:
    if node.kind == "call":
        _arguments(node)
        if node.value in (*FACTORS, "poly", "offset"):
            raise node.error(f"{node.value}() cannot be inside another call. Make it a term.")
    elif node.kind == "text":
        raise node.error(
            "Text cannot be used in arithmetic. A column's name goes in backticks, not quotes, "
            "and C(column) makes a term for each of its levels."
        )
    elif node.kind == "dot" or ":" in node.operators:
        raise node.error('"." and ":" have no meaning in arithmetic. Multiply with "*".')
    elif len(node.operators) > 1 and node.operators[0] in COMPARISONS:
        raise node.error("Comparisons cannot be chained. Multiply them: (1 < x) * (x < 5).")


def _arguments(call: Node) -> dict[str, Node]:
    """The call's arguments by the names of its parameters."""
    if call.value not in _PARAMETERS:
        raise call.error(
            f"{quoted(call.value)} is not a function that formulas know. "
            + suggestion(call.value, _PARAMETERS, FOREIGN_FUNCTIONS)
        )
    parameters = _PARAMETERS[call.value]
    usage = f"{call.value}({', '.join(['x', *(name + '=...' for name in parameters[1:])])})"
    arguments: dict[str, Node] = {}
    for position, child in enumerate(call.children):
        if child.kind == "keyword":
            name, value = child.value if child.value != "x" else "", child.children[0]
        else:
            name, value = parameters[position] if position < len(parameters) else "", child
        if name not in parameters or name in arguments:
            raise child.error(f"{call.value}() does not take this argument. Write {usage}.")
        arguments[name] = value
    if "x" not in arguments:
        raise call.error(f"{call.value}() needs a column. Write {usage}.")
    return arguments
