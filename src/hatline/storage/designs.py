"""What a design has learnt, as a plain record."""

from dataclasses import astuple
from typing import Any

from hatline.design.design import Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.matrix_design import MatrixDesign
from hatline.formula.terms import formula_of
from hatline.formula.transforms.polynomials import Polynomials


def design_record(design: Design) -> dict[str, Any]:
    shared = {"weights": design.weights, "labels": design.labels}
    if not isinstance(design, FormulaDesign):
        return shared | {
            "width": design.width,
            "intercept": design.intercept,
            "responses": design.responses,
        }
    return shared | {
        "text": design.formula.text,
        "dot": design.formula.dot,
        "levels": design.levels,
        "roles": design.roles,
        "learnt": {
            key: dict(zip(("count", "origin", "centres", "spreads"), astuple(learnt), strict=True))
            for key, learnt in design.learnt.items()
        },
    }


def design_from(record: dict[str, Any]) -> Design:
    weights, labels = record["weights"], tuple(record["labels"])
    if "text" not in record:
        responses = tuple(record.get("responses", ["y"]))
        return MatrixDesign(record["width"], record["intercept"], weights, labels, responses)
    levels = {key: tuple(names) for key, names in record["levels"].items()}
    learnt = {key: Polynomials(**parts) for key, parts in record["learnt"].items()}
    formula = formula_of(record["text"], tuple(record["dot"]))
    return FormulaDesign(formula, weights, labels, levels, learnt, record["roles"])
