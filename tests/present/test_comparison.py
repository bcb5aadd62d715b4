"""Models side by side."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import wls

import hatline as hl
from hatline.cli.main import main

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


def cells(comparison):
    """Each row by its label; a row of standard errors goes by the label above it and " se"."""
    rows = {}
    for label, *others in comparison.blocks[0].rows:
        rows[label or f"{list(rows)[-1]} se"] = others
    return rows


def test_each_method_has_its_own_rows_for_its_own_figures():
    losses = ("squared", "absolute", "huber")
    rows = cells(hl.compare(*(hl.fit("y ~ x", TABLE, loss=loss) for loss in losses)))
    filled = {label: [bool(cell) for cell in row] for label, row in rows.items()}
    assert filled["R²"] == filled["residual standard deviation"] == [True, False, False]
    assert filled["pseudo-R²"] == [False, True, False]
    assert filled["robust scale of the residuals"] == [False, False, True]


def test_weights_are_shown_and_are_not_called_other_rows():
    comparison = hl.compare(hl.fit("y ~ x", TABLE), hl.fit("y ~ x + z", TABLE, weights="w"))
    assert cells(comparison)["weights"] == ["", "w"]
    assert "their weights differ" in " ".join(str(comparison).split())


PAIR = hl.fit("y ~ x", TABLE), hl.fit("y ~ x + g + z", TABLE, cov="HC1")


def test_the_terms_kept_come_in_that_order_with_their_labels_and_decimals():
    labels = {"x": "Dose", "y": "Yield"}
    comparison = hl.compare(*PAIR, names=["A", "B"], keep=["g", "x"], labels=labels, digits=2)
    rows = cells(comparison)
    assert comparison.blocks[0].header[1:] == ["A", "B"]
    assert list(rows)[1:7:2] == ["g[T.b]", "g[T.c]", "Dose"] and "z" not in rows
    assert rows["response"] == ["Yield"] * 2 and rows["standard errors"] == ["classical", "HC1"]
    assert rows["Dose se"] == [f"({fit.se['x']:.2f})" for fit in PAIR]


def test_stars_count_the_levels_that_p_is_below():
    assert "*" not in str(hl.compare(*PAIR))
    levels = [0.9, 0.5, 1e-3]
    rows = cells(hl.compare(*PAIR, stars=levels))
    for term, p in PAIR[1].p.items():
        assert rows[term][1].count("*") == sum(p < level for level in levels)


def test_few_decimals_never_show_a_small_estimate_as_zero():
    fits = [hl.fit(formula, TABLE) for formula in ("y ~ x", "y ~ I(1e6 * x)")]
    shown = cells(hl.compare(*fits, digits=2))["I(1e6 * x)"][1]
    assert float(shown) == pytest.approx(fits[1].coef[1], 0.05)


def test_decimal_points_stand_in_line():
    lines = hl.compare(PAIR[0], PAIR[0], stars=True).blocks[0].text().splitlines()
    assert len({line.index(".") for line in lines if "." in line}) == 1


@pytest.mark.parametrize(
    ("style", "phrase"),
    [
        ({"names": ["A"]}, "each of the 2 fits"),
        ({"names": ["A", "A"]}, "a different name"),
        ({"keep": ["size"]}, "none of the fits has"),
        ({"labels": {"size": "Area"}}, "none of the fits has"),
        ({"labels": ["x"]}, "labels must be"),
        ({"stars": [5]}, "stars must be"),
        ({"digits": -1}, "digits must be"),
    ],
)
def test_a_style_that_cannot_apply_is_refused(style, phrase):
    with pytest.raises(hl.HatlineError, match=phrase):
        hl.compare(*PAIR, **style)


def test_the_command_compares_saved_models(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("a.json", "b.json")]
    for fit, path in zip(PAIR, paths, strict=True):
        fit.save(path)
    flags = ["--keep", "x", "--labels", "x=a=b", "--digits", "2", "--format", "latex", "--stars"]
    assert main(["compare", *paths, *flags]) == 0
    expected = hl.compare(*PAIR, keep=["x"], labels={"x": "a=b"}, digits=2, stars=True)
    assert capsys.readouterr().out == expected.latex() + "\n"


def test_effects_and_instruments_have_their_rows_and_are_not_tested_across():
    formulas = "y ~ x", "y ~ x + z | g", "y ~ z | g | x ~ I(x + w)"
    comparison = hl.compare(*(hl.fit(f, TABLE) for f in formulas), labels={"g": "Firm"})
    rows = cells(comparison)
    assert rows["Firm effects"] == ["no", "yes", "yes"] and rows["instrumented"] == ["", "", "x"]
    assert rows["within R²"][1] and rows["first-stage F, x"][2]
    assert comparison.tests == [None, None] and "differ." not in str(comparison)


def test_a_list_of_quantiles_is_compared_under_their_names():
    fits = hl.fit("y ~ x", TABLE, quantile=[0.25, 0.75])
    assert hl.compare(fits).blocks[0].header[1:] == ["0.25", "0.75"]


def test_the_clusters_go_on_a_line_of_their_own_to_keep_the_columns_narrow():
    text = str(hl.compare(hl.fit("y ~ x", TABLE), hl.fit("y ~ x", TABLE, cluster="g")))
    rows = [line.split() for line in text.splitlines()]
    below = rows[rows.index(["standard", "errors", "classical", "clustered"]) + 1]
    assert below == ["(3", "of", '"g")']
