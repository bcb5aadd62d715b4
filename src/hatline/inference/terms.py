"""Figures for each term of a formula: its sum of squares, and its variance inflation."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hatline.design.columns import ONES, PREDICTORS, RESPONSE
from hatline.design.design import Design
from hatline.errors import HatlineError
from hatline.inference.covariance import Covariance
from hatline.inference.distributions import f_p_value
from hatline.inference.hypotheses import all_zero, orthonormal
from hatline.linalg.double import Floats, Numbers, cross_products, rounded, zeros
from hatline.linalg.elimination import orthogonalise
from hatline.solvers.least_squares import LeastSquares, basis_of
from hatline.solvers.normal_equations import solve


def anova(fit: LeastSquares, design: Design, covariance: Covariance, kind: int) -> dict[str, Any]:
    """A term's sum of squares is that of θ along the directions that the term adds."""
    with np.errstate(all="ignore"):
        added = list({1: _sequential, 2: _marginal, 3: _averaged}[kind](fit, design))
        df = np.array([len(distances) for _, distances in added], int)
        f, df_denominator = np.reshape([covariance.test(*pair) for pair in added], (-1, 2)).T
        return {
            "term": [*design.terms, "Residual"],
            "df": np.append(df, fit.freedom.residual),
            "ss": np.array([*(distances @ distances for _, distances in added), fit.squares]),
            "f": np.append(f, math.nan),
            "p": np.append(f_p_value(f, df, df_denominator), math.nan),
        }


def _sequential(fit: LeastSquares, design: Design) -> Iterator[tuple[Floats, Floats]]:
    """After the terms before it. The basis was built in that order."""
    columns, axes = design.columns_of(fit.basis.kept), np.eye(fit.basis.rank)
    for span in design.terms.values():
        own = slice(*np.searchsorted(columns, [span.start, span.stop]))
        yield axes[own], fit.effects[own]


def _marginal(fit: LeastSquares, design: Design) -> Iterator[tuple[Floats, Floats]]:
    """After every term that does not contain it."""
    terms, first = design.terms, design.coefficients.start
    for term, own in terms.items():
        above = [j for other in design.interactions_of(term) for j in terms[other]]
        if fit.basis.kept.all():
            restrictions = all_zero([j - first for j in (*above, *own)], fit.basis.rank)
            directions: Floats = np.empty((0, fit.basis.rank))
            if own:
                directions = orthonormal(restrictions, design, fit.basis, fit.plane)[0][
                    len(above) :
                ]
        else:  # which columns are aliased depends on which others are there
            others = sorted(set(range(design.width)[PREDICTORS]) - {*above, *own})
            directions = _added_directions(fit, design, others, own)
        yield directions, directions @ fit.effects


def _averaged(fit: LeastSquares, design: Design) -> Iterator[tuple[Floats, Floats]]:
    """After all the other terms, with the levels of the factors that it crosses weighed alike."""
    if not fit.basis.kept.all():
        raise HatlineError(
            "Type 3 sums of squares need every coefficient, and some could not be estimated, as "
            "where a combination of levels has no rows. Use type 2, or remove the dependent term."
        )
    for rows in design.averaged_terms():
        directions: Floats = np.empty((0, fit.basis.rank))
        if len(rows):
            restrictions = np.column_stack([rows[:, design.coefficients], np.zeros(len(rows))])
            directions = orthonormal(restrictions, design, fit.basis, fit.plane)[0]
        yield directions, directions @ fit.effects


def _added_directions(
    fit: LeastSquares, design: Design, others: Sequence[int], own: Sequence[int]
) -> Floats:
    columns = np.arange(design.width)[[ONES, *others, *own, RESPONSE]]
    layout = design.columns.only(columns)
    part = basis_of(solve(fit.moments.select(columns), layout), layout)
    before = int(part.kept[: len(part.kept) - len(own)].sum())
    added: Any = zeros((design.width, part.rank - before), part.exact)
    added[columns] = part.whitener[:, before:]
    return fit.projected(added)


def variance_inflation(fit: LeastSquares, design: Design) -> Floats:
    """det(A's block) × det(A⁻¹'s block): 1 where a term is orthogonal to all the others."""
    moments, first = fit.moments.about(fit.basis.shift), design.coefficients.start
    gram, whitener = (
        fit.moments.widened().centred(design.intercept),
        moments.scale(fit.basis.whitener),
    )
    factors = np.full(len(design.terms), math.nan)
    for place, span in enumerate(design.terms.values()):
        own = slice(span.start, span.stop)
        if span and fit.basis.kept[span.start - first : span.stop - first].all():
            block: Numbers = gram[own, own]
            inverse = cross_products(whitener[own].T)
            if not fit.basis.exact:
                block = rounded(block)
            factors[place] = math.exp(_log_determinant(block) + _log_determinant(inverse))
    return factors


def _log_determinant(matrix: Numbers) -> float:
    return float(np.log(orthogonalise(matrix).squares).sum())
