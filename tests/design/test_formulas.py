"""The formula language gives the columns that formulaic gives, in R's order and spelling."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hatline as hl

SPELLED_ALIKE = [
    *["y ~ 1", "y ~ x + z", "y ~ x + x", "y ~ 0 + x", "y ~ x - 1", "y ~ -1 + x", "y ~ 0 + x + 1"],
    *["y ~ x:z", "y ~ x * z", "y ~ x * z - z", "y ~ x:z + k", "y ~ (x + z):k", "y ~ x * z * k"],
    *["y ~ (x + z + k)^2", "y ~ (x + z + k)**3", "y ~ x / z", "y ~ (x + z) / k", "y ~ . - b"],
    *["y ~ g", "y ~ 0 + g", "y ~ 0 + g + h", "y ~ g * h", "y ~ x * g", "y ~ x:g", "y ~ g / x"],
    *["y ~ g / h", "y ~ 0 + g:h", "y ~ x * g * h", "y ~ C(k)", "y ~ C(k) * x", "y ~ x * C(b)"],
    *["log(y) ~ log(x) + log10(z) + exp(z)", "y ~ log2(x)", "y ~ I(x * z) + I(x / z - k)"],
    *["y ~ center(x) * scale(z)", "y ~ scale(log(x))", "y ~ poly(x, 3)", "y ~ poly(x, 2) * g"],
    *["y ~ poly(x, 2):poly(z, 2)", "I(y - x) ~ z"],
]
TRANSLATED = {
    "y ~ b": "y ~ C(b)",
    "b ~ x": "I(1 * b) ~ x",
    "y ~ factor(k)": "y ~ C(k)",
    "y ~ C(g, base='c')": "y ~ C(g, contr.treatment(base='c'))",
    "y ~ C(g, base=b) * x": "y ~ C(g, contr.treatment(base='b')) * x",
    "y ~ C(k, base=4)": "y ~ C(k, contr.treatment(base=4))",
    "y ~ C(b, base=TRUE)": "y ~ I(1 - b)",
    "y ~ C(x > 2)": "y ~ I(1 * (x > 2))",
    "y ~ g^2": "y ~ g",
    "y ~ x + I(x^2) + I(z**-3) + I(x^0.5)": "y ~ x + I(x**2) + I(z**-3) + I(x**0.5)",
    "y ~ I(-x^2) + I(2^z^2) + I(x / z / k)": "y ~ I(-x**2) + I(2**z**2) + I(x / z / k)",
    "y ~ I(x >= 2) + I(k == 4)": "y ~ I(1 * (x >= 2)) + I(1 * (k == 4))",
    "y ~ I((x > 2) * (x - 2)) + I(k != 4)": "y ~ I((x > 2) * (x - 2)) + I(1 * (k != 4))",
    "y ~ sqrt(x) + log1p(z) + abs(k - 5)": "y ~ np.sqrt(x) + np.log1p(z) + np.abs(k - 5)",
    "y ~ sin(x) + cos(2 * x)": "y ~ np.sin(x) + np.cos(2 * x)",
    "y ~ poly(x, 2, raw=True)": "y ~ x + I(x**2)",
    "y ~ poly(x, degree=2, raw=TRUE)": "y ~ x + I(x**2)",
    "y ~ x + offset(2 * z) + offset(k)": "I(y - 2 * z - k) ~ x",
    "y ~ asinh(x) + tan(z / 2)": "y ~ np.arcsinh(x) + np.tan(z / 2)",
    "y ~ floor(pi * x)": "y ~ np.floor(np.pi * x)",
    "y ~ pmin(x, z, 1.8)": "y ~ np.minimum(np.minimum(x, z), 1.8)",
    "y ~ pmax(x - 2, 0)": "y ~ np.maximum(x - 2, 0)",
    "y ~ I(g == 'a' | !b & x > 2)": "y ~ I(1 * ((g == 'a') | (~b & (x > 2))))",
    "y / x ~ z": "I(y / x) ~ z",
}
LEARNING = ["y ~ center(x) * scale(z)", "y ~ poly(x, 3) * g", "y ~ scale(log(x)) + C(k) + h"]


def oracle(formula, table):
    y, X = formulaic.model_matrix(formula, table)
    return X, np.linalg.lstsq(X.to_numpy(float), y.to_numpy(float)[:, 0])[0]


@pytest.mark.parametrize("formula", SPELLED_ALIKE)
def test_names_and_coefficients_are_those_of_formulaic(formula, table):
    X, coef = oracle(formula, table)
    fit = hl.fit(formula, table)
    assert fit.terms == list(X.columns)
    assert_allclose(fit.coef, coef, rtol=1e-8)


@pytest.mark.parametrize("formula", TRANSLATED)
def test_coefficients_are_those_of_the_same_model_in_formulaic(formula, table):
    assert_allclose(hl.fit(formula, table).coef, oracle(TRANSLATED[formula], table)[1], rtol=1e-8)


def test_an_interaction_without_its_margins_has_every_cell_and_the_last_is_aliased(table):
    with pytest.warns(hl.HatlineWarning, match=r"g\[c\]:h\[v\]"):
        fit = hl.fit("y ~ g:h", table)
    assert_allclose(fit.fitted, table.groupby(["g", "h"]).y.transform("mean"))


@pytest.mark.parametrize("name", ["floor.area", "größe", "面积", "`floor area`", "`2024`", "`a+b`"])
def test_any_column_can_be_named(name, table):
    renamed = table[["x", "y"]].rename(columns={"x": name.strip("`")})
    for formula in (f"y ~ {name}", hl.fit("y ~ .", renamed).formula):
        fit = hl.fit(formula, renamed)
        assert fit.terms == ["Intercept", name.strip("`")]
        assert_allclose(fit.coef, oracle("y ~ x", table)[1])


def test_a_call_is_spelled_as_typed_and_counted_once(table):
    assert hl.fit("y ~ log( x+1 ) + log(x + 1)", table).terms == ["Intercept", "log( x+1 )"]


def test_the_dot_leaves_out_the_response_and_the_weights(table):
    assert hl.fit("log(y) ~ .", table[["y", "x", "z"]], weights="z").terms == ["Intercept", "x"]


def test_the_base_is_the_first_level_that_has_usable_rows(table):
    ordered = pd.Categorical(table.g, ["unused", "c", "b", "a"])
    fit = hl.fit("y ~ g", table.assign(g=ordered, y=table.y.mask(table.g == "c")))
    assert fit.terms == ["Intercept", "g[T.a]"]


@pytest.mark.parametrize("formula", LEARNING)
def test_predictions_reuse_what_was_learnt(formula, table):
    X, coef = oracle(formula, table)
    new = table[table.g == "c"].head(3).assign(x=[0.5, 2, 6])
    expected = X.model_spec.get_model_matrix(new).to_numpy(float) @ coef
    assert_allclose(hl.fit(formula, table).predict(new.drop(columns="y")), expected, rtol=1e-9)


@pytest.mark.parametrize("formula", LEARNING)
def test_what_is_learnt_does_not_depend_on_the_blocks(formula, table, block_rows):
    block_rows(7)
    in_runs = table.sort_values(["g", "k"], ascending=False)
    assert_allclose(hl.fit(formula, in_runs).coef, oracle(formula, table)[1], rtol=1e-8)


def test_centres_are_learnt_from_the_rows_used(table):
    gappy = table.assign(y=table.y.mask(table.x > 3))
    assert_allclose(hl.fit("y ~ center(x)", gappy).coef["Intercept"], gappy.y.mean())


def test_a_prediction_includes_the_offset(table):
    fit = hl.fit("y ~ offset(z)", table)
    assert_allclose(fit.predict({"z": [2.5]}), 2.5 + (table.y - table.z).mean())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"g": ["a", "new"]}, 'never saw "new" in "g"'),
        ({"k": [2, 3]}, r'never saw "3" in "C\(k\)"'),
        ({"g": ["a", None]}, '"g" is missing'),
        ({"x": [1, -1]}, r'"log\(x\)" is undefined'),
    ],
)
def test_a_row_that_cannot_be_predicted_gives_nan_and_says_why(change, reason, table):
    fit = hl.fit("y ~ log(x) + g + C(k)", table)
    with pytest.warns(hl.HatlineWarning, match=f"1 row.*{reason}"):
        predicted = fit.predict({"x": [1, 1], "g": ["a", "a"], "k": [2.0, 2.0]} | change)
    assert_allclose(predicted, [fit.coef["Intercept"], np.nan])


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (["Lyon", "lyon"], "differ only in letter case"),
        (["Lyon", "Lyon."], "spell them alike"),
        (["Lyon", "Ｌｙｏｎ"], "spell them alike"),
        (["Orléans", "Orle\u0301ans"], "spell them alike"),
        (["Lyon"], "in every row used"),
        ([str(number) for number in range(12)], "numbers as text"),
    ],
)
def test_levels_that_look_like_mistakes_get_a_warning(levels, message, table):
    with pytest.warns(hl.HatlineWarning, match=message):
        hl.fit("y ~ g", table.assign(g=np.resize(levels, len(table))))


@pytest.fixture(scope="module")
def panel():
    """Generated: the units from 3 on are treated, and gain t² on the others in period t."""
    unit, t = np.divmod(np.arange(30), 5)
    treated = (unit >= 3) * 1.0
    noise = (unit % 3 - 1) * np.cos(t)  # the same in both groups
    return {"unit": unit, "t": t, "treated": treated, "y": unit + t + treated * t**2 + noise}


def test_of_dependent_levels_the_named_base_is_the_one_to_go(panel, blocks):
    with pytest.warns(hl.HatlineWarning, match=r'"treated:C\(t, base=3\)\[3\]" cannot be'):
        coef = hl.fit("y ~ treated:C(t, base=3) + C(unit) + C(t)", panel).coef
    effects = [coef[f"treated:C(t, base=3)[{t}]"] for t in range(5)]
    assert_allclose(effects, [-9, -8, -5, np.nan, 7])


def test_i_gives_each_level_but_the_reference_in_order(panel, blocks):
    fit = hl.fit("y ~ i(t - 4, treated, ref=-1) + C(unit) + C(t)", panel)
    assert fit.terms[1:5] == [f"i(t - 4, treated, ref=-1)[{t}]" for t in (-4, -3, -2, 0)]
    assert_allclose(fit.coef[1:5], [-9, -8, -5, 7])
    assert_allclose(fit.predict(panel), fit.fitted)
    assert hl.fit("y ~ i(t, ref=c(0, 3))", panel).terms[1:] == [
        f"i(t, ref=c(0, 3))[{t}]" for t in (1, 2, 4)
    ]
