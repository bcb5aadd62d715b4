"""Models side by side."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import wls

import hatline as hl

random = np.random.default_rng(5)
TABLE = pd.DataFrame({name: random.uniform(1, 3, 60) for name in "xzwy"})
TABLE["g"] = random.choice(list("abc"), 60)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "sides",
    [
        ("1", "x"),
        ("x", "g * z + x"),
        ("z + x + g", "x"),
        ("0 + x", "0 + x + z"),
        ("scale(x)", "x + I(x ** 2)"),
        ("0 + x", "x + z"),
        ("0 + g", "g + x"),
        ("I(x + z)", "x + z"),
        ("g", "x + C(g, base='b')"),
        ("poly(x, 2)", "x + I(x ** 2) + I(x ** 3)"),
    ],
)
def test_nested_models_get_the_f_test_of_their_sums_of_squares(sides, weights):
    fits = [hl.fit(f"y ~ {side}", TABLE, weights=weights) for side in sides]
    small, large = sorted(fits, key=lambda fit: -fit.df_resid)
    df = small.df_resid - large.df_resid
    (test,) = hl.compare(*fits).tests
    assert (test.df, test.df_denominator) == (df, large.df_resid)
    assert test.f == pytest.approx((small.objective - large.objective) / df / large.sigma**2, 1e-9)


@pytest.mark.parametrize("options", [{"cluster": "h"}, {"quantile": 0.4}])
def test_the_f_test_does_not_depend_on_spelling_or_blocks(block_rows, options):
    block_rows(10)
    table = TABLE.assign(h=np.arange(60) % 12)
    fits = [hl.fit(formula, table, **options) for formula in ("y ~ I(x + z)", "y ~ x + z + w")]
    assert hl.compare(*fits).tests[0].f == pytest.approx(fits[1].test("x = z", "w = 0").f, 1e-9)


def test_the_f_test_is_that_of_statsmodels_and_survives_saving(tmp_path):
    formulas = "y ~ x", "y ~ x + g + z"
    small, large = (wls(formula, TABLE).fit() for formula in formulas)
    hl.fit(formulas[0], TABLE).save(tmp_path / "model.json")
    (test,) = hl.compare(hl.load(tmp_path / "model.json"), hl.fit(formulas[1], TABLE)).tests
    assert (test.f, test.p, test.df) == pytest.approx(large.compare_f_test(small))


@pytest.mark.parametrize("options", [{"cov": "HC3"}, {"loss": "absolute"}])
def test_the_f_test_uses_the_covariance_of_the_larger_model(options):
    small, large = (hl.fit(formula, TABLE, **options) for formula in ("y ~ x", "y ~ x + z"))
    assert hl.compare(small, large).tests[0].p == pytest.approx(large.p["z"])


@pytest.mark.parametrize(
    ("formula", "table", "options"),
    [
        ("y ~ z + g", TABLE, {}),
        ("y ~ x", TABLE, {}),
        ("log(y) ~ x + z", TABLE, {}),
        ("y ~ x + z", TABLE[1:], {}),
        ("y ~ x + z", TABLE.assign(x=TABLE.w), {}),
        ("y ~ x + z", TABLE.assign(y=TABLE.y * 2), {}),
        ("y ~ x + z", TABLE, {"weights": "w"}),
        ("y ~ x + z", TABLE, {"loss": "absolute"}),
    ],
)
def test_other_models_get_no_f_test(formula, table, options):
    comparison = hl.compare(hl.fit("y ~ x", TABLE), hl.fit(formula, table, **options))
    assert comparison.tests == [None]
    assert "No F test" in str(comparison)


def test_other_rows_of_the_same_count_are_noticed():
    comparison = hl.compare(hl.fit("y ~ x", TABLE[1:]), hl.fit("y ~ x + z", TABLE[:-1]))
    assert "do not compare" in " ".join(str(comparison).split())


def test_information_criteria_show_differences_of_one_however_large_they_are():
    table = {
        name: np.random.default_rng(seed).normal(size=50_000) for seed, name in enumerate("xzy")
    }
    fits = [hl.fit(formula, table) for formula in ("y ~ x", "y ~ x + z")]
    (line,) = [line for line in str(hl.compare(*fits)).splitlines() if "AIC" in line]
    shown = [float(cell.replace(",", "")) for cell in line.split()[1:]]
    assert shown == pytest.approx([fit.aic for fit in fits], abs=0.1)


def test_only_fits_are_compared():
    with pytest.raises(hl.HatlineError, match="two or more fits"):
        hl.compare(hl.fit("y ~ x", TABLE))
