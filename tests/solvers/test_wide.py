"""Penalised fits and least squares with more columns than rows."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import hatline as hl
from hatline.passes import wide as wide_passes
from hatline.solvers.penalties import routes, wide

PENALTIES = [
    {"ridge": 0.3},
    {"lasso": 0.1},
    {"ridge": 0.2, "lasso": 0.05},
    {"ridge": 0.1, "nonnegative": True},
    {"lasso": 0.05, "nonnegative": True},
]
CHOSEN = [{"ridge": [10, 1, 0.01]}, {"lasso": [1, 0.3, 0.1, 0.03], "folds": 3}]


def generated(n=30, p=120, density=1.0, seed=0):
    """With an off-centre column, a constant one and an empty one, after the three that matter."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p)) * random.uniform(0.5, 3, p) * (random.random((n, p)) < density)
    y = 2 + X[:, :3] @ [1, -0.7, 0.4] + random.normal(size=n) / 2
    X[:, 3], X[:, 4], X[:, 5] = 1e4 + np.round(8 * y + 20 * random.normal(size=n)) / 8, 0.1, 0.0
    return X, y, random.uniform(0.2, 3, n)


def slopes_of(fit):
    return np.asarray(fit.coef)[-(len(fit.terms) - (fit.terms[0] == "Intercept")) :]


def assert_optimal(fit, X, y, ridge=0.0, lasso=0.0, nonnegative=False):
    """With the penalties in the data's units."""
    slopes, r = slopes_of(fit), y - fit.coef[0] - X @ slopes_of(fit)
    pull = X.T @ (r - r.mean()) / len(y) - ridge * slopes
    assert abs(r.mean()) < 1e-9
    assert_allclose(pull[slopes != 0], lasso * np.sign(slopes[slopes != 0]), atol=1e-10)
    assert ((pull if nonnegative else abs(pull))[slopes == 0] <= lasso + 1e-10).all()
    least = np.mean(r**2) / 2 + lasso * abs(slopes).sum() + ridge * slopes @ slopes / 2
    assert_allclose([fit.objective, fit.loss_at(fit.coef)], least, 1e-10)
    assert_allclose(fit.r2, 1 - np.mean(r**2) / y.var(), 1e-10)


def by_route(monkeypatch, most_tall, *given, **options):
    with monkeypatch.context() as patch:
        patch.setattr(routes, "most_tall", lambda *_: most_tall)
        return hl.fit(*given, **options)


@pytest.mark.parametrize("options", PENALTIES + CHOSEN, ids=str)
@pytest.mark.parametrize(
    ("rows", "density", "more"),
    [(20, 1, {}), (60, 1, {"standardize": False}), (20, 0.4, {"intercept": False}), (60, 0.4, {})],
)
def test_both_routes_give_the_same_fit(rows, density, more, options, monkeypatch):
    X, y, w = generated(rows, 30, density)
    X = X if density == 1 else sparse.csr_array(X)
    fits = [by_route(monkeypatch, most, X, y, weights=w, **more, **options) for most in (99, 0)]
    assert_allclose(fits[1].coef, fits[0].coef, 1e-8, 1e-10)
    assert_allclose([fits[1].objective, fits[1].r2], [fits[0].objective, fits[0].r2], 1e-11)
    if options in CHOSEN:
        assert_allclose(fits[1].penalty_path, fits[0].penalty_path, 1e-8)


@pytest.mark.parametrize("options", [*PENALTIES, {"nonnegative": True}], ids=str)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("is_formed", [True, False])
def test_the_optimality_conditions_hold(is_formed, form, options, monkeypatch, block_rows):
    X, y, _ = generated(density=0.5)
    X[:, 6:9] = X[:, :3] * [1, -2, 1]
    if not is_formed:
        block_rows(16)
        monkeypatch.setattr(wide, "_can_form", lambda *_: False)
        monkeypatch.setattr(wide, "FEW_SPARSE", 0)
    units = {"standardize": False} if len(options) > 1 or "nonnegative" not in options else {}
    fit = hl.fit(form(X), y, **options, **units)
    if units:
        assert_optimal(fit, X, y, **options)
    else:  # so many columns can pass through every row
        assert_allclose(fit.fitted, y, atol=1e-8)
        assert slopes_of(fit).min() == 0


@pytest.mark.parametrize("options", [{"ridge": 0.3}, {"lasso": 0.1}, CHOSEN[1]], ids=str)
def test_every_source_gives_the_same_fit(options, tmp_path, monkeypatch):
    import dask.array as da

    X, y, w = generated()
    X = X.astype(np.float32).astype(float)
    expected = hl.fit(X, y, weights=w, **options).coef
    frame = pd.DataFrame(X).add_prefix("g")
    pl.from_pandas(frame.assign(y=y, w=w)).write_parquet(tmp_path / "d.parquet")
    for form in [np.asfortranarray(X), X.astype(np.float32), sparse.coo_array(X), frame]:
        assert_allclose(hl.fit(form, y, weights=w, **options).coef, expected, 1e-9, 1e-12)
    lazy = [da.from_array(each, chunks=(16, -1)[: each.ndim]) for each in (X, y, w)]
    assert_allclose(hl.fit(*lazy[:2], weights=lazy[2], **options).coef, expected, 1e-9, 1e-12)
    if "folds" not in options:
        monkeypatch.setattr(wide_passes, "MOST_KEPT_CELLS", 0)  # so each pass reads the file
    fit = hl.fit("y ~ .", tmp_path / "d.parquet", weights="w", **options)
    assert_allclose(fit.coef, expected, 1e-9, 1e-11)


@pytest.mark.parametrize("ridges", [[1, 1e-2, 1e-8, 0], [100, 10, 1]], ids=str)
def test_ridges_found_together_are_those_found_from_the_rows(ridges, monkeypatch):
    X, y, w = generated(density=0.3)
    options = {"ridge": ridges, "weights": w, "standardize": False}
    expected = hl.fit(X, y, **options)
    monkeypatch.setattr(wide, "_can_form", lambda *_: False)
    assert_allclose(hl.fit(X, y, **options).penalty_path, expected.penalty_path, 1e-9)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_wide_frame_keeps_its_names_and_its_gaps(library):
    X, y, _ = generated(p=1100)
    X[4, 9] = np.nan
    frame = library.DataFrame({f"gene {j}": column for j, column in enumerate(X.T)})
    fit = hl.fit(frame, pd.Series(y, name="height"), lasso=0.3)
    assert_allclose(fit.coef, hl.fit(np.delete(X, 4, 0), np.delete(y, 4), lasso=0.3).coef)
    assert fit.terms[1:] == list(frame.columns) and str(fit).startswith("height =")
    assert 'in "gene 9"' in fit.notes[0]
    assert_allclose(fit.predict(frame[list(frame.columns)[::-1]][:3]), fit.fitted[:3])


@pytest.mark.parametrize("options", [*PENALTIES[2:4], {"lasso": 1e-4}], ids=str)
def test_a_broad_net_and_a_weak_lasso_are_exact(options, monkeypatch):
    X, y, _ = generated(15, 400)
    monkeypatch.setattr(wide, "FORMED_CELLS", 0)
    options = options | ({"lasso": 1e-3} if len(options) > 1 else {})
    assert_optimal(hl.fit(X, y, standardize=False, **options), X, y, **options)


@pytest.mark.parametrize("options", [{"ridge": 1e-4}, {"lasso": 2e-4}], ids=str)
def test_a_factor_may_have_more_levels_than_least_squares_allows(options):
    random = np.random.default_rng(0)
    codes, x = np.arange(24_000) // 2, random.normal(size=24_000)
    y = x + 3 * (codes % 50 == 1) + random.normal(size=len(x))
    fit = hl.fit("y ~ x + C(g)", {"y": y, "x": x, "g": codes}, standardize=False, **options)
    dummies = sparse.csr_array((np.ones(len(x)), (np.arange(len(x)), codes)))[:, 1:]
    assert_optimal(fit, sparse.hstack([x[:, None], dummies]).tocsr(), y, **options)


@pytest.mark.parametrize("options", PENALTIES[:2] + CHOSEN, ids=str)
def test_each_response_has_the_fit_that_it_has_alone(options):
    X, y, w = generated()
    Y = np.column_stack([y, 5 * X[:, 9] + y[::-1]])
    fits = hl.fit(X, Y, weights=w, **options)
    for j, fit in enumerate(fits.values()):
        assert_allclose(fit.coef, hl.fit(X, Y[:, j], weights=w, **options).coef, 1e-9, 1e-12)
    assert_allclose(fits.predict(X), fits.coef[0] + X @ fits.coef[1:], 1e-9)


@pytest.mark.parametrize("options", PENALTIES[:2] + CHOSEN, ids=str)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_units_and_shifts_do_not_matter(form, options):
    X, y, w = (np.round(values * 64) / 64 for values in generated())
    expected = slopes_of(hl.fit(X, y, weights=w, **options))
    units = np.resize([1e200, 1e-200, 1, 1e9], X.shape[1])
    scaled = hl.fit(form(X * units), y, weights=w * 1e-200, **options)
    assert_allclose(slopes_of(scaled) * units, expected, 1e-9, 1e-12)
    shifted = hl.fit(form(X + 2.0**40), y - 2.0**40, weights=w, **options)
    assert_allclose(slopes_of(shifted), expected, 1e-9, 1e-12)


def test_subsets_and_frequencies_give_the_fit_to_the_rows_that_they_mean():
    X, y, _ = generated()
    table = pd.DataFrame(X).add_prefix("g").assign(y=y, f=np.arange(30) % 3)
    repeated = table.loc[table.index.repeat(table.f)].drop(columns="f").query("g0 < 1")
    for options in PENALTIES[:2] + CHOSEN:
        fit = hl.fit("y ~ .", table, frequencies="f", subset="g0 < 1", **options)
        assert_allclose(fit.coef, hl.fit("y ~ .", repeated, **options).coef, 1e-8, 1e-11)


def test_a_million_sparse_columns_take_little_memory_and_save_only_the_slopes_kept(tmp_path):
    random = np.random.default_rng(0)
    X = sparse.random_array((300, 10**6), density=2e-5, rng=random)
    X = sparse.hstack([random.normal(size=(300, 2)), X]).tocsr()
    y = 3 * X[:, [1]].toarray().ravel() + random.normal(size=300)
    hl.fit(X, y, lasso=0.5, standardize=False)
    tracemalloc.start()
    fit = hl.fit(X, y, lasso=0.5, standardize=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * 8 * X.shape[1]
    assert "keeps 1 of 1,000,002 slopes" in str(fit) and len(str(fit).splitlines()) < 20
    fit.save(tmp_path / "m.json")
    loaded = hl.load(tmp_path / "m.json")
    assert (tmp_path / "m.json").stat().st_size < 3000 and str(loaded) == str(fit)
    assert_allclose(loaded.predict(X), fit.fitted)


def test_too_many_columns_are_refused():
    y = np.arange(20_000.0)
    with pytest.raises(hl.HatlineError, match="at most 16,777,216"):
        hl.fit(sparse.csr_array((len(y), 2**24 + 1)), y, lasso=1)
    for options in {}, {"loss": "huber"}:
        with pytest.raises(hl.HatlineError, match=r"at most 10,000.*penalty"):
            hl.fit(sparse.csr_array((len(y), 50_000)), y, **options)


def test_a_saved_model_of_many_columns_drops_its_moments():
    X, y, _ = generated(520, 510)
    fit = hl.fit(X[:, 6:], y, ridge=1)
    loaded = pickle.loads(saved := pickle.dumps(fit))
    assert len(saved) < X.nbytes / 20 and str(loaded) == str(fit)
    assert_allclose(loaded.glance().drop("precision"), fit.glance().drop("precision"))
    for ask in loaded.vif, lambda: loaded.loss_at(fit.coef):
        with pytest.raises(hl.HatlineError, match="does not keep"):
            ask()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["full", "copied rows", "sparse"])
def test_least_squares_keeps_the_first_columns_that_it_can(kind, intercept):
    X, y, w = generated(12, 2100, 0.3 if kind == "sparse" else 1.0)
    X[:, 7] = X[:, 0] - 2 * X[:, 1]
    X[8:] = X[:4] if kind == "copied rows" else X[8:]
    options = {"weights": w, "intercept": intercept}
    with pytest.warns(hl.HatlineWarning, match="cannot be estimated"):
        fit = hl.fit(sparse.csr_array(X) if kind == "sparse" else X, y, **options)
        few = hl.fit(X[:, :60], y, **options)
    count = len(few.terms)
    assert np.isnan(fit.coef[count:]).all()
    for name in "coef", "se":
        assert_allclose(np.asarray(getattr(fit, name))[:count], getattr(few, name), 1e-9)
    for name in "df_resid", "r2", "sigma", "f", "aic", "objective", "fitted":
        assert_allclose(getattr(fit, name), getattr(few, name), 1e-9)
    new = np.array([X[0], (X[1] + X[2]) / 2, X[3] + 1e-3 * (np.arange(2100) == 2000)])
    for each in fit, pickle.loads(pickle.dumps(fit)):
        with pytest.warns(hl.HatlineWarning, match="Could not predict 1 row"):
            assert_allclose(each.predict(new), [few.fitted[0], few.fitted[1:3].mean(), np.nan])
        assert len(str(each).splitlines()) < 45


@pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")
def test_rows_left_out_of_wide_least_squares_cannot_be_scored():
    random = np.random.default_rng(0)
    fit = hl.fit(random.normal(size=(12, 600)), random.normal(size=12))
    with pytest.raises(hl.HatlineError, match="none can be scored"):
        fit.cv(3)
