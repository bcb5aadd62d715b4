"""What aliased columns depend on, and which new rows break that dependence."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES
from hatline.design.design import INTERCEPT, Design
from hatline.errors import listed, quoted
from hatline.linalg.double import NEAR_ZERO, ROUNDING, Floats, Mask, rounded
from hatline.passes.tally import Tally
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.normal_equations import ALIASED, FEW_ROUNDINGS
from hatline.solvers.plane import unshifted

if TYPE_CHECKING:
    from hatline.passes.absorbed.effects import Effects

MOST_WARNINGS = 10
CELLS_AT_ONCE = 2**20
UNEVEN_WEIGHTS = 1e10  # from here on, the weights alone may alias a column
INVOLVED = 100 * ALIASED  # a column that supplies less of an aliased one is there by rounding


def dependences(fit: LeastSquares, design: Design) -> Iterator[tuple[int, Floats]]:
    """Each aliased column j, with the multiples a of the kept columns such that xⱼ = Σ aₖ xₖ.

    Dropping xⱼ moves its effect onto those columns: coefficient k then estimates βₖ + aₖ βⱼ.
    """
    if fit.basis.kept.all():
        return
    spreads, sizes = (lengths[design.coefficients] for lengths in fit.moments.lengths())
    relations = unshifted(fit.relations, fit.basis.shift)[design.coefficients]
    measures, slopes = spreads if design.intercept else sizes, slice(int(design.intercept), None)
    for j, relation in zip(np.flatnonzero(~fit.basis.kept), relations.T, strict=True):
        shares = abs(relation)
        involved = (shares * measures > INVOLVED * shares[j] * measures[j]) & fit.basis.kept
        if design.intercept:
            involved[ONES] = shares[ONES] * sizes[ONES] > INVOLVED * (shares * sizes)[slopes].sum()
            involved[slopes] &= spreads[j] > FEW_ROUNDINGS * sizes[j]
        multiples = np.zeros(len(relation))
        with np.errstate(over="ignore"):  # in extreme units, a ratio must not vanish or overflow
            ratios = abs(relation[involved] / relation[j]).clip(NEAR_ZERO, 1 / NEAR_ZERO)
        multiples[involved] = -np.sign(relation[involved]) * np.sign(relation[j]) * ratios
        yield int(j), multiples


def entangled(fit: LeastSquares, design: Design) -> Mask:
    """The coefficients whose values depend on which of the dependent columns was dropped."""
    result = np.zeros(len(fit.basis.kept), dtype=bool)
    for _, multiples in dependences(fit, design):
        result |= multiples != 0
    return result


def aliasing_warnings(
    fit: LeastSquares, design: Design, tally: Tally, effects: Effects | None = None
) -> Iterator[str]:
    names, terms, aliased = design.names, term_of_each(design), np.flatnonzero(~fit.basis.kept)
    for j, multiples in islice(dependences(fit, design), MOST_WARNINGS):
        involved = np.flatnonzero(multiples)
        causes = [quoted(names[k]) for k in involved]
        reason = f"it is a linear combination of {listed(causes)}"
        if causes in ([], [quoted(INTERCEPT)]):
            reason = f"it is constant, like {causes[0]}" if causes else "it is 0 in every row used"
        if effects and (vanished := effects.vanished.get(j + 1)):
            reason = (
                f"the effects of {vanished.factors} absorb it" if effects.sizes[j + 1] else reason
            )
        elif effects:
            reason = f"it is a linear combination of {listed([*causes, 'the absorbed effects'])}"
        rivals = dict.fromkeys(quoted(terms[k]) for k in (*involved, j) if terms[k] != INTERCEPT)
        if len(rivals) > 1:
            reason += f". So the data cannot tell apart the effects of {listed(list(rivals))}"
        if causes and tally.unevenness(fit.joint.total_weight) > UNEVEN_WEIGHTS:
            reason = (
                f"a few rows have nearly all the weight, and in those {reason}. "
                "Look for a fill value among the weights"
            )
        yield f"{quoted(names[j])} cannot be estimated, and is NaN: {reason}."
    if len(aliased) > MOST_WARNINGS:
        others = listed([quoted(names[j]) for j in aliased[MOST_WARNINGS:]])
        sources = "the absorbed effects or earlier columns" if effects else "earlier columns"
        yield f"{others} cannot be estimated either, for depending on {sources}."


def term_of_each(design: Design) -> list[str]:
    """For each coefficient, the term that it belongs to."""
    slopes = [term for term, columns in design.terms.items() for _ in columns]
    return [INTERCEPT] * design.intercept + slopes


def undetermined(fit: LeastSquares, batch: Batch) -> Mask:
    """The rows whose prediction would depend on which of the dependent columns was dropped."""
    relations, shift, allowed = fit.relations, fit.basis.shift, _allowed_departures(fit)
    shares, departures = abs(rounded(relations)), abs(batch.rows.times(shift, relations))
    suspects = np.flatnonzero((departures > allowed).any(axis=1))
    result = np.zeros(batch.rows.size, dtype=bool)
    # A row far from the data has, besides, rounding in proportion to its own size.
    for part in np.array_split(suspects, len(suspects) * len(shift) // CELLS_AT_ONCE + 1):
        magnitudes = abs(rounded(batch.rows.take(part).matrix(shift))) @ shares
        result[part] = (departures[part] > allowed + 4 * FEW_ROUNDINGS * magnitudes).any(axis=1)
    return result


def kept_relations(fit: LeastSquares) -> Iterator[tuple[Floats, float]]:
    """Each combination of the columns of Z that the fitted rows keep at 0, and to within what."""
    _, sizes = fit.moments.lengths()
    relations = unshifted(fit.relations, fit.basis.shift).T
    for relation, allowed in zip(relations, _allowed_departures(fit), strict=True):
        shares = abs(relation) * sizes
        is_rounding = (shares < ROUNDING * shares.max()) & (sizes > 0)
        yield np.where(is_rounding, 0.0, relation), float(allowed)


def _allowed_departures(fit: LeastSquares) -> Floats:
    """No fitted row departs from a relation by more than the length that aliasing allows."""
    (spreads, sizes), shares = fit.moments.lengths(), abs(rounded(fit.relations))
    own = len(shares) - 1 - np.argmax(shares[::-1] != 0, axis=0)  # the aliased column is the last
    allowed = ALIASED * spreads[own] * shares[own].diagonal() + FEW_ROUNDINGS * sizes @ shares
    unweighted: Floats = allowed * np.sqrt(fit.moments.count) / sizes[ONES]
    return unweighted
