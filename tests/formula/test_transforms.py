"""Splines, intervals and what is learnt for them."""

import json
from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.formula.transforms.quantiles import Search

TIED = {
    "x": [0, 0, 0, 0, 0, 1, 2, 2.5, 3, 4.5, 6, 7, 7, 9, 12, 15],
    "y": [3, 1, 2, 5, 4, 6, 9, 7, 8, 12, 10, 15, 13, 14, 11, 20],
}
# From R 4.5.3: the coefficients, and the predictions at -3 and 18, or for cut() at 0 and 7.
FROM_R = {
    "ns(x, df=3)": (
        [3.0136653306, 7.0775525014, 17.931479351, 11.394808041],
        [-5.4685291573, 19.843434493],
    ),
    "ns(x, df=4)": (
        [3.0324686688, 8.0570725861, 8.3030984131, 14.681986849, 13.571655661],
        [-4.4476613588, 20.409889688],
    ),
    "ns(x)": ([4.4004014529, 18.869226126], [1.3745937679, 22.555247563]),
    "ns(x, knots=c(2, 8))": (
        [2.9964784433, 6.2405743763, 19.942541276, 10.375610322],
        [-4.8236574726, 20.829063307],
    ),
    "bs(x, df=5)": (
        [3, 3.7894291075, 2.6317684234, 17.782998007, 2.3009342184, 16.738045036],
        [-251.56659432, 43.661856099],
    ),
    "bs(x, df=7)": (
        [
            3,
            -24.528419983,
            9.0431758235,
            3.1643909884,
            6.9388041015,
            15.461717615,
            1.4014135214,
            16.893180997,
        ],
        [63908.719656, 50.399412727],
    ),
    "bs(x, knots=c(3, 8), degree=1)": (
        [3.1760413184, 6.1389917768, 10.099080682, 14.203470863],
        [-2.9629504583, 19.138536545],
    ),
    "ns(x, df=3, Boundary.knots=c(1, 10))": (
        [5.267916865, 5.3908760898, 12.527144201, 6.2423836483],
        [-3.2903973776, 19.228994225],
    ),
    "cut(x, c(0, 2, 7, Inf), include.lowest=TRUE)": (
        [4.2857142857, 6.5476190476, 10.714285714],
        [4.2857142857, 10.833333333],
    ),
    "cut(x, c(0, 2, 7, 20), right=FALSE)": ([3.5, 5.7, 11.1], [3.5, 14.6]),
}
random = np.random.default_rng(3)


@pytest.mark.parametrize("term", FROM_R)
def test_coefficients_and_predictions_are_those_of_r_also_after_saving(term, blocks, tmp_path):
    fit, (coef, predicted) = hl.fit(f"y ~ {term}", TIED), FROM_R[term]
    assert_allclose(fit.coef, coef, rtol=1e-9)
    new = {"x": [0, 7] if "cut" in term else [-3, 18]}
    assert_allclose(fit.predict(new), predicted, rtol=1e-9)
    fit.save(tmp_path / "model.json")
    assert (hl.load(tmp_path / "model.json").predict(new) == fit.predict(new)).all()


@pytest.mark.parametrize("term", ["ns(x, df=4)", "bs(x, df=6)"])
@pytest.mark.parametrize(("shift", "unit"), [(2.0**40, 1), (0, 1e-150), (0, 1e150)])
def test_a_spline_does_not_depend_on_the_units(term, shift, unit):
    moved = TIED | {"x": np.array(TIED["x"]) * unit + shift}
    assert_allclose(hl.fit(f"y ~ {term}", moved).fitted, hl.fit(f"y ~ {term}", TIED).fitted, 1e-10)


COLUMNS = {
    "normal": random.normal(size=150_000),
    "narrow": 1e9 + random.random(150_000),
    "half tied": np.maximum(random.normal(size=300_000), -0.0),
    "every size": random.choice([-1, 1], 150_000) * 10 ** random.uniform(-300, 300, 150_000),
    "one value": np.array([2.5]),
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("counted", [False, True])
def test_quantiles_are_exact_however_many_values_there_are(name, counted):
    x, shares = COLUMNS[name], (0, 0.1, 1 / 3, 0.5, 0.999, 1)
    counts = 1.0 + np.arange(len(x)) % 3 * counted
    search, parts = Search(shares), np.array_split(np.arange(len(x)), 3)
    while (found := search.quantiles()) is None:
        summaries = (search.summary(x[part], counts[part] if counted else None) for part in parts)
        search = search.narrowed(reduce(add, summaries))
    assert_allclose(found, np.quantile(np.repeat(x, counts.astype(int)), shares), rtol=1e-15)


def test_knots_are_the_same_from_a_file_that_needs_a_second_look(tmp_path):
    x = COLUMNS["normal"][:80_000]
    table = pl.DataFrame({"x": x, "y": np.sin(3 * x)})
    table.write_parquet(tmp_path / "rows.parquet")
    knots = ", ".join(map(repr, np.quantile(x, [1 / 3, 2 / 3]).tolist()))
    expected = hl.fit(f"y ~ ns(x, knots=c({knots}))", table).coef
    assert_allclose(hl.fit("y ~ ns(x, df=3)", tmp_path / "rows.parquet").coef, expected, 1e-12)


def test_a_spline_with_all_its_knots_given_can_be_accumulated():
    formula = "y ~ ns(x, knots=c(2, 8), Boundary.knots=c(0, 15))"
    assert_allclose(hl.Accumulator(formula).add(TIED).fit().coef, FROM_R["ns(x, knots=c(2, 8))"][0])
    with pytest.raises(hl.HatlineError, match="Give its knots"):
        hl.Accumulator("y ~ ns(x, df=3)")


def test_intervals_are_named_as_in_r():
    fit = hl.fit("y ~ 0 + cut(x, c(0, 2, 7, Inf), include.lowest=TRUE)", TIED)
    assert [term.partition(")[")[2] for term in fit.terms] == ["[0,2]]", "(2,7]]", "(7,Inf]]"]


def test_a_value_outside_every_interval_is_refused_or_not_predicted():
    with pytest.raises(hl.HatlineError, match=r'Row 1: .* has no interval, as "x" is 0'):
        hl.fit("y ~ cut(x, c(0, 5, 20))", TIED)
    with pytest.warns(hl.HatlineWarning, match="undefined there"):
        assert np.isnan(hl.fit("y ~ cut(x, c(-1, 5, 20))", TIED).predict({"x": 21}))


def test_what_a_design_saves_holds_no_value_of_any_row():
    table = {name: random.uniform(1, 9, 9) for name in "abcy"}
    model = hl.fit("y ~ poly(a, 2) + scale(b) + center(c)", table)._model
    ranges = [bounds.tolist() for bounds in model.passes.ranges().rounded_outward().values()]
    saved = []
    json.loads(json.dumps([model.design.as_data(), ranges]), parse_float=saved.append)
    assert len(saved) > 15
    assert not set(map(float, saved)) & set(np.concatenate(list(table.values())))
    for name, (low, high) in zip("abc", ranges, strict=True):
        assert table[name].min() - 0.2 < low < table[name].min() < table[name].max() < high < 9.2
