"""Confidence and prediction intervals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl


@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_weighted_intervals_agree_with_statsmodels_and_keep_the_index(table, peer, blocks, cov):
    result, rows = peer("y ~ g + x + z", "w")
    result = result if cov == "classical" else result.get_robustcov_results(cov)
    expected = result.get_prediction(rows, weights=rows.w).summary_frame(0.1)
    fit = hl.fit("y ~ g + x + z", table, weights="w", cov=cov)
    for found in (
        fit.interval(rows, level=0.9),
        fit.interval(rows.drop(columns="w"), level=0.9, weights=rows.w),
        fit.interval(rows.rename(columns={"w": "v"}), level=0.9, weights="v"),
    ):
        assert found.index.equals(rows.index)
        assert_allclose(found, expected[["mean", "obs_ci_lower", "obs_ci_upper"]], rtol=1e-9)
    band = fit.interval(rows.drop(columns="w"), "confidence", 0.9)
    assert_allclose(band, expected[["mean", "mean_ci_lower", "mean_ci_upper"]], rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "The fit is weighted"),
        ({"weights": [1]}, "one for each new row"),
        ({"weights": [1, 2, 3]}, "one for each new row"),
        ({"weights": [1, -2]}, "not negative"),
        ({"weights": 1, "kind": "confidence"}, "does not depend on weights"),
        ({"weights": 1, "level": 95}, "between 0 and 1"),
        ({"kind": "mean"}, "kind must be"),
    ],
)
def test_an_interval_that_cannot_be_given_is_refused(table, options, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit("y ~ x", table, weights="w").interval({"x": [1, 2]}, **options)


def test_rows_that_cannot_be_predicted_give_nan_and_one_warning(table, blocks):
    fit = hl.fit("y ~ x + z + g", table)
    table.iloc[25, 2] = "new"
    with pytest.warns(hl.HatlineWarning, match="39 rows") as caught:
        found = fit.interval(table)
    assert len(caught) == 1
    assert ((table.z.isna() | (table.g == "new")).to_numpy() == found.isna().to_numpy().T).all()


def test_95_percent_intervals_cover_95_percent():
    """With 6 degrees of freedom, a normal multiplier would cover 90%."""
    random, x, covered = np.random.default_rng(3), np.arange(8.0), []
    weights = 1 / (1 + x)
    for _ in range(1500):
        fit = hl.fit(x, 1 + 2 * x + random.normal(size=8) / np.sqrt(weights), weights=weights)
        _, low, high = fit.interval([9.0], "confidence").row(0)
        _, lower, upper = fit.interval([9.0], weights=0.1).row(0)
        covered.append([low < 19 < high, lower < 19 + random.normal() / np.sqrt(0.1) < upper])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=3 * np.sqrt(0.95 * 0.05 / 1500))
