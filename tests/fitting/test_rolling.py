import exact
import numpy as np
import pandas as pd
import pytest

import hatline as hl
from hatline.cli.main import main
from hatline.linalg import windows


def series(size, seed=0):
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, size))
    table = {"x": x + 1e6, "z": z, "w": random.uniform(0.5, 2, size), "y": 2 * x - z + noise}
    return pd.DataFrame(table | {"g": random.choice(list("aaabbc"), size)})


def assert_exact(result, table, window, by=None, weights=None, every=1):
    """Each window against rational arithmetic. Gives how many had a fit."""
    checked = 0
    for _, group in table.groupby(by) if by else [(None, table)]:
        for end in range(0, len(group), every):
            rows = group.iloc[0 if window == "all" else max(end + 1 - window, 0) : end + 1]
            found, rows = result.loc[rows.index[-1]], rows.dropna()
            assert found["nobs"] == len(rows)
            if len(rows) >= 5:
                columns = [np.ones(len(rows)), rows.x, rows.z]
                expected = exact.least_squares(columns, rows.y, rows[weights] if weights else None)
                assert max(expected.errors(found.iloc[1:4], found.iloc[4:])) < 1e-10
                checked += 1
            else:
                assert found.iloc[1:].isna().all()
    assert checked


@pytest.mark.parametrize("window", [6, 17, 500, "all"])
@pytest.mark.parametrize(("by", "weights"), [(None, None), ("g", "w")])
def test_each_window_keeps_ten_digits_with_gaps_and_groups(window, by, weights, blocks):
    table = series(90).set_index(np.arange(90)[::-1] * 2)
    table.iloc[[3, 20, 21, 22, 60], 0] = np.nan
    result = hl.fit_rolling("y ~ x + z", table, window, by=by, min_rows=5, weights=weights)
    assert list(result) == ["nobs", "Intercept", "x", "z", "se[Intercept]", "se[x]", "se[z]"]
    assert_exact(result, table, window, by, weights)


@pytest.mark.parametrize("columns", [["y"], ["x"], ["x", "y"]])
@pytest.mark.parametrize("row", [23, 24, 30])
def test_an_outlier_spoils_no_window_while_it_is_there_or_after(columns, row):
    table = series(60)
    table.loc[row, columns] = 1e15
    assert_exact(hl.fit_rolling("y ~ x + z", table, 12, min_rows=5), table, 12)


@pytest.mark.parametrize("rows", [[0], [5, 6], [0, 7, 8]])
def test_huge_rows_where_a_run_begins_do_not_make_a_short_window_perfect(rows):
    table = series(18)
    table.loc[rows, ["x", "y"]] = 1e15
    assert_exact(hl.fit_rolling("y ~ x + z", table, 6, min_rows=5), table, 6)


@pytest.mark.parametrize("window", [windows.PIECE * 2 + 5, "all"])
def test_long_windows_add_up_their_pieces(window):
    table = series(windows.PIECE * 5)
    table["y"] = table.x + 1e-6 * table.y  # so close a fit that it needs double-double
    assert_exact(hl.fit_rolling("y ~ x + z", table, window, min_rows=5), table, window, every=293)


def test_by_default_a_window_must_have_reached_its_length():
    result = hl.fit_rolling("y ~ z", series(10), 4)
    assert result["nobs"].tolist() == [1, 2, 3, *[4] * 7]
    assert result["z"].isna().tolist() == [True] * 3 + [False] * 7


def test_a_column_that_is_constant_in_a_window_loses_only_its_own_term():
    table = series(12).assign(x=[1, 2, 4, 5, 5, 5, 5, 5, 5, 3, 1, 2])
    with pytest.warns(hl.HatlineWarning, match='In 2 windows, "x" is constant'):
        result = hl.fit_rolling("y ~ x + z", table, 5)
    alone = hl.fit("y ~ z", table[3:8])
    assert np.isnan(result["x"][7])
    np.testing.assert_allclose(result.loc[7, ["z", "se[z]"]], [alone.coef["z"], alone.se["z"]])


def test_perfect_windows_have_errors_of_zero():
    result = hl.fit_rolling("y ~ x", {"x": range(9), "y": [3, 5, 7, 9, 9, 9, 9, 9, 9]}, 4)
    assert result.row(3) == (4, 3, 2, 0, 0) and result.row(8) == (4, 9, 0, 0, 0)


def test_a_fill_value_gives_nan_with_the_reason_and_only_while_it_is_in_the_window():
    table = series(40)
    table.loc[10, ["x", "y"]] = 9.96921e36
    with pytest.warns(hl.HatlineWarning, match="in 8 windows"):
        result = hl.fit_rolling("y ~ x + z", table, 8, min_rows=5)
    assert result["se[x]"][10:18].isna().all()
    np.testing.assert_allclose(result.iloc[18, 4:], hl.fit("y ~ x + z", table[11:19]).se, 1e-10)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("y ~ x + z", 2), {}, "cannot determine 3"),
        (("y ~ x", 0), {}, "count of rows"),
        (("y ~ x", 5), {"min_rows": 6}, "more than the window"),
        (("y ~ x", 5), {"cov": "HC1"}, "cov=? does not apply"),
        (("cbind(y, z) ~ x", 5), {}, "one response"),
    ],
)
def test_what_cannot_roll_is_refused(arguments, options, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit_rolling(arguments[0], series(9), arguments[1], **options)


def test_the_command_prints_a_row_for_each_input_row(tmp_path, capsys):
    series(30).to_csv(path := tmp_path / "t.csv", index=False)
    assert main(["fit", str(path), "y ~ z", "--window", "5", "--by", "g", "--format", "csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 31


def test_a_window_that_no_group_fills_is_not_silent():
    with pytest.warns(hl.HatlineWarning, match="every fit is NaN: the fullest has 10"):
        assert hl.fit_rolling("y ~ z", series(10), 11)["z"].isna().all()
