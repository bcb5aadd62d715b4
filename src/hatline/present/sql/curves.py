"""The columns of poly(), scale() and the splines as SQL, summed with weights."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hatline.formula.transforms.centring import Centring
from hatline.formula.transforms.polynomials import Polynomials
from hatline.formula.transforms.splines import Spline
from hatline.formula.transforms.transform import Transform
from hatline.present.sql.words import case, joined, number


def combination(transform: Transform, x: str, weights: Sequence[float]) -> str:
    return f"({_WRITERS[transform.call.value](transform, x, weights)})"


def _centring(transform: Centring, x: str, weights: Sequence[float]) -> str:
    learnt = transform.recurrence
    assert learnt
    centred = f"({x} - {number(learnt.origin)} - {number(learnt.centres[0])})"
    return f"{number(weights[0] / transform.divisor)} * {centred}"


def _polynomials(transform: Polynomials, x: str, weights: Sequence[float]) -> str:
    """Each orthogonal one as a product over its roots, which keeps its digits at any degree."""
    if (learnt := transform.recurrence) is None:
        return _horner([0.0, *weights], x)
    terms = []
    for degree, weight in enumerate(weights, 1):
        pairs = zip(learnt.roots(degree), learnt.spreads, strict=False)
        factors = [f"({x} - {number(learnt.origin)} - {number(r)}) / {number(s)}" for r, s in pairs]
        terms += [" * ".join([number(weight / learnt.count**0.5), *factors])] if weight else []
    return joined(" + ", terms)


def _spline(transform: Spline, x: str, weights: Sequence[float]) -> str:
    starts, widths, coefficients = transform.pieces
    *pieces, last = (
        _horner(powers, f"(({x} - {number(start)}) / {number(width)})")
        for start, width, powers in zip(
            starts, widths, np.tensordot(weights, coefficients, 1).T, strict=True
        )
    )
    return case(zip((f"{x} < {number(end)}" for end in starts[1:]), pieces, strict=True), last)


def _horner(coefficients: Sequence[float], x: str) -> str:
    *lower, highest = coefficients
    result = number(highest)
    for coefficient in reversed(lower):
        result = f"({result} * {x} + {number(coefficient)})"
    return result


_WRITERS: dict[str, Callable[[Any, str, Sequence[float]], str]] = {
    "center": _centring,
    "scale": _centring,
    "poly": _polynomials,
    "ns": _spline,
    "bs": _spline,
}
