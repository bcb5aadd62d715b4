"""The products of a block, compiled or not, against rational arithmetic."""

import numpy as np
import pytest
from exact import gram_of, rational

from hatline.linalg import kernels
from hatline.linalg.block_moments import moments_of
from hatline.linalg.double import Double, widened
from hatline.linalg.moments import EXACT_ERROR
from hatline.linalg.rows import Rows, Sparse, blas

LAYOUTS = {
    "C": lambda X: X,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 3, axis=0), 2, axis=1)[::3, ::2],
    "reversed": lambda X: X[::-1, ::-1],
    "broadcast": lambda X: np.broadcast_to(X[0], X.shape),
    "float32": lambda X: X.astype("float32"),
    "Fortran float32": lambda X: np.asfortranarray(X, "float32")[::-1],
    "double-double": lambda X: Double(X) / 3,
}


def value_of(numbers):
    return rational(widened(numbers).high) + rational(widened(numbers).low)


def block(layout, size, columns, sparse, large):
    """Rows, a shift, and the matrix Z - shift in Fractions."""
    random = np.random.default_rng(size)
    X, y = LAYOUTS[layout](5 + random.normal(size=(size, columns))), random.normal(size=size)
    levels = 3 * sparse
    rows = Rows(size, columns + levels + 2, [X, y], large=large)
    cells = np.zeros((size, levels))
    if sparse:
        codes, values = random.integers(-1, levels, size), random.normal(size=size)
        cells = (codes[:, None] == np.arange(levels)) * values[:, None]
        indices = np.where(codes < 0, -1, codes + columns + 1).astype(np.int32)
        rows.sparse = Sparse(np.arange(size + 1), indices, values)
        rows.places = np.array([*range(columns + 1), rows.width - 1])
    shift = np.array([0, *random.uniform(4, 6, columns), *[0] * levels, 0.1])
    Z = np.column_stack([rational(np.ones(size)), value_of(X), rational(cells), rational(y)])
    return rows, shift, Z - rational(shift)


@pytest.fixture(params=["formed", "compiled", "formed in chunks"])
def large(request, monkeypatch):
    if request.param == "formed in chunks":
        monkeypatch.setattr(kernels, "usable", lambda: False)
        monkeypatch.setattr(blas, "chunk_rows", lambda _: 20)
    return request.param != "formed"


@pytest.mark.parametrize(
    ("size", "columns", "sparse"), [(1, 1, False), (35, 10, False), (6, 4, True), (259, 2, True)]
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_products_are_those_of_the_matrix_in_any_layout(layout, size, columns, sparse, large):
    rows, shift, Z = block(layout, size, columns, sparse, large)
    random, plain = np.random.default_rng(0), Z.astype(float)
    for weights in (None, random.integers(1, 9, size) ** 2.0):
        expected = gram_of(Z.T, weights)
        lengths = np.sqrt(expected.diagonal().astype(float))
        for exact, error in [(False, 1e-14), (True, EXACT_ERROR)]:
            errors = abs(value_of(rows.gram(shift, weights, exact)) - expected).astype(float)
            assert (errors <= error * np.outer(lengths, lengths)).all()

    factor, vector = random.normal(size=(rows.width, 2)), random.normal(size=size)
    np.testing.assert_allclose(rows.times(shift, factor), plain @ factor, atol=1e-13, rtol=0)
    np.testing.assert_allclose(rows.transposed_times(shift, vector), vector @ plain, atol=1e-11)
    direction = Double(factor[:, 0]) / 7
    expected = (Z @ value_of(direction)).astype(float)
    np.testing.assert_allclose(rows.times(shift, direction), expected, rtol=2.0**-52)


@pytest.mark.parametrize("layout", ["C", "Fortran", "float32", "double-double"])
@pytest.mark.parametrize(("size", "columns"), [(300, 3), (530, 21), (4400, 158), (261, 215)])
def test_wide_moments_are_those_of_whole_numbers(layout, size, columns):
    random = np.random.default_rng(0)
    X, y = random.integers(-99, 99, (size, columns)), random.integers(-99, 99, size)
    given = Double(X) if layout == "double-double" else LAYOUTS[layout](X * 1.0)
    rows, roots = Rows(size, columns + 2, [given, y * 1.0], large=True), random.integers(1, 5, size)
    shift = np.append(0.0, random.integers(9, size=columns + 1))
    Z = (np.c_[np.ones(size), X, y] - shift) * roots[:, None]
    assert (rows.gram(shift, roots**2.0) == Z.T @ Z).all()


@pytest.mark.parametrize("columns", [10, 200])
def test_repeated_values_round_no_worse_than_the_moments_say(columns):
    random, count = np.random.default_rng(0), 40_000
    pair = random.uniform(1, 2, (2, columns + 1))
    X = np.tile(pair, (count // 2, 1))
    moments = moments_of(Rows(count, columns + 2, [X], large=True), exact=False)
    Z = Double(np.c_[np.ones(2), pair]) - moments.shift
    expected = (Z.T @ Z * (count // 2)).high
    lengths = np.sqrt(expected.diagonal())
    assert (abs(moments.gram - expected) <= moments.plain_error * np.outer(lengths, lengths)).all()
