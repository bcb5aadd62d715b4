import warnings

import pytest
from reference import FOLDER, assert_close, assert_named, cases

import hatline as hl


def is_least_squares(case):
    return "loglik" in case["expect"]


def fitted(case, **more):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cannot be estimated")
        return hl.fit(case["formula"], FOLDER / "r" / case["data"], **case["options"], **more)


@pytest.mark.parametrize("case", cases("r/cases.json", is_least_squares))
def test_least_squares_agrees_with_r(case):
    fit, expect = fitted(case), case["expect"]
    expect |= expect.get("cluster_df", {}) | {"f": expect.get("f_robust", expect["f"])}
    tidy = fit.tidy()
    for name in ("coef", "se", "p", "ci_low", "ci_high"):
        actual = dict(zip(tidy["term"], tidy[name], strict=True))
        assert_named(actual, expect[name], 1e-6 if name == "p" else 1e-8)
    for name in ("nobs", "df_resid", "sigma", "r2", "adj_r2", "f", "loglik", "aic", "bic"):
        assert_close(getattr(fit, name), expect[name], 1e-8)


def having(key):
    return pytest.mark.parametrize("case", cases("r/cases.json", lambda c: key in c["expect"]))


@having("predict")
def test_intervals_agree_with_r(case):
    fit, expect = fitted(case), case["expect"]["predict"]
    assert_close(fit.predict(expect["rows"]), expect["fit"], 1e-8)
    for kind, weights in [("confidence", None), ("prediction", 1)]:
        columns = [expect[name] for name in ("fit", f"{kind[0]}i_low", f"{kind[0]}i_high")]
        assert_close(
            fit.interval(expect["rows"], kind, weights=weights).to_numpy().T, columns, 1e-8
        )


@having("leverage")
def test_influence_agrees_with_r(case):
    rows = fitted(case).augment().drop_nans("fitted").head(10)
    for name in ("leverage", "cooks_distance", "studentized"):
        assert_close(rows[name], case["expect"][name], 1e-8)


@having("anova1")
@pytest.mark.parametrize("kind", [1, 2])
def test_anova_agrees_with_r(case, kind):
    table, expect = fitted(case).anova(kind), case["expect"][f"anova{kind}"]
    for name in ("df", "ss", "f", "p"):
        actual = dict(zip(table["term"], table[name], strict=True))
        expected = {term: row[name] for term, row in expect.items()}
        assert_named(actual, expected, 1e-6 if name == "p" else 1e-8)


@having("vif")
def test_variance_inflation_agrees_with_r(case):
    assert_named(dict(fitted(case).vif()), case["expect"]["vif"], 1e-8)


@having("breusch_pagan")
def test_checks_agree_with_r(case):
    spread, serial, *_ = fitted(case).checks().rows()
    expect = case["expect"]
    assert_close(spread[1:], [expect["breusch_pagan"][name] for name in ("statistic", "p")], 1e-8)
    assert_close(serial[1], expect["durbin_watson"], 1e-8)


def is_quantile(case):
    return "unique" in case["expect"]


@pytest.mark.parametrize("case", cases("r/cases.json", is_quantile))
def test_quantile_fits_agree_with_r(case):
    fit, expect = fitted(case), case["expect"]
    assert_close(fit.objective, expect["objective"], 1e-10)
    assert any("not unique" in note for note in fit.notes) != expect["unique"]
    if expect["unique"]:
        assert_named(dict(fit.coef), expect["coef"], 1e-8)
    if expect["se_unique"]:
        assert_named(dict(fit.se), expect["se"], 1e-5)


@having("scale")
def test_huber_fits_agree_with_r(case):
    fit, expect = fitted(case), case["expect"]
    assert_named(dict(fit.coef), expect["coef"], 1e-7)
    assert_named(dict(fit.se), expect["se"], 1e-7)
    assert_close(fit.sigma, expect["scale"], 1e-7)


@pytest.mark.parametrize(
    "case", cases("r/cases.json", lambda c: {"ridge", "lasso"} & {*c["options"]})
)
def test_penalised_fits_agree_with_exact_arithmetic(case):
    fit, expect = fitted(case, standardize=False), case["expect"]
    assert_named(dict(fit.coef), expect["coef"], 1e-7)
    assert_close([fit.objective, fit.loss_at(fit.coef)], expect["objective"], 1e-10)
