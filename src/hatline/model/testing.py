"""Joint tests: of hypotheses in words, and of one model within another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.inference.distributions import f_p_value
from hatline.inference.hypotheses import all_zero, orthonormal, restriction
from hatline.model.model import Model
from hatline.numerics.double import Floats, rounded


@dataclass(frozen=True)
class WaldTest:
    f: float
    df: int  # the number of restrictions
    df_denominator: int
    p: float


def tested(model: Model, hypotheses: Sequence[str]) -> WaldTest:
    if not hypotheses:
        raise HatlineError('Give at least one hypothesis: test("a = b", "c = 0").')
    names = model.design.names
    restrictions = np.array([restriction(text, names) for text in hypotheses])
    for j in np.flatnonzero(restrictions[:, :-1].any(axis=0) & np.isnan(model.coef)):
        raise HatlineError(f"{quoted(names[j])} could not be estimated, so it cannot be tested.")
    return _wald(model, restrictions)


def nested_test(first: Model, second: Model) -> WaldTest | None:
    """Whether the larger model's further terms are 0. None unless they are nested on equal rows."""
    small, large = sorted([first, second], key=lambda model: model.basis.rank)
    alike = [
        (m.nobs, m.options.method, m.options.quantile, m.design.intercept) for m in (small, large)
    ]
    if alike[0] != alike[1] or small.basis.rank == large.basis.rank or not large.has_errors:
        return None
    with np.errstate(all="ignore"):
        (few, response), (many, other) = _correlations(small), _correlations(large)
    if not np.allclose(response, other, rtol=1e-9, atol=1e-9 * response[-1]):
        return None
    # A column is known by its correlation with y, whatever it is called and however it is scaled.
    names, own = (
        np.array(m.design.names)[m.basis.kept][int(m.design.intercept) :] for m in (large, small)
    )
    gaps = abs(abs(few[:-1, -1:]) - abs(many[:-1, -1])) + 1e-12 * (own[:, None] != names)
    matches = [*np.argmin(gaps, axis=1), -1]
    if not np.allclose(abs(many[np.ix_(matches, matches)]), abs(few), rtol=0, atol=1e-10):
        return None
    extra = np.delete(np.flatnonzero(large.basis.kept)[int(large.design.intercept) :], matches[:-1])
    return _wald(large, all_zero(extra.tolist(), len(large.coef)))


def _wald(model: Model, restrictions: Floats) -> WaldTest:
    covariance = model.required_covariance("A test")
    f = covariance.wald(*orthonormal(restrictions, model.design, model.basis, model.solution.plane))
    df = len(restrictions)
    return WaldTest(f, df, int(covariance.df), float(f_p_value(f, df, covariance.df)))


def _correlations(model: Model) -> tuple[Floats, Floats]:
    """Among the kept columns and y; and the mean and spread of y."""
    moments, design = model.least_squares.moments.about(model.basis.shift), model.design
    kept = np.flatnonzero(model.basis.kept) + design.coefficients.start
    columns, sums = np.append(kept[kept > 0], -1), moments.gram[0]
    gram = moments.gram - sums[:, None] * sums / sums[0] if design.intercept else moments.gram
    products, (weight, *_, total) = rounded(gram)[np.ix_(columns, columns)], rounded(sums)
    roots = np.sqrt(products.diagonal())
    response = np.array([total / weight + moments.scaled_shift[-1], roots[-1] / np.sqrt(weight)])
    return products / roots / roots[:, None], np.ldexp(
        response, moments.units[-1] - moments.units[0]
    )
