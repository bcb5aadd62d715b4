"""A design from the plain values that `Design.as_data` gave."""

from collections.abc import Mapping
from typing import Any

from hatline.design.design import Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.matrix_design import MatrixDesign
from hatline.design.ranges import Ranges
from hatline.design.selection import Selection
from hatline.formula.terms import formula_of


def design_from(data: Mapping[str, Any], ranges: Ranges) -> Design:
    selection = data["selection"] | {"constants": tuple(data["selection"]["constants"])}
    shared = {
        "weights": data["weights"],
        "labels": tuple(data["labels"]),
        "roles": data["roles"],
        "selection": Selection(**selection),
        "ranges": ranges,
    }
    if "formula" not in data:
        responses, shared["given_names"] = tuple(data["responses"]), tuple(data.get("names", ()))
        return MatrixDesign(data["width"], data["intercept"], responses=responses, **shared)
    formula = formula_of(data["formula"], tuple(data["dot"]), tuple(data["constants"]))
    formula = formula.with_terms(data["terms"]) if data.get("terms") else formula
    learnt = {
        key: transform.with_data(data["learnt"][key])
        for key, transform in formula.transforms.items()
        if not transform.is_learnt
    }
    levels = {key: tuple(names) for key, names in data["levels"].items()}
    return FormulaDesign(formula, levels=levels, learnt=learnt, bases=data["bases"], **shared)
