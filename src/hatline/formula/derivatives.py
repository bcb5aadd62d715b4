"""The value and the exact gradient of an expression in named numbers."""

from collections.abc import Mapping

import numpy as np

from hatline.errors import quoted, suggestion
from hatline.formula.dates import PARTS
from hatline.formula.dual import Dual, lifted, plain
from hatline.formula.evaluation import Evaluator
from hatline.formula.syntax import parse_expression
from hatline.formula.transforms.table import TRANSFORMS
from hatline.formula.variables import check_arithmetic
from hatline.linalg.double import Floats


def gradient(text: str, values: Mapping[str, float]) -> tuple[float, Floats]:
    """The gradient is in the order of `values`. Names such as C(g)[T.b] need no backticks."""
    node = parse_expression(text, constants=("pi",) * ("pi" not in values), names=values)
    check_arithmetic(node)
    for part in node.walk():
        if part.kind == "name" and part.value not in values:
            raise part.error(f"There is no {quoted(part.value)}. {suggestion(part.value, values)}")
        if part.kind == "text" or (part.kind == "call" and part.value in (*TRANSFORMS, *PARTS)):
            raise part.error("This needs a column of a table, and here there are only numbers.")
    used = {part.value for part in node.walk() if part.kind == "name"}
    columns = {
        name: Dual(np.array([value], float), np.eye(1, len(values), place)[0])
        for place, (name, value) in enumerate(values.items())
        if name in used
    }
    with np.errstate(all="ignore"):
        result = lifted(Evaluator(columns).arithmetic(node, exact=True))
    return plain(result).item(), plain(result.slope) + np.zeros(len(values))
