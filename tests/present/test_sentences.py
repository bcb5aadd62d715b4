"""Each slope in words, checked against the predictions that it describes."""

import re

import numpy as np
import pytest

import hatline as hl
from hatline.present.report.sentences import sentences_on

random = np.random.default_rng(2)
TABLE = {"x": random.uniform(1, 9, 90), "z": random.normal(size=90), "g": list("abc") * 30}
TABLE["y"] = np.exp(1 - 0.1 * TABLE["x"] + 0.2 * random.normal(size=90))


def sentence(fit, name):
    return next(each for each in sentences_on(fit._model) if f'"{name}"' in each)


def change(text):
    direction, size = re.search(r"with a (rise|fall) of ([\d.e-]+)", text).groups()
    return float(size) if direction == "rise" else -float(size)


@pytest.mark.parametrize("response", ["y", "log(y)", "log10(y)"])
@pytest.mark.parametrize(("term", "to"), [("x", 3), ("log(x)", 2.2), ("log2(x)", 2.2)])
def test_the_change_is_that_between_two_predictions(response, term, to):
    fit = hl.fit(f"{response} ~ {term} + z", TABLE)
    before, after = fit.predict({"x": [2, to], "z": [0, 0]})
    base = {"log(y)": np.e, "log10(y)": 10}.get(response)
    expected = 100 * (base ** (after - before) - 1) if base else after - before
    assert change(sentence(fit, "x")) == pytest.approx(expected, 5e-3)
    assert ('% in "y"' in sentence(fit, "x")) == bool(base)


def test_a_level_is_set_against_the_base():
    fit = hl.fit('y ~ x + C(g, base="b")', TABLE)
    assert sentence(fit, "c").startswith('"g" being "c", not "b",')
    assert change(sentence(fit, "c")) == pytest.approx(fit.coef[-1], 5e-3)


def test_a_quantile_fit_speaks_of_its_quantile():
    assert 'in the 0.9 quantile of "y"' in sentence(hl.fit("y ~ x", TABLE, quantile=0.9), "x")


def test_an_undetermined_slope_is_not_read_out():
    with pytest.warns(hl.HatlineWarning):
        fit = hl.fit("y ~ x + z + I(2 * z)", TABLE)
    assert "goes with" in sentence(fit, "x")
    assert not any("goes with" in each for each in sentences_on(fit._model) if "z" in each)
