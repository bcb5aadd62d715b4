import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.passes import median
from hatline.solvers import huber


def generated(n=200, share=0.1, seed=0, size=30.0):
    random = np.random.default_rng(seed)
    X = np.c_[random.normal(size=(n, 2)), np.arange(n) % 3 == 0]
    y = 1 + X @ [2, -1, 0.5] + random.normal(size=n) + size * (np.arange(n) < share * n)
    return np.round(X * 2**12) / 2**12, np.round(y * 2**12) / 2**12, random.uniform(0.2, 3, n)


def assert_solves(fit, X, y, w=1.0):
    """The scale is the residuals' own, and their clipped values balance."""
    Z = np.c_[np.ones(len(y)), X] * np.sqrt(w * np.ones(len(y)))[:, None]
    r = y * np.sqrt(w) - Z @ np.asarray(fit.coef)
    assert_allclose(fit.sigma, np.median(abs(r)) / 0.6745, 1e-8)
    psi = np.clip(r / fit.sigma, -1.345, 1.345)
    assert_allclose(psi @ Z / np.linalg.norm(Z, axis=0), 0, atol=1e-8)
    loss = fit.sigma**2 * psi @ (r / fit.sigma - psi / 2)
    assert_allclose([fit.objective, fit.loss_at(fit.coef)], loss, 1e-8)


@pytest.mark.parametrize("n", [12, 31, 200])
@pytest.mark.parametrize("share", [0, 0.1, 0.25, 0.45])
@pytest.mark.parametrize("seed", range(3))
def test_the_estimating_equations_hold(n, share, seed):
    X, y, w = generated(n, share, seed)
    assert_solves(hl.fit(X, y, weights=w, loss="huber"), X, y, w)


def test_shifts_change_only_the_intercept():
    X, y, w = generated()
    fits = [hl.fit(X + at, y - at, weights=w, loss="huber") for at in (0, 2.0**38)]
    assert_allclose(*(np.array([fit.coef, fit.se])[:, 1:] for fit in fits), 1e-10)


@pytest.mark.parametrize("unit", [1e-200, 1e-150, 1e-9, 1e150, 1e200])
def test_units_only_rescale(unit):
    X, y, w = generated()

    def answer(X, y, w):
        fit = hl.fit(X, y, weights=w, loss="huber")
        return np.array([fit.coef, fit.se])

    expected = answer(X, y, w)
    assert_allclose(answer(X, y * unit, w) / unit, expected, 1e-10)
    assert_allclose(answer(X * unit, y, w) * [1, unit, unit, unit], expected, 1e-10)
    assert_allclose(answer(X, y, w * unit), expected, 1e-10)


@pytest.mark.parametrize("size", [1e15, 1e30, 1e100])
def test_an_outlier_counts_the_same_however_far_out(size):
    near, far = (hl.fit(*generated(share=0.02, size=s)[:2], loss="huber") for s in (100, size))
    assert_allclose([far.coef, far.se], [near.coef, near.se], 1e-9)


@pytest.mark.parametrize("slope", [0, 2, 0.1])
def test_with_most_rows_on_a_line_the_fit_is_that_line(slope):
    x = np.arange(40.0)
    y = 3 + slope * x
    y[3::8] += [5, -7, 11, 2, -4]
    fit = hl.fit(x, y, loss="huber")
    assert_allclose(fit.coef, [3, slope], atol=1e-12)
    assert fit.sigma == 0 and np.isnan(fit.se).all() and "scale is 0" in " ".join(fit.notes)


@pytest.mark.parametrize("n", [2, 9])
def test_a_perfect_fit_is_kept(n):
    fit = hl.fit(np.arange(n), 1 + 2 * np.arange(n), loss="huber")
    assert_allclose([fit.coef, fit.se], [[1, 2], [0 if n > 2 else np.nan] * 2])


def test_an_aliased_column_changes_nothing_else():
    X, y, _ = generated()
    with pytest.warns(hl.HatlineWarning, match="x4"):
        fit = hl.fit(np.c_[X, X[:, 0] - X[:, 1]], y, loss="huber")
    assert_allclose(fit.coef, [*np.asarray(hl.fit(X, y, loss="huber").coef), np.nan], 1e-10)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("n", [4000, 4001])
@pytest.mark.parametrize("share", [0, 0.2])
def test_a_median_in_little_memory_gives_the_same_fit(ties, n, share, monkeypatch, block_rows):
    X, y, _ = generated(n, share)
    X, y = (X.round(), y.round()) if ties else (X, y)
    expected = hl.fit(X, y, loss="huber")
    for module in (median, huber):
        monkeypatch.setattr(module, "MOST_VALUES", 64)
    block_rows(700)
    fit = hl.fit(X, y, loss="huber")
    assert_solves(fit, X, y)
    assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], 1e-10)


@pytest.mark.parametrize("seed", [30, 93])
def test_counts_that_are_mostly_zero_settle_though_the_scale_creeps(seed):
    random = np.random.default_rng(seed)
    X = np.c_[random.normal(size=200), random.random((200, 2)) < 0.4]
    y, w = random.poisson(np.exp(0.3 * X.sum(axis=1) - 1.2)), random.lognormal(0, 2, 200)
    if (fit := hl.fit(X, y, weights=w, loss="huber")).sigma:
        assert_solves(fit, X, y, w)
    else:
        assert np.mean(abs(fit.residuals) < 1e-12) > 0.5


def test_stopping_early_is_a_warning(monkeypatch):
    monkeypatch.setattr(huber, "MOST_PASSES", 2)
    with pytest.warns(hl.HatlineWarning, match="not settled"):
        hl.fit(*generated()[:2], loss="huber")
