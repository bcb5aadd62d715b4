"""Files that a release wrote. They are never rewritten: each must open in every later release."""

from pathlib import Path

import numpy as np
import pytest

import hatline as hl

TABLE = {
    "x": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
    "g": list("abcabcabcabc"),
    "w": [1, 2, 1, 3, 1, 2, 2, 1, 1, 3, 2, 1],
    "y": [4.1, 8.3, 9.6, 10.9, 12.2, 16.7, 18.1, 17.4, 23.8, 22.5, 26.9, 31.3],
}
MODELS = {
    "clustered": ("log(y) ~ poly(x, 2) + g", {"weights": "w", "cluster": "w"}),
    "exact": ("y ~ poly(x + 2000, 3, raw=True)", {}),
    "quantile": ("y ~ x", {"quantile": 0.4}),
    "huber": ("y ~ x", {"loss": "huber"}),
    "lasso": ("y ~ .", {"lasso": [1, 0.1], "folds": "w"}),
}


@pytest.mark.parametrize("name", MODELS)
def test_version_1_opens_whole(name):
    formula, options = MODELS[name]
    saved = hl.load(Path(__file__).parent / "version1" / f"{name}.json")
    fresh = hl.fit(formula, TABLE, **options)
    assert saved.terms == fresh.terms
    assert saved.formula in str(saved)
    for member in ("coef", "se", "p", "objective", "r2"):
        np.testing.assert_allclose(getattr(saved, member), getattr(fresh, member), rtol=1e-7)
    np.testing.assert_allclose(saved.predict(TABLE), fresh.fitted, rtol=1e-9)
    if name != "lasso":
        intervals = [fit.interval(TABLE, "confidence").to_numpy() for fit in (saved, fresh)]
        np.testing.assert_allclose(*intervals, rtol=1e-7)
