"""The estimators, against scikit-learn's own checks and answers."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as theirs
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

import hatline as hl
from hatline import sklearn as ours
from hatline.solvers import normal_equations

pytestmark = pytest.mark.filterwarnings("error::hatline.HatlineWarning")
TIGHT = {"tol": 1e-14, "max_iter": 100_000}


def sample(n=60, p=4, targets=3):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, p)) * random.uniform(0.5, 3, p) + random.normal(size=p)
    Y = X @ random.normal(size=(p, targets)) + random.normal(size=(n, targets)) + 5
    return X, Y, random.uniform(0.5, 2, n)


def deficient(kind):
    X, Y, weights = sample(*{"wide": (12, 30), "very wide": (12, 300)}.get(kind, ()))
    if kind == "very wide":
        X[1] = X[0]
    more = {
        "one-hot": np.eye(3)[np.arange(len(X)) % 3],
        "multiple": 4 * X[:, :2],
        "constant": np.full((len(X), 2), [0.0, 7.0]),
    }
    return np.hstack([X, more.get(kind, X[:, :0])]), Y, weights


def assert_same_fit(first, second, tolerance=1e-9):
    assert first.coef_.shape == second.coef_.shape
    assert_allclose(first.coef_, second.coef_, tolerance, tolerance)
    assert_allclose(first.intercept_, second.intercept_, tolerance, tolerance)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ours.__all__)
def test_scikit_learns_checks_pass(name):
    waived = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    reasons = dict.fromkeys(waived * (name == "HuberRegression"), "weights are precisions")
    short = {"alphas": 3} if name in ("LassoCV", "ElasticNetCV") else {}
    check_estimator(getattr(ours, name)(**short), expected_failed_checks=reasons)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("targets", [0, slice(None)], ids=["one", "many"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("name", "parameters", "tight"),
    [
        ("LinearRegression", {}, {}),
        ("LinearRegression", {"positive": True}, {}),
        ("Ridge", {"alpha": 30}, {}),
        ("Ridge", {"alpha": 0}, {}),
        ("Lasso", {"alpha": 0.7}, TIGHT),
        ("Lasso", {"alpha": 0.1, "positive": True}, TIGHT),
        ("ElasticNet", {"alpha": 0.7, "l1_ratio": 0.3}, TIGHT),
    ],
)
def test_weighted_fits_equal_scikit_learns(name, parameters, tight, intercept, targets, form):
    X, Y, weights = sample()
    y, parameters = Y[:, targets], parameters | {"fit_intercept": intercept}
    mine = getattr(ours, name)(**parameters).fit(form(X), y, weights)
    peer = getattr(theirs, name)(**parameters, **tight).fit(X, y, weights)
    assert_same_fit(mine, peer)
    assert_allclose(mine.predict(form(X)), peer.predict(X), 1e-9, 1e-9)


@pytest.mark.parametrize("kind", ["constant", "wide"])
@pytest.mark.parametrize(("name", "tight"), [("Ridge", {}), ("Lasso", TIGHT)])
def test_penalised_fits_of_dependent_columns_equal_scikit_learns(name, tight, kind):
    X, Y, _ = deficient(kind)
    for y in Y, Y[:, 0]:
        mine, peer = getattr(ours, name)(0.3), getattr(theirs, name)(0.3, **tight)
        assert_same_fit(mine.fit(X, y), peer.fit(X, y))


@pytest.mark.parametrize("name", [n for n in ours.__all__ if hasattr(theirs, n)])
def test_every_parameter_of_scikit_learns_is_accepted_and_has_its_default(name):
    parameters = getattr(theirs, name)().get_params()
    assert getattr(ours, name)().get_params() == parameters
    assert getattr(ours, name)(**parameters).get_params() == parameters


def test_the_solvers_parameters_do_not_change_the_result():
    X, Y, _ = sample()
    assert_same_fit(ours.Lasso(0.1, max_iter=1, tol=1).fit(X, Y), ours.Lasso(0.1).fit(X, Y), 0)


def test_the_result_has_the_names_of_a_frames_columns():
    X, Y, _ = sample()
    frame = pd.DataFrame(X, columns=["age", "X", "net income", "y"])
    fitted = pickle.loads(pickle.dumps(ours.Lasso(0.1).fit(frame, Y[:, 0])))
    assert fitted.result_.terms == ["Intercept", *frame]
    assert_allclose(fitted.result_.predict(frame.iloc[:, ::-1]), fitted.predict(frame))


@pytest.mark.parametrize("shape", [(60, 4), (12, 30), (20, 150)])
@pytest.mark.parametrize(
    "parameters",
    [
        {"store_cv_results": True},
        {"alpha_per_target": True, "fit_intercept": False},
        {"scoring": "neg_mean_absolute_error", "store_cv_results": True},
        {"cv": 3},
    ],
    ids=str,
)
def test_ridge_is_chosen_as_scikit_learn_chooses(shape, parameters):
    X, Y, weights = sample(*shape)
    mine, peer = (
        library.RidgeCV([300, 0.1, 3, 30], **parameters).fit(X, Y, weights)
        for library in (ours, theirs)
    )
    assert_same_fit(mine, peer)
    for name in ["alpha_", "best_score_", *["cv_results_"] * ("store_cv_results" in parameters)]:
        assert_allclose(getattr(mine, name), getattr(peer, name), 1e-7)


@pytest.mark.parametrize("shape", [(30, 4), (10, 150)])
def test_leaving_a_row_out_is_a_fit_without_it_in_any_units(shape):
    X, Y, _ = sample(*shape)
    X, y = X * np.resize([1e5, 1e-3, 1, 1], shape[1]) + 100, Y[:, 0]
    fitted = ours.RidgeCV([0.5], store_cv_results=True).fit(sparse.csr_array(X), y)
    without = ours.Ridge(0.5).fit(X[1:], y[1:])
    assert_allclose(fitted.cv_results_[0], (y[:1] - without.predict(X[:1])) ** 2, 1e-8)


@pytest.mark.parametrize("shape", [(60, 4), (24, 110)])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("LassoCV", {}),
        ("LassoCV", {"cv": TimeSeriesSplit(2), "positive": True}),
        ("ElasticNetCV", {"cv": 3, "l1_ratio": [0.2, 0.9], "fit_intercept": False}),
    ],
)
def test_the_lasso_is_chosen_as_scikit_learn_chooses(name, parameters, shape):
    X, Y, weights = sample(*shape)
    mine, peer = (
        getattr(library, name)(alphas=6, eps=0.05, **parameters, **TIGHT).fit(X, Y[:, 0], weights)
        for library in (ours, theirs)
    )
    assert_same_fit(mine, peer, 1e-8)
    for figure in "alpha_", "alphas_", "mse_path_":
        assert_allclose(getattr(mine, figure), getattr(peer, figure), 1e-7)


def test_each_target_may_have_its_own_ridge():
    X, Y, _ = sample()
    alphas = np.array([0.0, 3.0, 500.0])
    assert_same_fit(ours.Ridge(alphas).fit(X, Y), theirs.Ridge(alphas).fit(X, Y))


def test_the_robust_estimators_equal_their_counterparts():
    X, Y, weights = sample()
    peer = theirs.QuantileRegressor(quantile=0.8, alpha=0).fit(X, Y[:, 0], weights)
    assert_same_fit(ours.QuantileRegression(quantile=0.8).fit(X, Y[:, 0], weights), peer)
    huber = ours.HuberRegression().fit(X, Y[:, 0], weights)
    assert_allclose(huber.predict(X), hl.fit(X, Y[:, 0], loss="huber", weights=weights).fitted)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["one-hot", "multiple", "constant", "wide", "very wide"])
def test_dependent_columns_give_the_minimum_norm(kind, intercept):
    X, Y, _ = deficient(kind)
    centred = X - X.mean(axis=0) * intercept
    expected = (np.linalg.pinv(centred, 1e-10) @ Y).T
    for estimator in ours.LinearRegression(), ours.Ridge(0), ours.Ridge(1e-11):
        estimator.set_params(fit_intercept=intercept).fit(X, Y)
        assert_allclose(estimator.coef_, expected, atol=1e-9)
        assert_allclose(estimator.intercept_, (Y - X @ expected.T).mean(0) * intercept, atol=1e-9)


@pytest.mark.parametrize("shifted", [slice(1), slice(None)])
def test_the_minimum_norm_of_wide_columns_ignores_the_rounding_of_a_shift(shifted):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30, 3)) @ random.normal(size=(3, 600)), random.normal(size=30)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y, rcond=1e-10)[0]
    X[:, shifted] += 1e6
    assert_allclose(ours.LinearRegression().fit(X, y).coef_, expected, atol=1e-10)


def test_the_minimum_norm_holds_across_very_different_units():
    X, Y, _ = sample(p=1)
    factors = np.array([2.0**-30, 1.0, 2.0])
    slope = np.polyfit(X[:, 0], Y[:, 0], 1)[0]
    fitted = ours.LinearRegression().fit(X * factors, Y[:, 0])
    assert_allclose(fitted.coef_, slope * factors / (factors @ factors), atol=1e-12)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["plain", "one-hot", "offset", "extreme", "constant y"])
def test_each_of_many_targets_has_the_result_that_it_has_alone(kind, intercept):
    X, Y, weights = deficient(kind)
    X = X + 1e7 * (kind == "offset")
    Y[:, 1] = X[:, 0] - X[:, 1] + 1e-7 * Y[:, 1]
    Y[:, 2] = {"extreme": 1e120 * Y[:, 2], "constant y": 3.0}.get(kind, Y[:, 2])
    estimator = ours.LinearRegression(fit_intercept=intercept)
    for y, result in zip(Y.T, estimator.fit(X, Y, weights).result_, strict=True):
        alone = estimator.fit(X, y, weights).result_
        for figure in "coef", "se", "sigma", "r2":
            assert_allclose(np.array(getattr(result, figure)), getattr(alone, figure), 1e-9)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_more_targets_need_no_more_eliminations(name, monkeypatch):
    calls, original = [], normal_equations.orthogonalise
    monkeypatch.setattr(
        normal_equations, "orthogonalise", lambda *given: calls.append(1) or original(*given)
    )
    solves, solve = [], np.linalg.solve
    monkeypatch.setattr(np.linalg, "solve", lambda *given: solves.append(1) or solve(*given))
    getattr(ours, name)().fit(*sample(targets=8))
    assert (len(calls), len(solves)) == (1, name == "Ridge")


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@pytest.mark.parametrize("targets", [0, slice(None)], ids=["one", "many"])
@pytest.mark.parametrize(("kind", "positive"), [("plain", False), ("plain", True), ("wide", False)])
def test_batches_give_the_fit_to_all_the_rows(kind, positive, targets, start):
    X, Y, weights = deficient(kind)
    y, grown = Y[:, targets], ours.LinearRegression(positive=positive)
    getattr(grown, start)(X[:9], y[:9], weights[:9])
    grown = pickle.loads(pickle.dumps(grown))
    for rows in slice(9, 10), slice(10, None):
        grown.partial_fit(X[rows], y[rows], weights[rows])
    assert_same_fit(grown, theirs.LinearRegression(positive=positive).fit(X, y, weights))


def test_a_refused_batch_changes_nothing():
    X, Y, _ = sample()
    grown = ours.LinearRegression().partial_fit(X[:30], Y[:30])
    with pytest.raises(ValueError, match="NaN"):
        grown.partial_fit(X * np.nan, Y)
    with pytest.raises(hl.HatlineError, match="1 target, but the earlier rows had 3"):
        grown.partial_fit(X, Y[:, 0])
    assert_same_fit(grown.partial_fit(X[30:], Y[30:]), theirs.LinearRegression().fit(X, Y))


@pytest.mark.parametrize("name", ours.__all__)
def test_an_unseen_level_is_predicted_after_one_hot_encoding_and_pickling(name):
    table = pd.DataFrame({"city": list("abc") * 20, "kind": list("uv") * 30})
    y, new = sample()[1][:, 0], pd.DataFrame({"city": ["z", *"abc"], "kind": list("uuuu")})
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), getattr(ours, name)())
    restored = pickle.loads(pickle.dumps(pipeline.fit(table, y)))
    unseen, *seen = restored.predict(new)
    # The shortest slopes of a full set of dummies sum to 0, and so do the ridge's.
    assert np.isfinite(unseen)
    if not name.startswith(("Lasso", "ElasticNet")):
        assert unseen == pytest.approx(np.mean(seen))
    assert restored[-1].result_.nobs == 60 and "x5" in str(restored[-1].result_)


def test_a_grid_search_scores_as_with_scikit_learns():
    X, Y, _ = sample()
    searches = [
        GridSearchCV(make_pipeline(library.Ridge()), {"ridge__alpha": [0.1, 10, 1000]}).fit(X, Y)
        for library in (ours, theirs)
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (ours.Ridge(-1), "alpha must be"),
        (ours.Ridge([1, 2]), "alpha has 2 values"),
        (ours.Lasso("cv"), "alpha must be"),
        (ours.ElasticNet(l1_ratio=2), "l1_ratio must be"),
        (ours.LinearRegression(positive="yes"), "positive must be"),
        (ours.HuberRegression(fit_intercept=None), "fit_intercept must be"),
        (ours.QuantileRegression(quantile=1), "quantile must be"),
    ],
)
def test_a_bad_parameter_is_refused_by_its_own_name(estimator, words):
    X, Y, _ = sample()
    with pytest.raises(hl.HatlineError, match=words):
        estimator.fit(X, Y[:, 0])


def test_a_large_matrix_is_not_copied():
    X, Y, _ = sample(200_000, 10)
    estimator = ours.LinearRegression().fit(X, Y)
    tracemalloc.start()
    estimator.fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10
    assert_same_fit(estimator, theirs.LinearRegression().fit(X, Y))


def test_a_column_of_zeros_in_one_fold_leaves_the_choice_of_penalty_right():
    X, Y, _ = sample(n=50)
    X[:10, 0] = 0.0
    X = np.column_stack([X, X[:, 1] + X[:, 2]])  # which calls for double-double
    found = ours.ElasticNetCV(alphas=5).fit(X, Y[:, 0])
    expected = theirs.ElasticNetCV(alphas=5, tol=1e-12, max_iter=100_000).fit(X, Y[:, 0])
    assert_allclose(found.mse_path_, expected.mse_path_, rtol=1e-8)


def test_rows_can_be_left_out_where_every_column_is_constant():
    X, y = np.ones((10, 2)), np.arange(10.0)
    assert_allclose(ours.RidgeCV().fit(X, y).best_score_, -y.var() * (10 / 9) ** 2)


def test_a_column_may_be_called_intercept():
    X, Y, _ = sample(p=2)
    model = ours.Ridge().fit(pd.DataFrame(X, columns=["Intercept", "x"]), Y[:, 0])
    assert_allclose(list(dict(model.result_.coef).values()), [model.intercept_, *model.coef_])


@pytest.mark.filterwarnings("error")
def test_one_split_will_do_if_its_rows_have_weight():
    X, Y, _ = sample()
    options = {"alphas": 4, "cv": [(np.arange(40), np.arange(40, 60))]}
    found = ours.LassoCV(**options).fit(X, Y[:, 0])
    assert_allclose(found.alpha_, theirs.LassoCV(**options).fit(X, Y[:, 0]).alpha_)
    with pytest.raises(hl.HatlineError, match="none to test"):
        found.fit(X, Y[:, 0], np.arange(60) < 40)


@pytest.mark.parametrize("lone", [1e5, 1e7, 1e9])
def test_a_row_of_leverage_near_1_is_left_out_as_by_refitting(lone):
    X, y = np.split(np.random.default_rng(0).normal(size=(30, 4)), [3], axis=1)
    X[:, 2], X[7, 2] = 0.0, lone
    found = ours.RidgeCV([1.0], store_cv_results=True).fit(X, y[:, 0]).cv_results_[7, 0]
    others = theirs.Ridge(1.0).fit(np.delete(X, 7, 0), np.delete(y, 7))
    assert found == pytest.approx((y[7, 0] - others.predict(X[7:8])[0]) ** 2, rel=1e-8)
