"""Checks, influence, ANOVA and variance inflation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson, jarque_bera

import hatline as hl

each_model = pytest.mark.parametrize(
    ("formula", "weights"),
    [("y ~ g + x + z", None), ("y ~ g + x + z", "w"), ("y ~ 0 + x + z", "w")],
)


def durbin_watson_p(statistic, X):
    """Under independence the statistic is a ratio of quadratic forms, with known moments."""
    steps = np.diff(np.linalg.svd(X)[0][:, X.shape[1] :], axis=0)
    values = np.linalg.eigvalsh(steps.T @ steps)
    return stats.norm.cdf(statistic, values.mean(), np.sqrt(2 * values.var() / (len(values) + 2)))


@each_model
def test_checks_agree_with_statsmodels(table, peer, blocks, formula, weights):
    result = peer(formula, weights)[0]
    model, e = result.model, np.asarray(result.wresid)
    slopes = model.exog[:, model.k_constant :]
    powers = model.whiten(np.asarray(result.fittedvalues)[:, None] ** [2, 3])
    larger = OLS(model.wendog, np.hstack([model.wexog, powers])).fit()
    expected = [
        het_breuschpagan(e, np.column_stack([np.ones(len(e)), slopes]))[:2],
        (durbin_watson(e), durbin_watson_p(durbin_watson(e), model.wexog)),
        jarque_bera(e)[:2],
        larger.compare_f_test(OLS(model.wendog, model.wexog).fit())[:2],
    ]
    checks = hl.fit(formula, table, weights=weights).checks()
    assert list(checks.check) == ["breusch_pagan", "durbin_watson", "jarque_bera", "reset"]
    assert_allclose(checks[["statistic", "p"]], expected, rtol=1e-8)


@each_model
def test_influence_agrees_with_statsmodels_and_keeps_the_index(
    table, peer, blocks, formula, weights
):
    result, rows = peer(formula, weights)
    known = OLS(result.model.wendog, result.model.wexog).fit().get_influence()
    expected = [result.fittedvalues, result.resid, known.hat_matrix_diag, known.cooks_distance[0]]
    augmented = hl.fit(formula, table, weights=weights).augment()
    assert augmented.index.equals(table.index)
    assert augmented.drop(rows.index).isna().all(axis=None)
    assert_allclose(
        augmented.loc[rows.index].T, [*expected, known.resid_studentized_external], 1e-9
    )


def diagnostics(fit):
    tables = fit.checks(), fit.anova(1)[["f"]], fit.anova(2)[["f"]], fit.augment().iloc[:, 2:]
    return np.hstack([t.select_dtypes(float).to_numpy().ravel() for t in tables] + [fit.vif()])


@pytest.mark.parametrize(
    ("x", "y", "w"), [(1e150, 1e-150, 1), (1e-150, 1e150, 1e150), (1, 1, 1e-150)]
)
def test_diagnostics_do_not_depend_on_the_units(table, blocks, x, y, w):
    tables = table, table.assign(x=table.x * x, y=table.y * y, w=table.w * w)
    plain, scaled = (diagnostics(hl.fit("y ~ x * g + z", each, weights="w")) for each in tables)
    assert_allclose(scaled, plain, rtol=1e-10)


def test_a_cubic_in_the_calendar_year_has_the_diagnostics_of_a_centred_one(table, blocks):
    raw, centred = (
        hl.fit("y ~ t + I(t^2) + I(t^3)", table.assign(t=table.year - c)) for c in (0, 2007)
    )
    assert_allclose(raw.augment(), centred.augment(), rtol=1e-10)
    assert_allclose(raw.anova().ss, centred.anova().ss, rtol=1e-10)
    assert_allclose(raw.checks().statistic, centred.checks().statistic, rtol=1e-9)
    assert_allclose(raw.interval({"t": [2020]}), centred.interval({"t": [13]}), rtol=1e-10)
    assert_allclose(raw.anova(2).f[:3], np.asarray(raw.t)[1:] ** 2, rtol=1e-10)


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ g"])
def test_reset_is_undefined_where_powers_of_the_fit_add_nothing(table, formula):
    assert np.isnan(hl.fit(formula, table).checks().p[3])


@pytest.mark.parametrize("kind", [1, 2])
@pytest.mark.parametrize("weights", [None, "w"])
def test_anova_agrees_with_statsmodels(table, peer, kind, weights):
    result = peer("y ~ g + x + z + g:x", weights)[0]
    found = hl.fit("y ~ g + x + z + g:x", table, weights=weights).anova(kind).set_index("term")
    if kind == 1:  # statsmodels takes the terms in another order than R
        formulas = ["1", "g", "g + x", "g + x + z", "g + x + z + g:x"]
        expected = -np.diff([*(peer(f"y ~ {right}", weights)[0].ssr for right in formulas), 0])
        assert_allclose(found.ss, expected, rtol=1e-9)
    else:
        expected = anova_lm(result, typ=kind).loc[found.index]
        assert_allclose(found, expected[["df", "sum_sq", "F", "PR(>F)"]], rtol=1e-8)


def test_anova_with_aliased_columns_compares_the_models_with_and_without_a_term(table):
    table = table.dropna().assign(b=lambda rows: (rows.g == "b") * 1.0)
    with pytest.warns(hl.HatlineWarning):
        fit = hl.fit("y ~ g + b + x", table)
    left = {right: hl.fit(f"y ~ {right}", table).objective for right in ("b + x", "g + x", "g")}
    assert list(fit.anova(1).df[:3]) == [2, 0, 1]
    assert list(fit.anova(2).df[:3]) == [1, 0, 1]
    expected = [left["b + x"] - left["g + x"], 0, left["g"] - left["g + x"], left["g + x"]]
    assert_allclose(fit.anova(2).ss, expected, rtol=1e-9)
    assert np.isnan(fit.vif()["b"])


def test_variance_inflation_agrees_with_statsmodels(table, peer):
    X = peer("y ~ x + z + w")[0].model.exog
    expected = [variance_inflation_factor(X, j) for j in (1, 2, 3)]
    assert_allclose(np.asarray(hl.fit("y ~ x + z + w", table).vif()), expected, rtol=1e-10)


def test_other_losses_refuse_what_rests_on_least_squares(table):
    fit = hl.fit("y ~ x + z", table, loss="absolute")
    for request in (fit.anova, fit.checks, fit.augment, lambda: fit.interval({"x": [1], "z": [1]})):
        with pytest.raises(hl.HatlineError, match="rests on least squares"):
            request()
    assert dict(fit.vif()) == pytest.approx(dict(hl.fit("y ~ x + z", table).vif()))
    assert fit.test("x = 0").p == pytest.approx(fit.p["x"])
    band = fit.interval({"x": [0], "z": [0]}, "confidence")
    assert_allclose(band.iloc[0], fit.tidy().loc[0, ["coef", "ci_low", "ci_high"]].astype(float))
