import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl

pytestmark = pytest.mark.filterwarnings("ignore:Some new rows are far outside")


def figures(y, predicted):
    errors = np.asarray(y - predicted)
    r2 = 1 - np.mean(errors**2) / np.var(y)
    return [len(y), np.sqrt(np.mean(errors**2)), np.mean(abs(errors)), r2]


def test_a_score_is_on_the_scale_of_the_response(table, blocks, tmp_path):
    fit, new = hl.fit("log(w) ~ x + g + offset(z)", table[:60]), table[60:]
    new.to_csv(tmp_path / "new.csv", index=False)
    for rows in new, tmp_path / "new.csv":
        assert_allclose(fit.score(rows).iloc[0], figures(np.log(new.w), fit.predict(new)))


def test_arrays_are_scored_with_y_beside_them(table):
    X, y = table[["x", "z"]], table.y
    for rows in X, X.to_numpy():
        fit = hl.fit(rows, y, lasso=0.1)
        assert_allclose(fit.score(rows, y).to_numpy()[0], figures(y, fit.fitted))


def test_rows_that_cannot_be_scored_are_counted(table):
    with pytest.warns(hl.HatlineWarning, match="Left out 30 rows"):
        found = hl.fit("y ~ x", table).score(table.assign(y=table.y.where(table.k > 0)))
    assert found["nobs"][0] == 60


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"loss": "huber"}, {"ridge": 0.2}])
@pytest.mark.parametrize("folds", [None, "k"])
def test_cross_validation_is_refitting_without_each_fold(table, options, folds):
    table, formula = table[:24], "y ~ x + h + offset(z)"
    labels, predicted = table.index if folds is None else table.k, np.empty(24)
    for label in set(labels):
        others = hl.fit(formula, table[labels != label], **options)
        predicted[labels == label] = others.predict(table[labels == label])
    found = hl.fit(formula, table, **options).cv(folds)
    assert_allclose(found.iloc[0], figures(table.y, predicted), 1e-8)


def test_random_folds_do_not_depend_on_the_blocks(table, block_rows):
    whole = hl.fit("y ~ x * g", table).cv(5)
    block_rows(7)
    assert_allclose(hl.fit("y ~ x * g", table).cv(5), whole)


@pytest.mark.parametrize("folds", [None, 3])
def test_the_only_row_of_a_level_cannot_be_predicted_from_the_others(table, folds):
    table.loc[5, "g"] = "rare"
    with pytest.warns(hl.HatlineWarning, match="Left out 1 row"):
        assert hl.fit("y ~ x + g", table).cv(folds)["nobs"][0] == 89


def test_absorbed_effects_leave_rows_out_as_dummies_do(table):
    assert_allclose(hl.fit("y ~ x | g + k", table).cv(), hl.fit("y ~ x + g + C(k)", table).cv())
