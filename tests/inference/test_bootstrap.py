"""The bootstrap: against fits of the drawn tables, and against the sandwich that it approaches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hatline as hl
from hatline.passes.resampling import Resampling

MODELS = {
    "squares": ("y ~ x + z", {"weights": "w"}),
    "absolute": ("y ~ x + z", {"loss": "absolute"}),
    "huber": ("y ~ x + z", {"loss": "huber", "weights": "w"}),
    "mm": ("y ~ x", {"loss": "mm"}),
    "effects": ("y ~ x + z | g", {}),
    "instruments": ("y ~ 1 | x ~ v", {}),
}
each_model = pytest.mark.parametrize(("formula", "options"), MODELS.values(), ids=MODELS)


def generated(count, clusters=12):
    random = np.random.default_rng(count)
    x, z, noise, error = random.normal(size=(4, count))
    firm = np.arange(count) % clusters
    y = 1 + x + z + noise * (1 + abs(x)) + random.normal(size=clusters)[firm]
    columns = {"x": x, "z": z, "y": y, "v": x + error / 2, "w": random.uniform(0.5, 2, count)}
    return pd.DataFrame(columns | {"firm": firm, "g": random.integers(3, size=count)})


@each_model
@pytest.mark.parametrize("cluster", [None, "firm"])
def test_the_covariance_is_that_of_fits_to_the_drawn_tables(formula, options, cluster):
    table = generated(60)
    units = table.firm if cluster else table.index
    counts = Resampling(6, 3, units.nunique(), {}).counts(range(6))(units.to_numpy())
    assert cluster or (counts.sum(axis=0) == 60).all()
    tables = (table.loc[table.index.repeat(column.astype(int))] for column in counts.T)
    expected = np.cov(
        [np.asarray(hl.fit(formula, t, **options).coef) for t in tables], rowvar=False
    )
    fit = hl.fit(formula, table, cov="bootstrap", draws=6, seed=3, cluster=cluster, **options)
    assert_allclose(fit.vcov, expected, rtol=1e-8)


@pytest.mark.parametrize(("count", "cluster"), [(2000, None), (6000, None), (6000, "firm")])
def test_the_errors_approach_those_of_the_sandwich(count, cluster):
    table = generated(count, 300)
    drawn = hl.fit("y ~ x + z", table, cov="bootstrap", draws=2000, cluster=cluster)
    sandwich = hl.fit("y ~ x + z", table, cov="HC1", cluster=cluster)
    assert_allclose(np.asarray(drawn.se), np.asarray(sandwich.se), rtol=0.05)
    assert drawn.test("x = 0").df_denominator == sandwich.test("x = 0").df_denominator


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize(("count", "cluster"), [(300, None), (5000, None), (300, "firm")])
def test_blocks_and_rows_left_out_change_nothing(block_rows, loss, count, cluster):
    table = generated(count).astype({"firm": str})
    table.loc[[0, *range(100, 250)], "x"] = np.nan
    options = {"cov": "bootstrap", "draws": 5, "cluster": cluster, "loss": loss}
    expected = hl.fit("y ~ x", table.dropna(), **options).vcov
    assert not np.allclose(hl.fit("y ~ x", table, seed=1, **options).vcov, expected)
    block_rows(count // 5)
    assert_allclose(hl.fit("y ~ x", table, **options).vcov, expected, rtol=1e-9)


@each_model
@pytest.mark.parametrize("cluster", [None, "firm"])
def test_frequencies_give_the_errors_of_repeated_rows(formula, options, cluster):
    table = generated(50).assign(n=np.arange(50) % 5)
    options = options | {"cov": "bootstrap", "draws": 3, "cluster": cluster}
    repeated = hl.fit(formula, table.loc[table.index.repeat(table.n)], **options)
    assert_allclose(hl.fit(formula, table, frequencies="n", **options).vcov, repeated.vcov, 1e-8)


@pytest.mark.parametrize("levels", [25, 70])
def test_dummies_that_some_draws_lack_give_the_errors_of_absorbed_effects(levels):
    table = generated(3 * levels, levels)
    dummies, absorbed = (
        hl.fit(formula, table, cov="bootstrap", draws=10)
        for formula in ("y ~ x + C(firm)", "y ~ x | firm")
    )
    assert dummies.se["x"] == pytest.approx(absorbed.se["x"], rel=1e-8)
    assert np.isfinite(np.asarray(dummies.se)).all() and "rare level" in " ".join(dummies.notes)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_coefficient_that_no_draw_moves_has_no_error(loss):
    table = {"school": list("AAABBB"), "y": [1.1, 4.3, 2.2, 2.9, 1.7, 3.4]}
    fit = hl.fit("y ~ school", table, loss=loss, cov="bootstrap", draws=20, cluster="school")
    assert np.isnan(np.asarray(fit.se)).all() and "only rounding" in " ".join(fit.notes)


def test_groups_many_quantiles_and_saved_models_have_the_errors_of_single_fits(tmp_path):
    table, options = generated(90), {"cov": "bootstrap", "draws": 8}
    groups = hl.fit_by("y ~ x", table, "g", **options)
    alone = hl.fit("y ~ x", table[table.g == 1], **options)
    assert_allclose(groups[groups.g == 1].se, np.asarray(alone.se), rtol=1e-9)
    upper = hl.fit("y ~ x", table, quantile=0.8, **options)
    assert_allclose(
        np.asarray(hl.fit("y ~ x", table, quantile=[0.3, 0.8], **options).se)[:, 1], upper.se
    )
    upper.save(tmp_path / "model.json")
    assert str(hl.load(tmp_path / "model.json")) == str(upper)


def test_what_the_bootstrap_cannot_do_is_refused():
    table = generated(30)
    for options, reason in [
        ({"ridge": 1}, "unpenalised"),
        ({"cluster": ["firm", "g"]}, "one kind of cluster"),
        ({"cluster": np.zeros(30)}, "only one cluster"),
    ]:
        with pytest.raises(hl.HatlineError, match=reason):
            hl.fit("y ~ x", table, cov="bootstrap", **options)


def test_more_draws_than_memory_could_hold_are_refused_at_once():
    with pytest.raises(hl.HatlineError, match="from 2 to 100,000"):
        hl.fit([1, 2, 4], [1, 3, 2], cov="bootstrap", draws=100_001)
