"""A formula once it is expanded: its responses, terms and offsets, and the columns they use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from hatline.formula.dates import PARTS
from hatline.formula.kinds import check_kinds, roles_in, strictest
from hatline.formula.syntax import COMPARISONS, Node, as_name, dots_in, parse
from hatline.formula.transforms.transform import Transform
from hatline.formula.variables import Variable
from hatline.sources.source import Role

Term: TypeAlias = tuple[Variable, ...]


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    dot: tuple[str, ...]  # the columns that "." stands for
    responses: tuple[Variable, ...]
    terms: tuple[Term, ...]
    intercept: bool  # or absorbed effects, which span one
    offsets: tuple[Variable, ...]
    bare_powers: tuple[tuple[Variable, Node], ...]  # x^2, which is a mistake unless x is a factor
    absorbed: tuple[Term, ...] = ()  # factors, or combinations of them, that make no columns
    # These two are also the last of `terms`:
    endogenous: tuple[Term, ...] = ()
    instruments: tuple[Term, ...] = ()
    constants: tuple[str, ...] = ()  # the names, such as pi, that the table has no column for
    is_stage: bool = False  # of two-stage least squares, so that the text does not settle the terms

    @cached_property
    def predictors(self) -> list[Variable]:
        return list({variable.key: variable for term in self.terms for variable in term}.values())

    @cached_property
    def inputs(self) -> list[Variable]:
        """What a prediction needs."""
        return [*self.predictors, *self.offsets]

    @cached_property
    def variables(self) -> list[Variable]:
        return [*self.inputs, *self.responses]

    @cached_property
    def is_plain(self) -> bool:
        """Whether every term and response is a column as it stands."""
        are_names = all(variable.node.kind == "name" for variable in self.variables)
        return are_names and all(len(term) == 1 for term in self.terms)

    @cached_property
    def input_roles(self) -> dict[str, Role]:
        """The columns that a prediction needs, and what each is wanted as."""
        uses = [use for variable in self.inputs for use in roles_in(variable, is_term=True)]
        return strictest([*uses, *((name, "category") for name in self.absorbed_columns)])

    @cached_property
    def roles(self) -> dict[str, Role]:
        uses = [use for variable in self.responses for use in roles_in(variable, is_term=False)]
        return strictest([*self.input_roles.items(), *uses])

    @cached_property
    def transforms(self) -> dict[str, Transform]:
        return {key: t for variable in self.variables for key, t in variable.transforms.items()}

    @cached_property
    def counted_columns(self) -> set[str]:
        """Those whose size matters somewhere, and not only their order or their calendar."""
        nodes = [node for variable in self.variables for node in variable.parts]
        steps = (n for n in nodes if n.kind != "name" and n.value in (*COMPARISONS, *PARTS))
        placed = {child for step in steps for child in step.children}
        return {node.value for node in nodes if node.kind == "name" and node not in placed}

    @property
    def spelled_out(self) -> str:
        """As typed, but with the columns in place of any "."."""
        text, names = self.text, [as_name(name) for name in self.dot]
        for dot in reversed(dots_in(text)):
            alone = not text[dot.end :].strip() and text[: dot.start].rstrip().endswith(("~", "+"))
            spelled = " + ".join(names) if alone else f"({' + '.join(names)})"
            text = text[: dot.start] + (spelled if names else "1") + text[dot.end :]
        return text.strip()

    @property
    def response(self) -> Variable:
        return self.responses[0]

    @property
    def absorbed_columns(self) -> list[str]:
        return [name for term in self.absorbed for variable in term for name in variable.columns]

    def without_instruments(self) -> Formula:
        """The equation that is estimated, whose text still names them."""
        kept = len(self.terms) - len(self.instruments)
        return replace(self, terms=self.terms[:kept], instruments=(), is_stage=True)

    def with_terms(self, keys: Sequence[Sequence[str]]) -> Formula:
        """A stage, whose terms are some of these or in another order, from its variables' keys."""
        variables = {variable.key: variable for variable in self.predictors}
        terms = tuple(tuple(variables[key] for key in term) for term in keys)
        return replace(self, terms=terms, instruments=(), is_stage=True)

    def check(self, holds: Mapping[str, str]) -> None:
        """Refuse what does not suit the kinds of value that the columns hold."""
        for variable in (*self.variables, *chain.from_iterable(self.absorbed)):
            check_kinds(variable, holds)
        for variable, node in self.bare_powers:
            if not (variable.is_factor or holds.get(variable.label) in ("text", "category")):
                power = node.spelling.replace("**", "^")
                raise node.error(
                    f"In a formula, {power} would mean plain {variable.label}. "
                    f"For the power, write I({power})."
                )

    def for_response(self, number: int) -> Formula:
        left, response = parse(self.text)[0], self.responses[number]
        own = response.label if response.node.kind != "name" else as_name(response.label)
        return replace(self, text=own + self.text[left.end :], responses=(response,))
