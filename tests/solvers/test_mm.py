"""The MM-estimate: against R's lmrob, and by its definition."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import hatline as hl


def generated(n=300, share=0.2, seed=0):
    """A share of the rows lie far out in x, and near another plane."""
    random = np.random.default_rng(seed)
    X = np.c_[random.normal(size=(n, 2)), np.arange(n) % 3 == 0]
    y = 1 + X @ [2, -1, 0.5] + random.normal(size=n)
    X[: int(share * n), 0] += 20
    return np.round(X * 2**12) / 2**12, np.round(y * 2**12) / 2**12, random.uniform(0.2, 3, n)


def figures(fit):
    return np.array([fit.coef, fit.se])


@pytest.mark.parametrize(
    "case", reference.cases("answers/cases.json", lambda case: case["id"].startswith("resistant"))
)
def test_the_answers_are_those_of_lmrob(case):
    fit = hl.fit(case["formula"], reference.FOLDER / "answers" / case["data"], **case["options"])
    for ask in case["asks"]:
        for column, expected in ask["expect"].items():
            assert_allclose(getattr(fit, ask["call"])()[column], expected, ask["tolerance"])


def test_the_errors_are_those_of_lmrob():
    """From robustbase 0.99, with its tolerances at 1e-14."""
    rows = np.arange(40)
    x, w = rows % 7 + rows / 10, 1 + rows % 3
    y = 1 + 2 * x + (rows * 17 % 11 - 5) / 3 - 30 * (rows > 33)
    fit = hl.fit(x, y, weights=w, loss="mm")
    expected = [0.9158251963, 2.012612522, 0.4489863058, 0.09540191148, 2.209414312]
    assert_allclose([*fit.coef, *fit.se, fit.sigma], expected, 1e-7)


@pytest.mark.parametrize("n", [100, 5000])
def test_rows_far_out_in_the_predictors_are_ignored_and_the_rest_balance(n):
    X, y, w = generated(n)
    fit = hl.fit(X, y, weights=w, loss="mm")
    assert (abs(np.asarray(fit.coef) - [1, 2, -1, 0.5]) < 4 * np.asarray(fit.se)).all()
    Z = np.c_[np.ones(n), X] * np.sqrt(w)[:, None]
    u = np.sqrt(w) * fit.residuals / fit.sigma
    closeness = np.maximum(1 - (u / 4.685061) ** 2, 0)
    assert_allclose((u * closeness**2) @ Z / np.linalg.norm(Z, axis=0), 0, atol=1e-9)
    loss = (1 - closeness**3).sum() * (4.685061 * fit.sigma) ** 2 / 6
    assert_allclose([fit.objective, fit.loss_at(fit.coef)], loss, 1e-9)


def test_the_scale_of_a_constant_is_the_least_of_any_centre():
    y = np.random.default_rng(0).exponential(size=41)

    def scale(centre):
        def excess(s):
            return (1 - np.maximum(1 - ((y - centre) / s / 1.54764) ** 2, 0) ** 3).sum() - 20

        return brentq(excess, 1e-3, 1e3)

    least = min(map(scale, np.linspace(0, 2, 400)))
    assert least * (1 - 1e-4) < hl.fit("y ~ 1", {"y": y}, loss="mm").sigma <= least


def test_units_order_blocks_and_the_seed_change_nothing(block_rows):
    X, y, w = generated(3000)
    expected = figures(hl.fit(X, y, weights=w, loss="mm"))
    block_rows(700)
    order, units = np.random.default_rng(1).permutation(3000), 2.0 ** np.array([-300, 0, 300])
    X, y = (X[order] + [0, 2**31, 0]) * units, y[order] * 2.0**200
    fit = hl.fit(X, y, weights=w[order] * 1e9, loss="mm", seed=7)
    assert_allclose(figures(fit)[:, 1:] * units / 2.0**200, expected[:, 1:], 1e-9)


def test_a_rare_level_is_fitted_though_a_plain_sample_would_miss_it():
    X, y, _ = generated(20_000, 0.1)
    rare = np.arange(len(y)) >= len(y) - 5
    fit = hl.fit(np.c_[X, rare], y + 1000 * rare, loss="mm")
    assert fit.coef[-1] == pytest.approx(1000, abs=2)


@pytest.mark.parametrize("slope", [0, 0.1])
def test_with_most_rows_on_a_line_the_fit_is_that_line(slope):
    x = np.arange(40.0)
    fit = hl.fit(x, 3 + slope * x + (x > 24) * (x - 30.5), loss="mm")
    assert_allclose(fit.coef, [3, slope], atol=1e-12)
    assert fit.sigma == 0 and np.isnan(fit.se).all() and "scale is 0" in " ".join(fit.notes)


def test_an_aliased_column_changes_nothing_else():
    X, y, _ = generated()
    with pytest.warns(hl.HatlineWarning, match="x4"):
        fit = hl.fit(np.c_[X, X[:, 0] - X[:, 1]], y, loss="mm")
    assert_allclose(figures(fit)[:, :4], figures(hl.fit(X, y, loss="mm")), 1e-9)
