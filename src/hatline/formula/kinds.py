"""What each column is wanted as, and the check that dates, numbers and text are not confused."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from hatline.errors import quoted, setting
from hatline.formula.calls import arguments_of, items_of
from hatline.formula.dates import PARTS, is_date
from hatline.formula.syntax import COMPARISONS, Node
from hatline.formula.variables import Variable
from hatline.sources.source import Role

_STRICTNESS = ("text", "category", "any", "number")
_BARE_ROLES: dict[str, Role] = {"": "any", "C": "category", "factor": "category", "i": "category"}
_UNQUOTED_DATE = re.compile(r"\d{4}-\d\d?-\d\d?|\d\d?/\d\d?/\d{4}")


def roles_in(variable: Variable, is_term: bool) -> Iterator[tuple[str, Role]]:
    """Each use of a column, with the way that a file of text should be read for it."""
    roles: dict[Node, Role] = {}
    if is_term:
        roles[variable.argument] = _BARE_ROLES.get(variable.function, "number")
    for node in variable.parts:
        if node.kind == "name":
            yield node.value, roles.get(node, "number")
        elif node.operators in (("==",), ("!=",)):
            left, right = node.children
            for column, other in ((left, right), (right, left)):
                if other.kind == "name" or (other.kind == "text" and is_date(other.value)):
                    roles[column] = "any"
                elif other.kind == "text":
                    roles[column] = "text"


def strictest(uses: Iterable[tuple[str, Role]]) -> dict[str, Role]:
    """One role for each column, which serves all its uses."""
    request: dict[str, Role] = {}
    for name, role in uses:
        if name not in request or _STRICTNESS.index(role) > _STRICTNESS.index(request[name]):
            request[name] = role
    return request


def check_kinds(variable: Variable, holds: Mapping[str, str]) -> None:
    """`holds` says of each column whether it is a "date", a "number", a "duration" or "text"."""
    kinds: dict[Node, str] = {}  # "" where arithmetic on dates may have made a date or a length
    for node in reversed(variable.parts):
        inner = [kinds[child] for child in node.children]
        kinds[node] = "number"
        if node.kind == "name":
            kinds[node] = holds[node.value]
        elif node.kind == "text":
            kinds[node] = "date" if is_date(node.value) else "text"
        elif node.kind == "call" and node.value in PARTS:
            if inner[0] in ("number", "duration"):
                raise node.error(_not_dates(node.children[0], f"{node.value}() takes dates"))
        elif node.value in ("pmin", "pmax") or node.value in COMPARISONS:
            _check_alike(node, inner)
            kinds[node] = "number" if node.kind == "chain" or "date" not in inner else "date"
        else:
            _check_arithmetic(node, inner)
            kinds[node] = "" if {"date", ""} & set(inner) else "number"
    if variable.transform or variable.intervals:
        _check_marks(variable, kinds[variable.argument])


def _check_marks(variable: Variable, kind: str) -> None:
    """Knots and breaks must be dates just where the column is."""
    arguments, column = arguments_of(variable.node), variable.argument
    lists = [arguments[name] for name in ("knots", "Boundary.knots", "breaks") if name in arguments]
    for mark in (item for marks in lists for item in items_of(marks)):
        if mark.kind == "text" and kind in ("number", "duration"):
            raise mark.error(_not_dates(column, "this is a date"))
        if mark.kind == "number" and kind == "date":
            raise mark.error(
                f'{quoted(column.spelling)} holds dates. Write these in quotes: "2020-03-01".'
            )


def _check_alike(node: Node, kinds: list[str]) -> None:
    amounts = [c for c, k in zip(node.children, kinds, strict=True) if k in ("number", "duration")]
    if amounts and "date" in kinds:
        date = node.children[kinds.index("date")]
        if date.kind == "text":
            raise node.error(_not_dates(amounts[0], f"{date.spelling} is a date"))
        raise node.error(
            f"{quoted(date.spelling)} holds dates, which cannot be compared with "
            f'{quoted(amounts[0].spelling)}. Write a date in quotes, as in "2020-03-01", or '
            f"compare year({date.spelling})."
        )


def _check_arithmetic(node: Node, kinds: list[str]) -> None:
    for first, third in zip(node.children, node.children[2:], strict=False):
        if _UNQUOTED_DATE.fullmatch(text := node.formula[first.start : third.end]):
            raise node.error(
                f"{text} would be worked out as arithmetic. Write a date in quotes, with the year "
                'first: "2020-03-01". If arithmetic is meant, put spaces around the signs.'
            )
    dates = [child for child in node.children if child.kind == "text"]
    if dates and sum(kind in ("date", "") for kind in kinds) == len(dates):
        raise dates[0].error(
            "A date in quotes can only be compared with a column of dates, or subtracted from one."
        )


def _not_dates(node: Node, need: str) -> str:
    return (
        f"{quoted(node.spelling)} does not hold dates, and {need}. Convert it to dates, or for a "
        f"file give their spelling with {setting('date_format')}."
    )
