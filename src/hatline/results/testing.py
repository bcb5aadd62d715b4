"""Joint tests: of hypotheses in words, and of one model within another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hatline.design.columns import INPUTS, ONES, RESPONSE
from hatline.errors import HatlineError, quoted
from hatline.inference.distributions import f_p_value
from hatline.inference.hypotheses import FACTORS, all_zero, orthonormal, restriction
from hatline.inference.influence import weighted_rows
from hatline.linalg.double import Floats
from hatline.results.model import Model

# What rounding may make two models differ by: in a mean or a correlation, for its size; in a whole
# matrix of correlations; and in sums over the rows of columns that have unit length.
SAME_FIGURE, SAME_CORRELATIONS, SAME_SUMS = 1e-12, 1e-10, 1e-9


@dataclass(frozen=True)
class WaldTest:
    f: float
    df: int  # the number of restrictions
    df_denominator: float  # a whole number, except with CR2
    p: float


def tested(model: Model, hypotheses: Sequence[str]) -> WaldTest:
    if not hypotheses:
        raise HatlineError('Give at least one hypothesis: test("a = b", "c = 0").')
    model.required_covariance("A test")
    names = model.design.names
    restrictions = np.vstack([_restrictions(model, text) for text in hypotheses])
    for j in np.flatnonzero(restrictions[:, FACTORS].any(axis=0) & np.isnan(model.coef)):
        raise HatlineError(f"{quoted(names[j])} could not be estimated, so it cannot be tested.")
    return _wald(model, *_directions(model, restrictions))


def _restrictions(model: Model, text: str) -> Floats:
    """A term's name alone says that all its coefficients are 0."""
    design = model.design
    own = None
    if isinstance(text, str):  # a:b is also b:a, but the exact spelling wins
        terms = {_factors_in(name): own for name, own in design.terms.items()}
        own = design.terms.get(text) or terms.get(_factors_in(text))
    places = [j - design.coefficients.start for j in own or ()]
    if not (estimated := [j for j in places if not np.isnan(model.coef[j])] or places):
        return restriction(text, design.names)[None]
    return all_zero(estimated, len(model.coef))


def _factors_in(term: str) -> tuple[str, ...]:
    return tuple(sorted(term.replace(" ", "").replace("`", "").split(":")))


def nested_test(first: Model, second: Model) -> WaldTest | None:
    """Whether the larger model adds anything. None unless they are nested on the same rows."""
    if not are_comparable(first, second):
        return None
    small, large = sorted([first, second], key=lambda model: model.basis.rank)
    alike = {(m.nobs, m.options.method, m.options.quantile) for m in (small, large)}
    if len(alike) > 1 or small.basis.rank == large.basis.rank or not large.has_errors:
        return None
    with np.errstate(all="ignore"):
        added = _further_columns(small, large) or _further_span(small, large)
    return _wald(large, *added) if added else None


def are_comparable(first: Model, second: Model) -> bool:
    """Whether both have moments, of columns that were treated alike."""
    have_moments = all(model.base_fit and not model.design.endogenous for model in (first, second))
    return have_moments and first.design.absorbed == second.design.absorbed


def same_response(first: Model, second: Model) -> bool:
    """Whether it has the same count, mean and spread in both."""
    one, other = _mean_and_spread(first), _mean_and_spread(second)
    return first.nobs == second.nobs and np.allclose(
        one, other, rtol=SAME_FIGURE, atol=SAME_SUMS * one[1]
    )


def _wald(model: Model, directions: Floats, distances: Floats) -> WaldTest:
    covariance, df = model.required_covariance("A test"), len(distances)
    f, df_denominator = covariance.test(directions, distances)
    return WaldTest(f, df, df_denominator, float(f_p_value(f, df, df_denominator)))


def _directions(model: Model, restrictions: Floats) -> tuple[Floats, Floats]:
    return orthonormal(restrictions, model.design, model.basis, model.estimate.plane)


def _further_columns(small: Model, large: Model) -> tuple[Floats, Floats] | None:
    """If the larger model has every column of the smaller, which their moments show."""
    first = int(large.design.intercept)
    if small.design.intercept != first or not same_response(small, large):
        return None
    few, many = _correlations(small), _correlations(large)
    # A column is known by its correlation with y, whatever it is called and however it is scaled.
    names, own = (np.array(m.design.names)[m.basis.kept][first:] for m in (large, small))
    gaps = abs(abs(few[INPUTS, RESPONSE, None]) - abs(many[INPUTS, RESPONSE])) + SAME_FIGURE * (
        own[:, None] != names
    )
    matches = [*np.argmin(gaps, axis=1), RESPONSE]
    if not np.allclose(
        abs(many[np.ix_(matches, matches)]), abs(few), rtol=0, atol=SAME_CORRELATIONS
    ):
        return None
    extra = np.delete(np.flatnonzero(large.basis.kept)[first:], matches[INPUTS])
    return _directions(large, all_zero(extra.tolist(), len(large.coef)))


def _further_span(small: Model, large: Model) -> tuple[Floats, Floats] | None:
    """If its columns can be combined into the smaller's, which only the rows show.

    Then the smaller's orthonormal [Q, r] keeps its lengths when projected onto the larger's.
    """
    few, many = small.least_squares, large.least_squares
    if not (
        small.passes.source and large.passes.source and few.residual_length and many.residual_length
    ):
        return None
    overlaps = np.zeros((many.basis.rank + 1, few.basis.rank + 1))
    theirs, held = _unit_columns(small), np.empty((0, few.basis.rank + 1))
    for part in _unit_columns(large):  # the two may be cut into different blocks
        while len(held) < len(part):
            held = np.vstack([held, next(theirs)])
        overlaps += part.T @ held[: len(part)]
        held = held[len(part) :]
    shrinkage = many.residual_length / few.residual_length
    found, needed = [*(overlaps**2).sum(axis=0), overlaps[-1, -1]], [1] * len(held.T) + [shrinkage]
    if not np.allclose(found, needed, rtol=0, atol=SAME_SUMS):
        return None
    directions = np.linalg.svd(overlaps[:-1, :-1])[0][:, few.basis.rank :].T
    effects = overlaps[:-1, -1] * few.residual_length + (large.effects - many.effects)
    return directions, directions @ effects


def _unit_columns(model: Model) -> Iterator[Floats]:
    fit, root = model.least_squares, math.sqrt(model.df_resid)
    for rows in model.rows().map(lambda batch: batch.rows, fit.is_exact):
        for Q, residuals in weighted_rows(fit, rows):
            yield np.column_stack([Q, residuals / root])


def _correlations(model: Model) -> Floats:
    """Among the kept columns and y."""
    kept = model.design.columns_of(model.basis.kept)
    columns = np.append(kept[kept != ONES], RESPONSE)
    return model.least_squares.moments.correlations(columns, model.design.intercept)


def _mean_and_spread(model: Model) -> Floats:
    moments = model.least_squares.moments
    spreads, sizes = moments.lengths()
    return np.array([moments.means()[RESPONSE], spreads[RESPONSE] / sizes[ONES]])
