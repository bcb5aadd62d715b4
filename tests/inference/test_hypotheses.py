"""test(): what it reads, and what it refuses."""

import numpy as np
import pytest

import hatline as hl


@pytest.mark.parametrize(
    ("texts", "factors", "constants"),
    [
        (["x = z"], [[0, 0, 0, 1, -1]], [0]),
        (["x"], [[0, 0, 0, 1, 0]], [0]),
        (["2 * x - z / 4 == 1e-1"], [[0, 0, 0, 2, -0.25]], [0.1]),
        (["1 - `x` = -2z + .5"], [[0, 0, 0, -1, 2]], [-0.5]),
        (["g[T.b] = g[T.c]", "Intercept + x = 2"], [[0, 1, -1, 0, 0], [1, 0, 0, 1, 0]], [0, 2]),
    ],
)
@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_wald_tests_agree_with_statsmodels(table, peer, cov, texts, factors, constants):
    result = peer("y ~ g + x + z")[0]
    result = result if cov == "classical" else result.get_robustcov_results(cov)
    expected = result.f_test((np.array(factors), np.array(constants)))
    found = hl.fit("y ~ g + x + z", table, cov=cov).test(*texts)
    assert (found.f, found.df, found.p) == pytest.approx(
        (expected.fvalue, len(texts), expected.pvalue)
    )


def test_every_term_can_be_named_as_it_is_printed(table):
    table = table.assign(**{"a b": table.w, "ab": table.w**2, "2020": table.year, "1": table.w**3})
    table["g"] = table.g.map({"a": "0-5", "b": "6-9 = x", "c": "10+"})
    fit = hl.fit("y ~ poly(x, 2) + g * z + I(z^2 - 1) + `a b` + ab + `2020` + `1`", table)
    for term in fit.terms:
        assert fit.test(f"`{term.strip('`')}` = 0").p == pytest.approx(fit.p[term]), term
        if not term.isdigit():
            assert fit.test(f"{term} = 0").p == pytest.approx(fit.p[term]), term
    assert fit.test("z = 1").f == pytest.approx(((fit.coef["z"] - 1) / fit.se["z"]) ** 2)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "at least one"),
        ([["x = 0"]], "as text"),
        (["yeer = 0"], '"year"'),
        (["x * z = 0"], "Cannot read"),
        (["x = z = 0"], "Cannot read"),
        (["x / 0 = 1"], "Cannot read"),
        (["x > 0"], "Cannot read"),
        (["x = 1 2"], "Cannot read"),
        (["x ="], "Cannot read"),
        (["x = x"], "says nothing"),
        ([""], "says nothing"),
        (["x = 0", "z = 0", "x + z = 1"], "Hypothesis 3"),
    ],
)
def test_what_is_not_a_linear_hypothesis_is_refused(table, texts, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit("y ~ x + z + year", table).test(*texts)


def test_an_aliased_term_cannot_be_tested(table):
    with pytest.warns(hl.HatlineWarning):
        fit = hl.fit("y ~ x + twice + z", table.assign(twice=2 * table.x))
    assert fit.test("z = 0").p == pytest.approx(fit.p["z"])
    with pytest.raises(hl.HatlineError, match="could not be estimated"):
        fit.test("twice = 0")
