"""Derivatives through the evaluator, against central differences and calculus."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.formula.derivatives import gradient
from hatline.linalg.double import rounded
from hatline.sources.tables import open_table

random = np.random.default_rng(5)
TABLE = {name: random.uniform(1, 3, 60) for name in "xzy"} | {"g": random.choice([*"abc"], 60)}


def rows(design, table, make):
    usable = design.usable(next(open_table(table).readers(design.request(True)))(), "drop", True)
    return rounded(make(usable).matrix(np.zeros(design.width)))[:, 1:]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "terms",
    [
        "x + z + g",
        "poly(x, 3) * g + z:x",
        "ns(x, df=4):z + bs(log(x), df=5)",
        "scale(x):center(z) + poly(x, 2, raw=True):g + offset(x^2) + offset(z)",
        "I(z / x - x * z) + I(x^z) + I(z^x) + I(x^-2) + I(2 - x^1.5) + i(g, x * z, ref='a')",
        "log2(x) + log10(z + x) + log1p(x) + exp(x) + sqrt(x) + abs(x - 2)",
        "sin(x) + cos(x) + tan(x / 3) + asinh(x) + pmin(x, z, 2.5) + pmax(0, x - 2):floor(z)",
    ],
)
def test_the_derivative_of_a_row_is_the_limit_of_its_differences(terms, exact):
    design = hl.fit(f"y ~ {terms}", TABLE)._model.design
    above, below = (
        rows(design, TABLE | {"x": TABLE["x"] + step}, lambda u: design.batch(u, True, True).rows)
        for step in (1e-6, -1e-6)
    )
    found = rows(design, TABLE, lambda usable: design.derivative(usable, "x", exact))
    assert_allclose(found, (above - below) / 2e-6, atol=1e-7)


@pytest.mark.parametrize("term", ["cut(x, c(0, 2, 4))", "floor(x)", "I((x > 2) * x)", "C(x > 2)"])
def test_a_step_has_no_slope(term):
    model = hl.fit(f"y ~ x + {term}", TABLE)._model
    with pytest.raises(hl.HatlineError, match="changes in steps"):
        list(model.passes.map(lambda batch: model.design.derivative(batch.usable, "x")))


def test_the_gradient_of_named_numbers_is_exact():
    values = {"Intercept": np.nan, "x": 3.0, "I(x^2)": -0.5, "g[T.b c]": 4.0}
    value, slopes = gradient("-x / (2 * I(x ^ 2)) + sqrt(g[T.b c]) * pi", values)
    assert value == 3 + 2 * np.pi
    assert slopes.tolist() == [0, 1, 6, np.pi / 4]


@pytest.mark.parametrize("text", ["a + c", "a > 1", "scale(a)", "a +", "__import__('os')", "'a'"])
def test_an_expression_that_cannot_be_differentiated_is_refused(text):
    with pytest.raises(hl.HatlineError, match=r"\^"):
        gradient(text, {"a": 1.0})
