import numpy as np
import pytest

import hatline as hl

SIZES, PRICES = np.arange(1, 9), np.array([4.0, 8, 10, 10, 12, 16, 18, 18])


@pytest.mark.parametrize("problem", [(SIZES, PRICES), ("y ~ x", {"x": SIZES, "y": PRICES})])
def test_the_eight_houses_come_out_exactly(problem):
    fit = hl.fit(*problem)
    assert (*fit.coef, fit.objective) == (3, 2, 8)
    assert fit.loss_at([6, 0.6]) == pytest.approx(177.44, rel=1e-14)
    assert list(fit.residuals) == [-1, 1, 1, -1, -1, 1, 1, -1]


def test_a_fit_outlives_a_change_to_its_data_but_refuses_to_read_them():
    prices = PRICES.copy()
    fit = hl.fit(SIZES, prices)
    prices[0] = 5
    assert fit.predict([10]) == [23]
    with pytest.raises(hl.HatlineError, match="changed"):
        fit.augment()


def test_a_fit_cannot_be_altered():
    fit = hl.fit(SIZES, PRICES)
    with pytest.raises(AttributeError):
        fit.r2 = 1
    np.asarray(fit.coef)[0] = fit.vcov[0, 0] = 0
    fit.terms.clear()
    assert (fit.coef["Intercept"], fit.terms) == (3, ["Intercept", "x1"])
    assert fit.vcov[0, 0] > 0
