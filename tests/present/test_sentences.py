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
        fit = hl.fit("y ~ x + z + z2", TABLE | {"z2": 2 * TABLE["z"]})
    assert "goes with" in sentence(fit, "x")
    assert not any("goes with" in each for each in sentences_on(fit._model) if "z" in each)


def test_a_column_in_several_terms_gets_its_average_slope_and_not_one_coefficient():
    fit = hl.fit("y ~ x * g + I(x^2)", TABLE)
    moved = [fit.predict(TABLE | {"x": TABLE["x"] + step}).mean() for step in (-0.5, 0.5)]
    assert change(sentence(fit, "x")) == pytest.approx(moved[1] - moved[0], 5e-3)
    set_to = [fit.predict(TABLE | {"g": [level] * 90}).mean() for level in "ac"]
    assert change(sentence(fit, "c")) == pytest.approx(set_to[1] - set_to[0], 5e-3)
    assert all(each.startswith("Averaged") for each in sentences_on(fit._model))


def test_without_an_average_slope_no_figure_is_given():
    assert "plot it" in sentence(hl.fit("y ~ x * z", TABLE, ridge=1), "x")


def test_a_factor_of_many_levels_leaves_room_for_the_other_terms():
    fit = hl.fit("y ~ C(k) + x", TABLE | {"k": np.arange(90) % 30})
    assert "goes with" in sentence(fit, "x")


def test_an_event_study_names_its_reference():
    fit = hl.fit('y ~ i(g, z, ref="b") + g + z', TABLE)
    (only,) = sentences_on(fit._model)
    assert 'one more unit of "z", taking the change at "b" as 0' in only
