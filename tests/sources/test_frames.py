"""However a table is held, it gives the fit of its plain floats and labels."""

import copy
import datetime as dt
import os
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.sources import arrow_columns

Y = [2.0, 7.0, 1.0, 8.0, 2.5, 8.5, 1.5, 9.0, 4.0, 5.0]
WHOLE = [3, 1, None, 10, 5, 9, 2, 6, 5, 3]
TEXT = ["mid", "low", None, "top", "low", "top", "mid", "mid", "top", "low"]
ORDER = ["top", "unused", "low", "mid"]
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def each(convert, values=WHOLE):
    return [None if value is None else convert(value) for value in values]


def in_each_library(values):
    return {"list": values, "polars": pl.Series(values), "arrow": pa.array(values)} | {
        "pandas": pd.Series(values),
        "pandas on arrow": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    }


def cases(**kinds):
    params = [
        pytest.param(c, id=f"{kind} {way}") for kind in kinds for way, c in kinds[kind].items()
    ]
    return pytest.mark.parametrize("column", params)


def fitted_on(column):
    """The fit, once it has been seen to predict its own rows."""
    fit = hl.fit("y ~ x", {"y": Y, "x": column})
    with pytest.warns(hl.HatlineWarning, match='"x" is missing'):
        assert_allclose(fit.predict({"x": column}), fit.fitted)
    return fit


def least_squares(*columns):
    X = np.delete(np.array([np.ones(len(Y)), *columns], dtype=float).T, 2, axis=0)
    return np.linalg.lstsq(X, np.delete(Y, 2))[0]


def assert_is_factor(column, values, levels):
    fit = fitted_on(column)
    assert fit.terms[1:] == [f"x[T.{level}]" for level in levels[1:]]
    dummies = [[value == level for value in values] for level in levels[1:]]
    assert_allclose(fit.coef, least_squares(*dummies))


TIMES = each(lambda days: EPOCH + dt.timedelta(days))
DAYS = np.array(each(dt.datetime.date, TIMES), "M8[D]")


@cases(
    whole=in_each_library(WHOLE),
    floats=in_each_library(each(float)),
    decimals=in_each_library(each(lambda value: Decimal(f"{value}.00"))),
    dates=in_each_library(each(dt.datetime.date, TIMES)),
    zoned=in_each_library(each(lambda t: t.astimezone(dt.timezone(dt.timedelta(hours=9))), TIMES)),
    durations=in_each_library(each(dt.timedelta)),
    pandas={t: pd.Series(WHOLE, dtype=t) for t in ["Int8", "UInt64", "Float32", "Sparse[float]"]},
    polars={t: pl.Series(WHOLE).cast(t) for t in [pl.UInt8, pl.Float16, pl.Int128, pl.UInt128]},
    numpy={t: DAYS.astype(t) for t in ["M8[D]", "M8[ns]", "M8[12h]", ">M8[s]"]},
    other={
        "masked": np.ma.masked_invalid(np.array(WHOLE, float)),
        "fractions": each(Fraction),
        "NumPy durations": each(lambda days: np.timedelta64(24 * days, "h")),
        "picoseconds": np.array(each(dt.timedelta), "m8[us]").astype("m8[ns]").astype("m8[ps]"),
        "periods": pd.Series(DAYS).dt.to_period("D"),
        "sparse dates": pd.arrays.SparseArray(DAYS.astype("M8[ns]")),
        "decimal256": pa.array(each(Decimal), pa.decimal256(50, 2)),
        "chunks": pa.chunked_array([WHOLE[:4], WHOLE[4:]]),
    },
)
def test_numbers_dates_and_durations_give_the_fit_of_floats(column):
    assert_allclose(fitted_on(column).coef, least_squares(WHOLE), rtol=1e-12)


LONG = each(lambda value: 2**60 + 100_001 * value)


@cases(
    decimals=in_each_library(each(Decimal, LONG)),
    whole={t: pl.Series(LONG, dtype=t) for t in [pl.Int64, pl.Int128]},
    other={"list": LONG, "pandas": pd.Series(LONG, dtype="Int64")},
)
def test_numbers_too_long_for_a_float_are_not_rounded(column):
    assert_allclose(fitted_on(column).coef["x"] * 100_001, least_squares(WHOLE)[1], rtol=1e-10)


@cases(
    text=in_each_library(TEXT),
    other={
        "objects": pd.Series(TEXT, dtype=object),
        "NaN for missing": [value or np.nan for value in TEXT],
        "pandas strings": pd.Series(TEXT, dtype="string[python]"),
        "polars categorical": pl.Series(TEXT, dtype=pl.Categorical),
        "arrow dictionary": pa.array(TEXT).dictionary_encode(),
    },
)
def test_text_is_a_factor_in_sorted_order(column):
    assert_is_factor(column, TEXT, ["low", "mid", "top"])


@cases(
    categories={
        "pandas": pd.Categorical(TEXT, ORDER),
        "polars": pl.Series(TEXT, dtype=pl.Enum(ORDER)),
        "arrow": pa.array(pd.Categorical(TEXT, ORDER, ordered=True)),
    }
)
def test_a_categorical_keeps_its_own_order(column):
    assert_is_factor(column, TEXT, ["top", "low", "mid"])


@pytest.mark.parametrize("hold", [pd.Series, pa.array])
@pytest.mark.parametrize(("levels", "ordered"), [([2, 4, 10], False), ([10, 2, 4], True)])
def test_a_categorical_of_numbers_is_a_factor(hold, levels, ordered):
    values = each({"low": 2, "mid": 4, "top": 10}.get, TEXT)
    assert_is_factor(hold(pd.Categorical(values, levels, ordered)), values, levels)


TRUTHS = each(lambda value: value > 4)


@cases(truths=in_each_library(TRUTHS), pandas={"nullable": pd.Series(TRUTHS, dtype="boolean")})
def test_truth_values_are_a_factor(column):
    assert_is_factor(column, TRUTHS, [False, True])


def test_the_notes_say_how_dates_are_counted_and_new_dates_may_be_text():
    fit = fitted_on(DAYS)
    assert any("days since 1970-01-01" in note for note in fit.notes)
    assert_allclose(fit.predict({"x": ["1970-01-11"]}), least_squares(WHOLE) @ [1, 10])


TABLE = {"y": Y, "x": each(float), "g": TEXT}
HOLDERS = {
    "dict": copy.deepcopy,
    "records": lambda table: pl.DataFrame(table).to_dicts(),
    "pandas": lambda table: pd.DataFrame(table, index=list("abcdefghij")),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_tables_come_back_as_pandas_for_pandas_and_otherwise_as_polars(holder):
    fit = hl.fit("y ~ x", HOLDERS[holder](TABLE))
    kind = pd.DataFrame if holder == "pandas" else pl.DataFrame
    assert type(fit.tidy()) is type(fit.glance()) is kind
    assert_allclose(fit.tidy()["coef"], least_squares(WHOLE))


@pytest.mark.parametrize("holder", HOLDERS)
def test_the_callers_table_is_unchanged(holder):
    table, twin = HOLDERS[holder](TABLE), HOLDERS[holder](TABLE)
    assert len(hl.fit("log(y) ~ center(x) + g", table, weights="x").residuals) == len(Y)
    assert table.equals(twin) if hasattr(table, "equals") else table == twin


@pytest.mark.parametrize(
    "formula", ["y ~ x", "y ~ scale(x) + poly(y * x, 2) + C(x > 4) + offset(x)"]
)
def test_read_only_arrays_can_be_fitted(formula):
    table = {"y": np.array(Y), "x": np.array(WHOLE, float)}
    for column in table.values():
        column.flags.writeable = False
    assert np.isnan(hl.fit(formula, table).residuals).sum() == 1


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (WHOLE[1:], '"x" has 9 rows, but "y" has 10'),
        ([*WHOLE[:-1], "n.a."], 'Row 10: column "x" holds "n.a.", but its other cells are numbers'),
        ([*WHOLE[:-1], np.inf], 'Row 10: column "x" is infinite'),
        ([*WHOLE[:-1], 10**400], 'Row 10: column "x" is infinite'),
        ([None] * 10, "no usable rows"),
        (np.ones(10) * 1j, "complex128"),
        (pl.Series([[1]] * 10), 'Column "x" holds large_list'),
        (pa.array([pa.MonthDayNano([1, 1, 1])] * 10), "month_day_nano_interval"),
        (3.0, "a single float"),
    ],
)
def test_a_column_that_cannot_be_used_is_refused(column, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit("y ~ x", {"y": Y, "x": column})


@pytest.mark.parametrize("most_held", [2**30, 0])
def test_a_stream_that_gives_its_rows_once_serves_every_pass(monkeypatch, most_held):
    monkeypatch.setattr(arrow_columns, "_MOST_BYTES_HELD", most_held)
    table = pa.table({"y": [1, 4, 2, 8, 5, 7.5], "x": range(6), "g": list("ababab")})

    class Query:
        __arrow_c_stream__ = table.to_reader(max_chunksize=2).__arrow_c_stream__

    expected = hl.fit("y ~ x + g", table, cov="HC3").se
    np.testing.assert_array_equal(hl.fit("y ~ x + g", Query(), cov="HC3").se, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_fit_the_frames_that_its_parent_has_fitted():
    program = """if True:
        import datetime as dt, os, signal, hatline, polars as pl, pyarrow as pa
        columns = {
            "y": [1, 4, 2, 8, 5, 7, 3, 9, 4], "g": list("abaabbaab"), "k": [None, *range(8)],
            "day": [dt.datetime(2024, 1, day) for day in (1, 5, 2, 9, 4, 4, 7, 3, 8)],
            "ok": [True, False, False] * 3,
        }
        tables = [pl.DataFrame(columns), pa.table(columns)]
        pl.DataFrame(columns).group_by("g").len()
        before = [list(hatline.fit("y ~ .", table).coef) for table in tables]
        if not (child := os.fork()):
            signal.alarm(20)
            os._exit([list(hatline.fit("y ~ .", table).coef) for table in tables] != before)
        print(os.waitpid(child, 0)[1])
    """
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stdout == b"0\n"
