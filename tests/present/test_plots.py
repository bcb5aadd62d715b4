"""What the four panels draw."""

import io
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hatline as hl

random = np.random.default_rng(6)
X = np.linspace(1, 9, 20)
TABLE = {"x": X, "twice": 2 * X, "g": list("abcd") * 5, "y": X + random.normal(size=20)}
TABLE["flag"] = X > 4
TABLE["day"] = np.datetime64("2021-01-01") + 17 * np.arange(20)


def points(axes):
    return np.vstack([marks.get_offsets() for marks in axes.collections[-2:]])


def test_the_panels_draw_the_rows_the_fit_and_its_band():
    fit = hl.fit("y ~ log(x)", TABLE)
    data, residuals, quantiles, influence = fit.plot().axes
    assert_allclose(points(data).T, [X, TABLE["y"]])
    x, curve = data.lines[0].get_data()
    band = fit.interval({"x": x}, "confidence")
    assert_allclose(curve, band["fit"])
    assert data.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        band["high"].max()
    )
    assert_allclose(points(residuals).T, [fit.fitted, fit.residuals])
    leverage = fit.augment()["leverage"].to_numpy()
    scaled = fit.residuals / fit.sigma / np.sqrt(1 - leverage)
    assert_allclose(points(influence).T, [leverage, scaled])
    assert_allclose(points(quantiles)[:, 1], np.sort(scaled))


def test_a_lone_factor_is_drawn_by_level():
    axes = hl.fit("y ~ g", TABLE).plot().axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == list("abcd")
    assert_allclose(axes.lines[0].get_ydata(), TABLE["y"].reshape(5, 4).mean(axis=0))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ day", {}),
        ("y ~ x + g", {"weights": "twice"}),
        ("y ~ x", {"loss": "absolute"}),
        ("y ~ x + twice", {}),
        ("y ~ C(x)", {}),
        ("y ~ I(x > 4)", {}),
        ("y ~ C(g, base='c')", {"loss": "absolute"}),
        ("y ~ flag", {}),
        ("y ~ C(day)", {}),
        ("y ~ 1", {}),
        ("twice ~ x", {}),
    ],
)
def test_awkward_fits_are_drawn_with_every_row(formula, options):
    with warnings.catch_warnings(action="ignore", category=hl.HatlineWarning):
        fit = hl.fit(formula, TABLE, **options)
    assert_allclose(points(fit.plot().axes[0])[:, 1], TABLE[formula.split()[0]])


def test_a_large_table_is_sampled_but_keeps_its_outlier():
    x = random.normal(size=300_000)
    y = x + random.normal(size=len(x))
    y[123_456] = 500
    figure = hl.fit(x, y).plot()
    assert len(points(figure.axes[0])) < 6000
    assert points(figure.axes[0])[:, 1].max() == pytest.approx(500)
    assert "row 123457" in [text.get_text() for text in figure.axes[3].texts]
    assert "of 300,000" in figure.get_suptitle()


@pytest.mark.parametrize("column", [X, [r"$\b$", r"$\c$"] * 10])
def test_labels_are_not_read_as_mathematics(column):
    figure = hl.fit(r"`$\y$` ~ .", {r"$\x$": column, r"$\y$": TABLE["y"]}).plot()
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert r"$\x$" in figure.axes[0].get_xlabel()
