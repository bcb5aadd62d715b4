"""CR2, against its definition by matrices of rows × rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from dummies import assert_same_slopes, dense, panel, without_singletons
from scipy import stats

import hatline as hl
from hatline.inference import few_clusters

CR2 = {"cov": "CR2", "cluster": "group"}


def by_definition(X, y, groups, contrasts):
    """The covariance of the contrasts, and the degrees of freedom of Hotelling's T²."""
    bread = np.linalg.pinv(X)
    maker = np.eye(len(y)) - X @ bread
    parts = []  # for each cluster, what turns the errors into its scores
    for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        values, axes = np.linalg.eigh(maker[np.ix_(rows, rows)])
        axes, values = axes[:, values > 1e-9], values[values > 1e-9]
        parts.append(contrasts @ bread[:, rows] @ (axes / np.sqrt(values)) @ axes.T @ maker[rows])
    parts, count = np.array(parts), len(contrasts)
    units = np.linalg.inv(np.linalg.cholesky(np.einsum("gsn,gtn->st", parts, parts))) @ parts
    P = np.einsum("gsn,htn->stgh", units, units)
    spread = np.einsum("stgh,tsgh->", P, P) + np.einsum("ssgh,ttgh->", P, P)
    return (parts @ y).T @ (parts @ y), count * (count + 1) / spread


def test_errors_tests_and_intervals_follow_the_definition(blocks):
    table = panel().eval("own = 1.0 * (group == 0)")
    fit = hl.fit("y ~ x + z + own", table, weights="w", **CR2)
    root = np.sqrt(table.w.values)
    X = table.assign(one=1.0)[["one", "x", "z", "own"]].values

    def expected(rows):
        return by_definition(
            X * root[:, None], root * table.y.values, table.group.values, np.atleast_2d(rows)
        )

    np.testing.assert_allclose(fit.vcov[1:, 1:], expected(np.eye(4)[1:])[0], rtol=1e-9)
    df = [expected(row)[1] for row in np.eye(4)]
    np.testing.assert_allclose(fit.tidy().df, df)
    np.testing.assert_allclose(fit.p, 2 * stats.t.sf(abs(np.array(fit.t)), df))
    df = expected([0, 1, 1, 0])[1]
    assert fit.test("x + z = 0").df_denominator == pytest.approx(df)
    assert fit.estimate("x + z").p[0] == pytest.approx(fit.test("x + z = 0").p)
    variance, df = expected(X[0])
    interval = fit.interval(table[:1], "confidence")
    assert interval.high[0] - interval.fit[0] == pytest.approx(
        stats.t.ppf(0.975, df) * variance[0, 0] ** 0.5
    )
    (variance, df), slopes = expected(np.eye(4)[1:]), np.array(fit.coef)[1:]
    f = slopes @ np.linalg.solve(variance, slopes) / 3 * (df - 2) / df
    assert (fit.f, fit.f_p) == pytest.approx((f, stats.f.sf(f, 3, df - 2)))
    assert fit.test("x = 0", "z = 0", "own = 0").p == pytest.approx(fit.f_p)


def test_clusters_of_one_row_give_hc2():
    table = panel().reset_index()
    fit = hl.fit("y ~ x + z", table, cov="CR2", cluster="index")
    assert_same_slopes(fit, hl.fit("y ~ x + z", table, cov="HC2"))


@pytest.mark.parametrize("cluster", ["group", "year", "firm"])
@pytest.mark.parametrize("factors", ["worker", "worker + year", "firm + year"])
def test_absorbed_effects_give_the_errors_of_dummies(factors, cluster):
    formula, options = f"y ~ x + z | {factors}", CR2 | {"cluster": cluster, "weights": "w"}
    fit, expected = (f(formula, panel(), **options) for f in (hl.fit, dense))
    assert_same_slopes(fit, expected, digits=9)
    np.testing.assert_allclose(fit.tidy().df, expected.tidy().df[-2:])


def test_instruments_have_the_errors_of_their_second_stage():
    table = panel().eval("d = z + w")
    fit = hl.fit("y ~ x | d ~ z", table, **CR2)
    predicted = table.assign(d=fit.first_stage["d"].fitted)
    expected = hl.fit(
        "v ~ x + d", predicted.assign(v=fit.predict(predicted) + fit.residuals), **CR2
    )
    pd.testing.assert_frame_equal(fit.tidy(), expected.tidy())
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)


def test_a_saved_model_keeps_its_table_and_refuses_other_combinations():
    fit = hl.fit("y ~ x + z", panel(), **CR2)
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(loaded) == str(fit)
    assert "Satterthwaite" in str(fit)
    with pytest.raises(hl.HatlineError, match="does not keep"):
        loaded.test("x = z")


def test_what_cr2_cannot_do_is_refused(monkeypatch):
    for cluster, words in ((None, "column of clusters"), (["firm", "year"], "one kind")):
        with pytest.raises(hl.HatlineError, match=words):
            hl.fit("y ~ x", panel(), cov="CR2", cluster=cluster)
    with pytest.raises(hl.HatlineError, match="CR2"):
        hl.fit_by("y ~ x", panel(), "year", **CR2)
    monkeypatch.setattr(few_clusters, "MOST_CELLS", 50)
    with pytest.raises(hl.HatlineError, match="past the limit"):
        hl.fit("y ~ x", panel(), **CR2)


def test_notes_point_to_cr2_and_to_absorbing_only_where_they_help():
    table = without_singletons(panel(), ["worker"])

    def notes(formula, cluster):
        return " ".join(hl.fit(formula, table, cluster=cluster).notes)

    assert "CR2" in notes("y ~ x", "group")
    assert "CR2" not in notes("y ~ x", "worker")
    assert "| C(worker)" in notes("y ~ x + C(worker)", "group")
    assert "|" not in notes("y ~ x + C(firm)", "worker")
