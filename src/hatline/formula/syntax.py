"""Formula text to a tree, by R's grammar. Nothing is ever run as Python."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hatline.errors import HatlineError, printable, quoted

DEEPEST = 100
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
LOGIC = ("|", "&")
CONSTANTS = {"pi": math.pi, "TRUE": 1.0, "True": 1.0, "FALSE": 0.0, "False": 0.0}
_OR, _NOT, _SIGN = 1, 3, 9
_PRECEDENCE = {"|": _OR, "&": 2} | dict.fromkeys(COMPARISONS, 4)
_PRECEDENCE |= {"+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, ":": 8}
_MEANT = {"=": "==", "and": "&", "or": "|", "in": "%in%"}
_NAME = r"""[^\s\d`"'~+\-*/:^()<>=!,|&%$@#;?\\\[\]{}][^\s`"'~+\-*/:^()<>=!,|&%$@#;?\\\[\]{}]*"""
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""(?P<number>{_NUMBER})|(?P<name>{_NAME}|`(?:[^`\\]|\\.)*`)"""
    r"""|(?P<text>"[^"]*"|'[^']*')|(?P<symbol>\*\*|[<>=!]=|%in%|\S)""",
    re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class Node:
    """Operators of equal precedence form one flat chain, so a long sum is not a deep tree."""

    kind: Literal["name", "number", "text", "dot", "call", "keyword", "sign", "power", "chain"]
    value: str
    formula: str
    start: int
    end: int
    children: tuple[Node, ...] = ()
    operators: tuple[str, ...] = ()  # between the children of a chain

    @property
    def spelling(self) -> str:
        return self.value if self.kind == "name" else self.formula[self.start : self.end]

    def walk(self) -> Iterator[Node]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def error(self, problem: str) -> HatlineError:
        return pointed_error(self.formula, self.start, self.end, problem)


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class Sides(NamedTuple):
    """response ~ predictors | absorbed | endogenous ~ instruments"""

    response: Node
    predictors: Node
    absorbed: Node | None = None
    endogenous: Node | None = None
    instruments: Node | None = None


def parse(formula: str, constants: Collection[str] = ()) -> Sides:
    """Of the CONSTANTS, those given are numbers and not columns."""
    return _Parser(formula, constants).sides()


def parse_expression(
    text: str, constants: Collection[str] = (), names: Collection[str] = ()
) -> Node:
    """Arithmetic by itself. Each of `names` is one word, whatever symbols it holds."""
    parser = _Parser(text, constants, names)
    node = parser.expression(0, 0)
    if parser.next.kind != "end":
        raise parser.unexpected('an operator such as "+"')
    return node


def words_in(formula: str) -> list[str]:
    """Alike for formulas that differ only in their spacing, outside of quotes and backticks."""
    return [match[0] for match in _TOKEN.finditer(formula)]


def dots_in(formula: str) -> list[Node]:
    return [node for node in parse(formula)[1].walk() if node.kind == "dot"]


def as_name(column: str) -> str:
    """A column's name as it must be written in a formula."""
    if re.fullmatch(_NAME, column) and not re.match(r"\.([0-9]|$)", column):
        return column
    return "`" + re.sub(r"([`\\])", r"\\\1", column) + "`"


def pointed_error(formula: str, start: int, end: int, problem: str) -> HatlineError:
    before, fault, after = (
        printable(re.sub(r"\s", " ", part))
        for part in (formula[:start][-40:], formula[start:end][:60], formula[end:][:30])
    )
    pointer = " " * len(before) + "^" * max(len(fault), 1)
    return HatlineError(f"{problem}\n  {before}{fault}{after}\n  {pointer}")


def _spelled_in(text: str, names: Collection[str]) -> dict[str, str]:
    """The names that the text holds, by the way that it spaces them. A number stays a number."""
    squeezed = text.replace(" ", "")
    present = [
        n
        for n in names
        if n.strip() and n.replace(" ", "") in squeezed and not re.fullmatch(_NUMBER, n)
    ]
    patterns = {name: " *".join(map(re.escape, name.replace(" ", ""))) for name in present}
    spelled = {found: name for name in present for found in re.findall(patterns[name], text)}
    return spelled | {name: name for name in present}


class _Parser:
    def __init__(
        self, formula: str, constants: Collection[str], names: Collection[str] = ()
    ) -> None:
        self.formula, self.constants, self.known = formula, constants, _spelled_in(formula, names)
        pattern = _TOKEN
        if self.known:
            longest_first = "|".join(map(re.escape, sorted(self.known, key=len, reverse=True)))
            pattern = re.compile(
                rf"(?P<known>{longest_first})(?![\w.(])|{_TOKEN.pattern}", re.DOTALL
            )
        matches = pattern.finditer(formula)
        self.tokens = [_Token(str(match.lastgroup), match[0], *match.span()) for match in matches]
        self.tokens.append(_Token("end", "", len(formula), len(formula)))
        self.at = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def accept(self, *symbols: str) -> bool:
        found = self.next.text in symbols
        self.at += found
        return found

    def node(self, kind: str, value: str, start: int, *parts: tuple[object, ...]) -> Node:
        return Node(kind, value, self.formula, start, self.tokens[self.at - 1].end, *parts)  # type: ignore[arg-type]

    def unexpected(self, wanted: str) -> HatlineError:
        token = self.next
        if token.kind == "end":
            problem = f"The formula ends where {wanted} should follow."
        elif token.text in LOGIC and self.formula[: token.start].endswith(token.text):
            problem = f"Write a single {quoted(token.text)}."
        elif token.text == "~" and wanted == "a column name":
            problem = 'The formula has "~" where a column name should be. For "not", write "!".'
        elif token.text in ("|", "~"):
            problem = (
                f"The formula has {quoted(token.text)} where {wanted} should be. Fixed effects and "
                'instruments come in this order: "y ~ x | firm + year | d ~ z".'
            )
        elif token.text in _MEANT:
            problem = f"Write {quoted(_MEANT[token.text])} in place of {quoted(token.text)}."
        elif token.text in "`\"'":
            problem = f"The formula has a {token.text} that is never closed."
        else:
            problem = (
                f"The formula has {quoted(token.text)} where {wanted} should be. "
                "A column name with spaces or symbols goes in backticks: `floor area`."
            )
        return pointed_error(self.formula, token.start, token.end, problem)

    def sides(self) -> Sides:
        if self.next.text == "~" or all(token.text != "~" for token in self.tokens):
            problem = 'A formula is a response, then "~", then its predictors: "price ~ size".'
            raise pointed_error(self.formula, 0, len(self.formula), problem)
        response = self.expression(_OR, 0)
        if not self.accept("~"):
            raise self.unexpected('"~"')
        predictors = self.expression(_OR, 0)
        absorbed = self.expression(_OR, 0) if self.accept("|") else None
        endogenous = instruments = None
        if absorbed and self.accept("|"):
            endogenous = self.expression(_OR, 0)
            if not self.accept("~"):
                raise self.unexpected('"~" and the instruments')
        elif absorbed and self.accept("~"):
            absorbed, endogenous = None, absorbed
        if endogenous:
            instruments = self.expression(_OR, 0)
        if self.next.kind != "end":
            raise self.unexpected('an operator such as "+"')
        return Sides(response, predictors, absorbed, endogenous, instruments)

    def expression(self, above: int, depth: int) -> Node:
        """Everything joined by operators of a precedence above the one given."""
        start = self.next.start
        left = self.operand(depth)
        if self.accept("^", "**"):
            left = self.node("power", "^", start, (left, self.expression(_SIGN, depth + 1)))
        while (precedence := _PRECEDENCE.get(self.next.text, 0)) > above:
            if self.accept("%in%"):
                left = self.membership(left, self.operand(depth + 1))
                continue
            operands, operators = [left], []
            while _PRECEDENCE.get(self.next.text) == precedence:
                operators.append(self.next.text)
                self.at += 1
                operands.append(self.expression(precedence, depth + (precedence < _NOT)))
            left = self.node("chain", "".join(operators), start, tuple(operands), tuple(operators))
        return left

    def membership(self, left: Node, listing: Node) -> Node:
        """x %in% c(a, b) is x == a | x == b."""
        is_list = listing.kind == "call" and listing.value == "c" and listing.children
        if not is_list or any(node.operators for node in left.walk()):
            raise listing.error('Match a column against a list, as in city %in% c("Lyon", "Nice").')
        tests = [self.node("chain", "==", left.start, (left, x), ("==",)) for x in listing.children]
        bars = ("|",) * (len(tests) - 1)
        return self.node("chain", "".join(bars), left.start, (*tests,), bars) if bars else tests[0]

    def operand(self, depth: int) -> Node:
        kind, text, start, end = self.next
        if depth > DEEPEST:
            problem = f"The formula is nested over {DEEPEST} deep. Compute that column beforehand."
            raise pointed_error(self.formula, start, end, problem)
        if self.accept("+", "-"):
            return self.node("sign", text, start, (self.expression(_SIGN, depth + 1),))
        if self.accept("!"):
            return self.node("sign", text, start, (self.expression(_NOT, depth + 1),))
        if self.accept("("):
            inner = self.expression(0, depth + 1)
            if not self.accept(")"):
                raise self.unexpected('")"')
            return inner
        if kind in ("symbol", "end"):
            raise self.unexpected("a column name")
        self.at += 1
        if kind == "name" and self.accept("("):
            return self.node("call", text, start, self.arguments(depth + 1))
        if kind == "known":
            return self.node("name", self.known[text], start)
        if kind == "name" and text in self.constants:
            return self.node("number", repr(CONSTANTS[text]), start)
        if text[0] == "`":
            return self.node("name", re.sub(r"\\([`\\])", r"\1", text[1:-1]), start)
        value = text[1:-1] if kind == "text" else text
        return self.node("dot" if text == "." else kind, value, start)

    def arguments(self, depth: int) -> tuple[Node, ...]:
        arguments: list[Node] = []
        while not self.accept(")"):
            if arguments and not self.accept(","):
                raise self.unexpected('"," or ")"')
            kind, name, start, _ = self.next
            if kind == "name" and self.tokens[self.at + 1].text == "=":
                self.at += 2
                arguments.append(self.node("keyword", name, start, (self.expression(0, depth),)))
            else:
                arguments.append(self.expression(0, depth))
        return tuple(arguments)
