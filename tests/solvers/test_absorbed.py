"""Absorbed effects give the fit that dense dummies give."""

import dask.dataframe as dd
import exact
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dummies import assert_same_slopes, dense, panel, without_singletons

import hatline as hl
from hatline.linalg.levels import crossings, network, rank, system
from hatline.passes.absorbed import sums
from hatline.sources.source import Source

THREE = "y ~ x + z | worker + firm + year"
KINDS = ["unbalanced", "disconnected", "chain", "sticky"]


@pytest.fixture(params=["inverse", "gradients", "kernels", "factor"])
def route(request, monkeypatch):
    """Small panels by each of the ways that large ones go."""
    if request.param != "inverse":
        monkeypatch.setattr(system, "DENSE_LEVELS", 5)
    if request.param == "kernels":
        for module in (crossings, network, sums):
            monkeypatch.setattr(module, "COMPILED_PAIRS", 1)
    if request.param == "factor":
        monkeypatch.setattr(network, "TRIAL_GAIN", 0.0)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("kind", KINDS)
def test_slopes_errors_and_figures_are_those_of_dummies(kind, weights, route):
    table = panel(kind)
    fit, expected = (f(THREE, table, weights=weights, cov="HC1") for f in (hl.fit, dense))
    assert_same_slopes(fit, expected)
    for figure in ("r2", "adj_r2", "sigma", "loglik", "aic"):
        assert getattr(fit, figure) == pytest.approx(getattr(expected, figure), rel=1e-10)
    used = without_singletons(table, ["worker", "firm", "year"]).index
    assert list(np.flatnonzero(np.isfinite(fit.residuals))) == list(used)
    np.testing.assert_allclose(fit.fitted[used], expected.fitted, atol=1e-10)
    alone = dense("y ~ 1 | worker + firm + year", table, weights=weights)
    assert fit.within_r2 == pytest.approx(1 - expected.objective / alone.objective, rel=1e-10)


@pytest.mark.parametrize(
    "factors",
    [
        "worker",
        "year + worker",
        "firm + copy + year",
        "group + worker + firm",
        "worker + group:year + year",
        "worker + firm + group:year",
        "worker + year + age",
        "group:year + group:half + year:half",
    ],
)
def test_nested_duplicated_and_dependent_factors_have_their_exact_rank(factors, route):
    table = panel("sticky", seed=1).eval("age = year + group").eval("half = firm % 4")
    formula = f"y ~ x + z | {factors}"
    fit = hl.fit(formula, table)
    assert_same_slopes(fit, dense(formula, table))
    assert "bound" not in str(fit.notes)


def test_a_rank_that_is_only_a_bound_is_said_to_be(monkeypatch):
    monkeypatch.setattr(rank, "TRIAL_CELLS", 0)
    a, b, c = np.indices((9, 9, 9)).reshape(3, -1)
    x, y = np.random.default_rng(0).normal(size=(2, 729))
    table = pd.DataFrame({"a": a, "b": b, "c": c, "x": x, "y": y})
    fit = hl.fit("y ~ x | a:b + b:c + a:c", table)
    assert fit.df_resid <= 8**3 - 1
    assert fit.df_resid == 8**3 - 1 or "lower bound" in str(fit.notes)


@pytest.mark.parametrize("size", [1e3, 1e6])
@pytest.mark.parametrize("kind", ["unbalanced", "chain"])
def test_effects_a_million_times_the_noise_leave_ten_digits(kind, size, route):
    table = without_singletons(panel(kind, workers=20, firms=7, size=size), ["worker", "firm"])
    dummies = pd.get_dummies(table[["worker", "firm"]].astype(str), drop_first=True).T.values
    columns = [np.ones(len(table)), *dummies * 1.0, table.x, table.z]
    truth = exact.least_squares(columns, table.y, table.w)
    truth.coef, truth.se = truth.coef[-2:], truth.se[-2:]
    fit = hl.fit("y ~ x + z | worker + firm", table, weights="w")
    assert max(truth.errors(fit.coef, fit.se)) < 1e-10
    assert_same_slopes(*(f(THREE, table, cov="HC0") for f in (hl.fit, dense)))


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(x=t.x + 1e9, y=t.y - 1e8),
        lambda t: t.assign(x=t.x * 1e-150, y=t.y * 1e120, w=t.w * 1e-60),
        lambda t: t.assign(z=t.x + 1e-6 * t.z),
        lambda t: t.assign(y=t.x + t.worker + 1e-9 * t.y),
        lambda t: t.assign(w=t.w**8),
        lambda t: t.assign(x=t.x.astype("float32")),
    ],
    ids=["offsets", "units", "near dependence", "near perfection", "uneven weights", "float32"],
)
def test_awkward_columns_leave_ten_digits(change, route):
    table = change(panel("sticky"))
    assert_same_slopes(*(f(THREE, table, weights="w", cov="HC0") for f in (hl.fit, dense)))


def test_a_long_chain_of_firms_is_solved_to_ten_digits():
    """Each worker links two neighbours, so differences within workers and firms are the oracle."""
    random, firms = np.random.default_rng(0), 3000
    worker = np.repeat(np.arange(firms), 4)
    firm = worker + np.tile([0, 0, 1, 1], firms)
    x, y = random.normal(size=(2, 4 * firms)) + np.cumsum(random.normal(size=firms + 1))[firm]
    fit = hl.fit("y ~ x | worker + firm", {"worker": worker, "firm": firm, "x": x, "y": y})
    assert_same_slopes(fit, hl.fit("y ~ x | cell", {"cell": worker + firm, "x": x, "y": y}))


def test_effects_that_do_not_converge_are_refused(monkeypatch):
    monkeypatch.setattr(network, "MOST_STEPS", 1)
    with pytest.raises(hl.HatlineError, match="did not converge"):
        hl.fit("y ~ x | worker + firm", panel("chain", workers=800, firms=400, years=9))


@pytest.mark.parametrize("options", [{"cov": "HC2"}, {"cov": "HC3"}, {"cov": "HAC", "lags": 2}])
def test_covariances_that_need_leverage_or_order_are_those_of_dummies(options, route):
    table = panel(years=7)
    assert_same_slopes(*(f(THREE, table, weights="w", **options) for f in (hl.fit, dense)))


@pytest.mark.parametrize(
    ("cluster", "free"),
    [
        ("worker", "firm + year"),
        ("group", "firm + year"),
        ("copy", "worker + year"),
        (["group", "year"], "firm"),
        ("group:year", "worker + firm + year"),
    ],
)
def test_factors_nested_in_the_clusters_cost_no_degrees_of_freedom(cluster, free, blocks):
    table = without_singletons(panel(), ["worker", "firm", "year"])
    fit, expected = (f(THREE, table, cluster=cluster) for f in (hl.fit, dense))
    assert_same_slopes(fit, expected, fit.df_resid / dense(f"y ~ x + z | {free}", table).df_resid)


def test_singletons_are_dropped_until_none_is_left(blocks):
    tail = {"worker": [100, 100, 101, 101, 102], "firm": [0, 50, 50, 51, 51], "year": range(5)}
    table = panel(years=8)
    table = pd.concat([table, table[:5].assign(**tail, y=1e7)], ignore_index=True)
    fit = hl.fit(THREE, table, weights="w")
    assert_same_slopes(fit, dense(THREE, table, weights="w"))
    assert fit.notes[0].startswith("Left out 5 singletons")
    with pytest.raises(hl.HatlineError, match="Every row is alone"):
        hl.fit("y ~ x | worker:year", table)


def test_frequencies_subset_and_gaps_act_as_on_the_table_itself(blocks):
    table = panel("sticky").eval("n = worker % 3")
    table.loc[::9, "firm"], table.loc[::11, "x"] = np.nan, np.nan
    written = table.loc[table.index.repeat(table.n)].query("year > 0").dropna()
    options = {"weights": "w", "cov": "HC1"}
    fit = hl.fit(THREE, table, frequencies="n", subset="year > 0", **options)
    expected = dense(THREE, written, **options)
    assert_same_slopes(fit, expected)
    assert (fit.r2, fit.loglik) == pytest.approx((expected.r2, expected.loglik))


def test_every_source_and_block_size_gives_the_same_fit(tmp_path, block_rows, monkeypatch):
    table = panel("disconnected").eval("kind = firm % 3")
    formula, options = "y ~ x * C(kind) | worker + group:year", {"weights": "w", "cluster": "group"}
    formula = formula.replace("x * C(kind)", "x:C(kind) + z")
    expected = hl.fit(formula, table, **options)
    table = table.assign(worker="w" + table.worker.astype(str), year=table.year + 2**60)
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_parquet(tmp_path / "a.parquet", row_group_size=30)
    sources = [pl.from_pandas(table), table.astype({"worker": "category"}), tmp_path / "a.csv"]
    sources += [tmp_path / "a.parquet", dd.from_pandas(table, npartitions=3)]
    for source in sources:
        assert_same_slopes(hl.fit(formula, source, **options), expected)
    monkeypatch.setattr(sums, "LOOSE_ROWS", 20)
    for rows in (3, 50):
        block_rows(rows)
        assert_same_slopes(hl.fit(formula, table, **options), expected)
    assert_same_slopes(hl.fit(formula, sources[-1], **options), expected)


@pytest.mark.parametrize(("cluster", "most"), [(None, 1), ("worker", 2), ("copy", 3)])
def test_a_file_is_read_at_most_three_times(cluster, most, tmp_path, monkeypatch):
    panel(workers=300, firms=40, years=12).to_parquet(tmp_path / "a.parquet")
    passes, run = [], Source.run
    monkeypatch.setattr(Source, "run", lambda *given: passes.append(1) or run(*given))
    fit = hl.fit("y ~ x + i(year, z) | worker + firm", tmp_path / "a.parquet", cluster=cluster)
    assert np.isfinite(fit.se).all() and 0 < len(passes) <= most


def test_each_of_many_responses_is_fitted_as_if_alone(blocks):
    table = panel()
    fits = hl.fit("cbind(y, z) ~ x + offset(w) | worker + firm", table, cluster="firm")
    for j, (name, fit) in enumerate(fits.items()):
        alone = hl.fit(f"{name} ~ x + offset(w) | worker + firm", table, cluster="firm")
        assert_same_slopes(fit, alone)
        assert fit.r2 == pytest.approx(alone.r2)
        np.testing.assert_allclose(fit.fitted + fit.residuals, table[name] + 0 * alone.residuals)
        used = np.isfinite(fit.fitted)
        np.testing.assert_allclose(fits.predict(table[used])[:, j], alone.fitted[used])


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ("group * 0.1", 'the effects of "worker" absorb it'),
        ("group * 0.1 + year / 3", 'the effects of "worker", "firm" and "year" absorb it'),
        ("x + firm / 7", 'combination of "x" and the absorbed effects'),
        ("x + 1e12", 'combination of "x" and the absorbed effects'),
    ],
)
def test_a_predictor_that_the_effects_absorb_is_nan_with_the_cause(column, reason, blocks):
    table = panel().eval(f"v = {column}")
    with pytest.warns(hl.HatlineWarning, match=reason):
        fit = hl.fit("y ~ x + v + z | worker + firm + year", table)
    assert np.isnan(fit.coef["v"])
    assert_same_slopes(hl.fit(THREE, table), fit)


def test_a_perfect_fit_has_errors_of_zero():
    table = panel().round(0).eval("y = 2 * x + worker - firm")
    fit = hl.fit(THREE, table)
    assert (list(fit.coef), list(fit.se), fit.r2) == ([2, 0], [0, 0], 1)
    fit = hl.fit("copy ~ x | worker + firm", table)
    assert (fit.coef["x"], fit.r2) == (0, 1)
    assert "effects fit the response exactly" in fit.notes[-1]


@pytest.mark.parametrize("factor", ["cut(z, c(0, 1, Inf))", "I(log(z) > 0)"])
def test_a_row_with_no_level_is_refused_or_not_predicted(factor):
    table = panel()
    with pytest.raises(hl.HatlineError, match='as "z" is -'):
        hl.fit(f"y ~ x | {factor}", table)
    fit = hl.fit(f"y ~ x | {factor}", table, subset="z > 0")
    with pytest.warns(hl.HatlineWarning, match="undefined there"):
        assert (np.isnan(fit.predict(table)) == (table.z <= 0)).all()
