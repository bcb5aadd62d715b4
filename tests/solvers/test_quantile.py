import exact
import numpy as np
import pytest
from scipy.optimize import linprog

import hatline as hl
from hatline.solvers.quantile import search, simplex

KINDS = [
    "plain",
    "ties",
    "zeros",
    "decimals",
    "duplicates",
    "rare",
    "sorted",
    "leverage",
    "outlier",
]


def problem(kind, size, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(size, 4))
    y = X @ [1, -2, 0, 0.5] + random.standard_t(2, size) * (1 + abs(X[:, 0]))
    if kind in ("ties", "zeros", "decimals"):
        X[:, 1:] = X[:, 1:] > 0.3
        X[:, 0] = X[:, 0] if kind == "zeros" else X[:, 0].round()
        y = random.poisson(np.exp(0.3 * X.sum(axis=1) + (1 if kind == "ties" else -1.2))) * 1.0
        y = y / 10 + 100.1 + 0.3 * X[:, 0] if kind == "decimals" else y
    if kind == "duplicates":
        rows = random.integers(15, size=size)
        X, y = X[rows], y[rows]
    if kind == "rare":
        X[:, 2], X[:, 3] = np.arange(size) < 3, np.arange(size) == 5
    if kind == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    if kind == "leverage":
        X[:3] *= 1e5
    if kind == "outlier":
        y[:2] = 1e7, -1e5
    return X, y, random.lognormal(0, 2, size) if seed % 2 else np.ones(size)


def highs(X, y, weights, quantile):
    """The loss of the coefficients that HiGHS finds through the dual program."""
    Z = np.column_stack([np.ones(len(y)), X])
    bounds = np.outer(weights, [quantile - 1, quantile])
    result = linprog(-y, A_eq=Z.T, b_eq=np.zeros(Z.shape[1]), bounds=bounds)
    return loss(y + Z @ result.eqlin.marginals, weights, quantile)


def loss(residuals, weights, quantile):
    return weights @ np.maximum(quantile * residuals, (quantile - 1) * residuals)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [40, 3000])
def test_the_minimum_is_no_worse_than_that_of_highs(kind, size):
    for seed, quantile in enumerate([0.5, 0.5, 0.002, 0.25, 0.99, 0.9]):
        X, y, weights = problem(kind, size, seed)
        fit = hl.fit(X, y, quantile=quantile, weights=weights)
        reached = loss(y - fit.coef[0] - X @ fit.coef[1:], weights, quantile)
        assert reached == pytest.approx(fit.objective, rel=1e-9)
        assert reached <= highs(X, y, weights, quantile) * (1 + 1e-10)
        assert (abs(fit.residuals) < 1e-9).sum() >= len(fit.terms)


@pytest.mark.parametrize("kind", ["plain", "ties", "rare"])
def test_units_order_and_blocks_change_nothing_even_among_equal_minima(kind, block_rows):
    X, y, _ = problem(kind, 2000, 0)
    X, y = (X * 1024).round(), (y * 1024).round()
    expected = hl.fit(X, y, loss="absolute").fitted
    block_rows(200)
    order, units = np.random.default_rng(1).permutation(2000), 2.0 ** np.array([-600, 0, 40, 600])
    fit = hl.fit((X[order] + 2**31) * units, y[order] * 2.0**-200, loss="absolute")
    np.testing.assert_allclose(fit.fitted * 2.0**200, expected[order], atol=1e-6)


def test_the_houses_have_a_minimum_of_8_that_is_not_unique():
    fit = hl.fit(range(1, 9), [4, 8, 10, 10, 12, 16, 18, 18], loss="absolute")
    assert fit.objective == 8 == fit.loss_at([3, 2])
    assert "not unique" in fit.notes[0]
    assert fit.r2 == pytest.approx(1 - 8 / 32)


def test_a_quantile_of_the_response_alone_is_its_order_statistic():
    y = np.random.default_rng(0).normal(size=5001)
    assert hl.fit("y ~ 1", {"y": y}, quantile=0.3).coef[0] == pytest.approx(np.sort(y)[1500], 1e-15)


def test_factors_gaps_and_aliased_columns_are_as_in_least_squares():
    table = {"g": list("aaabbbccc"), "y": [1, 2, 9, 4, None, 4, 0, 7, 8]}
    table["c"] = [g == "c" for g in table["g"]]
    with pytest.warns(hl.HatlineWarning, match="cannot be estimated"):
        fit = hl.fit("y ~ g + c", table, loss="absolute")
    np.testing.assert_allclose(fit.coef, [2, 2, 5, np.nan])
    assert fit.predict({"g": ["c"], "c": [True]}) == pytest.approx([7])


def test_standard_errors_match_the_theory_for_normal_noise():
    X, y = np.random.default_rng(0).normal(size=(2, 20_000))
    fit = hl.fit(X, y, loss="absolute")
    np.testing.assert_allclose(fit.se, np.sqrt(np.pi / 2 / len(y)), rtol=0.1)


def test_standard_errors_are_refused_once_the_data_have_changed():
    X, y, _ = problem("plain", 50, 0)
    fit = hl.fit(X, y, loss="absolute")
    y[0] += 1
    with pytest.raises(hl.HatlineError, match="changed"):
        _ = fit.se


@pytest.mark.parametrize("seed", range(6))
def test_noise_of_a_few_roundings_does_not_keep_the_search_from_ending(seed):
    random = np.random.default_rng(seed)
    X, slopes = (random.random((400, 25)) < 0.3) * 1.0, random.normal(size=25)
    fit = hl.fit(X, X @ slopes + 1e-14 * random.normal(size=400), quantile=0.99)
    np.testing.assert_allclose(fit.coef, [0, *slopes], atol=1e-12)
    assert fit.objective >= 0


@pytest.mark.parametrize("seed", range(6))
def test_copies_of_a_row_are_ties_even_where_its_level_dwarfs_the_noise(seed):
    random = np.random.default_rng(seed)
    levels = np.array([0] * 9 + [1, 2])
    y = random.normal(size=3)[levels] * (levels > 0) + 1e-10 * random.normal(size=11)
    rows = random.integers(11, size=400)
    fit = hl.fit("y ~ C(g)", {"g": levels[rows], "y": y[rows]}, quantile=1e-6)
    assert fit.coef[0] == pytest.approx(y[:9].min(), abs=1e-15)


def test_the_minimum_on_raw_powers_is_that_of_the_columns_kept():
    """Without its cube, a quartic in the year spans other curves than one in the centred year."""
    year, y = np.array([2015, 2018, 2019, 2012, 2004]), np.array([1.6, 2.1, 3.6, 1.1, 0.1])
    X, weights = year[:, None] ** np.arange(1, 5), np.array([2e-5, 2e-2, 4e-4, 0.2, 800])
    with pytest.warns(hl.HatlineWarning, match='"x3" cannot be estimated'):
        fit = hl.fit(X, y, weights=weights, quantile=0.25)
    Z, y = exact.rational(year[:, None] ** np.array([0, 1, 2, 4])), exact.rational(y)
    vertices = (np.delete(np.column_stack([Z, y]), row, axis=0) for row in range(5))
    planes = (exact.solve(exact.gram_of(rows.T), 5).coef for rows in vertices)
    least = min(loss((y - Z @ plane).astype(float), weights, 0.25) for plane in planes)
    assert fit.objective == pytest.approx(least, rel=1e-10, abs=0)


def test_a_huge_row_in_a_level_of_its_own_leaves_the_loss_of_the_others():
    fit = hl.fit([0, 0, 0, 1], [1, 2, 4, 1e16], loss="absolute")
    assert fit.objective == 3 and fit.coef[0] == 2


@pytest.mark.parametrize("seed", range(228, 234))
def test_the_search_ends_where_only_rounding_tells_the_planes_through_copies_apart(seed):
    random = np.random.default_rng(seed)
    X = np.exp(3 * random.normal(size=(11, 2)))
    y = X @ random.normal(size=2) / 300 - (np.arange(11) == 0)
    rows = random.integers(11, size=2000)
    X, y = X[rows], y[rows]
    X[0] *= 1000
    fit = hl.fit(X, y, quantile=0.9)
    assert fit.objective <= highs(X, y, np.ones(2000), 0.9) * (1 + 1e-10)


@pytest.fixture
def rows_held(monkeypatch):
    """The size of each linear program that a fit solves."""
    sizes, solve = [], search.likely_vertex

    def counted(program):
        sizes.append(len(program.Q))
        return solve(program)

    monkeypatch.setattr(search, "likely_vertex", counted)
    return sizes


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_an_extreme_quantile_of_counts_holds_few_rows(seed, intercept, rows_held):
    random = np.random.default_rng(seed)
    X = (random.random((50_000, 8)) < 0.3) * 1.0
    y = random.poisson(np.exp(np.tanh(X @ random.normal(size=8)) + 1))
    hl.fit(X, y, quantile=1e-6, intercept=intercept, weights=random.lognormal(0, 3, len(y)))
    assert max(rows_held) < len(y) / 4


@pytest.mark.parametrize("ratio", [100, 1e8])
def test_groups_of_unlike_scale_hold_few_rows(ratio, rows_held):
    random = np.random.default_rng(0)
    x, large = random.normal(size=40_000), random.random(40_000) < 0.2
    y = (x + random.exponential(size=len(x))) * np.where(large, ratio, 1)
    fit = hl.fit(np.c_[x * ~large, x * large, large], y, loss="absolute")
    assert sum(rows_held) < len(y) / 3
    alone = hl.fit(x[~large], y[~large], loss="absolute")
    np.testing.assert_allclose(fit.coef[:2], alone.coef, rtol=1e-10)


@pytest.mark.parametrize("kind", ["plain", "ties", "rare", "leverage"])
@pytest.mark.parametrize(("seed", "quantile"), [(0, 0.5), (1, 0.3), (1, 0.999)])
def test_compiled_passes_reach_the_same_minimum(kind, seed, quantile, block_rows):
    X, y, weights = problem(kind, 6000, seed)
    options = {"quantile": quantile, "weights": weights if seed else None}
    expected = hl.fit(X, y, **options).objective
    block_rows(2500)
    assert hl.fit(X, y, **options).objective == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_plane_through_most_rows_is_found_in_few_simplex_steps(seed, monkeypatch):
    steps, untied = [], simplex.untied
    monkeypatch.setattr(simplex, "untied", lambda *given: steps.append(1) or untied(*given))
    random = np.random.default_rng(seed)
    X, slopes = random.normal(size=(3000, 150)), random.normal(size=150)
    y = X @ slopes + (random.random(3000) < 0.1) * random.normal(size=3000)
    np.testing.assert_allclose(hl.fit(X, y, loss="absolute").coef, [0, *slopes], atol=1e-10)
    assert len(steps) < 2 * len(slopes)


def test_a_minimum_that_is_not_unique_is_verified_in_a_few_passes(monkeypatch):
    """Each level has a whole number of rows below its quantile, so some edges are exactly level."""
    monkeypatch.setattr(search, "MOST_PASSES", 6)
    random, g = np.random.default_rng(0), np.arange(200_000) % 20
    x = random.normal(size=len(g))
    table = {"x": x, "g": g, "y": x + g + random.normal(size=len(g))}
    assert "not unique" in hl.fit("y ~ x + C(g)", table, quantile=0.3).notes[0]
