"""A variable is a column or a call in a formula. This checks its form; `evaluation` computes it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from hatline.errors import quoted
from hatline.formula.calls import TERMS, arguments_of, items_of
from hatline.formula.dates import WEEKDAYS, date_value, is_date
from hatline.formula.intervals import Intervals
from hatline.formula.syntax import COMPARISONS, Node, parse_expression
from hatline.formula.transforms.table import TRANSFORMS, transform_class
from hatline.formula.transforms.transform import Transform

_FACTORS = ("C", "factor", "i", "cut", "month", "weekday", "hour")


@dataclass(frozen=True, eq=False)
class Variable:
    node: Node
    key: str  # the same however it was spaced
    argument: Node  # what is computed, inside any call that makes a whole term
    transform: Transform | None = None  # of a poly() or a spline, which has numbered columns
    intervals: Intervals | None = None  # of a cut()
    multiplier: Node | None = None  # of an i()
    bases: tuple[Node, ...] = ()  # the levels named by base= or ref=

    @property
    def label(self) -> str:
        return self.node.spelling

    @property
    def function(self) -> str:
        return self.node.value if self.node.kind == "call" else ""

    @property
    def is_factor(self) -> bool:
        """Whatever its column holds. A bare column of text is one too."""
        return self.function in _FACTORS

    @cached_property
    def is_computed(self) -> bool:
        """Whether it may be undefined where its columns are not."""
        return bool(self.transform or self.intervals) or any(n.kind != "name" for n in self.parts)

    @cached_property
    def parts(self) -> list[Node]:
        """Every node that is computed."""
        return [*self.argument.walk(), *(self.multiplier.walk() if self.multiplier else ())]

    @cached_property
    def columns(self) -> list[str]:
        return [node.value for node in self.parts if node.kind == "name"]

    @cached_property
    def transforms(self) -> dict[str, Transform]:
        """Its own and those inside it, by their keys."""
        calls = (node for node in self.parts if node.kind == "call" and node.value in TRANSFORMS)
        inner = {key_of(c): transform_class(c.value).of(c, arguments_of(c)) for c in calls}
        return inner | ({self.key: self.transform} if self.transform else {})

    @cached_property
    def is_arithmetic(self) -> bool:
        """Whether float64 may round it, where double-double would not."""
        return bool(self.transforms) or any(n.kind in ("chain", "power") for n in self.parts)

    @cached_property
    def is_product(self) -> bool:
        """Whether it raises a column to a power, or multiplies two."""
        return bool(self.transform and self.transform.is_product) or any(
            node.kind == "power"
            or ("*" in node.operators and sum(map(_has_column, node.children)) > 1)
            for node in self.parts
        )


def variable_of(node: Node) -> Variable:
    """The variable that a node stands for, with every function and argument in it checked."""
    if node.kind == "name":
        return Variable(node, key_of(node), node)
    function = node.value if node.kind == "call" and node.value in TERMS else ""
    arguments = arguments_of(node) if function else {"x": node}
    argument, multiplier = arguments["x"], arguments.get("var")
    for computed in filter(None, (argument, multiplier)):
        check_arithmetic(computed)
        if not _has_column(computed):
            raise node.error(f"{quoted(node.spelling)} uses no column. Put a column's name in it.")
    bases = items_of(arguments["ref"]) if "ref" in arguments else ()
    bases += (arguments["base"],) if "base" in arguments else ()
    for base in bases:
        if base.kind in ("call", "chain", "power", "dot", "keyword"):
            raise base.error('The base must be one of the levels, such as base="Lyon" or base=4.')
    transform = transform_class(function).of(node, arguments) if function in TRANSFORMS else None
    intervals = Intervals.of(node, arguments) if function == "cut" else None
    return Variable(node, key_of(node), argument, transform, intervals, multiplier, bases)


def expression_of(text: str, constants: Collection[str] = ()) -> Variable:
    """An option, such as a subset or weights, that is worked out for each row by itself."""
    node = parse_expression(text, constants)
    check_arithmetic(node)
    variable = Variable(node, key_of(node), node)
    if not variable.columns:
        raise node.error(f"{quoted(text)} uses no column. Put a column's name in it.")
    for transform in variable.transforms.values():
        raise transform.call.error(
            "This would learn from the rows that it chooses or weighs. Compute it beforehand."
        )
    return variable


def key_of(node: Node) -> str:
    """The tree in prefix notation, with each operator's count of operands."""
    return " ".join(
        f"`{part.value}`" if part.kind == "name" else f"{part.value}/{len(part.children)}"
        for part in node.walk()
    )


def check_arithmetic(root: Node) -> None:
    """Refuse what no table could make sense of."""
    matched = set()  # the texts that are compared with a column or a weekday
    for node in root.walk():
        if node.kind == "call":
            arguments_of(node)
            if node.value in TERMS:
                raise node.error(f"{node.value}() cannot be inside another call. Make it a term.")
        elif node.kind == "text" and node not in matched:
            if not is_date(node.value):
                raise node.error(
                    'Text cannot be used in arithmetic, except as in city == "Lyon" and '
                    'day >= "2020-03-01". A column\'s name goes in backticks, not quotes.'
                )
            date_value(node)
        elif node.kind == "dot" or ":" in node.operators:
            raise node.error('"." and ":" have no meaning in arithmetic. Multiply with "*".')
        elif len(node.operators) > 1 and node.operators[0] in COMPARISONS:
            raise node.error('Comparisons cannot be chained. Join them with "&": 1 < x & x < 5.')
        elif node.operators in (("==",), ("!=",)) and any(c.kind == "name" for c in node.children):
            matched |= set(node.children)
        elif node.value in COMPARISONS and any(map(_is_weekday, node.children)):
            matched |= {child for child in node.children if child.value in WEEKDAYS}


def _is_weekday(node: Node) -> bool:
    return node.kind == "call" and node.value == "weekday"


def _has_column(node: Node) -> bool:
    return any(part.kind == "name" for part in node.walk())
