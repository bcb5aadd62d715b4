"""Options that are expressions, arrays or combinations of columns."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import hatline as hl

CONDITIONS = {
    "g == 'a' | !(x < 3) & b": "g == 'a' or (x >= 3 and b)",
    "g %in% c('a', 'c') & k %in% c(2, 10)": "g != 'b' and k != 4",
    "b == TRUE": "b",
    "!b": "not b",
    "b": "b",
    "x > pi - 1 & h != g": "x > 2.141592653589793",
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_keeps_the_rows_that_pandas_keeps(condition, table, tmp_path):
    table.to_csv(tmp_path / "rows.csv", index=False)
    expected = hl.fit("y ~ x", table.query(CONDITIONS[condition]))
    for source in table, tmp_path / "rows.csv":
        assert_allclose(hl.fit("y ~ x", source, subset=condition).coef, expected.coef)


def test_rows_outside_the_subset_may_hold_anything(table):
    is_bad = table.k == 2
    spoiled = table.assign(x=table.x.mask(is_bad, np.inf), z=table.z.mask(is_bad, -1))
    fit = hl.fit("y ~ log(x)", spoiled, subset="k > 2", weights="z", missing="error")
    assert_allclose(fit.coef, hl.fit("y ~ log(x)", table[~is_bad], weights="z").coef)
    assert (np.isnan(fit.residuals) == is_bad).all()


def test_a_categorical_of_numbers_matches_a_number(table):
    assert hl.fit("y ~ x", table.astype({"k": "category"}), subset="k == 4").nobs == sum(
        table.k == 4
    )


def test_a_gap_matters_to_a_condition_only_where_it_could_change_it(table):
    gappy = table.assign(z=table.z.mask(table.k == 2))
    assert hl.fit("y ~ x", gappy, subset="k == 2 | z > 0", missing="error").nobs == len(table)
    assert hl.fit("y ~ x", gappy, subset="z > 0").nobs == (table.k > 2).sum()
    with pytest.raises(hl.HatlineError, match='the subset "z > 0" is missing'):
        hl.fit("y ~ x", gappy, subset="z > 0", missing="error")


@pytest.mark.parametrize(
    ("column", "condition"),
    [(np.float32([0.1, 0.2]), "v == 0.1"), (np.array([1, 0]) + 2**60, f"v == {2**60 + 1}")],
)
def test_a_number_matches_in_any_dtype(column, condition):
    assert hl.fit("y ~ 1", {"v": np.tile(column, 2), "y": [1, 5, 3, 9]}, subset=condition).coef == 2


def test_the_dot_keeps_the_columns_of_a_subset_and_not_those_of_the_weights(table):
    fit = hl.fit("y ~ .", table[["y", "x", "z"]], subset="x > 2", weights="1 / z")
    assert fit.terms == ["Intercept", "x"]


def test_weights_may_be_an_expression_or_an_array_on_any_source(table, tmp_path, blocks):
    table.to_parquet(path := tmp_path / "rows.parquet")
    weighted = table.assign(w=1 / table.x**2)
    expected = hl.fit("y ~ x", weighted, weights="w", cluster="k")
    for source in table, path, pl.scan_parquet(path):
        for weights in "1 / x^2", weighted.w, weighted.w.tolist():
            fit = hl.fit("y ~ x", source, weights=weights, cluster=table.k)
            assert_allclose(fit.se, expected.se)


def test_a_new_row_gets_its_weight_from_the_expression(table):
    fit, new = hl.fit("y ~ x", table, weights="1 / x^2"), {"x": [1.0, 3.0]}
    assert_allclose(fit.interval(new), fit.interval(new, weights=[1, 1 / 9]))


def test_a_column_of_that_very_name_wins(table):
    renamed = table.rename(columns={"z": "1 / x", "k": "pi"})
    found = hl.fit("y ~ log(pi)", renamed, weights="1 / x")
    assert_allclose(found.coef, hl.fit("y ~ log(k)", table, weights="z").coef)


def test_clusters_may_be_the_combinations_of_columns(table, blocks):
    fit = hl.fit("y ~ x", table, cluster="g:k")
    assert_allclose(fit.se, hl.fit("y ~ x", table, cluster=table.g + table.k.astype(str)).se)


@pytest.mark.parametrize(
    ("ways", "options"),
    [
        (["g:k", "h"], {}),
        (["h", "k:g"], {}),
        (["g:k"], {"cov": "CR2"}),
        (["k:g"], {"weights": "z"}),
    ],
)
def test_combinations_serve_wherever_a_column_of_clusters_does(table, blocks, ways, options):
    table = table.assign(cell=table.g + table.k.astype(str))
    ready = ["cell" if ":" in way else way for way in ways]
    found, expected = (hl.fit("y ~ x", table, cluster=own, **options) for own in (ways, ready))
    assert_allclose(found.vcov, expected.vcov)


def test_many_text_clusters_merge_across_blocks(block_rows):
    ids, y = np.tile(np.arange(90_000), 2), np.cos(np.arange(180_000))
    block_rows(90_000)
    expected = hl.fit("y ~ 1", {"y": y, "id": ids}, cluster="id").se
    assert_allclose(hl.fit("y ~ 1", {"y": y, "id": ids.astype(str)}, cluster="id").se, expected)


def test_levels_that_join_into_the_same_text_stay_apart():
    table = {"a": ["p:q", "p"] * 3, "b": ["r", "q:r"] * 3, "y": [1, 4, 2, 8, 5, 7]}
    assert_allclose(
        hl.fit("y ~ 1", table, cluster="a:b").se, hl.fit("y ~ 1", table, cluster="a").se
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset": "k"}, r'Row 1: the subset "k" is \d+. Give a condition'),
        ({"subset": "k = 2"}, 'Write "==" in place of "="'),
        ({"subset": "k > 2 and b"}, 'Write "&" in place of "and"'),
        ({"subset": "k > 2 && b"}, 'Write a single "&"'),
        ({"subset": "k == '2'"}, "Text and levels go in quotes"),
        ({"subset": "g == a"}, 'no column "a"'),
        ({"subset": "x > 9"}, "no usable rows.*120 of 120 rows that are not in the subset"),
        ({"subset": "scale(x) < 2"}, "Compute it beforehand"),
        ({"subset": [True, False]}, "2 values, but the table has 120 rows"),
        ({"weights": np.ones(121)}, "121 values, but the table has 120 rows"),
        ({"weights": "1 / (k - 2)"}, r"Row \d+: the weight in .* is inf"),
        ({"weights": "__import__('os')"}, "not a function"),
        ({"frequencies": "z"}, "Row 1: .* Frequencies are whole numbers"),
        ({"frequencies": "k - 3"}, "is -1"),
        ({"cluster": "g:town"}, 'no column "town"'),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, message, table):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit("y ~ x", table, **options)
