"""Linear hypotheses about the coefficients: read from text, and put in orthonormal form."""

import re
from collections.abc import Sequence

import numpy as np

from hatline.design.columns import ONES
from hatline.design.design import Design
from hatline.errors import HatlineError, quoted, suggestion
from hatline.linalg.double import (
    Double,
    Floats,
    cross_products,
    exponent_above,
    rounded,
    scaled,
    widened,
)
from hatline.linalg.elimination import orthogonalise
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane

# A restriction is a row: a factor for each coefficient, then the value that their sum must have.
FACTORS, VALUE = slice(None, -1), -1
IMPLIED = 1e-26  # what the earlier restrictions leave of one's unit square is then only rounding

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def restriction(text: str, names: Sequence[str]) -> Floats:
    """The factor of each coefficient, and last the constant, in a sum that is claimed to be 0."""
    if not isinstance(text, str):
        raise HatlineError('Give each hypothesis as text: test("a = b", "c = 0").')
    places = {name.replace(" ", ""): place for place, name in enumerate(names)}
    name = "|".join(" *".join(map(re.escape, n)) for n in sorted(places, key=len, reverse=True))
    end = r" *(?=[-+=]|\Z)"
    # A number is a number: a term that is named like one needs its backticks.
    product = re.compile(
        rf"(?P<equals>==?)?(?P<signs>[-+ ]*)(?:(?P<constant>{_NUMBER}){end}|"
        rf"(?:(?P<before>{_NUMBER}) *\*? *)??(?!{_NUMBER}(?:{end}| *[*/]))`?(?P<name>{name})`?"
        rf"(?: *(?P<operator>[*/]) *(?P<after>{_NUMBER}))?{end})"
    )
    places |= {name: place for place, name in enumerate(names)}  # the exact spelling wins
    rest, row, side = text.strip(), np.zeros(len(names) + 1), 1
    while rest:
        found = product.match(rest)
        if not found or (found["equals"] and side < 0) or float(found["after"] or 1) == 0:
            word = re.split(r"[-+=*/]", rest.lstrip("-+=*/ 0123456789."))[0].strip()
            raise HatlineError(
                f"Cannot read the hypothesis {quoted(text)} at {quoted(rest)}. Write sums of terms "
                f'and numbers, such as "2 * a = b + 1". {suggestion(word, names)}'
            )
        side = -1 if found["equals"] else side
        sign = side * (-1) ** found["signs"].count("-")
        factor = float(found["before"] or found["constant"] or 1)
        factor *= float(found["after"] or 1) ** (-1 if found["operator"] == "/" else 1)
        typed = found["name"]
        place = VALUE if typed is None else places.get(typed, places[typed.replace(" ", "")])
        row[place] += sign * factor
        rest = rest[found.end() :]
    if not (row[FACTORS].any() and np.isfinite(row).all()):
        raise HatlineError(
            f'{quoted(text)} says nothing of any term. Write, for instance, "a = 0".'
        )
    return row


def in_basis(factors: Floats, design: Design, basis: Basis) -> tuple[Double, Double]:
    """Sums of multiples of the coefficients: as rows of Z - shift, and as sums of those of θ."""
    padded = np.zeros((len(factors), design.width))
    padded[:, design.coefficients] = factors
    combinations = widened(padded) - widened(padded[:, :1]) * basis.shift
    used = np.flatnonzero(combinations.high.any(axis=0) | (np.arange(design.width) == ONES))
    return combinations, combinations[:, used] @ basis.whitener[used]


def orthonormal(
    restrictions: Floats, design: Design, basis: Basis, plane: Plane
) -> tuple[Floats, Floats]:
    """Directions of θ that span the restrictions in their order, and how far off θ is along each.

    In double-double, since the coefficients of an ill-conditioned design are nearly dependent.
    """
    combinations, rows = in_basis(restrictions[:, FACTORS], design, basis)
    used = np.flatnonzero(combinations.high.any(axis=0))
    distances = restrictions[:, VALUE] - combinations[:, used] @ plane.direction[used]
    units = -exponent_above(np.abs(rows.high).max(axis=1))
    rows, distances = widened(scaled(rows, units[:, None])), widened(scaled(distances, units))
    result = orthogonalise(cross_products(rows.T), lambda _, square, __: square < IMPLIED)
    if not result.kept.all():
        raise HatlineError(
            f"Hypothesis {np.argmin(result.kept) + 1} follows from, or contradicts, those before "
            "it. Leave it out."
        )
    roots = np.sqrt(result.squares)
    directions = rounded(result.recipes @ rows) / roots[:, None]
    return directions, rounded(result.recipes @ distances) / roots


def all_zero(places: Sequence[int], count: int) -> Floats:
    """The restrictions that these of the coefficients are 0."""
    restrictions = np.zeros((len(places), count + 1))
    restrictions[np.arange(len(places)), np.array(places, int)] = 1.0
    return restrictions
