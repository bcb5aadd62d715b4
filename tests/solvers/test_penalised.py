from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn.linear_model import ElasticNet, LassoCV, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_score

import hatline as hl

PENALTIES = [
    {"ridge": 0.3},
    {"lasso": 0.1},
    {"ridge": 0.2, "lasso": 0.05},
    {"nonnegative": True},
    {"lasso": 0.02, "nonnegative": True},
]
CHOSEN = [{"ridge": "cv"}, {"lasso": "cv"}]


def generated(n=120, p=8, seed=0):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(n, p)) + random.normal(size=(n, 1))) * random.uniform(0.5, 3, p) + 1
    y = 2 + X[:, :4] @ [1, -0.7, 0.4, 0.1] + random.normal(size=n)
    return X, y, random.uniform(0.2, 3, n)


def assert_optimal(fit, X, y, w, ridge=0.0, lasso=0.0, nonnegative=False):
    """No slope can move downhill, with the penalties on unit-variance columns."""
    intercept, *slopes = np.asarray(fit.coef)
    r, w = y - intercept - X @ slopes, w / w.sum()
    centred = X - w @ X
    deviations = np.where(np.ptp(X, axis=0) > 0, np.sqrt(w @ centred**2), 1.0)
    u = slopes * deviations
    pull = (w * r) @ centred / deviations - ridge * u
    assert abs(w @ r) < 1e-10
    assert_allclose(pull[u != 0], lasso * np.sign(u[u != 0]), atol=1e-9)
    assert ((pull if nonnegative else abs(pull))[u == 0] <= lasso + 1e-9).all()
    assert not (nonnegative and (u < 0).any())
    minimum = w @ r**2 / 2 + lasso * abs(u).sum() + ridge * u @ u / 2
    assert_allclose([fit.objective, fit.loss_at(fit.coef)], minimum, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(("ridge", "lasso"), [(0.3, 0), (0, 0.1), (0.2, 0.05)])
def test_the_fit_is_scikit_learns(ridge, lasso, weighted, intercept):
    X, y, w = generated()
    w, total = w if weighted else None, ridge + lasso
    peer = ElasticNet(total, l1_ratio=lasso / total, fit_intercept=intercept, tol=1e-14)
    if not lasso:
        peer = Ridge(ridge * (w.sum() if weighted else len(y)), fit_intercept=intercept)
    peer.fit(X, y, sample_weight=w)
    fit = hl.fit(X, y, weights=w, ridge=ridge, lasso=lasso, intercept=intercept, standardize=False)
    assert_allclose(fit.coef, [peer.intercept_] * intercept + [*peer.coef_], atol=1e-9)
    assert_allclose(fit.predict(X), peer.predict(X), atol=1e-8)


def test_nonnegative_slopes_are_scipys():
    X, y, w = generated()
    expected = nnls(X * np.sqrt(w)[:, None], y * np.sqrt(w))[0]
    assert_allclose(hl.fit(X, y, weights=w, intercept=False, nonnegative=True).coef, expected)


SHAPES = {
    "plain": lambda X: X,
    "constant": lambda X: np.c_[X, np.full(len(X), 0.1), np.zeros(len(X))],
    "duplicate": lambda X: np.c_[X, X[:, 0], -3 * X[:, 1], X[:, 0] + X[:, 2]],
    "one-hot": lambda X: np.c_[X, np.eye(5)[np.argsort(np.argsort(X[:, 0])) % 5]],
    "wide": lambda X: np.c_[X, np.random.default_rng(1).normal(size=(len(X), 90))],
}


@pytest.mark.filterwarnings("ignore:Some new rows are far outside")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", PENALTIES, ids=str)
def test_the_optimality_conditions_hold(shape, options):
    X, y, w = generated(40)
    X = SHAPES[shape](X)
    fit = hl.fit(X, y, weights=w, **options)
    assert_optimal(fit, X, y, w, **options)
    new = X + np.random.default_rng(2).normal(size=X.shape)
    assert_allclose(fit.predict(new), np.c_[np.ones(40), new] @ np.asarray(fit.coef), atol=1e-9)
    assert np.isnan([fit.se, fit.p]).all()


@pytest.mark.parametrize("lasso", [1e-7, 1e-11, 1e-300])
@pytest.mark.parametrize("shape", [(30, 90), (12, 700)])
def test_a_weak_lasso_settles_among_columns_that_tie(shape, lasso):
    random = np.random.default_rng(1)
    X, y = 1.0 * (random.random(shape) < 0.1), random.integers(2, size=shape[0])
    assert_optimal(hl.fit(X, y, lasso=lasso), X, y, np.ones(len(y)), lasso=lasso)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("options", PENALTIES + CHOSEN, ids=str)
def test_the_predictors_units_do_not_matter(options, intercept):
    X, y, w = generated()
    units = np.array([1e150, 1e-150, 1, 1e9, 1e-9, 3, 1e200, 1e-200])
    fits = [hl.fit(Z, y, weights=w, intercept=intercept, **options) for Z in (X, X * units)]
    assert_allclose(np.asarray(fits[1].coef)[-8:] * units, np.asarray(fits[0].coef)[-8:], 1e-9)
    assert_allclose(fits[1].objective, fits[0].objective, 1e-9)


@pytest.mark.parametrize("unit", [1e150, 1e-150, 1e200, 1e-200])
@pytest.mark.parametrize("options", CHOSEN, ids=str)
def test_the_units_of_response_and_weights_do_not_change_the_choice(options, unit):
    X, y, w = generated()
    expected = np.asarray(hl.fit(X, y, weights=w, **options).coef)
    assert_allclose(hl.fit(X, y * unit, weights=w, **options).coef, expected * unit, 1e-9)
    assert_allclose(hl.fit(X, y, weights=w * unit, **options).coef, expected, 1e-9)


@pytest.mark.parametrize("options", PENALTIES + CHOSEN, ids=str)
def test_shifts_leave_the_slopes_unchanged(options):
    X, y, _ = (np.round(values * 64) / 64 for values in generated())
    fits = hl.fit(X, y, **options), hl.fit(X + 2.0**40, y - 2.0**40, **options)
    assert_allclose(*(np.asarray(fit.coef)[1:] for fit in fits), rtol=1e-10)


@pytest.mark.parametrize("unit", [1e150, 1e-150, 1e-8])
def test_unstandardised_ridge_is_exact_for_any_size_of_column(unit):
    x, y = np.array([-1.0, 0, 1]) * unit, [1, 2, 6]
    size = Fraction(unit)
    expected = float(5 * size / (2 * size**2 + 3))
    assert_allclose(hl.fit(x, y, ridge=1, standardize=False).coef[1], expected, 1e-10)


@pytest.mark.parametrize("options", PENALTIES + CHOSEN, ids=str)
def test_a_constant_response_is_all_intercept(options):
    fit = hl.fit(generated()[0], np.full(120, 0.1), **options)
    assert_allclose(fit.coef, [0.1] + [0] * 8, atol=1e-15)
    assert np.isnan(fit.r2)


@pytest.mark.parametrize("options", PENALTIES + CHOSEN, ids=str)
def test_with_no_slopes_the_fit_is_the_mean(options):
    assert_allclose(hl.fit("y ~ 1", {"y": [1, 2, 3, 4, 5, 9]}, **options).coef, [4])


@pytest.mark.parametrize("intercept", [True, False])
def test_cross_validation_is_lasso_cvs_on_the_same_folds(intercept):
    X, y, w = generated()
    folds, grid = np.arange(120) % 7 % 4, np.geomspace(2, 1e-3, 20)
    peer = LassoCV(alphas=grid, cv=PredefinedSplit(folds), fit_intercept=intercept, tol=1e-13)
    peer.fit(X, y, sample_weight=w)
    options = {"standardize": False, "intercept": intercept, "weights": w}
    fit = hl.fit(X, y, lasso=list(grid), folds=folds * 10 + 3, **options)
    assert_allclose(fit.penalty_path["error"], peer.mse_path_.mean(axis=1), 1e-8)
    assert_allclose(np.asarray(fit.coef)[-8:], peer.coef_, atol=1e-9)


def test_each_training_set_is_standardised_by_itself_even_without_a_rare_level():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y, _ = generated()
    table = pd.DataFrame({"x": X[:, 0], "y": y, "g": ["a", "b"] * 59 + ["a", "rare"]})
    table["fold"] = ["one", "two", "three"] * 40
    fit = hl.fit("y ~ x + g", table, ridge=[1, 0.01], folds="fold")
    Z = pd.get_dummies(table[["x", "g"]], drop_first=True).astype(float)
    split = PredefinedSplit(np.arange(120) % 3)
    for ridge, error in zip([1, 0.01], fit.penalty_path["error"], strict=True):
        peer = make_pipeline(StandardScaler(), Ridge(80 * ridge))
        scores = cross_val_score(peer, Z, y, cv=split, scoring="neg_mean_squared_error")
        assert_allclose(error, -scores.mean(), 1e-10)


def test_a_row_without_a_fold_is_left_out_and_the_folds_are_no_predictor():
    X, y, _ = generated()
    table = pd.DataFrame({"x": X[:, 0], "y": y, "fold": np.arange(120.0) % 3})
    table.loc[::10, "fold"] = np.nan
    fit = hl.fit("y ~ .", table, lasso="cv", folds="fold")
    assert_allclose(fit.coef, hl.fit("y ~ x", table.dropna(), lasso="cv", folds="fold").coef)
    assert fit.nobs == 108


def test_folds_do_not_depend_on_the_size_of_blocks(block_rows):
    X, y, _ = generated(500)
    expected = hl.fit(X, y, lasso="cv", folds=4).penalty_path
    block_rows(70)
    assert_allclose(hl.fit(X, y, lasso="cv", folds=4).penalty_path, expected, 1e-10)


def test_folds_do_not_follow_a_period_in_the_rows():
    X = np.tile(np.eye(5), (40, 1))
    y = X @ np.arange(5.0) + np.random.default_rng(0).normal(size=200) / 10
    assert min(hl.fit(X, y, ridge="cv").penalty_path["error"]) < 0.02


@pytest.mark.parametrize("options", [*CHOSEN, {"ridge": "cv", "lasso": "cv"}], ids=str)
def test_the_chosen_penalty_is_solved_exactly_with_more_columns_than_rows(options):
    X, y, w = generated(30, 60)
    fit = hl.fit(X, y, weights=w, **options)
    best = fit.penalty_path.sort("error").row(0, named=True)
    assert_optimal(fit, X, y, w, best["ridge"], best["lasso"])


@pytest.mark.parametrize(
    "options",
    [
        *({"lasso": bad} for bad in (-1, np.nan, np.inf, [], "best", [1, -1], True)),
        *({"lasso": "cv", "folds": bad} for bad in (0, 1, 121, 2.5, np.zeros(120))),
        *({"ridge": 1} | more for more in ({"folds": 3}, {"cov": "HC1"}, {"loss": "huber"})),
        {"standardize": False},
    ],
    ids=lambda options: str(options)[:40],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(hl.HatlineError):
        hl.fit(*generated()[:2], **options)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_column_of_zeros_gets_a_slope_of_zero_in_the_datas_units(penalty):
    x, y = np.random.default_rng(0).random((2, 20))
    options = {penalty: 0.001, "standardize": False}
    fit = hl.fit(np.column_stack([x, 0 * x]), y, **options)
    assert list(fit.coef) == pytest.approx([*hl.fit(x, y, **options).coef, 0])
