"""The functions that formulas know, and the reading of their arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hatline.errors import as_term, quoted, suggestion
from hatline.formula.dates import PARTS, date_value, is_date
from hatline.formula.syntax import Node
from hatline.hints import advice_for
from hatline.options.foreign import FOREIGN_FUNCTIONS

# Each function of one number, and its derivative if it has one.
ELEMENTWISE: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any] | None]] = {
    "log": (np.log, np.reciprocal),
    "log2": (np.log2, lambda x: 1 / (x * np.log(2))),
    "log10": (np.log10, lambda x: 1 / (x * np.log(10))),
    "log1p": (np.log1p, lambda x: 1 / (1 + x)),
    "exp": (np.exp, np.exp),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "abs": (np.abs, np.sign),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "tan": (np.tan, lambda x: 1 / np.cos(x) ** 2),
    "asinh": (np.arcsinh, lambda x: 1 / np.hypot(1, x)),
    "floor": (np.floor, None),
}
EXTREMES = ("pmin", "pmax")  # of any number of arguments
# These make whole terms, and so cannot be inside another call. Their parameters follow x.
TERMS = {
    "C": ("base",),
    "factor": ("base",),
    "i": ("var", "ref"),
    "cut": ("breaks", "right", "include.lowest", "base"),
    "poly": ("degree", "raw"),
    "ns": ("df", "knots", "Boundary.knots"),
    "bs": ("df", "knots", "degree", "Boundary.knots"),
    "offset": (),
}
_PARAMETERS = dict.fromkeys(("I", *ELEMENTWISE, *EXTREMES, "center", "scale", *PARTS), ()) | TERMS
_TRUTHS = {"True": True, "TRUE": True, "T": True, "False": False, "FALSE": False, "F": False}


def arguments_of(call: Node) -> dict[str, Node]:
    """The call's arguments by the names of its parameters."""
    if call.value == "c":
        raise call.error("c() makes a list, for knots, breaks or %in%. It has no meaning here.")
    if call.value not in _PARAMETERS:
        raise call.error(
            f"{quoted(call.value)} is not a function that formulas know. "
            + (
                f"If this is a column's name, put it in backticks: {as_term(call.spelling)}."
                if call.spelling.startswith(f"{call.value} (")
                and not advice_for(call.value, FOREIGN_FUNCTIONS)
                else suggestion(call.value, _PARAMETERS, FOREIGN_FUNCTIONS)
            )
        )
    parameters = ("x", *_PARAMETERS[call.value])
    usage = f"{call.value}({', '.join(['x', *(name + '=...' for name in parameters[1:])])})"
    if call.value in EXTREMES:
        usage = f"{call.value}(x, 0)"
        if len(call.children) < 2 or any(child.kind == "keyword" for child in call.children):
            raise call.error(f"{call.value}() takes two or more numbers. Write {usage}.")
        return {"x": call.children[0]}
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


def whole_number(node: Node, most: int, what: str, least: int = 1) -> int:
    if node.kind != "number" or float(node.value) not in range(least, most + 1):
        raise node.error(f"{what} must be a whole number from {least} to {most}.")
    return int(float(node.value))


def truth(arguments: dict[str, Node], name: str, default: bool) -> bool:
    if (node := arguments.get(name)) is None:
        return default
    if node.spelling not in _TRUTHS:
        raise node.error(f"{name} must be True or False.")
    return _TRUTHS[node.spelling]


def items_of(node: Node) -> tuple[Node, ...]:
    """What c() lists, or else the one value."""
    return node.children if node.kind == "call" and node.value == "c" else (node,)


def numbers_in(node: Node, what: str) -> list[float]:
    """Numbers that are written out, or dates in quotes as days."""
    values = []
    for item in items_of(node):
        sign = -1 if item.kind == "sign" and item.value == "-" else 1
        size = item.children[0] if item.kind == "sign" and item.value != "!" else item
        if size.kind == "number" or size.spelling == "Inf":
            values.append(sign * float(size.value))
        elif item.kind == "text" and is_date(item.value):
            values.append(date_value(item).high.item())
        else:
            raise item.error(f"{what} must be numbers, or dates in quotes, as in c(10, 20).")
    return values
