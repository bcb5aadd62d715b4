import warnings

import pytest
from reference import FOLDER, assert_close, assert_named, cases

import hatline as hl


def is_classical(case):
    return set(case["options"]) <= {"weights"} or case["options"] == {"cov": "classical"}


def fitted(case, **more):
    options = {k: v for k, v in case["options"].items() if k != "cov"}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cannot be estimated")
        return hl.fit(case["formula"], FOLDER / "r" / case["data"], **options, **more)


@pytest.mark.parametrize("case", cases("r/cases.json", is_classical))
def test_least_squares_agrees_with_r(case):
    fit, expect = fitted(case), case["expect"]
    tidy = fit.tidy()
    for name in ("coef", "se", "p", "ci_low", "ci_high"):
        actual = dict(zip(tidy["term"], tidy[name], strict=True))
        assert_named(actual, expect[name], 1e-6 if name == "p" else 1e-8)
    for name in ("nobs", "df_resid", "sigma", "r2", "adj_r2", "f", "loglik", "aic", "bic"):
        assert_close(getattr(fit, name), expect[name], 1e-8)
    if "predict" in expect:
        assert_close(fit.predict(expect["predict"]["rows"]), expect["predict"]["fit"], 1e-8)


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
