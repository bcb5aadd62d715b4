"""However least squares is fitted, a huge row leaves ten digits, or NaN with the reason."""

import pickle
import warnings

import exact
import numpy as np
import pandas as pd
import pytest

import hatline as hl
from hatline.sklearn import LinearRegression


def whole(table):
    return hl.fit("y ~ x", table, weights="w")


def accumulated(table):
    totals = hl.Accumulator("y ~ x", weights="w")
    return totals.add(table[:1]).add(table[1:70]).add(table[70:]).fit()


def grown(table, between=lambda estimator: estimator):
    first, rest = ([part[["x"]].to_numpy(), part.y, part.w] for part in (table[:99], table[99:]))
    return between(LinearRegression().fit(*first)).partial_fit(*rest).result_


def grown_elsewhere(table):
    return grown(table, lambda estimator: pickle.loads(pickle.dumps(estimator)))


def one_of_many(table):
    return hl.fit("cbind(other, y) ~ x", table.assign(other=np.cos(table.index)), weights="w")["y"]


def figures(way, table):
    """The coefficients, their errors, and whether any reason for NaN was given."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        if way == "group":
            result = hl.fit_by("y ~ x", table.assign(g=1), by="g", weights="w")
            return result["coef"].to_numpy(), result["se"].to_numpy(), bool(result["note"][0])
        if way == "window":
            last = hl.fit_rolling("y ~ x", table, len(table), weights="w").to_numpy()[-1]
            return last[1:3], last[3:], bool(caught)
        fit = way(table)
        return np.array(fit.coef), np.array(fit.se), any("NaN" in note for note in fit.notes)


WITH_ROWS = [whole, one_of_many, "group", "window"]


@pytest.mark.parametrize("way", [*WITH_ROWS, accumulated, grown, grown_elsewhere])
@pytest.mark.parametrize("fill", [999999999, 1e15, -1e20, 1e25, 9.96921e36, 1e150])
@pytest.mark.parametrize("columns", ["x", "y", "xy", "w"])
def test_a_fill_value_leaves_ten_digits_or_nan_with_a_reason(way, fill, columns):
    x, noise = np.random.default_rng(1).normal(size=(2, 200))
    table = pd.DataFrame({"x": x, "y": 1 + 2 * x + noise, "w": 1.0})
    table.loc[37, list(columns)] = abs(fill) if columns == "w" else fill
    coef, se, has_reason = figures(way, table)
    if columns == "w" and np.isnan(coef[1]):  # beside that weight, x is constant to rounding
        assert has_reason and (abs(fill) > 1e30 or way not in WITH_ROWS)
        return
    expected = exact.least_squares([np.ones(200), table.x], table.y, table.w)
    if np.isnan([coef, se]).any():
        assert has_reason
        assert columns in ("xy", "w") and not (way in WITH_ROWS and abs(fill) <= 1e20)
    known = np.where(np.isnan(coef), expected.coef.astype(float), coef)
    assert max(expected.errors(known, np.where(np.isnan(se), expected.se, se))) < 1e-10


@pytest.mark.parametrize("fill", [1e15, 1e18])
def test_several_huge_rows_do_not_make_a_fit_perfect(fill):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 200))
    y = 1 + 2 * x + z + noise
    x[:3] = y[:3] = fill
    fit = hl.fit("y ~ x + z", {"x": x, "z": z, "y": y})
    assert max(exact.least_squares([x**0, x, z], y).errors(np.array(fit.coef), fit.se)) < 1e-10


def test_a_batch_added_to_a_fit_with_a_huge_row_has_its_digits():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    table = pd.DataFrame({"x": x, "y": x + noise, "w": 1.0})
    table.loc[5, ["x", "y"]] = 999999999
    np.testing.assert_allclose(grown(table).se, whole(table).se, 1e-10)


@pytest.mark.parametrize("way", [whole, accumulated, grown])
def test_a_perfect_fit_is_still_recognised(way):
    x = np.arange(200) / 7
    assert list(way(pd.DataFrame({"x": x, "y": 0.1 + 3 * x, "w": 1.0})).se) == [0, 0]


def test_a_fit_that_has_lost_a_coefficient_does_not_predict():
    table = {"x": [1, 2, 3, 4, 1e40], "y": [2, 1, 4, 3, 1e40]}
    with pytest.warns(hl.HatlineWarning, match="fewer than 10 digits.*Intercept"):
        fit = hl.fit("y ~ x", table)
    assert "perfect" not in str(fit)
    with pytest.raises(hl.HatlineError, match="cannot predict"):
        fit.predict(table)


@pytest.mark.parametrize("way", [whole, "group", "window", accumulated])
@pytest.mark.parametrize("fill", [1e20, 9.96921e36])
@pytest.mark.parametrize("event", [1.0, 0.0])
def test_a_huge_row_among_rare_events_does_not_make_a_fit_perfect(way, fill, event):
    x, y = np.random.default_rng(0).normal(size=200), (np.arange(200) % 50 == 20) * event
    x[5] = y[5] = fill
    _, se, has_reason = figures(way, pd.DataFrame({"x": x, "y": y, "w": 1.0}))
    expected = exact.least_squares([x**0, x], y).se
    assert (np.isnan(se).all() and has_reason) or np.allclose(se, expected, 1e-10, 0)


def test_a_fill_value_among_the_weights_is_named_as_the_cause():
    table = {"x": [1, 2, 3, 4], "y": [2, 1, 4, 3], "w": [1, 9.96921e36, 1, 1]}
    with pytest.warns(hl.HatlineWarning, match="fill value among the weights"):
        assert np.isnan(whole(table).coef["x"])
