"""Two-stage least squares, against the textbook's formulas and exact arithmetic."""

import pickle

import exact
import numpy as np
import pandas as pd
import pytest
from dummies import assert_same_slopes, panel, without_singletons
from scipy import stats

import hatline as hl

FORMULA = "y ~ x | d + e ~ z + u + v"


def instrumented(strength=1.0, **options):
    table = without_singletons(panel(**options), ["worker", "year"]).reset_index(drop=True)
    u, v, noise, more = np.random.default_rng(1).normal(size=(4, len(table)))
    d = strength * (table.z + u) + noise + table.x
    e = strength * (v - u) + more + noise
    return table.assign(u=u, v=v, d=d, e=e, y=table.y + 2 * table.z + d - e + noise)


@pytest.mark.parametrize(
    "options", [{}, {"cov": "HC0"}, {"cov": "HC1"}, {"cov": "HC3"}, {"cluster": "group"}]
)
def test_estimates_follow_the_textbook(options, blocks):
    table = instrumented()
    root, n = np.sqrt(table[["w"]].values), len(table)
    X, Z = (root * table.assign(one=1)[["one", *names]].values for names in ("xde", "xzuv"))
    predicted = Z @ np.linalg.lstsq(Z, X)[0]
    bread = np.linalg.inv(predicted.T @ predicted)
    coef = bread @ predicted.T @ (root[:, 0] * table.y)
    residuals = root[:, 0] * table.y.values - X @ coef
    scores, scale = (
        predicted * residuals[:, None],
        n / (n - 4) if options.get("cov") == "HC1" else 1,
    )
    if options.get("cov") == "HC3":
        scores /= 1 - np.vecdot(predicted @ bread, predicted)[:, None]
    if "cluster" in options:
        scores = pd.DataFrame(scores).groupby(table.group).sum().values
        scale = 7 / 6 * (n - 1) / (n - 4)
    variance = scale * bread @ scores.T @ scores @ bread
    variance = variance if options else bread * (residuals @ residuals) / (n - 4)
    fit = hl.fit(FORMULA, table, weights="w", **options)
    assert fit.terms == ["Intercept", "x", "d", "e"]
    np.testing.assert_allclose(fit.coef, coef, rtol=1e-10)
    np.testing.assert_allclose(fit.vcov, variance, rtol=1e-9)
    np.testing.assert_allclose(fit.residuals * root[:, 0], residuals, atol=1e-10)
    np.testing.assert_allclose(fit.predict(table[["x", "d", "e"]]), table.y - fit.residuals)
    assert fit.loss_at(coef) == pytest.approx(fit.objective)


@pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")
@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(d=t.d + 1e9, z=t.z - 1e10, y=t.y + 1e8),
        lambda t: t.assign(d=t.d * 1e-120, z=t.z * 1e130, y=t.y * 1e40),
        lambda t: t.assign(u=t.z + 1e-6 * t.u),
        lambda t: t.assign(e=t.d + 1e-5 * t.e),
        lambda t: t.assign(y=t.x + t.d - t.e + 1e-11 * t.y),
    ],
    ids=["offsets", "units", "instruments alike", "endogenous alike", "near perfection"],
)
def test_awkward_columns_leave_ten_digits(change):
    table = change(instrumented(workers=12)).assign(one=1.0)
    X, Z, y = (
        exact.rational(table[list(names)]) for names in (["one", *"xde"], ["one", *"xzuv"], "y")
    )
    first = [exact.solve(np.c_[Z, x].T @ np.c_[Z, x], len(Z)).coef for x in X.T[2:]]
    predicted = np.c_[X[:, :2], Z @ np.array(first).T]
    coef = exact.solve(np.c_[predicted, y].T @ np.c_[predicted, y], len(Z)).coef
    columns = np.c_[predicted, y[:, 0] - (X - predicted) @ coef]
    fit = hl.fit(FORMULA, table)
    assert max(exact.solve(columns.T @ columns, len(Z)).errors(fit.coef, fit.se)) < 1e-10


@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}, {"cluster": "firm"}])
def test_the_checks_are_the_regressions_that_define_them(options):
    table, options = instrumented(), {"weights": "w", **options}
    fit = hl.fit(FORMULA, table, **options)
    expected = []
    for name in "de":
        first = hl.fit(f"{name} ~ x + z + u + v", table, **options)
        assert_same_slopes(fit.first_stage[name], first)
        np.testing.assert_allclose(fit.first_stage[name].predict(table), first.fitted)
        table[f"r{name}"] = first.residuals
        expected.append(first.test("z = 0", "u = 0", "v = 0"))
    expected.append(hl.fit("y ~ x + d + e + rd + re", table, **options).test("rd = 0", "re = 0"))
    sargan = len(table) * hl.fit("r ~ x + z + u + v", table.assign(r=fit.residuals), weights="w").r2
    checks = fit.checks()
    assert list(checks.check) == ["first_stage[d]", "first_stage[e]", "wu_hausman", "sargan"]
    np.testing.assert_allclose(checks.statistic, [*(test.f for test in expected), sargan])
    np.testing.assert_allclose(checks.p, [*(test.p for test in expected), stats.chi2.sf(sargan, 1)])


@pytest.mark.parametrize("size", [1, 1e6])
def test_instruments_with_effects_are_those_with_dummies(size, blocks):
    table, options = instrumented(size=size, firms=1), {"weights": "w", "cov": "HC2"}
    fit = hl.fit("y ~ x + offset(w) | worker + year | d ~ z + u", table, **options)
    expected = hl.fit("y ~ C(worker) + C(year) + x + offset(w) | d ~ z + u", table, **options)
    assert_same_slopes(fit, expected)
    assert fit.r2 == pytest.approx(expected.r2)
    np.testing.assert_allclose(fit.checks().statistic, expected.checks().statistic, rtol=1e-8)
    np.testing.assert_allclose(fit.predict(table), expected.fitted, rtol=1e-9)
    np.testing.assert_allclose(fit.first_stage["d"].fitted, expected.first_stage["d"].fitted)


def test_terms_of_any_kind_may_be_endogenous_or_instruments(blocks):
    table = instrumented().eval("high = d > 0").eval("kind = firm % 3").eval("f = abs(e) + 1")
    fit = hl.fit("cbind(y, w) ~ x:v | high + log(f) ~ u + C(kind) + z:u", table, cov="HC1")
    plain = table.assign(a=table.x * table.v, b=table.high * 1.0, c=np.log(table.f))
    plain = plain.eval("k1 = 1.0 * (kind == 1)").eval("k2 = 1.0 * (kind == 2)").eval("m = z * u")
    for own in (fit, pickle.loads(pickle.dumps(fit))):
        for name in ("y", "w"):
            expected = hl.fit(f"{name} ~ a | b + c ~ u + k1 + k2 + m", plain, cov="HC1")
            np.testing.assert_allclose(own[name].vcov, expected.vcov, rtol=1e-9)
            np.testing.assert_allclose(own[name].predict(table), expected.fitted)
            np.testing.assert_allclose(own[name].checks().p, expected.checks().p)
        first = own["y"].first_stage
        assert list(first) == ["high[T.True]", "log(f)"]
        np.testing.assert_allclose(first.predict(table), expected.first_stage.predict(plain))


def test_an_undefined_first_stage_test_is_explained():
    table = instrumented()
    assert "fits it exactly" in hl.fit("y ~ x | d ~ u + I(d - u)", table).notes[-1]
    assert "singular" in hl.fit(FORMULA, table.assign(k=table.x > 0), cluster="k").notes[-1]


def test_weak_instruments_are_said_in_the_summary():
    assert "weak" not in str(hl.fit("y ~ x | d ~ u", instrumented()))
    assert "instruments are weak" in str(hl.fit("y ~ x | d ~ u", instrumented(strength=0.01)))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x | d + e ~ z",
        "y ~ x | d + e ~ z + I(2 * z)",
        "y ~ x | d ~ I(x + 1)",
        "y ~ x | worker | d ~ group",
        "y ~ x | C(year) ~ z + u",
    ],
)
def test_too_few_instruments_are_refused(formula):
    with pytest.raises(hl.HatlineError, match="too few instruments"):
        hl.fit(formula, instrumented())


def test_a_pickled_fit_keeps_its_first_stage():
    fit = hl.fit(FORMULA, instrumented())
    copy = pickle.loads(pickle.dumps(fit))
    np.testing.assert_array_equal(copy.first_stage.coef, fit.first_stage.coef)


def test_the_settings_of_a_call_are_not_taken_for_columns():
    table = instrumented()
    fit = hl.fit("y ~ x | d ~ cut(u, c(-Inf, 0, Inf))", table)
    assert_same_slopes(fit, hl.fit("y ~ x | d ~ I(u > 0)", table))
