"""A later pass is refused unless it sees the same rows, and where that matters, the same order."""

import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from threadpoolctl import threadpool_limits

import hatline as hl
from hatline.linalg import kernels
from hatline.linalg.checksums import row_checksums
from hatline.linalg.rows.tables import with_checksum
from hatline.sources import lazy

COUNT = 64
FORMULA = "y ~ x + log(z) + g"


def generated():
    random = np.random.default_rng(0)
    x, z, w, noise = random.uniform(1, 2, (4, COUNT))
    x[5] = 1e15
    g, big = random.choice(["a", "b", "c"], COUNT), 2**60 + random.integers(2**50, size=COUNT)
    return {"x": x, "z": z, "w": w, "g": g, "big": big, "y": np.arange(COUNT) + noise}


def nudge(column):
    column[-1] = np.nextafter(column[-1], 0)


def shuffle(*columns):
    for column in columns:
        np.random.default_rng(0).shuffle(column)


EDITS = {
    "the last bit of x, beside an outlier": lambda t: nudge(t["x"]),
    "the last bit of a transformed column": lambda t: nudge(t["z"]),
    "the last bit of a weight": lambda t: nudge(t["w"]),
    "the last bit of a long integer": lambda t: np.put(t["big"], 3, t["big"][3] + 1),
    "a label": lambda t: np.put(t["g"], 0, "b" if t["g"][0] == "a" else "a"),
    "every sign": lambda t: np.negative(t["y"], out=t["y"]),
    "the order of one column": lambda t: shuffle(t["y"]),
}


@pytest.fixture(params=["small", "compiled", "large without kernels"])
def route(request, block_rows, monkeypatch):
    block_rows(None if request.param == "small" else 27)
    if request.param == "large without kernels":
        monkeypatch.setattr(kernels, "usable", lambda: False)


@pytest.mark.parametrize("edit", [*EDITS, "the order of the rows"])
def test_any_edit_in_memory_is_noticed(route, edit):
    fit = hl.fit(FORMULA + " + big", table := generated(), weights="w")
    assert np.isfinite(fit.residuals).all()
    EDITS.get(edit, lambda t: shuffle(*t.values()))(table)
    for request in (fit.checks, fit.augment, lambda: fit.residuals):
        with pytest.raises(hl.HatlineError, match="changed"):
            request()


@pytest.mark.parametrize("make", [np.array, np.asfortranarray, np.float32, sparse.csr_array])
def test_an_edit_to_a_matrix_is_noticed(route, make):
    table = generated()
    X = make(np.c_[table["z"], table["w"]])
    fit = hl.fit(X, table["y"], cov="HC3")
    X[30, 1] *= 1.000001
    with pytest.raises(hl.HatlineError, match="changed"):
        fit.checks()


def test_weights_beside_a_table_are_those_of_the_fit(tmp_path):
    table, weights = generated(), np.ones(COUNT)
    pl.DataFrame(table).write_csv(path := tmp_path / "table.csv")
    in_memory, in_file = (hl.fit("y ~ z", each, weights=weights) for each in (table, path))
    expected, weights[0] = in_file.augment(), 2
    assert in_file.augment().equals(expected)
    with pytest.raises(hl.HatlineError, match="changed"):
        in_memory.augment()


def test_no_two_arrangements_of_a_plain_column_share_a_checksum():
    """Two ones among zeros: a checksum that is linear in the place would confuse many."""
    units = 2 * np.eye(300)
    columns = [units[i] + units[j] for i in range(0, 300, 3) for j in range(i)]
    assert len({with_checksum(int, [column], 0)[1] for column in columns}) == len(columns)


@pytest.mark.parametrize("gap", [1.0, np.nan])
def test_passes_in_blocks_of_different_lengths_agree_and_gaps_cost_little_memory(gap):
    X = np.random.default_rng(0).random((1_500_000, 11))
    X[-1, 1] = gap
    with threadpool_limits(1):
        hl.fit(X[:100_000, 1:], X[:100_000, 0])
        tracemalloc.start()
        fit = hl.fit(X[:, 1:], X[:, 0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 3 and fit.nobs == len(X) - np.isnan(gap)
    assert np.nansum(fit.residuals**2) == pytest.approx(fit.objective, 1e-10)
    X[[0, 750_000]] = X[[750_000, 0]]
    with pytest.raises(hl.HatlineError, match="changed"):
        _ = fit.residuals


def test_a_row_has_one_hash_in_large_and_small_blocks():
    x, z = np.random.default_rng(0).normal(size=(2, 700))
    x[:3], z = [np.nan, -0.0, np.inf], z.astype(np.float32)
    small = row_checksums({0: x, 2: z}, 700, large=False)
    assert small == row_checksums({0: x, 1: np.zeros(700), 2: z}, 700, large=True)


@pytest.fixture(params=["Polars", "Dask"])
def recomputed(request, monkeypatch):
    """A function that makes a query, whose table has one more `change` on each later run."""
    monkeypatch.setattr(lazy, "BLOCK_CELLS", 100)

    def query(change):
        table = generated()

        def run(*_):
            result = {name: column.copy() for name, column in table.items()}
            change(table)
            return result

        if request.param == "Polars":
            frame = pl.LazyFrame(table)
            return frame.map_batches(lambda _: pl.DataFrame(run()))
        part = dask.delayed(lambda: pd.DataFrame(run()), pure=False)()
        return dd.from_delayed([part], meta=pd.DataFrame(table)[:0])

    with dask.config.set(scheduler="synchronous"):
        yield query


@pytest.mark.parametrize("edit", EDITS)
def test_a_query_that_gives_other_rows_is_refused(recomputed, edit):
    with pytest.raises(hl.HatlineError, match="changed"):
        hl.fit(FORMULA + " + big", recomputed(EDITS[edit]), weights="w", cov="HC1")


def test_a_query_in_no_fixed_order_gives_what_does_not_depend_on_order(recomputed):
    query, formula = recomputed(lambda table: shuffle(*table.values())), "y ~ z + g"
    fit = hl.fit(formula, query, cov="HC3")
    assert_allclose(fit.se, hl.fit(formula, generated(), cov="HC3").se, 1e-10)
    for request in (
        fit.checks,
        lambda: fit.residuals,
        lambda: hl.fit(formula, query, cov="HAC"),
        lambda: hl.fit(formula, query, ridge="cv"),
    ):
        with pytest.raises(hl.HatlineError, match="another order"):
            request()


def test_a_dask_array_that_is_drawn_anew_is_refused():
    X = da.zeros((COUNT, 2), chunks=(32, 2)).map_blocks(lambda part: np.random.rand(*part.shape))
    with pytest.raises(hl.HatlineError, match="changed"):
        hl.fit(X, generated()["y"], cov="HC3")


def test_a_short_query_is_summed_as_it_first_ran():
    table, runs = generated(), []

    def rounded_anew(frame):
        runs.append(1)
        return frame.with_columns(pl.col("y") * (1 + len(runs) * 2.0**-52))

    fit = hl.fit("y ~ z", pl.LazyFrame(table).map_batches(rounded_anew), cov="HC3")
    assert_allclose(fit.se, hl.fit("y ~ z", table, cov="HC3").se, 1e-12)
    with pytest.raises(hl.HatlineError, match="collect"):
        _ = fit.residuals
