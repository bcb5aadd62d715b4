import numpy as np
import pytest

import hatline as hl

X, Y = np.arange(1.0, 9), np.array([4.0, 8, 10, 10, 12, 16, 18, 18])


@pytest.fixture
def countries():
    random = np.random.default_rng(0)
    table = {
        "people": random.lognormal(16, 2, 400),
        "year": random.integers(1990, 2025, 400),
        "region": random.choice(list("abcde"), 400),
        "w": random.uniform(0.5, 2, 400),
    }
    trend = 1e-9 * table["people"] + 0.3 * table["year"] + (table["region"] == "c")
    return table | {"y": trend + random.normal(size=400)}


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ people + year + region",
        "y ~ 0 + people + year + region",
        "y ~ people * region + year + I(year^2) + I(year^3)",
    ],
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_default_descent_reaches_the_closed_form(countries, formula, weights):
    exact = hl.fit(formula, countries, weights=weights)
    fit = hl.fit(formula, countries, weights=weights, solver="descent")
    np.testing.assert_allclose(fit.coef, exact.coef, rtol=1e-6)
    objectives = fit.descent_path["objective"].to_numpy()
    assert len(objectives) < 200
    assert (np.diff(objectives) <= 1e-9 * objectives[:-1]).all()


def test_descent_is_unaffected_by_extreme_units():
    fit = hl.fit(X * 1e150, Y * 1e-100, solver="descent")
    np.testing.assert_allclose(fit.coef, [3e-100, 2e-250], rtol=1e-9)


@pytest.mark.parametrize("batch", [{}, {"batch_size": 8}])
def test_a_given_rate_matches_a_hand_calculation(batch):
    with pytest.warns(hl.HatlineWarning, match="stopped short"):
        fit = hl.fit(X, Y, solver="descent", learning_rate=0.002, steps=3, start=[6, 0.6], **batch)
    b, w = 6, 0.6
    for step, row in enumerate(fit.descent_path.rows()):
        errors = Y - (w * X + b)
        assert row == pytest.approx((step, errors @ errors, b, w))
        last, b, w = [b, w], b + 0.004 * errors.sum(), w + 0.004 * errors @ X
    assert step == 3
    assert list(fit.coef) == pytest.approx(last)
    assert fit.residuals == pytest.approx(errors)


def test_divergence_names_the_largest_stable_rate():
    limit = 1 / np.linalg.eigvalsh([[8, 36], [36, 204]])[-1]
    with pytest.raises(hl.HatlineError, match=f"largest stable rate.*{limit:.6g}"):
        hl.fit(X, Y, solver="descent", learning_rate=1.01 * limit)
    with pytest.raises(hl.HatlineError, match="largest stable rate"):
        hl.fit(X, Y, solver="descent", learning_rate=0.1, batch_size=2)
    fit = hl.fit(X, Y, solver="descent", learning_rate=0.99 * limit)
    assert list(fit.coef) == pytest.approx([3, 2])


@pytest.mark.parametrize("batches", [{}, {"batch_size": 8}])
def test_a_diverging_rate_with_steps_gives_its_path_and_a_warning(batches):
    design, path = np.column_stack([np.ones(8), X]), [np.zeros(2)]
    for _ in range(5):
        path.append(path[-1] + 2 * 0.01 * design.T @ (Y - design @ path[-1]))
    options = {"solver": "descent", "learning_rate": 0.01} | batches
    with pytest.warns(hl.HatlineWarning, match="diverges.*In 5 steps.*largest stable rate"):
        fit = hl.fit(X, Y, steps=5, **options)
    assert list(fit.descent_path["Intercept"]) == pytest.approx(np.array(path)[:, 0])
    assert list(fit.coef) == pytest.approx(path[-1]) and "diverges" in str(fit)
    assert np.isnan([*fit.se, *fit.p, fit.f_p]).all() and "no standard errors" in str(fit)
    with pytest.warns(hl.HatlineWarning, match="more would overflow"):
        fit = hl.fit(X, Y, steps=10_000, **options)
    assert np.isfinite(fit.objective) and "diverges" in str(fit.explain())


def test_a_long_path_is_thinned_but_keeps_its_ends():
    fit = hl.fit(X, Y, solver="descent", learning_rate=0.0005)
    steps = fit.descent_path["step"]
    assert len(steps) <= 1000 < steps[-1]
    assert steps[:3].to_list() == [0, 1, 2]
    assert fit.descent_path.row(-1)[2:] == tuple(fit.coef)


def test_mini_batches_end_near_the_minimum_and_say_how_near(countries):
    formula, options = "y ~ people + year + region", {"solver": "descent", "batch_size": 32}
    fit, least = hl.fit(formula, countries, **options), hl.fit(formula, countries).objective
    assert least < fit.objective < 1.001 * least
    assert f"{100 * (fit.objective / least - 1):.3g}% above the minimum" in fit.notes[0]
    assert list(hl.fit(formula, countries, **options).coef) == list(fit.coef)
    assert list(hl.fit(formula, countries, seed=1, **options).coef) != list(fit.coef)


@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": 0.1},
        {"solver": "descent", "seed": 1},
        {"solver": "descent", "loss": "absolute"},
        {"solver": "descent", "start": [1, 2, 3]},
        {"loss": "squared", "quantile": 0.3},
    ],
)
def test_an_option_without_effect_is_refused(options):
    with pytest.raises(hl.HatlineError):
        hl.fit(X, Y, **options)


@pytest.mark.parametrize("start", [None, [1e9, -1e9]])
def test_a_long_way_down_still_ends_at_the_minimum(start):
    fit = hl.fit(X + 2**30, Y + 2**44, solver="descent", start=start)
    assert list(fit.coef) == pytest.approx([2**44 - 2**31 + 3, 2], rel=1e-10)


def test_mini_batches_that_reach_a_perfect_fit_do_not_warn():
    fit = hl.fit(X, 2 * X + 1, solver="descent", batch_size=3)
    assert list(fit.coef) == pytest.approx([1, 2])
    assert "stopped short" not in fit.notes[-1]


def test_a_start_too_far_for_the_digits_is_not_called_an_arrival(countries):
    with pytest.warns(hl.HatlineWarning, match="start that is nearer"):
        hl.fit("y ~ people + year", countries, solver="descent", start=[1e60, 1e60, 1e60])
