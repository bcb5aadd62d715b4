"""Ten correct digits against rational arithmetic, by every route through the solver."""

import warnings
from contextlib import contextmanager
from dataclasses import dataclass

import exact
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import hatline as hl
from hatline.solvers import least_squares
from hatline.sources.memory import BLOCK_ROWS

PROMISED = 1e-10
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@dataclass
class Problem:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    intercept: bool
    block_rows: int | None  # None for the one block of a small fit

    def columns(self, *others):
        return [np.ones(len(self.y))] * self.intercept + list(others)


@st.composite
def problems(draw, extreme=False):
    def one_of(*values):
        return draw(st.sampled_from(values))

    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, p = one_of(24, 60, 300), one_of(1, 2, 4)
    X = random.normal(size=(n, p))
    X[:, 1:] = X[:, :1] + X[:, 1:] * one_of(1, 0.1, 1e-2, 1e-3, 1e-5)
    match one_of("shuffled", "sorted", "odd start", "constant start", "outlier", "discrete"):
        case "sorted":
            X = X[np.argsort(X[:, 0])]
        case "odd start":
            X[: n // 8] += one_of(1e2, 1e5) * random.normal(size=p)
        case "constant start":
            X[: n // 2, 0] = one_of(0, 0.1)
        case "outlier":
            X[random.integers(n), -1] *= 1e7
        case "discrete":
            X[:, 0] = X[:, 0].round(1)
    slopes = random.normal(size=p) * (random.random(p) < 0.7)
    y = X @ slopes + random.normal(size=n) * one_of(100, 1, 1e-2, 1e-4, 1e-7) + one_of(0, 1e5)
    X += one_of(0, 1e2, 1e5, 1e9) * random.random(p)
    weights = one_of(None, random.uniform(0.1, 3, n), 10 ** random.uniform(-4, 4, n))
    if extreme:
        power = one_of(-200, -120, -45, 45, 120, 200)
        X, y = X * 10 ** (power * random.uniform(0.3, 1, p)), y * 10 ** (power * random.random())
        weights = None if weights is None else weights * one_of(1, 1e-80, 1e80)
    else:
        X = one_of(X, np.asfortranarray(X), X.astype("float32"), (1000 * X).astype("int64"))
    return Problem(X, y, weights, one_of(True, False), one_of(None, 5, 23, 1000))


@contextmanager
def in_blocks_of(rows):
    """Send small data the way of large: several blocks, compiled kernels and no spare digits."""
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore", hl.HatlineWarning)
        if rows:
            patch.setattr(least_squares, "SMALL_CELLS", 0)
        token = BLOCK_ROWS.set(rows or None)
        try:
            yield
        finally:
            BLOCK_ROWS.reset(token)


def by_arrays(problem):
    return hl.fit(problem.X, problem.y, weights=problem.weights, intercept=problem.intercept)


def by_formula(problem, terms, **columns):
    table = {"y": problem.y, "x": problem.X[:, 0], "w": problem.weights, **columns}
    weights = None if problem.weights is None else "w"
    return hl.fit(f"y ~ {problem.intercept:d} + {terms}", table, weights=weights)


def assert_ten_digits(fit, columns, y, weights):
    """Of the columns kept. Returns the exact fitted values and sigma."""
    assume(fit.sigma)  # residuals within the rounding of the data count as a perfect fit
    coef, se = np.asarray(fit.coef), np.asarray(fit.se)
    kept = ~np.isnan(coef)
    columns = [column for column, keep in zip(columns, kept, strict=True) if keep]
    solution = exact.least_squares(columns, y, weights)
    assert max(solution.errors(coef[kept], se[kept])) < PROMISED
    return solution.coef @ np.array([exact.rational(c) for c in columns]), solution.sigma


@seeded
@given(problems())
def test_ten_digits_whatever_the_conditioning_offsets_dtype_order_and_blocks(problem):
    with in_blocks_of(problem.block_rows):
        fit = by_arrays(problem)
    assert_ten_digits(fit, problem.columns(*problem.X.T), problem.y, problem.weights)


@seeded
@given(problems(extreme=True))
def test_ten_digits_where_squares_overflow_or_vanish(problem):
    with in_blocks_of(problem.block_rows):
        fit = by_arrays(problem)
    assert_ten_digits(fit, problem.columns(*problem.X.T), problem.y, problem.weights)


@seeded
@given(st.booleans().flatmap(problems), st.booleans())
def test_ten_digits_with_gaps_and_levels_that_appear_late(problem, base_comes_last):
    n, x = len(problem.y), problem.X[:, 0]
    g = np.repeat(list("cba" if base_comes_last else "abc"), [n // 2, n // 4, n // 4])
    used = (np.arange(n) >= 5) & (np.arange(n) % 7 > 0)
    with in_blocks_of(problem.block_rows):
        fit = by_formula(problem, "x * g", g=g, y=np.where(used, problem.y, np.nan))
    dummies = [g == level for level in "abc"]
    columns = problem.columns(x, *dummies[problem.intercept :], *(x * d for d in dummies[1:]))
    weights = None if problem.weights is None else problem.weights[used]
    assert_ten_digits(fit, [column[used] for column in columns], problem.y[used], weights)


@seeded
@given(problems(), st.integers(2, 6))
def test_ten_digits_and_accurate_residuals_with_raw_powers(problem, degree):
    with in_blocks_of(problem.block_rows):
        fit = by_formula(problem, f"poly(x, {degree}, raw=True)")
        residuals = fit.residuals
    x = exact.rational(problem.X[:, 0])
    columns = problem.columns(*(x**power for power in range(1, degree + 1)))
    fitted, sigma = assert_ten_digits(fit, columns, problem.y, problem.weights)
    errors = (exact.rational(problem.y) - fitted).astype(float) - residuals
    assert_small_beside(errors, abs(residuals) + deviations(problem, sigma))


@seeded
@given(problems())
def test_predictions_lose_nothing_to_conditioning(problem):
    with in_blocks_of(problem.block_rows):
        fit = by_arrays(problem)
        assume(not np.isnan(fit.coef).any())
        predictions = fit.predict(problem.X)
    columns = problem.columns(*problem.X.T)
    fitted, sigma = assert_ten_digits(fit, columns, problem.y, problem.weights)
    errors = fitted.astype(float) - predictions
    assert_small_beside(errors, abs(predictions) + deviations(problem, sigma))


def deviations(problem, sigma):
    return sigma if problem.weights is None else sigma / np.sqrt(problem.weights)


def assert_small_beside(errors, sizes):
    assert (abs(errors) / sizes).max() < 10 * PROMISED


@seeded
@given(problems())
def test_the_same_input_gives_the_same_bits(problem):
    with in_blocks_of(problem.block_rows):
        first, second = by_arrays(problem), by_arrays(problem)
    np.testing.assert_array_equal([first.coef, first.se], [second.coef, second.se])


@pytest.mark.parametrize("copies", [100, 2000, 33_334])
@pytest.mark.parametrize("arrange", [np.repeat, np.tile])
def test_ten_digits_where_repeated_rows_round_the_same_way_every_time(copies, arrange):
    """Thirty rows repeated, up to a million: the exact moments are a multiple of theirs."""
    random = np.random.default_rng(copies)
    for closeness in np.geomspace(1e-1, 2e-3, 8 if copies > 10_000 else 40):
        a = np.resize(random.random(2), 30)
        b = 1.1 * a + closeness * a.std() * random.normal(size=30)
        y = a + b + closeness * a.std() * random.normal(size=30)
        solution = exact.solve(copies * exact.gram_of([np.ones(30), a, b, y]), 30 * copies)
        table = {"a": arrange(a, copies), "b": arrange(b, copies), "y": arrange(y, copies)}
        fit = hl.fit("y ~ a + b", table)
        assert max(solution.errors(fit.coef, fit.se)) < PROMISED
