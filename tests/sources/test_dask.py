import json
import os
import signal
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import hatline as hl
from hatline.cli.main import main

FORMULA, CUTS = "y ~ x + poly(t, 2) + g", [0, 700, 700, 1500, 3000]
OPTIONS = [
    {},
    *({"cov": f"HC{k}"} for k in range(4)),
    {"cov": "HAC", "lags": 3},
    {"cluster": "firm"},
    {"cluster": ["firm", "t"]},
    {"loss": "absolute"},
    {"quantile": 0.8},
    {"solver": "descent"},
    {"loss": "huber"},
    {"lasso": "cv"},
    {"ridge": [0.1, 10], "folds": "firm", "nonnegative": True},
]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((3000, 3)), columns=["x", "w", "y"])
    table["t"], table["firm"] = random.integers(1990, 2020, 3000), random.integers(40, size=3000)
    table["g"] = ["c"] * 700 + ["b", "d"] * 400 + ["a", "b", "c"] * 500
    table.loc[::97, "x"] = np.nan
    return table


@pytest.fixture(scope="module")
def parts(table):
    return [table[start:stop] for start, stop in pairwise(CUTS)]


@pytest.fixture(scope="module")
def folder(parts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for number, part in enumerate(parts):
        part.to_csv(folder / f"{number}.csv", index=False)
        part.to_parquet(folder / f"{number}.parquet", index=False)
    return folder


def dask_frame(parts, load=lambda part: part):
    return dd.from_delayed([dask.delayed(load)(part) for part in parts], meta=parts[0][:0])


def assert_alike(fit, expected):
    assert (fit.terms, fit.nobs) == (expected.terms, expected.nobs)
    np.testing.assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], rtol=1e-10)
    if "Cross-validation" in str(expected.notes):
        np.testing.assert_allclose(fit.penalty_path, expected.penalty_path, rtol=1e-10)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_memory_files_and_cluster_agree(client, table, parts, folder, options):
    expected = hl.fit(FORMULA, table, weights="w", **options)
    for source in (str(folder / "*.csv"), dask_frame(parts)):
        assert_alike(hl.fit(FORMULA, source, weights="w", **options), expected)


def test_row_results_keep_their_order(client, table, parts):
    fit, expected = hl.fit(FORMULA, dask_frame(parts)), hl.fit(FORMULA, table)
    np.testing.assert_allclose(fit.augment(), expected.augment(), rtol=1e-8)
    np.testing.assert_allclose(fit.checks()["p"], expected.checks()["p"], rtol=1e-8)
    new = dask_frame([part.dropna() for part in parts])
    np.testing.assert_allclose(fit.predict(new), expected.predict(table.dropna()))


@pytest.mark.parametrize("scheduler", [None, "threads"])
def test_arrays_may_be_cut_in_any_way(client, table, scheduler):
    X, y, w = table[["x", "t"]].to_numpy(), table["y"].to_numpy(), table["w"].to_numpy()
    with dask.config.set({"scheduler": scheduler} if scheduler else {}):
        fit = hl.fit(da.from_array(X, (800, 1)), da.from_array(y, 1100), weights=w)
    assert_alike(fit, hl.fit(X, y, weights=w))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_reads_files_on_the_workers(client, table, folder, suffix, capsys):
    command = [
        "fit",
        str(folder / f"*.{suffix}"),
        FORMULA,
        "--loss",
        "absolute",
        "--format",
        "json",
    ]
    assert main([*command, "--scheduler", client.scheduler.address]) == 0
    terms = pd.DataFrame(json.loads(capsys.readouterr().out)["terms"])
    np.testing.assert_allclose(terms["coef"], hl.fit(FORMULA, table, loss="absolute").coef, 1e-10)


def test_a_frame_may_be_x(client, table, parts):
    frame, names = dask_frame(parts), ["x", "t"]
    fit = hl.fit(frame[names], frame["y"], weights=frame["w"], cluster=frame["firm"])
    assert_alike(fit, hl.fit(table[names], table["y"], weights=table["w"], cluster=table["firm"]))
    np.testing.assert_allclose(fit.predict(frame[names].dropna()), fit.fitted[table["x"].notna()])


@pytest.mark.parametrize("known", [True, False])
def test_partitions_may_hold_dates_and_categoricals(client, table, known):
    table = table.assign(day=pd.to_datetime(table["t"] * 5, unit="D"))
    table["g"] = table["g"].astype(pd.CategoricalDtype([*"dzcab"]) if known else str)
    frame = dd.from_pandas(table, npartitions=5)
    frame = frame if known else frame.astype({"g": "category"})
    assert_alike(hl.fit("y ~ day + g", frame), hl.fit("y ~ day + g", table))


@pytest.mark.parametrize("late", ["2.5", "9007199254740993", "oops"])
@pytest.mark.parametrize("start", ["1", "NA"])
def test_a_later_file_may_change_a_columns_type(client, tmp_path, start, late):
    rows = [f"{k % 7},{k % 5}\n" for k in range(3000)]
    (tmp_path / "1.csv").write_text("x,y\n" + f"{start},2\n" * 3000)
    (tmp_path / "2.csv").write_text("x,y\n" + "".join(rows) + f"{late},3\n")
    if late == "oops":
        with pytest.raises(hl.HatlineError, match=r"2\.csv, line 3002"):
            hl.fit("y ~ x", tmp_path, scheduler=client.scheduler.address)
    else:
        fit = hl.fit("y ~ x", tmp_path, scheduler=client.scheduler.address)
        assert_alike(fit, hl.fit("y ~ x", tmp_path))


def test_a_column_may_be_empty_until_a_later_file_gives_it_levels(client, tmp_path):
    (tmp_path / "1.csv").write_text("g,y\n" + ",2\n" * 3000)
    (tmp_path / "2.csv").write_text("g,y\n" + "".join(f"{'ab'[k % 2]},{k}\n" for k in range(9)))
    fit = hl.fit("y ~ g", tmp_path, scheduler=client.scheduler.address)
    assert_alike(fit, hl.fit("y ~ g", tmp_path / "2.csv"))


def test_a_fault_is_placed_in_its_partition_or_file(client, parts, tmp_path):
    bad = [parts[0], parts[2].assign(y=np.where(np.arange(800) == 4, np.inf, 1.0))]
    with pytest.raises(hl.HatlineError, match="Partition 2, row 5"):
        hl.fit("y ~ x", dask_frame(bad))
    for number, part in enumerate(bad):
        part.to_csv(tmp_path / f"{number}.csv", index=False)
    with pytest.raises(hl.HatlineError, match=r"1\.csv, line 6"):
        hl.fit("y ~ x", tmp_path, scheduler=client.scheduler.address)


def test_a_worker_may_be_killed_during_the_fit(client, table, parts, tmp_path):
    mark, tests = tmp_path / "killed", os.getpid()

    def load(part):
        if len(part) == 1500 and os.getpid() != tests and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    fit = hl.fit(FORMULA, dask_frame(parts, load), cov="HC3")
    assert mark.exists()
    assert_alike(fit, hl.fit(FORMULA, table, cov="HC3"))
