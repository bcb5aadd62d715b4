"""What aliased columns depend on, and which new rows break that dependence."""

from collections.abc import Iterator

import numpy as np

from hatline.design.design import INTERCEPT, Batch, Design
from hatline.errors import listed, quoted
from hatline.linalg.double import Floats, Mask, rounded
from hatline.solvers.normal_equations import ALIASED, FEW_ROUNDINGS, LeastSquares
from hatline.solvers.plane import unshifted

MOST_WARNINGS = 10


def aliasing_warnings(fit: LeastSquares, design: Design) -> Iterator[str]:
    names, aliased = design.names, np.flatnonzero(~fit.basis.kept)
    spreads, sizes = _lengths(fit)
    shown = fit.relations[:, :MOST_WARNINGS]
    shares = abs(unshifted(shown, fit.basis.shift))[design.coefficients]
    measures = (spreads if design.intercept else sizes)[design.coefficients].copy()
    for j, share in zip(aliased, shares.T, strict=False):
        involved = (share * measures > 100 * ALIASED * share[j] * measures[j]) & fit.basis.kept
        size = (share * sizes[design.coefficients])[int(design.intercept) :].sum()
        if design.intercept:
            involved[0] = share[0] * sizes[0] > 100 * ALIASED * size
            involved[1:] &= spreads[j] > FEW_ROUNDINGS * sizes[j]
        causes = [quoted(names[k]) for k in np.flatnonzero(involved)]
        reason = f"it is a linear combination of {listed(causes)}"
        if causes in ([], [quoted(INTERCEPT)]):
            reason = f"it is constant, like {causes[0]}" if causes else "it is 0 in every row used"
        yield f"{quoted(names[j])} cannot be estimated, and is NaN: {reason}."
    if len(aliased) > MOST_WARNINGS:
        others = listed([quoted(names[j]) for j in aliased[MOST_WARNINGS:]])
        yield f"{others} cannot be estimated either: they depend on earlier columns."


def undetermined(fit: LeastSquares, batch: Batch) -> Mask:
    """The rows whose prediction would depend on which of the dependent columns was dropped."""
    spreads, sizes = _lengths(fit)
    relations, shift = fit.relations, fit.basis.shift
    # No fitted row departs from a relation by more than the length that the aliasing rule allows.
    # A row far from the data has, besides, rounding in proportion to its own size.
    shares = abs(rounded(relations))
    own = len(shares) - 1 - np.argmax(shares[::-1] != 0, axis=0)
    allowed = ALIASED * spreads[own] * shares[own].diagonal() + FEW_ROUNDINGS * sizes @ shares
    allowed *= np.sqrt(fit.moments.count) / sizes[0]
    departures = abs(batch.rows.times(shift, relations))
    suspects = np.flatnonzero((departures > allowed).any(axis=1))
    result = np.zeros(batch.rows.size, dtype=bool)
    for part in np.array_split(suspects, len(suspects) * len(shift) // 2**20 + 1):
        magnitudes = abs(rounded(batch.rows.take(part).matrix(shift))) @ shares
        result[part] = (departures[part] > allowed + 4 * FEW_ROUNDINGS * magnitudes).any(axis=1)
    return result


def _lengths(fit: LeastSquares) -> tuple[Floats, Floats]:
    """The lengths of the columns of Z about their means, and about zero."""
    moments = fit.moments
    spreads, sizes = np.sqrt([moments.centred_squares(), moments.raw_squares()])
    return np.ldexp(spreads, moments.units), np.ldexp(sizes, moments.units)
