"""Frequencies give the results of the rows repeated, and a subset those of the rows filtered."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.solvers.quantile.search import MOST_REPEATS

pytestmark = pytest.mark.filterwarnings("ignore:Gradient descent stopped short")

random, N = np.random.default_rng(2), 50
TABLE = pd.DataFrame(
    {
        "x": random.uniform(1, 4, N),
        "g": random.choice([*"abc"], N),
        "k": np.arange(N) % 7,
        "w": random.uniform(0.5, 2, N),
        "f": random.integers(0, 5, N),
    }
).assign(y=lambda t: (t.x**2 + random.standard_t(3, N)).mask(t.index == 11))
REPEATED = TABLE.loc[TABLE.index.repeat(TABLE.f)]
OPTIONS = [
    *({"cov": cov} for cov in ("classical", "HC0", "HC1", "HC2", "HC3", "HAC")),
    {"cov": "HC3", "weights": "w"},
    {"cluster": "k", "weights": "1 / x"},
    {"cluster": ["k", "g"]},
    {"loss": "huber", "weights": "w"},
    {"quantile": 0.37},
    {"cov": "bootstrap", "draws": 20, "seed": 1},
    {"ridge": 0.1},
    {"lasso": "cv"},
    {"solver": "descent", "steps": 3, "batch_size": 9, "seed": 1},
]


def assert_alike(fit, expected):
    assert fit.terms == expected.terms
    for table in ("tidy", "glance"):
        found, wanted = (getattr(f, table)().select_dtypes("number") for f in (fit, expected))
        assert_allclose(found, wanted, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_frequencies_are_the_rows_repeated(options, blocks):
    formula = "y ~ scale(x) + g"
    expected = hl.fit(formula, REPEATED, **options)
    assert_alike(hl.fit(formula, TABLE, frequencies="f", **options), expected)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_subset_is_the_rows_filtered(options):
    formula, kept = "y ~ ns(x, df=2) + g", TABLE[(TABLE.k != 2) & (TABLE.x > 1.2)]
    fit = hl.fit(formula, TABLE, subset="k != 2 & x > 1.2", **options)
    assert_alike(fit, hl.fit(formula, kept, **options))


@pytest.mark.parametrize("term", ["poly(x, 3)", "ns(x, df=4)", "bs(center(x), df=5)"])
def test_transforms_and_diagnostics_count_the_repeats(term):
    fit = hl.fit(f"y ~ {term} + g", TABLE, frequencies="f", weights="w")
    expected = hl.fit(f"y ~ {term} + g", REPEATED, weights="w")
    assert_alike(fit, expected)
    assert_allclose(fit.checks().statistic, expected.checks().statistic)
    assert_allclose(fit.anova(2).ss, expected.anova(2).ss)
    assert_allclose(fit.augment().loc[REPEATED.index], expected.augment())
    assert_allclose(fit.interval(TABLE), expected.interval(TABLE))


@pytest.mark.parametrize("cov", ["classical", "HC3"])
def test_groups_take_frequencies_and_a_subset(cov):
    found = hl.fit_by("y ~ x", TABLE, "g", frequencies="f", subset="g != 'b'", cov=cov)
    expected = hl.fit_by("y ~ x", REPEATED[REPEATED.g != "b"], "g", cov=cov)
    pd.testing.assert_frame_equal(found.drop(columns="note"), expected.drop(columns="note"))


def test_an_accumulator_takes_frequencies_and_a_subset():
    totals = hl.Accumulator("y ~ x + g", frequencies="f", subset="k < 6")
    fit = totals.add(TABLE[:20]).add(TABLE[20:]).fit()
    assert_allclose(fit.se, hl.fit("y ~ x + g", REPEATED[REPEATED.k < 6]).se)


def test_least_squares_takes_any_number_of_repeats_and_the_rest_have_a_limit():
    few, many = (hl.fit("y ~ x", TABLE, frequencies=f, cov="HC0") for f in ("f", "f * 1e10"))
    assert many.nobs == few.nobs * 10**10
    assert_allclose(many.se, few.se / 1e5)
    with pytest.raises(hl.HatlineError, match="the limit is 2,000,000,000"):
        hl.fit("y ~ x", TABLE, frequencies="f * 1e10", cov="HAC")


def test_a_quantile_of_very_many_repeats_is_that_of_the_rows_repeated():
    x, w, noise = random.uniform(1, 2, (3, 4000))
    table = pd.DataFrame({"x": x, "w": w, "y": x * noise, "f": random.integers(1, 55, 4000)})
    fit = hl.fit("y ~ x", table, frequencies="f", weights="w", quantile=0.37)
    repeated = table.loc[table.index.repeat(table.f)]
    assert fit.nobs - len(table) > MOST_REPEATS
    assert_alike(fit, hl.fit("y ~ x", repeated, weights="w", quantile=0.37))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x | k + g", {"cluster": "k"}),
        ("y ~ g | x ~ w", {"cov": "HC1"}),
        ("y ~ x", {"loss": "mm"}),
    ],
)
@pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")
def test_effects_instruments_and_mm_take_both(formula, options):
    fit = hl.fit(formula, TABLE, frequencies="f", subset="x > 1.2", **options)
    assert_alike(fit, hl.fit(formula, REPEATED[REPEATED.x > 1.2], **options))


def test_the_notes_account_for_every_row():
    table = {
        "x": [1, 2, 3, 4, 5, 6, None],
        "y": [1, 3, None, 2, 7, 5, 1],
        "f": [2, 0, 1, 3, 1, 9, 1],
    }
    assert hl.fit("y ~ x", table, frequencies="f", subset="x < 6").notes == [
        "Left out 1 of 7 rows that are not in the subset.",
        'Left out 2 of 7 rows for missing values: 1 in "x < 6" and 1 in "y".',
        "Left out 1 row of frequency 0.",
        'By "f", the 3 rows used count as 6 observations.',
    ]
