import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl

X = np.linspace(1, 9, 17)
NOISE = np.random.default_rng(0).normal(size=17) / 20


@pytest.mark.parametrize("form", ["x", "log(x)", "poly(x, 2)", "ns(x, df=3)", "I(1 / x)"])
@pytest.mark.parametrize("weights", [None, "1 / x"])
def test_an_inverse_undoes_a_prediction_and_its_interval_just_holds_it(form, weights):
    fit = hl.fit(f"y ~ {form}", {"x": X, "y": -np.sqrt(X) * 3 + NOISE}, weights=weights)
    y = fit.predict({"x": [2.5, 3.25]})
    found = fit.invert(y, level=0.5)
    assert_allclose(found["fit"], [2.5, 3.25], 1e-12)
    assert_allclose(fit.interval({"x": found["low"]}, level=0.5)["low"], y, 1e-10)
    assert_allclose(fit.interval({"x": found["high"]}, level=0.5)["high"], y, 1e-10)


def test_a_saved_model_and_a_model_of_an_array_invert_alike(tmp_path):
    fit = hl.fit("y ~ x", {"x": X, "y": 2 * X + NOISE})
    fit.save(tmp_path / "model.json")
    for other in hl.load(tmp_path / "model.json"), hl.fit(X, 2 * X + NOISE):
        assert_allclose(other.invert(7, replicates=3), fit.invert(7, replicates=3), 1e-12)


@pytest.mark.parametrize(
    ("formula", "y", "reading", "message", "check"),
    [
        ("y ~ x", X, 40, "outside the data", lambda r: 39 < r[1] < r[0] < r[2] < 41),
        (
            "y ~ x",
            X / 120,
            NOISE.mean() + 5 / 120,
            "unbounded",
            lambda r: r[1:] == (-np.inf, np.inf),
        ),
        ("y ~ poly(x, 2)", (X - 5) ** 2, 4, "not unique", lambda r: np.isnan(r).all()),
        ("y ~ poly(x, 2)", (X - 5) ** 2, -3, 'no "x" gives', lambda r: np.isnan(r).all()),
    ],
)
def test_an_inverse_that_is_in_doubt_says_so(formula, y, reading, message, check):
    with pytest.warns(hl.HatlineWarning, match=message):
        assert check(hl.fit(formula, {"x": X, "y": y + NOISE}).invert(reading).row(0))


def test_the_inverse_on_dates_is_a_date():
    days = np.datetime64("2024-01-01") + np.arange(17)
    found = hl.fit("y ~ day", {"day": days, "y": np.arange(17) + NOISE}).invert(4.5)
    assert str(found["fit"][0]).startswith("2024-01-05")


def test_a_model_of_two_columns_has_no_inverse():
    with pytest.raises(hl.HatlineError, match="one column"):
        hl.fit("y ~ x + z", {"x": X, "z": X**2, "y": NOISE}).invert(0)
