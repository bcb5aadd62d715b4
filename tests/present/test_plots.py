"""What the plots draw."""

import io
import subprocess
import warnings
from itertools import combinations

import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text
from numpy.testing import assert_allclose

import hatline as hl
from hatline.cli.main import main
from hatline.present.plots.canvas import EXTREME

random = np.random.default_rng(6)
X = np.linspace(1, 9, 20)
TABLE = {"x": X, "twice": 2 * X, "g": list("abcd") * 5, "y": X + random.normal(size=20)}
TABLE["flag"] = X > 4
TABLE["day"] = np.datetime64("2021-01-01") + 17 * np.arange(20)


def points(axes):
    return np.vstack([marks.get_offsets() for marks in axes.collections[-1:]])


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
    marks = figure.axes[1].collections[-1]
    farthest = np.argsort(abs(marks.get_offsets()[:, 1]))[-50:]
    assert {to_hex(shade) for shade in marks.get_facecolors()[farthest]} == {EXTREME}


@pytest.mark.parametrize("column", [X, [r"$\b$", r"$\c$"] * 10])
def test_labels_are_not_read_as_mathematics(column):
    figure = hl.fit(r"`$\y$` ~ .", {r"$\x$": column, r"$\y$": TABLE["y"]}).plot()
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert r"$\x$" in figure.axes[0].get_xlabel()


MANY = {"x": random.uniform(1, 9, 2000), "z": random.normal(size=2000)}
MANY["g"] = random.choice(["a", "b"], 2000)
MANY["y"] = MANY["x"] * (1 + (MANY["g"] == "b")) + MANY["z"] + random.normal(size=2000)


def texts(axes):
    return [text.get_text() for text in axes.texts]


def test_a_right_quantile_fit_is_drawn_as_right():
    _, residuals, shares, _ = hl.fit("y ~ x * g + z", MANY, quantile=0.9).plot().axes
    assert abs(residuals.lines[-1].get_ydata()).max() < 0.35
    assert_allclose(shares.lines[-1].get_ydata(), 0.9, atol=0.06)


def test_a_penalised_fit_with_more_columns_than_rows_has_full_panels_of_moderate_residuals():
    wide = np.random.default_rng(1).normal(size=(40, 60))
    figure = hl.fit(wide, wide[:, 0] + random.normal(size=40), lasso=0.2).plot()
    assert [len(points(axes)) for axes in figure.axes] == [40] * 4
    assert abs(points(figure.axes[2])[:, 1]).max() < 4


def test_huber_blames_no_row_that_it_resists():
    table = TABLE | {"y": np.where(np.arange(20) == 9, 900, TABLE["y"])}
    _, _, quantiles, influence = hl.fit("y ~ x", table, loss="huber").plot().axes
    assert texts(quantiles) == ["row 10"] and not texts(influence)
    assert abs(points(influence)[:, 1]).max() < 2


def test_rows_of_leverage_one_are_shown_and_their_names_do_not_overprint():
    figure = hl.fit("y ~ x + h", TABLE | {"h": [*"abcd", *"e" * 16]}).plot()
    influence = figure.axes[3]
    assert {"row 1", "row 2", "row 3", "row 4"} <= set(texts(influence))
    assert (points(influence)[:4] == [1, 0]).all()
    FigureCanvasAgg(figure).draw()
    boxes = [Text.get_window_extent(text) for text in influence.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize(
    "side", ["x + I(x^2)", "ns(x, df=3)", "cut(x, c(0, 4, 9))", "I(1 / (x - 5))"]
)
def test_one_predictor_in_any_form_is_drawn_with_its_curve(side):
    fit = hl.fit(f"y ~ {side}", TABLE)
    axes = fit.plot().axes[0]
    x, curve = axes.lines[0].get_data()
    assert len(x) > 100 and np.ptp(axes.get_ylim()) < 4 * np.ptp(TABLE["y"])
    assert_allclose(curve, fit.predict({"x": x}))


def test_each_group_has_its_prediction_and_band_with_the_other_columns_at_their_medians():
    fit = hl.fit("y ~ x * g + z", MANY)
    (axes,) = fit.plot("x", by="g").axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["a", "b"]
    for group, line, band in zip("ab", axes.lines, axes.collections, strict=False):
        x, curve = line.get_data()
        new = {"x": x, "g": [group] * len(x), "z": np.full(len(x), np.sort(MANY["z"])[999])}
        expected = fit.interval(new, "confidence")
        assert_allclose(curve, expected["fit"])
        assert band.get_paths()[0].vertices[:, 1].min() == pytest.approx(expected["low"].min())
    assert "drawn at z = " in " ".join(texts(axes)[0].split())


def test_a_column_of_an_array_is_plotted_by_its_name():
    fit = hl.fit(np.column_stack([MANY["x"], MANY["z"]]), MANY["y"])
    x, curve = fit.plot("x2").axes[0].lines[0].get_data()
    assert np.polyfit(x, curve, 1)[0] == pytest.approx(fit.coef["x2"])


def test_the_coefficients_are_drawn_with_their_intervals():
    fit = hl.fit("y ~ x + g + z", MANY)
    (axes,) = fit.plot("coefficients").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == fit.terms[1:]
    ends = np.array(axes.collections[0].get_segments())[:, :, 0]
    assert_allclose(ends, fit.tidy()["ci_low", "ci_high"][1:])


def test_an_event_study_is_drawn_along_time_with_its_reference_at_zero():
    table = MANY | {"time": np.tile([-3, -1, 0, 2], 500), "treated": MANY["g"] == "b"}
    fit = hl.fit("y ~ i(time, treated, ref=-1) + C(time) + treated", table)
    (axes,) = fit.plot("coefficients").axes
    effects = [value for term, value in fit.coef.items() if term.startswith("i(")]
    assert_allclose(points(axes).T, [[-3, 0, 2], effects])
    assert axes.lines[-1].get_xydata().tolist() == [[-1, 0]]
    assert not axes.get_legend().get_frame_on()  # it would hide the end of an interval


def test_a_list_of_quantiles_is_drawn_as_each_slope_by_quantile_and_as_a_fan():
    fits = hl.fit("y ~ x + z", MANY, quantile=[0.9, 0.1, 0.5])
    for axes, slopes in zip(fits.plot("coefficients").axes, fits.coef[1:], strict=True):
        assert_allclose(axes.lines[0].get_data(), [[0.1, 0.5, 0.9], slopes[[1, 2, 0]]])
    assert len(fits.plot("x").axes[0].lines) == 3


def test_many_responses_get_a_panel_each():
    figure = hl.fit("cbind(y, z) ~ x + g", MANY).plot("coefficients")
    assert [axes.get_title("left")[:2] for axes in figure.axes] == ["y:", "z:"]


def test_the_path_of_penalties_shows_their_errors_and_the_choice():
    fit = hl.fit("y ~ x + z", MANY, lasso=[1, 0.1, 0.01])
    curve, chosen = fit.plot("path").axes[0].lines
    assert_allclose(curve.get_xydata(), fit.penalty_path["lasso", "error"])
    assert chosen.get_xdata()[0] == fit.glance()["lasso"][0]


@pytest.mark.parametrize("rate", [1e-3, 2e-3, 1e6])
def test_the_path_of_descent_is_drawn_whether_it_arrives_or_diverges(rate):
    with warnings.catch_warnings(action="ignore", category=hl.HatlineWarning):
        fit = hl.fit("y ~ x", TABLE, solver="descent", learning_rate=rate, steps=12)
    figure = fit.plot("path")
    errors, coefficients = figure.axes
    assert_allclose(errors.lines[0].get_ydata()[:8], fit.descent_path["objective"][:8])
    assert_allclose(coefficients.lines[1].get_ydata(), fit.descent_path["x"])
    figure.savefig(io.BytesIO(), format="png", dpi=30)


@pytest.mark.parametrize(
    ("what", "by", "phrase"),
    [
        ("path", None, "no path"),
        ("size", None, 'no column "size"'),
        ("x", "day", 'no column "day"'),
        ("x", "x", "already along the axis"),
        (None, "g", "goes with the plot along a column"),
        (3, None, "what must be text"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused(what, by, phrase):
    with pytest.raises(hl.HatlineError, match=phrase):
        hl.fit("y ~ x + g", TABLE).plot(what, by)


def test_the_points_show_on_a_dark_ground():
    with matplotlib.style.context("dark_background"):
        axes = hl.fit("y ~ x", TABLE).plot().axes[1]
    assert axes.collections[-1].get_facecolors()[:, :3].min() > 0.9


def test_levels_stay_distinct_and_get_a_font_that_has_their_characters(program):
    levels = [f"Department of public {kind} and regional affairs" for kind in ("works", "order")]
    levels += ["no\xa0break", "東京"]
    figure = hl.fit("y ~ g", TABLE | {"g": levels * 5}).plot("g")
    labels = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert len(set(labels)) == 4 and "no\xa0break" in labels
    if not subprocess.check_output([program("fc-list"), ":lang=ja"]):
        program("fonts-noto-cjk")
    with warnings.catch_warnings(action="error"):  # a missing glyph warns
        figure.savefig(io.BytesIO(), format="png", dpi=30)


def test_the_command_draws_what_is_asked(tmp_path):
    rows = zip(X, TABLE["g"], TABLE["y"], strict=True)
    (tmp_path / "d.csv").write_text("x,g,y\n" + "".join(f"{x},{g},{y}\n" for x, g, y in rows))
    command = ["fit", str(tmp_path / "d.csv"), "--plot-what", "x", "--plot-by", "g"]
    assert main(command) == 2
    assert main([*command, "--plot", str(tmp_path / "p.svg")]) == 0
    assert "y along x" in (tmp_path / "p.svg").read_text()


def test_absorbed_effects_are_taken_out_of_the_rows_that_are_drawn():
    firm = np.arange(2000) % 40
    fit = hl.fit("y ~ x | firm", MANY | {"firm": firm, "y": MANY["y"] + 1000 * firm})
    for axes in (fit.plot().axes[0], fit.plot("x").axes[0]):
        assert np.ptp(points(axes)[:, 1]) < 30
    assert np.polyfit(*points(axes).T, 1)[0] == pytest.approx(fit.coef["x"], 0.02)


def test_with_instruments_the_residuals_are_drawn_against_what_the_first_stage_predicts():
    table = MANY | {"d": MANY["x"] + MANY["z"]}
    fit = hl.fit("y ~ 1 | d ~ x", table)
    first = hl.fit("d ~ x", table).fitted
    stage, residuals, *_ = fit.plot().axes
    assert_allclose(points(stage).T, [first, table["d"]])
    assert_allclose(points(residuals).T, [fit.coef[0] + fit.coef[1] * first, fit.residuals])


def test_the_path_of_penalties_shows_the_slopes_of_each():
    axes = hl.fit("y ~ x + z", MANY, lasso=[1, 0.1]).plot("path").axes[1]
    slopes = [hl.fit("y ~ x + z", MANY, lasso=lasso).coef["x"] for lasso in (1, 0.1)]
    assert_allclose(axes.lines[0].get_ydata(), slopes)
