"""Sandwich covariances against statsmodels and against rational arithmetic."""

import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats import sandwich_covariance

import hatline as hl

KINDS = {
    **{name: {"cov": name} for name in ("HC0", "HC1", "HC2", "HC3")},
    **{f"{lags} lags": {"cov": "HAC", "lags": lags} for lags in (0, 3, 25)},
    "one way": {"cluster": "firm"},
    "two ways": {"cluster": ["firm", "year"]},
}
each_kind = pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)


def clusters_of(options):
    return np.atleast_1d(options.get("cluster", [])).tolist()


def peer_covariance(result, rows, options):
    plain = OLS(result.model.wendog, result.model.wexog).fit()
    if codes := [pd.factorize(rows[name])[0] for name in clusters_of(options)]:
        if len(codes) == 2:
            return sandwich_covariance.cov_cluster_2groups(plain, *codes)[0]
        return sandwich_covariance.cov_cluster(plain, *codes)
    if options["cov"] == "HAC":
        return sandwich_covariance.cov_hac(plain, options["lags"])
    return getattr(plain, f"cov_{options['cov']}")


@each_kind
@pytest.mark.parametrize(
    ("formula", "weights"),
    [("y ~ g + x + z", None), ("y ~ g + x + z", "w"), ("y ~ 0 + x + z", "w")],
)
def test_covariances_agree_with_statsmodels(table, peer, blocks, formula, weights, options):
    result, rows = peer(formula, weights, clusters_of(options))
    fit = hl.fit(formula, table, weights=weights, **options)
    expected = peer_covariance(result, rows, options)
    df = min([result.df_resid, *(rows[name].nunique() - 1 for name in clusters_of(options))])
    assert fit.nobs == len(rows)
    assert_allclose(fit.vcov, expected, rtol=1e-9)
    assert_allclose(fit.p, 2 * stats.t.sf(abs(result.params) / np.diag(expected) ** 0.5, df), 1e-7)
    assert f"{df:.0f} degrees of freedom" in " ".join(str(fit).split())


@each_kind
@pytest.mark.parametrize("intercept", [True, False])
def test_arrays_give_the_errors_of_a_formula(table, blocks, intercept, options):
    formula = hl.fit(f"y ~ {intercept:d} + x + z", table, weights="w", **options)
    if names := clusters_of(options):
        options = {"cluster": [table[name].to_numpy() for name in names]}
    X, y, weights = (table[key].to_numpy() for key in (["x", "z"], "y", "w"))
    arrays = hl.fit(X, y, weights=weights, intercept=intercept, **options)
    assert_allclose(arrays.f, formula.f, rtol=1e-10)
    assert_allclose(np.asarray(arrays.se), np.asarray(formula.se), rtol=1e-10)


def exact_errors(X, y, options, labels):
    """The square roots of the diagonal of Σ k(i, j) u_i u_jᵀ, where u = (XᵀX)⁻¹ x r."""
    count, rank = X.shape
    A = np.hstack([X.T @ X, X.T])
    for j in range(rank):
        row = A[j] / A[j, j]
        A -= np.outer(A[:, j], row)
        A[j] = row
    pulls = A[:, rank:]
    scores, free = pulls * (y - X @ (pulls @ y)), 1 - (X * pulls.T).sum(axis=1)
    if "cluster" in options:
        groups = len(set(labels))
        kernel = (labels[:, None] == labels) * 1
        factor = groups / (groups - 1) * (count - 1) / (count - rank)
    elif options["cov"] == "HAC":
        kernel = np.maximum(options["lags"] + 1 - abs(np.arange(count)[:, None] - range(count)), 0)
        factor = count / (count - rank) / (options["lags"] + 1)
    else:
        kernel, factor = np.diag(free ** (-2 if options["cov"] == "HC3" else 0)), 1
    return [exact.root(s @ kernel.astype(object) @ s) * factor**0.5 for s in scores]


@pytest.mark.parametrize("kind", ["HC0", "HC3", "3 lags", "one way"])
@pytest.mark.parametrize("computed", [True, False])
def test_a_cubic_in_the_calendar_year_has_ten_digits(blocks, kind, computed):
    year = np.arange(1990.0, 2021)
    y, firm = (year - 2000) ** 3 + np.random.default_rng(2).normal(size=31), year % 8
    table = {"year": year, "square": year**2, "cube": year**3, "y": y, "firm": firm}
    formula = "y ~ year + I(year^2) + I(year^3)" if computed else "y ~ year + square + cube"
    X = exact.rational(year[:, None] ** np.arange(4))
    expected = exact_errors(X, exact.rational(y), KINDS[kind], firm)
    assert_allclose(np.asarray(hl.fit(formula, table, **KINDS[kind]).se), expected, rtol=1e-10)


@each_kind
@pytest.mark.parametrize(
    ("x", "y", "w"), [(1e150, 1e150, 1e-150), (1e-150, 1e150, 1), (1, 1e-150, 1e150)]
)
def test_errors_and_tests_follow_the_units(table, blocks, x, y, w, options):
    tables = table, table.assign(x=table.x * x, y=table.y * y, w=table.w * w)
    plain, scaled = (hl.fit("y ~ x + z", each, weights="w", **options) for each in tables)
    assert_allclose(np.asarray(scaled.se) / [y, y / x, y], np.asarray(plain.se), rtol=1e-10)
    assert_allclose([scaled.f, scaled.test("x = 0").f], [plain.f, plain.t["x"] ** 2], rtol=1e-10)


@pytest.mark.parametrize("cov", ["HC2", "HC3"])
def test_leverage_one_leaves_errors_undefined_with_a_note(table, blocks, cov):
    table.iloc[25, 2] = "alone"
    fit = hl.fit("y ~ x + g", table, cov=cov)
    assert np.isnan([*np.asarray(fit.se), fit.f, fit.test("x = 0").p]).all()
    assert "leverage 1" in " ".join(fit.notes)
    row = fit.augment().iloc[25]
    assert row.leverage == 1 and np.isnan([row.cooks_distance, row.studentized]).all()


@each_kind
def test_a_perfect_fit_has_errors_of_zero(table, options):
    fit = hl.fit("y ~ x", table.assign(x=table.x.round(), y=table.x.round() * 2 + 1), **options)
    assert not np.asarray(fit.se).any()
    assert np.isnan([fit.f, fit.test("x = 1").p, *fit.checks().p, *fit.anova().p]).all()
    assert fit.interval({"x": [3]}).to_numpy().tolist() == [[7, 7, 7]]


def test_one_cluster_and_too_many_lags_are_refused(table):
    with pytest.raises(hl.HatlineError, match='"firm" has only one cluster'):
        hl.fit("y ~ x", table.assign(firm="k"), cluster=["year", "firm"])
    with pytest.raises(hl.HatlineError, match="only 150 rows"):
        hl.fit("y ~ x", table, cov="HAC", lags=150)


def test_more_restrictions_than_clusters_support_give_no_f(table):
    fit = hl.fit("y ~ x + z + w", table, cluster="g")
    assert np.isnan(fit.f) and np.isfinite(np.asarray(fit.se)).all()
    assert "not positive definite" in " ".join(fit.notes)


def test_a_term_for_each_cluster_leaves_no_variance():
    table = {"school": list("AAABBB"), "y": [1.1, 4.3, 2.2, 2.9, 1.7, 3.4]}
    fit = hl.fit("y ~ school", table, cluster="school")
    assert np.isnan([*np.asarray(fit.se), *np.asarray(fit.p), fit.f, *fit.vcov.ravel()]).all()
    assert "only rounding" in " ".join(fit.notes)


@pytest.mark.parametrize("ways", ["school", ["school", "pupil"]])
@pytest.mark.parametrize("offset", [0, 2e4, 1e9])
def test_only_the_terms_without_variance_are_undefined(blocks, offset, ways):
    """Every school has the same x, so the schools' differences owe nothing to its slope."""
    random = np.random.default_rng(0)
    x, school = np.tile(offset + random.normal(size=12), 5), np.repeat(list("abcde"), 12)
    table = {"x": x, "school": school, "pupil": np.arange(60) // 2}
    fit = hl.fit("y ~ x + school", table | {"y": x + random.normal(size=60)}, cluster=ways)
    assert np.isnan(np.asarray(fit.se)).tolist() == [False] * 2 + [True] * 4
    assert np.isnan(fit.test("school[T.b] = school[T.c]").p) and fit.test("x = 0").p < 0.1


def two_levels(small):
    """The noise of level a is `small` times that of b, and each cluster is within a level."""
    g = np.repeat(["a", "b"], 20)
    y = np.random.default_rng(3).normal(size=40) * np.where(g == "a", small, 1) + 0.1
    return {"g": g, "y": y, "firm": np.arange(40) // 4}


@pytest.mark.parametrize("kind", ["HC0", "HC3", "3 lags", "one way"])
def test_a_level_that_is_fitted_exactly_has_no_error_test_or_interval(blocks, kind):
    fit = hl.fit("y ~ g", two_levels(0), **KINDS[kind])
    intervals = fit.interval({"g": ["a", "b"]}, kind="confidence")
    assert np.isnan([fit.se[0], fit.test("Intercept = 0").p, intervals["low"][0]]).all()
    assert np.isfinite([fit.se[1], fit.f, intervals["low"][1]]).all()
    assert "only rounding" in " ".join(fit.notes)


@pytest.mark.parametrize("kind", ["HC0", "HC3", "3 lags", "one way"])
@pytest.mark.parametrize("small", [1e-3, 1e-6, 1e-11])
def test_a_small_variance_beside_a_large_one_is_kept(blocks, kind, small):
    """Ten digits, or as many as one rounding of the large level's mean leaves."""
    table, tolerance = two_levels(small), max(1e-10, 1e-16 / small)
    X = exact.rational(np.column_stack([np.ones(40), table["g"] == "b"]))
    expected = exact_errors(X, exact.rational(table["y"]), KINDS[kind], table["firm"])
    fit = hl.fit("y ~ g", table, **KINDS[kind])
    assert_allclose([fit.se, np.sqrt(fit.vcov.diagonal())], [expected] * 2, tolerance)
    assert_allclose(fit.test("Intercept = 0").f ** 0.5, fit.coef[0] / expected[0], tolerance)
    assert np.isfinite(fit.test("g[T.b] = 0", "Intercept = 0").f) and "NaN" not in str(fit.notes)
    interval = fit.interval({"g": ["a"]}, kind="confidence")
    assert_allclose(interval["low"][0], fit.tidy()["ci_low"][0], rtol=1e-14)


def test_a_column_may_be_both_a_term_and_the_clusters(table):
    same, copy = (
        hl.fit("y ~ x + year", table.assign(copy=table.year), cluster=c) for c in ("year", "copy")
    )
    assert_allclose(same.vcov, copy.vcov, rtol=1e-12)
