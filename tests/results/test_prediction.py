"""New rows: single values, and values far from those that were fitted."""

import datetime as dt
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl

STANDARDS = {"conc": [1, 3, 10, 30, 60, 100], "lot": [*"aabbab"], "y": [1, 4, 9, 33, 58, 103]}


def test_a_single_value_stands_for_every_row():
    fit = hl.fit("y ~ conc + lot", STANDARDS)
    expected = fit.predict({"conc": [5, 7], "lot": ["b", "b"]})
    assert_allclose(fit.predict({"conc": [5, 7], "lot": "b"}), expected)
    assert_allclose(fit.predict({"conc": np.float32(5), "lot": "b"}), expected[:1])
    with pytest.warns(hl.HatlineWarning, match='"lot" is missing'):
        assert np.isnan(fit.predict({"conc": [5, 7], "lot": None})).all()
    assert_allclose(hl.fit("y ~ conc", STANDARDS).predict(0), hl.fit("y ~ conc", STANDARDS).coef[0])


@pytest.mark.parametrize("copied", [lambda fit: fit, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_only_a_value_far_outside_the_range_gets_a_warning(copied, blocks):
    fit = copied(hl.fit("y ~ log(conc) + lot", STANDARDS))
    fit.predict({"conc": [0.5, 190], "lot": "a"})
    with pytest.warns(hl.HatlineWarning, match='"conc" reaches 8,000 .* between [01] and 10[01]'):
        fit.interval({"conc": [5, 8000, 20], "lot": "a"})


def test_a_large_fit_knows_its_rare_extremes_and_finds_one_far_row_among_many():
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    X[4321, 1] = 500
    fit = hl.fit(X, X.sum(axis=1) + np.cos(np.arange(len(X))))
    fit.predict(X)
    new = X.copy()
    new[777, 2] = -90
    with pytest.warns(hl.HatlineWarning, match=r'range: "x3" reaches -90 but [^"]*$'):
        fit.predict(new)


def test_far_dates_are_named_as_dates():
    fit = hl.fit("y ~ day", {"day": [dt.date(2024, m, 1) for m in (1, 2, 3)], "y": [1, 3, 4]})
    with pytest.warns(hl.HatlineWarning, match="2031-05-06 .* 2024-01-01 and 2024-03-01"):
        fit.predict({"day": "2031-05-06"})
