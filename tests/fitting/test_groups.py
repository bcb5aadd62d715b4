import datetime as dt

import numpy as np
import polars as pl
import pytest

import hatline as hl
from hatline.cli.main import main
from hatline.passes import grouped


@pytest.fixture(params=["one block", "many compiled blocks"])
def table(request, block_rows):
    if request.param != "one block":
        block_rows(50)
    random = np.random.default_rng(0)
    group = random.integers(6, size=400)
    x, w, noise = random.random((3, 400))
    columns = {"k": group, "x": x + 30.0**group, "w": w, "y": noise + group * x}
    columns |= {"year": random.integers(1990, 2025, 400), "f": random.choice(["a", "b", "c"], 400)}
    return pl.DataFrame(columns)


@pytest.mark.parametrize(
    "formula", ["y ~ x", "y ~ 0 + x + year", "y ~ x * f", "y ~ poly(year, 3, raw=True)", "y ~ 1"]
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_each_group_gets_the_fit_that_it_would_get_alone(table, formula, weights):
    result = hl.fit_by(formula, table, by="k", weights=weights)
    alone = [hl.fit(formula, table.filter(k=k), weights=weights).tidy() for k in range(6)]
    expected = pl.concat(alone)
    assert result["term"].to_list() == expected["term"].to_list()
    for name in expected.columns[1:]:
        np.testing.assert_allclose(result[name], expected[name], rtol=1e-8 if name == "p" else 1e-9)


def test_a_group_that_cannot_be_fitted_gets_nan_and_a_reason():
    rows = {
        "fine": [(1, 1), (2, 3), (3, 5), (None, 1)],
        "flat": [(2, 1), (2, 3), (2, 4)],
        "gaps": [(None, 1)],
        "lone": [(1, 1)],
        "pair": [(1, 1), (2, 4)],
    }
    table = [{"g": g, "x": x, "y": y} for g in rows for x, y in rows[g]]
    with pytest.warns(hl.HatlineWarning, match="1 row"):
        slopes = hl.fit_by("y ~ x", [*table, {"x": 1, "y": 1}], by="g").filter(term="x")
    np.testing.assert_allclose(slopes["coef"], [2, np.nan, np.nan, np.nan, 3])
    np.testing.assert_allclose(slopes["se"], [0, *[np.nan] * 4])
    reasons = ["Left out 1 row", "constant", "too few rows (0)", "too few rows (1)", "no standard"]
    assert all(reason in note for reason, note in zip(reasons, slopes["note"], strict=True))


def test_labels_come_back_as_they_were_given():
    labels = {"day": [dt.date(2024, 1, 2)], "id": [2**60 + 1], "on": [True], "size": [0.5]}
    table = pl.DataFrame(labels).join(pl.DataFrame({"y": [1, 2]}), how="cross")
    assert (
        hl.fit_by("y ~ 1", table, by=list(labels))[list(labels)].to_dict(as_series=False) == labels
    )


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_change_nothing(unit):
    table = {"g": [1] * 3, "x": np.array([0, 1, 3]) * unit, "y": [1, 2, 5]}
    assert hl.fit_by("y ~ x", table, by="g")["coef"][1] * unit == pytest.approx(19 / 14)


def test_the_command_prints_a_row_for_each_group_and_term(table, tmp_path, capsys):
    table.write_csv(path := tmp_path / "t.csv")
    assert main(["fit", str(path), "y ~ year", "--by", "f", "--format", "csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 3 * 2
    assert main(["fit", str(path), "y ~ year", "--by", "f", "--loss", "absolute"]) == 2


def test_groups_that_differ_only_in_letter_case_get_a_warning():
    table = {"g": ["Nice", "NICE"] * 3, "x": range(6), "y": [1, 3, 2, 5, 4, 9]}
    with pytest.warns(hl.HatlineWarning, match='"NICE" and "Nice"'):
        assert hl.fit_by("y ~ x", table, by="g").height == 4


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ 0 + x"])
def test_a_column_whose_squares_underflow_is_not_taken_for_a_constant(formula):
    table = {"g": [1] * 3, "x": [0, -1e-200, 1e-200], "y": [1, 2, 5]}
    assert hl.fit_by(formula, table, by="g")["coef"][-1] == pytest.approx(1.5e200)


def test_a_group_with_a_constant_column_loses_only_that_term(table):
    table = table.with_columns(year=pl.when(k=2).then(2001).otherwise("year"))
    result = hl.fit_by("y ~ year + x", table, by="k").filter(k=2)
    alone = hl.fit("y ~ x", table.filter(k=2))
    np.testing.assert_allclose(result["coef"], np.insert(alone.coef, 1, np.nan), rtol=1e-9)
    np.testing.assert_allclose(result["se"], np.insert(alone.se, 1, np.nan), rtol=1e-9)
    assert '"year" is constant' in result["note"][0]


@pytest.mark.parametrize("options", [{"cov": "HC3"}, {"cov": "HAC"}, {"cluster": ["f", "year"]}])
@pytest.mark.parametrize("held", [grouped.HELD_CELLS, 280], ids=["together", "in turns"])
def test_each_group_gets_the_errors_that_it_would_get_alone(table, options, held, monkeypatch):
    monkeypatch.setattr(grouped, "HELD_CELLS", held)
    result = hl.fit_by("y ~ x + I(w^2)", table, by="k", weights="w", **options)
    for k in range(6):
        alone = hl.fit("y ~ x + I(w^2)", table.filter(k=k), weights="w", **options)
        np.testing.assert_allclose(
            result.filter(k=k)["se", "p"].to_numpy().T, [alone.se, alone.p], 1e-8
        )
