import pickle

import exact
import numpy as np
import polars as pl
import pytest

import hatline as hl


def test_batches_merged_from_elsewhere_give_the_fit_to_all_the_rows():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.random((90, 3)), ["x", "w", "y"])
    table = table.with_columns(g=pl.Series(["c"] * 30 + ["b", "a", None] * 20))
    first, second = (hl.Accumulator("y ~ .", weights="w") for _ in range(2))
    first.add(table[:0]).add(table[:1]).add(table[1:30].select(reversed(table.columns)))
    first.merge(pickle.loads(pickle.dumps(second.add(table[30:]))))
    fit, whole = first.fit(), hl.fit("y ~ .", table, weights="w")
    assert (fit.terms, fit.notes) == (whole.terms, whole.notes)
    np.testing.assert_allclose([fit.coef, fit.se], [whole.coef, whole.se], rtol=1e-11)


def test_a_cubic_in_calendar_year_keeps_ten_digits():
    year, y = np.arange(1990, 2026), np.random.default_rng(0).normal(size=36)
    totals = hl.Accumulator("y ~ poly(year, 3, raw=True)")
    for rows in np.array_split(np.arange(36), 7):
        totals.add({"year": year[rows], "y": y[rows]})
    expected = exact.least_squares([year**k for k in range(4)], y)
    assert max(expected.errors(np.array(totals.fit().coef), totals.fit().se)) < 1e-10


@pytest.mark.parametrize(
    "batch", [{"x": [1, np.inf], "y": [1, 2]}, {"x": ["a", "b"], "y": [1, 2]}, {"y": [1]}]
)
def test_a_refused_batch_changes_nothing(batch):
    totals = hl.Accumulator("y ~ x").add({"x": [1, 2, 4], "y": [1, 3, 4]})
    before = str(totals.fit())
    with pytest.raises(hl.HatlineError):
        totals.add(batch)
    assert str(totals.fit()) == before


def test_what_needs_all_the_rows_is_refused_with_the_alternative():
    with pytest.raises(hl.HatlineError, match=r"poly\(x, 2, raw=True\)"):
        hl.Accumulator("y ~ poly(x, 2)")
    with pytest.raises(hl.HatlineError, match="use fit"):
        hl.Accumulator("y ~ x", cov="HC3")
    with pytest.raises(hl.HatlineError, match="same formula"):
        hl.Accumulator("y ~ x").merge(hl.Accumulator("y ~ z"))


def test_a_file_that_does_not_match_the_rest_is_named(tmp_path):
    (path := tmp_path / "late.csv").write_text("x,y\na,1\nb,2\n")
    with pytest.raises(hl.HatlineError, match=r"late\.csv.*one type"):
        hl.Accumulator("y ~ x").add({"x": [1, 2], "y": [3, 5]}).add(path)


def test_a_space_within_quotes_makes_another_model():
    first, second = (hl.Accumulator(f"y ~ I(city == '{name}')") for name in ("La Paz", "LaPaz"))
    with pytest.raises(hl.HatlineError, match="same formula"):
        first.merge(second)
