"""Any text gives a fit or one error, which points at its place in the formula."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hatline as hl


@pytest.mark.parametrize(
    ("formula", "place", "message"),
    [
        ("y = x", "y = x", 'a response, then "~"'),
        ("~ x", "~ x", 'a response, then "~"'),
        ("y ~ x +", "", "ends where a column name should follow"),
        ("y ~ (x + z", "", r'ends where "\)"'),
        ("y ~ x ~ z", "~", "where an operator"),
        ("y ~ floor area", "area", "backticks"),
        ("y ~ `x", "`", "never closed"),
        ("y ~ x | g * x", "g * x", "come factors"),
        ("y ~ x | g | x ~ g | g", "|", "in this order"),
        ("y ~ x^2", "x^2", r"write I\(x\^2\)"),
        ("y ~ g * x**2", "x**2", r"write I\(x\^2\)"),
        ("y ~ x^0.5", "x^0.5", r"Write I\(x\^0.5\)"),
        ("y ~ g^x", "g^x", "A power is arithmetic"),
        ("y ~ (x + z)^1.5", "1.5", "whole number"),
        ("y ~ 2 * x", "2", r"inside I\(\)"),
        ("y ~ x > 2", "x > 2", r"inside I\(\)"),
        ("y ~ (1 + x):z", "1", "intercept cannot be in an interaction"),
        ("y ~ I(1 < x < 3)", "1 < x < 3", "cannot be chained"),
        ("y ~ I(x:z)", "x:z", "no meaning in arithmetic"),
        ("y ~ I(x + 'a')", "'a'", "Text cannot be used"),
        ("y ~ I(2)", "I(2)", "uses no column"),
        ("y ~ np.log(x)", "np.log(x)", 'Did you mean "log"'),
        ("y ~ __import__('os')", "__import__('os')", "not a function"),
        ("y ~ log(x, 2)", "2", r"Write log\(x\)"),
        ("y ~ log()", "log()", "needs a column"),
        ("y ~ log(C(k))", "C(k)", "inside another call"),
        ("y ~ poly(x, 0)", "0", "from 1 to 100"),
        ("y ~ poly(x, 2, raw=yes)", "yes", "True or False"),
        ("y ~ poly(k, 3)", "poly(k, 3)", "needs 4 distinct values.* have 3"),
        ("y ~ poly(log(-x), 2)", "poly(log(-x), 2)", "no usable rows"),
        ("y ~ C(g, base='d')", "'d'", 'No row used has the level "d"'),
        ("y ~ x:offset(z)", "offset(z)", "cannot be in an interaction"),
        ("y ~ x + y", "y", "cannot predict itself"),
        ("y + z ~ x", "y + z", r"write I\(y \+ z\)"),
        ("C(y) ~ x", "C(y)", "one column of numbers"),
        ("y ~ ns(x, df=3, knots=2)", "3", "df or knots, not both"),
        ("y ~ bs(x, df=2)", "2", "from 3 to 500"),
        ("y ~ ns(x, knots=c(2, 9))", "ns(x, knots=c(2, 9))", "strictly between"),
        ("y ~ ns(x, knots=z)", "z", "must be numbers"),
        ("y ~ cut(x, 3)", "3", "ends of its intervals"),
        ("y ~ i(k, x, ref=3)", "3", 'No row used has the level "3"'),
        ("y ~ x & z", "x & z", r"inside I\(\)"),
        ("y ~ x + pi", "pi", 'no column "pi"'),
        ("y ~ 0", "0", "nothing to fit"),
    ],
)
def test_a_bad_formula_is_refused_with_a_pointer(formula, place, message, table):
    with pytest.raises(hl.HatlineError, match=message) as refusal:
        hl.fit(formula, table)
    _, shown, pointer = str(refusal.value).split("\n")
    assert shown[pointer.index("^") : len(pointer)] == place


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("g ~ x", 'Column "g" holds text'),
        ("y ~ log(g)", 'Column "g" holds text'),
        ("y ~ x - w", 'no column "w"'),
        ("y ~ log(k - 2)", r'Row \d+: "log\(k - 2\)" is infinite or undefined, as "k" is 2'),
    ],
)
def test_a_formula_that_does_not_suit_the_table_names_the_column(formula, message, table):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit(formula, table)


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("abs(", ")"), ("+", ""), ("I(x < z + x * ", ")^1")]
)
def test_nesting_is_limited_to_100(opening, closing, table):
    def nested(depth):
        return f"y ~ 0 + {opening * depth}x{closing * depth}".removesuffix("^1")

    assert hl.fit(nested(100), table).nobs == len(table)
    for depth in (101, 5000):
        with pytest.raises(hl.HatlineError, match="nested over 100 deep"):
            hl.fit(nested(depth), table)


def test_a_long_sum_is_not_deep(table):
    fit = hl.fit(f"y ~ I({' + '.join(['x'] * 1500)})", table)
    assert fit.coef[1] * 1500 == pytest.approx(hl.fit("y ~ x", table).coef[1])


ALL_OF_13 = f"({' + '.join(f'v{j}' for j in range(13))})^13"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ id", '10,000 columns. "id" has at least'),
        ("y ~ C(v0):C(v1):C(v2)", r'10,000 columns. "C\(v0\)" has at least 50 levels'),
        ("y ~ poly(v0, 30):poly(v1, 30):poly(v2, 30)", "10,000 columns. The widest term"),
        ("y ~ .^20", "10,000 terms"),
        (f"y ~ {ALL_OF_13}:{ALL_OF_13}:(v14 + v15)", "10,000 terms"),
    ],
)
def test_more_than_10000_columns_are_refused_with_the_cause(formula, message):
    rows = np.arange(10_001)
    table = {"y": rows, "id": rows.astype(str)} | {f"v{j}": rows % 50 for j in range(20)}
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit(formula, table)


ATOMS = ["x", "z", "g", "b", "k", ".", "0", "1", "2", "1e999", "'a'", "`x`", "base=2", "raw=T"]
ATOMS += ["pi", "c(2, 3)", "df=3", "'2020-01-01'"]
OPERATORS = [*"+-:*/^<,", "**", "==", "&", "|", "%in%"]
CALLS = ["", "-", "I", "log", "exp", "center", "scale", "poly", "C", "offset"]
CALLS += ["!", "ns", "bs", "cut", "i", "pmax", "month", "floor"]
expressions = st.recursive(
    st.sampled_from(ATOMS[:5]) | st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds("{}({})".format, st.sampled_from(CALLS), inner)
    ),
    max_leaves=6,
)
fragments = st.lists(st.sampled_from([*ATOMS, *OPERATORS, *CALLS, *'()~`"\\|= '])).map("".join)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    formula=st.text()
    | (st.text() | fragments).map("y ~ {}".format)
    | st.builds("{} ~ {}".format, st.just("y") | expressions, expressions)
    | expressions.map("y ~ {}".format)
)
def test_any_text_gives_a_fit_or_a_refusal(formula, table):
    with warnings.catch_warnings(action="ignore", category=hl.HatlineWarning):
        try:
            fit = hl.fit(formula, table)
        except hl.HatlineError:
            return
        assert len(fit.coef) == len(fit.terms)
        np.testing.assert_allclose(fit.predict(table), fit.fitted, rtol=1e-9, atol=1e-9)
