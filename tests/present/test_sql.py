"""The SQL, run in DuckDB and SQLite, gives what `predict` gives."""

import datetime as dt
import sqlite3
import warnings

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.cli.main import main

HOSTILE = 'a "b"; DROP TABLE data; -- {0}'
LEVELS = ["Lyon", "O'Brien", '"); --', "lyon 東京\n"]


def table_of(seed, size):
    random = np.random.default_rng(seed)
    seconds = random.integers(-3e9, 5e9, size).astype("M8[s]").astype("M8[us]")
    columns = {
        "x": random.uniform(1, 9, size),
        HOSTILE: random.normal(size=size),
        "k": random.integers(-2, 3, size),
        "id": random.integers(0, 3, size) + 2**60,
        "g": random.choice(LEVELS, size),
        "flag": random.random(size) < 0.5,
        "moment": seconds,
        "day": np.datetime64("2020-02-27") + random.integers(0, 5, size),
    }
    return pl.DataFrame(columns).with_columns(twice=2 * pl.col("x"), y=random.normal(size=size))


TABLE, NEW = table_of(1, 400), table_of(2, 40)
for row, name in enumerate(NEW.columns):
    NEW[row, name] = None
for row, (name, value) in enumerate(
    [("g", "unseen"), ("g", "LYON"), ("k", 7), ("x", 0.0), ("x", -2.0), ("x", 12.0), ("x", 4.0)], 20
):
    NEW[row, name] = value
NEW[30, HOSTILE], NEW[31, "day"] = float("nan"), dt.date(1999, 1, 1)


@pytest.fixture(scope="module")
def databases():
    duck, lite = duckdb.connect(), sqlite3.connect(":memory:")
    duck.register("data", NEW.to_arrow())
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in NEW.columns)
    lite.execute(f"CREATE TABLE data ({names})")
    rows = ([str(v) if isinstance(v, dt.date) else v for v in row] for row in NEW.iter_rows())
    lite.executemany(f"INSERT INTO data VALUES ({', '.join('?' * NEW.width)})", rows)
    yield duck, lite
    lite.close()


def check(databases, formula, **options):
    with warnings.catch_warnings(action="ignore", category=hl.HatlineWarning):
        fit = hl.fit(formula, TABLE, **options)
        expected = fit.predict(NEW).reshape(len(NEW), -1)
    assert np.isfinite(expected).mean() > 0.5
    for database in databases:
        rows = [row[NEW.width :] for row in database.execute(hl.export(fit, "sql")).fetchall()]
        assert [None in row for row in rows] == np.isnan(expected).any(axis=1).tolist()
        assert_allclose(np.array(rows, float), expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize(
    "side",
    [
        "1",
        f"x * g + `{HOSTILE}` + flag",
        "0 + g:C(k) + C(id)",
        "log(x) + sqrt(x) + log2(x):k + log10(x):flag + log1p(x):g",
        "I(k / x) + I(x^0.5) + I(-x^-2) + I(k^3) + I(k / 2) + offset(exp(x / 9))",
        "sin(pi * x) + cos(x) + tan(x / 9) + asinh(x)",
        "abs(k) + floor(x) + pmin(x, 4, k) + pmax(x, 4)",
        f"""I(x > 4 & !flag | g == "O'Brien") + I(k %in% c(1, 2)) + I(id == {2**60 + 1})""",
        "poly(x, 12) + scale(k) + I(center(x) * k)",
        "poly(x, 3, raw=True):g + poly(x, 2):poly(k, 2)",
        "ns(x, df=4) * flag + bs(twice, df=6)",
        "cut(x, c(0, 4, 6, 10)) + C(floor(twice / 5)) + i(k, x, ref=0)",
        "cut(x, c(-Inf, 2, 4, Inf), right=False):k",
        "moment + C(day) + weekday(moment) + month(moment) + hour(moment)",
        'year(moment) + I(day >= "2020-03-01") + ns(moment, df=3)',
        "x + twice + g",
    ],
)
def test_every_kind_of_term_matches_predict_with_unseen_levels_and_gaps(databases, side):
    check(databases, f"y ~ {side}")


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g + k", {"lasso": 0.05}),
        ("y ~ x + g", {"loss": "huber", "weights": "twice"}),
        ("y ~ x + g", {"quantile": [0.1, 0.9]}),
        ("cbind(y, k) ~ x + g", {}),
        ("y ~ x | g + k:flag + day + month(moment)", {}),
        ("y ~ x + twice + k + I(k + x) | k + I(k > 0):g", {}),
        ("y ~ 1 | I(k > 0):g + I(k > 0):id", {}),
        ("cbind(y, k) ~ flag | g | x ~ moment", {}),
    ],
)
def test_every_kind_of_fit_matches_predict(databases, formula, options):
    check(databases, formula, **options)


def test_levels_that_no_fitted_rows_connect_are_not_predicted():
    table = {"a": [1, 1, 2, 2, 3, 3] * 2, "b": [1, 2, 1, 2, 3, 3] * 2, "y": np.arange(12.0) ** 2}
    fit = hl.fit("y ~ 1 | a + b", table)
    rows = duckdb.sql("WITH data(a, b) AS (VALUES (1, 2), (1, 3)) " + hl.export(fit, "sql"))
    assert [row[-1] for row in rows.fetchall()] == [pytest.approx(fit.fitted[1]), None]


def test_more_terms_than_a_database_allows_in_one_sum_are_bracketed():
    X = np.random.default_rng(3).normal(size=(8, 1100))
    fit = hl.fit(X, X[:, 0], ridge=1)
    database = sqlite3.connect(":memory:")
    cells = ", ".join(f"{value} AS x{j}" for j, value in enumerate(X[0], 1))
    database.execute(f'CREATE TABLE "my rows" AS SELECT {cells}')
    found = database.execute(hl.export(fit, "sql", table="main.my rows")).fetchone()[-1]
    assert found == pytest.approx(fit.predict(X[:1])[0])


def test_sqlite_takes_neither_a_word_for_zero_nor_a_missing_column_for_text(tmp_path, capsys):
    (tmp_path / "d.csv").write_text("x,y\n0,1\n1,3\n2,5\n")
    assert main(["fit", str(tmp_path / "d.csv"), "--format", "sql", "--table", "new"]) == 0
    query, database = capsys.readouterr().out, sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE new (x TEXT); INSERT INTO new VALUES (''), ('NA'), ('0')")
    assert [fit for _, fit in database.execute(query)] == [None, None, 1]
    database.execute("ALTER TABLE new RENAME x TO z")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(query)


def test_terms_that_cancel_beyond_float64_are_refused():
    table = TABLE.with_columns(year=pl.col("x") + 2000)
    with pytest.warns(hl.HatlineWarning), pytest.raises(hl.HatlineError, match="to rounding"):
        hl.export(hl.fit("y ~ poly(year, 5, raw=True)", table), "sql")
