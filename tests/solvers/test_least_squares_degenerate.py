"""Dependent columns, too few rows, and fits that leave no residual."""

import math

import exact
import numpy as np
import pytest

import hatline as hl

a, b, c, noise = np.random.default_rng(1).normal(size=(4, 40))


def aliased(fit):
    return [term for term in fit.terms if math.isnan(fit.coef[term])]


@pytest.mark.parametrize("offset", [0, 1e3, 1e11])
@pytest.mark.parametrize("unit", [1, 1e-9, 1e9, 1e-200, 1e200])
def test_the_later_of_dependent_columns_is_dropped_in_any_units(unit, offset):
    X = np.column_stack([(a + offset) * unit, b, (a + 2 * b + offset) / unit, c])
    with pytest.warns(hl.HatlineWarning, match='"x3" cannot .* of "x1" and "x2"'):
        fit = hl.fit(X, noise)
    without = hl.fit(X[:, [0, 1, 3]], noise)
    assert aliased(fit) == ["x3"]
    np.testing.assert_allclose(np.delete(fit.coef, 3), without.coef, rtol=1e-9)
    np.testing.assert_allclose(fit.predict(X), without.fitted, atol=1e-10)
    with pytest.warns(hl.HatlineWarning, match="Could not predict 1 row"):
        assert np.isnan(fit.predict(X[:1] + np.array([0, 1, 0, 0]))).all()


@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
def test_the_threshold_is_a_share_of_the_centred_length(unit):
    assert not aliased(hl.fit(np.column_stack([a, (100 + a + 2e-7 * b) * unit]), noise))
    with pytest.warns(hl.HatlineWarning, match="x2"):
        assert aliased(hl.fit(np.column_stack([a, (100 + a + 5e-8 * b) * unit]), noise)) == ["x2"]


def test_a_column_that_varies_only_by_rounding_is_constant():
    with pytest.warns(hl.HatlineWarning, match="it is constant"):
        assert aliased(hl.fit(np.where(a > 0, 0.3, 0.1 + 0.2), noise)) == ["x1"]


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_with_more_columns_than_rows_the_first_pass_through_every_row(rows):
    X = np.random.default_rng(rows).normal(size=(rows, 6))
    with pytest.warns(hl.HatlineWarning):
        fit = hl.fit(X, noise[:rows])
    assert aliased(fit) == fit.terms[rows:]
    assert fit.df_resid == 0 and np.isnan(fit.se).all()
    np.testing.assert_allclose(fit.fitted, noise[:rows], rtol=1e-13)


@pytest.mark.parametrize("value", [0.0, 0.1, -1e200, 1e-200])
def test_a_constant_response_has_no_slope_and_no_r2(value):
    fit = hl.fit(a, np.full(40, value), weights=np.exp(b))
    assert list(fit.coef) == [value, 0] and list(fit.se) == [0, 0]
    assert math.isnan(fit.r2) and "constant" in fit.notes[-1]


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_a_fit_that_is_perfect_but_for_rounding_has_errors_of_zero(unit):
    fit = hl.fit(a * unit, (0.1 + 0.3 * a) * unit)
    np.testing.assert_allclose(fit.coef, [0.1 * unit, 0.3], rtol=1e-14)
    assert list(fit.se) == [0, 0] and fit.r2 == 1 and np.isnan(fit.p).all()


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (a * 1e-200, noise * 1e200),
        (a * 1e200, noise * 1e-200),
        (a, np.tanh(noise) * 8e307),
        (np.sign(a) * 1.7e308, noise),
        (a * 1e-310, noise * 1e-310),
    ],
    ids=["huge slope", "tiny slope", "long response", "long predictor", "subnormal"],
)
def test_what_float64_cannot_hold_is_refused(x, y):
    with pytest.raises(hl.HatlineError, match="Rescale"):
        hl.fit(x, y)


@pytest.mark.parametrize("x", [a, np.exp(3 * a), np.arange(40) / 10 - 3, 2000 + np.arange(40) / 10])
@pytest.mark.parametrize("weights", [None, np.exp(3 * b)])
def test_a_line_computed_or_typed_is_perfect(x, weights):
    for y in 0.1 * x + 0.3, [float(f"{0.1 * value + 0.3:.16g}") for value in x]:
        assert list(hl.fit(x, y, weights=weights).se) == [0, 0]


def test_a_difference_of_amounts_in_cents_is_perfect():
    income = (1000 + 100 * a).round(2)
    cost = (0.9 * income + 20 * b).round(2)
    assert hl.fit(np.column_stack([income, cost]), (income - cost).round(2)).sigma == 0


@pytest.mark.parametrize("unit", [1, 2.0**-500, 2.0**500])
def test_the_rounding_of_a_huge_row_does_not_excuse_the_residuals_of_others(unit):
    x, y = np.arange(40) == 0, np.append(1e17, noise[1:]) * unit
    fit, solution = hl.fit(x, y), exact.least_squares([np.ones(40), x * 1.0], y)
    assert max(solution.errors(fit.coef, fit.se)) < 1e-10


def test_terms_that_cancel_do_not_excuse_noise_that_the_response_resolves():
    year = np.arange(1985.0, 2025.0)
    y = 0.01 * (year - 2007) ** 2 + 1e-13 * noise
    fit = hl.fit(np.column_stack([year, year**2]), y)
    solution = exact.least_squares([np.ones(40), year, year**2], y)
    assert max(solution.errors(fit.coef, fit.se)) < 1e-10
