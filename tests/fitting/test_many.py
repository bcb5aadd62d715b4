"""Many responses, and many quantiles."""

import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import hatline as hl
from hatline.cli.main import main

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = X @ RANDOM.normal(size=(3, 6)) + RANDOM.normal(size=(60, 6)) * [1, 1e-9, 1e-6, 1e-7, 1e-8, 1e-5]
TABLE = pd.DataFrame(np.hstack([X, Y[:, :2]]), columns=["a", "b", "c", "u", "v"])
TABLE = TABLE.assign(g=list("pqr") * 20, w=RANDOM.uniform(1, 2, 60))


def assert_same(fit, alone):
    for figure in "coef", "se", "objective", "r2", "residuals":
        assert_allclose(np.array(getattr(fit, figure)), getattr(alone, figure), 1e-8, 1e-14)


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w", "cov": "HC3"}, {"cluster": "g"}, {"loss": "absolute"}, {"ridge": 0.1}],
)
def test_each_response_has_the_fit_that_it_has_alone(options, blocks):
    fits = hl.fit("cbind(u, I(2 * v)) ~ a + b * g + offset(c)", TABLE, **options)
    assert list(fits) == ["u", "I(2 * v)"]
    for j, name in enumerate(fits):
        alone = hl.fit(f"{name} ~ a + b * g + offset(c)", TABLE, **options)
        assert fits[name].formula == alone.formula
        assert_same(fits[name], alone)
        assert_allclose(fits.predict(TABLE)[:, j], alone.fitted, atol=1e-12)
        assert_allclose([fits.coef[:, j], fits.se[:, j]], [alone.coef, alone.se], 1e-8)


@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_array, pd.DataFrame, dask.array.array])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_matrix_of_responses_goes_with_any_x(kind, intercept):
    fits = hl.fit(kind(X), Y, intercept=intercept)
    assert list(fits) == [f"y{j}" for j in range(1, 7)]
    for j, fit in enumerate(fits.values()):
        assert_same(fit, hl.fit(X, Y[:, j], intercept=intercept))


def test_a_frame_of_responses_keeps_its_names_and_one_column_is_one_fit():
    assert list(hl.fit(X, TABLE[["v", "u"]])) == list(hl.fit(TABLE[["a"]], TABLE[["v", "u"]]))
    assert hl.fit(X, TABLE[["v", "u"]])["u"].formula == "u ~ x1 + x2 + x3"
    assert isinstance(hl.fit(X, Y[:, :1]), hl.Fit)


def test_a_row_that_lacks_any_response_is_left_out_of_all():
    table = TABLE.assign(v=TABLE.v.where(TABLE.index != 4))
    fit = hl.fit("cbind(u, v) ~ .", table)["u"]
    assert fit.terms == hl.fit("u ~ . - v", table).terms
    assert fit.nobs == 59 and np.isnan(fit.residuals[4]) and '1 in "v"' in fit.notes[0]


def test_a_list_of_quantiles_gives_a_fit_for_each():
    fits = hl.fit("u ~ a", TABLE, quantile=[0.25, 0.9])
    assert list(fits) == ["0.25", "0.9"]
    assert_same(fits[0.9], hl.fit("u ~ a", TABLE, quantile=0.9))
    assert fits.tidy()["quantile"].tolist() == [0.25, 0.25, 0.9, 0.9]
    assert list(hl.fit("cbind(u, v) ~ a", TABLE, quantile=[0.25, 0.9]))[1] == "v 0.25"
    assert list(hl.fit("u ~ a", TABLE, quantile=[0.5])) == ["0.5"]
    with pytest.raises(hl.HatlineError, match="different"):
        hl.fit("u ~ a", TABLE, quantile=[0.5, 0.5])


def test_batches_of_many_responses_accumulate():
    totals = hl.Accumulator("cbind(u, v) ~ a + g").add(TABLE[:2]).add(TABLE[2:])
    assert_allclose(totals.fit().se, hl.fit("cbind(u, v) ~ a + g", TABLE).se, 1e-10)


def test_fits_come_back_whole_and_store_what_they_share_once(tmp_path):
    wide, many = RANDOM.normal(size=(2, 300, 60))
    fits = hl.fit(wide, many)
    fits.save(tmp_path / "fits.json")
    for copy in hl.load(tmp_path / "fits.json"), pickle.loads(pickle.dumps(fits)):
        assert copy.tidy().equals(fits.tidy()) and copy.glance().equals(fits.glance())
        assert np.array_equal(copy.predict(wide), fits.predict(wide))
    assert len(pickle.dumps(fits)) < 10 * len(pickle.dumps(hl.fit(wide, many[:, 0])))


@pytest.mark.parametrize(
    ("formula", "message"),
    [("cbind(u, u) ~ a", "twice"), ("cbind(u, v) ~ a + v", "itself"), ("cbind() ~ a", "cbind")],
)
def test_responses_that_make_no_sense_are_refused(formula, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit(formula, TABLE)


def test_the_command_fits_saves_and_predicts_them_all(tmp_path, capsys):
    table, model = str(tmp_path / "t.csv"), str(tmp_path / "m.json")
    TABLE.to_csv(table, index=False)
    assert main(["fit", table, "cbind(u, v) ~ a", "--save", model]) == 0
    assert "2 fits on 60 rows" in capsys.readouterr().out
    assert main(["predict", model, table]) == 0
    assert capsys.readouterr().out.splitlines()[0].endswith("fit u,fit v")
    assert main(["explain", table, "u ~ a", "--quantile", "0.2,0.8"]) == 2


def test_a_perfect_fit_has_the_same_columns_as_the_others_under_cr2():
    fits = hl.fit("cbind(u, I(2 * a)) ~ a", TABLE, cov="CR2", cluster="g")
    assert fits.tidy()["df"][:2].tolist() == fits["u"].tidy()["df"].tolist()
    assert fits.tidy()["se"][2:].tolist() == [0, 0]


def test_responses_that_are_named_by_numbers_are_found_by_them():
    fits = hl.fit(X, pd.DataFrame(Y))
    assert fits[1] is fits["1"]
