"""A fill value must count as a large ordinary value does, whatever the loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl

LOSSES = {
    "absolute": {"loss": "absolute"},
    "quantile": {"quantile": 0.2513},
    "huber": {"loss": "huber"},
    "mm": {"loss": "mm"},
}
each_loss = pytest.mark.parametrize("options", LOSSES.values(), ids=LOSSES)
each_fill = pytest.mark.parametrize("fill", [1e18, -9.96921e36])


def generated(n=201):
    x, z, noise = np.random.default_rng(n).normal(size=(3, n))
    return np.c_[x, z], 1 + 2 * x + z + noise


def filled(values, count, fill):
    result = values.copy()
    result[:count] = fill
    return result


@each_loss
@each_fill
@pytest.mark.parametrize(("n", "count"), [(201, 1), (3001, 300)])
def test_a_fill_value_in_the_response_counts_as_any_far_value(options, fill, n, count):
    X, y = generated(n)
    far, near = (hl.fit(X, filled(y, count, v), **options) for v in (fill, np.sign(fill) * 1e4))
    assert_allclose(*([*fit.coef, *fit.se, fit.f] for fit in (far, near)), rtol=1e-9)


@each_loss
@each_fill
@pytest.mark.parametrize("in_response", [False, True])
def test_a_fill_value_in_a_predictor_gives_the_limit_of_far_values(options, fill, in_response):
    def answer(value):
        X, y = generated()
        X[0, 0], y[0] = value, value if in_response else y[0]
        return hl.fit(X, y, **options).predict([[0, 0], [1, 0], [0, 1]])

    assert_allclose(answer(fill), answer(np.sign(fill) * 1e13), rtol=1e-9)


@each_fill
def test_mm_ignores_a_row_that_is_filled_in_every_column(fill):
    X, y = generated()
    far, near = (hl.fit(filled(X, 2, v), filled(y, 2, v), loss="mm") for v in (fill, 1e3))
    assert_allclose(*([*fit.coef, *fit.se, fit.f] for fit in (far, near)), rtol=1e-9)


@pytest.mark.parametrize("loss", ["absolute", "quantile", "huber"])
@pytest.mark.parametrize("weight", [1e18, 1e26])
def test_a_huge_weight_puts_the_fit_through_its_row(loss, weight):
    X, y = generated()
    fit = hl.fit(X, y, weights=filled(np.ones(len(y)), 1, weight), **LOSSES[loss])
    assert abs(fit.residuals[0]) < 1e-8
    if loss != "huber":  # whose scale counts that row's residual too
        through = hl.fit(X - X[0], y - y[0], intercept=False, **LOSSES[loss])
        assert_allclose(fit.coef[1:], through.coef, rtol=1e-10)


def test_mm_ignores_a_row_whose_weight_makes_it_an_outlier():
    X, y = generated()
    far, near = (hl.fit(X, y, weights=filled(y * 0 + 1, 1, w), loss="mm") for w in (1e37, 1e12))
    assert_allclose([far.coef, far.se], [near.coef, near.se], rtol=1e-9)


@pytest.mark.parametrize("loss", ["absolute", "quantile", "huber"])
@each_fill
def test_a_fill_value_in_a_level_of_its_own_leaves_the_other_coefficients(loss, fill):
    X, y = generated()
    X = np.c_[X, np.arange(len(y)) == 0]
    far, near = (hl.fit(X, filled(y, 1, v), **LOSSES[loss]) for v in (fill, 1e4))
    assert_allclose(far.coef, [*near.coef[:3], fill], rtol=1e-9)


def test_mm_says_when_a_level_has_nothing_but_fill_values():
    X, y = generated()
    with pytest.warns(hl.HatlineWarning) as caught:
        fit = hl.fit(np.c_[X, np.arange(len(y)) == 0], filled(y, 1, 1e37), loss="mm")
    assert np.isnan(fit.coef[3]) and "fill values" in str([w.message for w in caught])


@pytest.mark.parametrize("ratio", [1e8, 1e16, 1e37])
@pytest.mark.parametrize(("n", "count"), [(202, 41), (202, 161), (3002, 601)])
def test_a_group_beside_a_far_larger_one_keeps_its_own_median_fit(ratio, n, count):
    X, y = generated(n)
    large = np.arange(n) < count
    fit = hl.fit(np.c_[X * ~large[:, None], large], np.where(large, y * ratio, y), loss="absolute")
    alone = hl.fit(X[~large], y[~large], loss="absolute")
    assert_allclose(fit.coef, [*alone.coef, np.median(y[large]) * ratio - alone.coef[0]], 1e-10)


def test_the_errors_of_a_group_do_not_depend_on_the_scale_of_another():
    X, y = generated()
    large = np.arange(len(y)) < 80
    X = np.c_[X * ~large[:, None], large]
    plain, uneven, lost = (
        hl.fit(X, np.where(large, y * ratio, y), loss="absolute") for ratio in (1, 1e9, 1e16)
    )
    assert_allclose(uneven.se[:3], plain.se[:3], rtol=1e-9)
    assert np.isnan(lost.se[:3]).all() and "lost in rounding" in " ".join(lost.notes)


def test_a_group_that_rounding_would_hide_is_refused():
    X, y = generated()
    small = np.arange(len(y)) < 80
    with pytest.raises(hl.HatlineError, match="Make their level the base"):
        hl.fit(np.c_[X * small[:, None], small], np.where(small, y, y * 1e37), loss="absolute")


def test_a_low_quantile_of_p_values_is_their_order_statistic():
    p = 10 ** (-300 * np.random.default_rng(0).random(1001) ** 3)
    assert_allclose(hl.fit("y ~ 1", {"y": p}, quantile=0.1).coef, np.sort(p)[100], rtol=1e-12)
