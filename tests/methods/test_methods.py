"""Each method of a fit works for every kind of model, or is refused with a reason."""

import numpy as np
import pytest

import hatline as hl

RANDOM = np.random.default_rng(0)
TABLE = {"x": RANDOM.random(60), "z": RANDOM.random(60), "g": ["a", "b", "c"] * 20}
TABLE |= {"y": 3 * TABLE["x"] + RANDOM.normal(size=60), "same": np.ones(60)}
MODELS = {
    "huber": ("y ~ x", {"loss": "huber"}),
    "huber without a scale": ("I(x > 0.95) ~ z", {"loss": "huber"}),
    "mm": ("y ~ x + g", {"loss": "mm"}),
    "mm without a scale": ("I(x > 0.95) ~ z", {"loss": "mm"}),
    "ridge": ("y ~ x + z", {"ridge": 1}),
    "lasso with dependent columns": ("y ~ x + I(2 * x) + g + same", {"lasso": "cv"}),
    "nonnegative": ("y ~ 0 + x", {"nonnegative": True}),
}


@pytest.fixture(params=MODELS, scope="module")
def fit(request):
    formula, options = MODELS[request.param]
    return hl.fit(formula, TABLE, **options)


def test_rows_and_tables_agree(fit):
    response = TABLE["x"] > 0.95 if fit.formula.startswith("I") else TABLE["y"]
    np.testing.assert_allclose(fit.predict(TABLE) + fit.residuals, response, atol=1e-12)
    np.testing.assert_allclose(fit.predict(TABLE), fit.fitted, atol=1e-12)
    np.testing.assert_allclose(fit.tidy()["se"], np.sqrt(fit.vcov.diagonal()))
    assert fit.glance()["objective"][0] == pytest.approx(fit.loss_at(fit.coef))
    assert len(fit.vif()) >= 1
    assert fit.terms[-1] in str(fit) and fit.terms[-1] in str(hl.compare(fit, fit))


def test_what_rests_on_least_squares_is_refused(fit):
    for method in (fit.anova, fit.checks, fit.augment, lambda: fit.interval(TABLE)):
        with pytest.raises(hl.HatlineError, match="least squares"):
            method()


def test_tests_and_intervals_need_standard_errors(fit):
    calls = lambda: fit.test(f"{fit.terms[0]} = 0"), lambda: fit.interval(TABLE, "confidence")
    if "robust scale" in str(fit):
        assert calls[0]().p == pytest.approx(fit.p[0], nan_ok=True)
        np.testing.assert_allclose(calls[1]()["fit"], fit.fitted)
    else:
        for call in calls:
            with pytest.raises(hl.HatlineError, match="needs standard errors"):
                call()


def test_the_report_makes_the_checks_that_suit_the_method(fit, tmp_path):
    fit.report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert 'class="finding' in text and "RESET" not in text
