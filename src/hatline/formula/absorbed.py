"""The part of a formula after "|": factors whose effects are absorbed."""

from hatline.formula.syntax import Node
from hatline.formula.variables import Variable, variable_of

MOST_FACTORS = 20  # every two of them have a table of their pairs


def absorbed_factors(part: Node | None) -> tuple[tuple[Variable, ...], ...]:
    """Each is one variable, or several that are combined by ":" or "^". A 0 stands for none."""
    if part is None or part.spelling == "0":
        return ()
    factors = {}
    for node in part.children if set(part.operators) == {"+"} else (part,):
        variables = {variable.key: variable for variable in _combined(node)}
        factors[frozenset(variables)] = tuple(variables.values())
    if len(factors) > MOST_FACTORS:
        raise part.error(f"At most {MOST_FACTORS} factors can be absorbed. Use fewer.")
    return tuple(factors.values())


def _combined(node: Node) -> list[Variable]:
    if node.kind == "power" or set(node.operators) == {":"}:
        return [variable for child in node.children for variable in _combined(child)]
    if node.kind == "name":
        return [variable_of(node)]
    learns = any(part.kind == "call" and part.value in _NOT_FACTORS for part in node.walk())
    if node.kind != "call" or learns or (variable := variable_of(node)).bases:
        raise node.error(
            'After "|" come factors, joined by "+" or combined by ":", as in '
            '"y ~ x | firm + state:year". Anything else goes before the "|".'
        )
    return [variable]


_NOT_FACTORS = ("offset", "poly", "center", "scale", "ns", "bs", "i")
