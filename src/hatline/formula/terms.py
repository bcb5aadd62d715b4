"""The algebra of terms: a tree of + - : * / ^ to R's list of terms."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import TypeAlias

from hatline.errors import HatlineError, quoted
from hatline.formula.absorbed import absorbed_factors
from hatline.formula.calls import TERMS, whole_number
from hatline.formula.formula import Formula, Term
from hatline.formula.syntax import COMPARISONS, CONSTANTS, LOGIC, Node, as_name, dots_in, parse
from hatline.formula.variables import Variable, variable_of

MOST_TERMS = 10_000  # besides those of "."
MOST_IN_DOT = 2**18
_MOST_PAIRS = 50 * MOST_TERMS  # bounds the work where crossed terms mostly repeat

_Terms: TypeAlias = dict[frozenset[str], None]  # an ordered set of sets of variables' keys


@lru_cache(maxsize=64)
def names_in(text: str) -> tuple[list[str], list[str], bool]:
    """The columns that have a role of their own, those among the predictors, and if "." is too."""
    sides, expansion = parse(text), _Expansion(())
    taken = [name for variable in _responses(sides.response) for name in variable.columns]
    further = [_further_terms(_Expansion(()), part) for part in filter(None, sides[3:])]
    for term in chain(absorbed_factors(sides.absorbed), *further):
        taken += [name for variable in term for name in variable.columns]
    expansion.terms(sides.predictors, adding=True)
    right = [name for variable in expansion.variables.values() for name in variable.columns]
    return taken, right, bool(dots_in(text))


@lru_cache(maxsize=64)
def formula_of(text: str, dot: tuple[str, ...] = (), constants: tuple[str, ...] = ()) -> Formula:
    sides, expansion = parse(text, constants), _Expansion(dot)
    responses = {response.key: response for response in _responses(sides.response)}
    listed = expansion.ordered(sides.predictors)
    intercept, absorbed = expansion.intercept, absorbed_factors(sides.absorbed)
    endogenous, instruments = (
        [] if part is None else _further_terms(expansion, part) for part in sides[3:]
    )
    _check_terms([*listed, *endogenous, *instruments], responses)
    terms = [term for term in listed if term[0].function != "offset"] + endogenous + instruments
    if not terms and not (intercept or absorbed):
        raise sides.predictors.error(
            "The formula leaves nothing to fit. Add a predictor or an intercept."
        )
    return Formula(
        text,
        dot,
        tuple(responses.values()),
        tuple(terms),
        intercept or bool(absorbed),
        tuple(term[0] for term in listed if term[0].function == "offset"),
        tuple(expansion.bare_powers),
        absorbed,
        tuple(endogenous),
        tuple(instruments),
        constants,
    )


def first_stage_of(formula: Formula, responses: Sequence[str]) -> Formula:
    """These responses on the exogenous terms and then the instruments, with no offset."""
    if not responses:
        raise formula.endogenous[0][0].node.error("This has one level, so it makes no column.")
    exogenous = formula.terms[: -len(formula.endogenous) - len(formula.instruments)]
    terms = (*exogenous, *formula.instruments)
    left = responses[0] if len(responses) == 1 else f"cbind({', '.join(responses)})"
    text = f"{left} ~ {'' if formula.intercept else '0 + '}{_spelled(terms)}"
    text += f" | {_spelled(formula.absorbed)}" if formula.absorbed else ""
    first = replace(formula, text=text, dot=(), responses=(*_responses(parse(text).response),))
    return replace(first, terms=terms, offsets=(), endogenous=(), instruments=(), is_stage=True)


def _spelled(terms: Iterable[Term]) -> str:
    return " + ".join(
        ":".join(v.label if v.function else as_name(v.label) for v in term) for term in terms
    )


def _further_terms(expansion: _Expansion, part: Node) -> list[Term]:
    """The endogenous terms, or the instruments."""
    for node in part.walk():
        if node.kind == "dot" or (node.kind == "call" and node.value == "offset"):
            raise node.error('This belongs with the predictors, before the first "|".')
    expansion.intercept = True
    if not (terms := expansion.ordered(part)) or not expansion.intercept:
        raise part.error(
            'List only terms here, as in "y ~ x | d ~ z". The intercept is settled before the "|".'
        )
    return terms


def _check_terms(terms: Iterable[Term], responses: Collection[str]) -> None:
    seen: set[frozenset[str]] = set()
    for term in terms:
        for variable in term:
            if variable.key in responses:
                raise variable.node.error("The response cannot predict itself. Remove it here.")
            if variable.function == "offset" and len(term) > 1:
                raise variable.node.error('An offset cannot be in an interaction. Add it with "+".')
        if (keys := frozenset(variable.key for variable in term)) in seen:
            raise term[0].node.error(
                "A term can be a predictor, endogenous or an instrument, but only one of them. "
                "Remove the repeat: the other predictors serve as instruments without being listed."
            )
        seen.add(keys)


def _responses(left: Node) -> list[Variable]:
    nodes = left.children if left.kind == "call" and left.value == "cbind" else (left,)
    responses: dict[str, Variable] = {}
    for node in nodes or (left,):
        if node.kind == "keyword" or (node.kind == "call" and node.value == "cbind"):
            raise node.error("List the responses by themselves, as in cbind(y1, y2).")
        response = variable_of(node)
        if response.is_factor or response.function in TERMS:
            raise node.error(
                "The response must be one column of numbers, or arithmetic on columns."
            )
        if node.kind == "chain" and "+" in node.operators:
            raise node.error(
                f"For a sum, write I({node.spelling}). For many responses, write cbind(y1, y2)."
            )
        if responses.setdefault(response.key, response) is not response:
            raise node.error("This response is listed twice. Remove it here.")
    return list(responses.values())


class _Expansion:
    def __init__(self, dot: tuple[str, ...]) -> None:
        self.dot = dot
        self.variables: dict[str, Variable] = {}
        self.bare_powers: list[tuple[Variable, Node]] = []
        self.intercept = True

    def ordered(self, node: Node) -> list[Term]:
        """The terms of one part of a formula, with interactions after simpler terms."""
        sets = self.terms(node, adding=True)
        order = {key: position for position, key in enumerate(self.variables)}
        return [
            tuple(self.variables[key] for key in sorted(keys, key=order.__getitem__))
            for keys in sorted(sets, key=len)
        ]

    def terms(self, node: Node, adding: bool | None) -> _Terms:
        """`adding` is False under a minus sign, and None inside a product."""
        if node.kind in ("name", "call"):
            return self.single(node)
        if node.kind == "dot":
            names = (Node("name", name, node.formula, node.start, node.end) for name in self.dot)
            if len(self.dot) > MOST_IN_DOT:
                raise node.error(
                    f"This stands for more than {MOST_IN_DOT:,} columns, the limit. Give an array."
                )
            return {keys: None for name in names for keys in self.single(name)}
        if node.kind == "number" and node.spelling in CONSTANTS:
            raise node.error(f"There is no column {quoted(node.spelling)} in the table.")
        if node.kind == "number" and float(node.value) in (0, 1):
            if adding is None:
                raise node.error('The intercept cannot be in an interaction. Write "0 + x:g".')
            self.intercept = (float(node.value) == 1) == adding
            return {}
        if node.kind == "sign" and node.value == "+":
            return self.terms(node.children[0], adding)
        if node.kind == "sign" and node.value == "-" and adding is not None:
            self.terms(node.children[0], not adding)
            return {}
        if node.kind == "power":
            return self.power(node)
        if node.kind == "chain" and node.operators[0] in ("+", "-"):
            return self.sum(node, adding)
        if node.kind == "chain" and node.operators[0] not in (*COMPARISONS, *LOGIC):
            return self.product(node)
        raise node.error(
            f"{quoted(node.spelling)} is not a term. Arithmetic goes inside I(), as in I(2 * x), "
            "and a column with an unusual name in backticks, as in `2024`."
        )

    def single(self, node: Node) -> _Terms:
        variable = variable_of(node)
        self.variables.setdefault(variable.key, variable)
        return {frozenset([variable.key]): None}

    def sum(self, node: Node, adding: bool | None) -> _Terms:
        terms: _Terms = {}
        for operator, child in zip(("+", *node.operators), node.children, strict=True):
            if operator == "+":
                terms |= self.terms(child, adding)
            else:
                for keys in self.terms(child, None if adding is None else not adding):
                    terms.pop(keys, None)
            if len(terms) > MOST_TERMS + len(self.dot):
                raise _too_many(node)
        return terms

    def product(self, node: Node) -> _Terms:
        terms = self.terms(node.children[0], None)
        for operator, child in zip(node.operators, node.children[1:], strict=True):
            right = self.terms(child, None)
            left = [frozenset[str]().union(*terms)] if operator == "/" else terms
            crossed = _crossed(left, right, node)
            kept = {":": {}, "*": terms | right, "/": terms}[operator]
            terms = _limited(kept | crossed, node)
        return terms

    def power(self, node: Node) -> _Terms:
        terms = base = self.terms(node.children[0], None)
        crossed, exponent = node.children
        if crossed.kind in ("name", "call"):
            if not exponent.spelling.isdecimal():
                raise node.error(f"A power is arithmetic. Write I({node.spelling}).")
            self.bare_powers.append((variable_of(crossed), node))
            return base
        for _ in range(whole_number(exponent, MOST_TERMS, "The order of interactions") - 1):
            before, terms = terms, _crossed(base, terms, node)
            if len(terms) == len(before):
                break
        return terms


def _crossed(left: Collection[frozenset[str]], right: _Terms, node: Node) -> _Terms:
    if len(left) * len(right) > _MOST_PAIRS:
        raise _too_many(node)
    return _limited((a | b for a in left for b in right), node)


def _limited(sets: Iterable[frozenset[str]], node: Node) -> _Terms:
    terms: _Terms = {}
    for keys in sets:
        terms[keys] = None
        if len(terms) > MOST_TERMS:
            raise _too_many(node)
    return terms


def _too_many(node: Node) -> HatlineError:
    return node.error(f"This makes more than {MOST_TERMS:,} terms, the limit. Use fewer.")
