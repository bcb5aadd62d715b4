"""The passes that center, scale and poly need before any row can be made."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.formula_design import FormulaDesign
from hatline.design.screening import Missing
from hatline.errors import quoted
from hatline.formula.evaluation import Evaluator
from hatline.formula.syntax import Node
from hatline.formula.terms import Formula
from hatline.formula.transforms.polynomials import Polynomials, polynomials_on
from hatline.formula.variables import key_of
from hatline.linalg.double import rounded
from hatline.sources.source import Block, Source


@dataclass(frozen=True)
class Lesson:
    """A call that must see the data before it can be computed."""

    call: Node
    argument: Node
    degree: int


def lessons_in(formula: Formula) -> dict[str, Lesson]:
    lessons = {}
    for variable in formula.variables:
        if variable.degree and not variable.raw:
            lessons[variable.key] = Lesson(variable.node, variable.argument, variable.degree)
        for node in variable.argument.walk():
            if _is_centring(node):
                lessons[key_of(node)] = Lesson(node, node.children[0], 1)
    return lessons


def learn_transforms(design: FormulaDesign, source: Source, missing: Missing) -> FormulaDesign:
    """The design with its lessons learnt: one pass for each depth at which they are nested."""
    waiting = {} if design.is_plain else lessons_in(design.formula)
    while waiting:
        ready = {
            key: lesson
            for key, lesson in waiting.items()
            if not any(_is_centring(n) and key_of(n) in waiting for n in lesson.argument.walk())
        }
        learnt = source.reduce(
            partial(_learn, design, ready, missing), partial(_merge, ready), design.request()
        )
        for key, polynomials in learnt.items():
            lesson = waiting.pop(key)
            if lesson.call.value == "poly" and not polynomials.count:
                raise lesson.call.error(
                    "There are no usable rows for this polynomial. "
                    "A fit needs rows with every column of the model present and defined."
                )
            if lesson.call.value == "poly" and len(polynomials.spreads) < lesson.degree:
                raise lesson.call.error(
                    f"A polynomial of degree {lesson.degree} needs {lesson.degree + 1} distinct "
                    f"values, but the usable rows of {quoted(lesson.argument.spelling)} have "
                    f"{len(polynomials.spreads) + 1}. Lower the degree."
                )
        design = replace(design, learnt={**design.learnt, **learnt})
    return design


def _is_centring(node: Node) -> bool:
    return node.kind == "call" and node.value in ("center", "scale")


def _learn(
    design: FormulaDesign, lessons: dict[str, Lesson], missing: Missing, block: Block
) -> dict[str, Polynomials]:
    usable = design.usable(block, missing)
    evaluator, learnt = Evaluator(usable.columns, design.learnt), {}
    with np.errstate(all="ignore"):
        for key, lesson in lessons.items():
            x = evaluator.arithmetic(lesson.argument, exact=False)
            x = x + np.zeros(usable.size) if x.ndim == 0 else x
            # An undefined value is refused, with its place, when the rows are made.
            learnt[key] = polynomials_on(x[np.isfinite(rounded(x))], lesson.degree)
    return learnt


def _merge(
    lessons: dict[str, Lesson], first: dict[str, Polynomials], second: dict[str, Polynomials]
) -> dict[str, Polynomials]:
    return {key: first[key].merged(second[key], lessons[key].degree) for key in lessons}
