"""Penalised fits with a fill value among ordinary rows, against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.solvers.penalties import routes

FILLS = [1e18, 9.96921e36]
PENALTIES = [{"ridge": 0.3}, {"lasso": 0.1}, {"ridge": 0.1, "lasso": 0.05, "nonnegative": True}]


@pytest.fixture(params=["tall", "wide", "few rows"])
def rows(request, monkeypatch):
    monkeypatch.setattr(routes, "most_tall", lambda *_: 99 if request.param == "tall" else 0)
    random, (n, p) = np.random.default_rng(0), (7, 9) if request.param == "few rows" else (25, 4)
    X = random.normal(size=(n, p)) + 1
    return X, X[:, :3] @ [1, 2, -1] + random.normal(size=n), random.uniform(0.5, 2, n)


def exact_minimum(X, y, w, signs, scales, ridge=0, lasso=0, nonnegative=False):
    """The coefficients with these signs, after checking exactly that no others do better."""
    X, y, w, scales = (np.vectorize(Fraction, otypes=[object])(v) for v in (X, y, w, scales))
    w = w / w.sum()
    centred, used = X - w @ X, np.flatnonzero(signs)
    A = centred.T * w @ centred + np.diag(Fraction(ridge) * scales**2)
    b, limits = centred.T @ (w * y), Fraction(lasso) * scales
    work = np.column_stack([A[np.ix_(used, used)], (b - limits * signs)[used]])
    for k in range(len(used)):
        work[k] = work[k] / work[k, k]
        others = np.arange(len(used)) != k
        work[others] -= np.outer(work[others, k], work[k])
    slopes = np.zeros(len(b), object)
    slopes[used] = work[:, -1]
    pulls = b - A @ slopes
    assert (slopes * signs >= 0).all()
    assert ((pulls if nonnegative else abs(pulls)) <= limits)[signs == 0].all()
    return np.array([w @ (y - X @ slopes), *slopes], float)


def deviations(X, w):
    X, w = (np.vectorize(Fraction, otypes=[object])(v) for v in (X, w))
    w = w / w.sum()
    return np.sqrt((w @ (X - w @ X) ** 2).astype(float))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("options", PENALTIES, ids=str)
@pytest.mark.parametrize("where", ["x", "y", "w", "xy"])
@pytest.mark.parametrize("fill", FILLS)
def test_a_fill_value_leaves_the_minimum_exact(fill, where, options, standardize, rows):
    X, y, w = rows
    for name in where:
        {"x": X[:, 0], "y": y, "w": w}[name][2] = fill
    if where == "w" and not standardize:  # the other rows' squares are then that much smaller
        options = {k: v if k == "nonnegative" else v * len(y) / fill for k, v in options.items()}
    elif where == "w":
        options = options | {"lasso": options.get("lasso", 0) * (len(y) / fill) ** 0.5}
    elif where == "y":
        options = options | {"lasso": options.get("lasso", 0) * fill / len(y)}
    coef = np.asarray(hl.fit(X, y, weights=w, standardize=standardize, **options).coef)
    scales = deviations(X, w) if standardize else np.ones(X.shape[1])
    expected = exact_minimum(X, y, w, np.sign(coef[1:]).astype(int), scales, **options)
    assert_allclose(coef, expected, 1e-9)


@pytest.mark.parametrize("options", PENALTIES[:2], ids=str)
@pytest.mark.parametrize("fill", FILLS)
def test_a_filled_row_that_hides_the_others_is_refused(fill, options, rows):
    X, y, _ = rows
    X[2, :2] = fill
    with pytest.raises(hl.HatlineError, match=r'"x1" and "x2" dependent.*fill value'):
        hl.fit(X, y, standardize=False, **options)
