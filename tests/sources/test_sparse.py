import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hatline as hl

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(1, 9, (300, 6)) * (RANDOM.random((300, 6)) < 0.3) * 1.0
y, w = X @ np.arange(6) + RANDOM.standard_t(4, 300), RANDOM.integers(0, 20, 300) / 7
OPTIONS = [
    {},
    {"intercept": False},
    *({"cov": cov} for cov in ("HC0", "HC1", "HC2", "HC3", "HAC")),
    {"cluster": np.arange(300) % 23},
    {"loss": "absolute"},
    {"quantile": 0.7},
    {"loss": "huber"},
    {"solver": "descent"},
    {"lasso": "cv"},
    {"ridge": 0.1},
    {"nonnegative": True},
]


def assert_alike(fit, expected):
    assert (fit.terms, fit.nobs, fit.notes) == (expected.terms, expected.nobs, expected.notes)
    assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], rtol=1e-9)
    assert_allclose(fit.residuals, expected.residuals, atol=1e-9)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_format_gives_the_dense_answer(layout, kind):
    matrix = getattr(sparse, f"{layout}_{kind}")(X)
    fit, expected = hl.fit(matrix, y), hl.fit(X, y)
    assert_alike(fit, expected)
    assert_allclose(fit.predict(matrix), expected.fitted)


@pytest.mark.parametrize("dtype", [bool, "i1", "u1", "i4", "i8", "u8", "f4", np.longdouble])
def test_every_dtype_gives_the_dense_answer(dtype):
    assert_alike(hl.fit(sparse.csr_array(X.astype(dtype)), y), hl.fit(X.astype(dtype), y))


@pytest.mark.parametrize("rows", [None, 30])
@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: str(options)[:22])
def test_every_method_gives_the_dense_answer_with_gaps_and_weights(options, rows, block_rows):
    gappy = X.copy()
    gappy[::41, 2] = np.nan
    expected = hl.fit(gappy, y, weights=w, **options)
    block_rows(rows)
    assert_alike(hl.fit(sparse.csr_array(gappy), y, weights=w, **options), expected)


@pytest.mark.parametrize(
    "column", [1e9 + RANDOM.random(300), X[:, 0] * (1 + 1e-5 * RANDOM.random(300)), y**2 * 1e-200]
)
@pytest.mark.parametrize("options", [{"cov": "HC3"}, {"loss": "huber"}, {"quantile": 0.5}], ids=str)
def test_hard_columns_give_the_dense_answer(column, options):
    hard = np.c_[X, column]
    fit, expected = hl.fit(sparse.csr_array(hard), y, **options), hl.fit(hard, y, **options)
    assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], rtol=1e-8)


def test_diagnostics_intervals_and_pages_are_the_dense_ones(tmp_path):
    for dense in (X, X[:, :1]):
        matrix = sparse.csr_array(dense)
        fit, expected = hl.fit(matrix, y), hl.fit(dense, y)
        assert_allclose(fit.augment(), expected.augment(), 1e-9)
        assert_allclose(fit.checks()["p"], expected.checks()["p"], 1e-8)
        assert_allclose(fit.interval(matrix), expected.interval(dense), 1e-10)
        assert str(fit.explain()) == str(expected.explain())
        points = (each.plot().axes[0].collections[0].get_offsets() for each in (fit, expected))
        assert_allclose(*points, atol=1e-9)
    fit.explore(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size


@pytest.mark.parametrize("copies", [1, 1000])
@pytest.mark.parametrize("offset", [1, 1e9])
@pytest.mark.filterwarnings("ignore:Some new rows are far outside")
def test_a_fit_to_dense_rows_predicts_sparse_ones(copies, offset, block_rows):
    fit, new = hl.fit(X + offset, y), np.tile(np.r_[X[:50], X[:50] + offset], (copies, 1))
    block_rows(10**5 if copies > 1 else None)
    assert_allclose(fit.interval(sparse.csr_array(new)), fit.interval(new), 1e-10)


def test_batches_would_make_the_matrix_dense_and_are_refused():
    with pytest.raises(hl.HatlineError, match="dense"):
        hl.fit(sparse.csr_array(X), y, solver="descent", batch_size=10)


def test_new_rows_that_cannot_be_predicted_are_nan():
    with pytest.warns(hl.HatlineWarning):
        fit = hl.fit(sparse.csr_array(np.c_[X[:, :2], X[:, 0]]), y)
    with pytest.warns(hl.HatlineWarning):
        predicted = fit.predict(sparse.csr_array([[1, 0, 1], [1, 0, 0], [0, np.nan, 0], [0, 0, 0]]))
    assert_array_equal(np.isnan(predicted), [False, True, True, False])


def test_repeated_entries_add_up_and_the_matrix_is_left_unchanged():
    parts = np.array([1.0, 2, 3, 4, 5]), np.array([1, 0, 1, 0, 1]), np.array([0, 3, 4, 5, 5, 5])
    matrix = sparse.csr_array(tuple(part.copy() for part in parts))
    assert_alike(hl.fit(matrix, y[:5]), hl.fit(matrix.toarray(), y[:5]))
    assert_array_equal(matrix.data, parts[0])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.where(np.arange(300)[:, None] == 7, np.inf, X), "(?i)row 8"),
        (X * 1j, "complex"),
        (X[:10], "rows"),
        (sparse.csr_array((300, 2**24 + 1)), "16,777,216"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit(sparse.csr_array(matrix), y)


@pytest.mark.parametrize(
    "options",
    [
        {"cov": "HC3"},
        {"cov": "HAC"},
        {"loss": "huber"},
        {"lasso": "cv"},
        {"quantile": 0.5},
    ],
    ids=str,
)
def test_the_matrix_is_never_dense_as_a_whole(options):
    n, p = 300_000, 100
    matrix = sparse.random_array((n, p), density=0.02, rng=0, format="csr")
    response = matrix @ np.ones(p) + np.random.default_rng(0).normal(size=n)
    hl.fit(matrix, response, **options).predict(matrix)  # so that compiling is not counted
    tracemalloc.start()
    try:
        hl.fit(matrix, response, **options).predict(matrix)
        assert tracemalloc.get_traced_memory()[1] < 8 * n * p / 2
    finally:
        tracemalloc.stop()
