"""Pages made from the user's own data. All the tables here are generated."""

import datetime
import re
import sys
import webbrowser
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import hatline as hl
from hatline.cli.main import main
from hatline.present.explorer.scenes import dataset_of

STEPS = np.arange(20.0)
WAVY = 3 * STEPS + 5 * np.sin(STEPS)


def generated(rows, columns):
    random = np.random.default_rng(5)
    X = random.normal(10, 2, (rows, columns)) + random.normal(size=(rows, 1))
    return X, X @ np.arange(1, columns + 1) + random.exponential(4, rows)


def assert_best_lines_are_those_of(user, x, y, weights=None):
    """With squared error last, so that it is left on the screen."""
    for loss in ["absolute", "squared"]:
        fit = hl.fit(x, y, loss=loss, weights=weights)
        user.press("radio", loss.title())
        user.go_to_the_best_line()
        slope, intercept = user.line()
        size = np.abs(y).max()
        assert user.is_on_the_floor()
        assert np.abs(slope * x + intercept - fit.fitted).max() <= 1e-7 * size
        noise = (1e-7 * size) ** (2 if loss == "squared" else 1)
        assert user.error() == approx(fit.objective, rel=1e-8, abs=noise)


def beyond_the_others(X, y, k):
    others = np.column_stack([np.ones(len(y)), np.delete(X, k, axis=1)])
    pair = np.column_stack([X[:, k], y])
    return (pair - others @ np.linalg.lstsq(others, pair)[0]).T


@pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")
@pytest.mark.parametrize(
    ("x", "y", "weights"),
    [
        pytest.param(1.7e9 + 60 * STEPS, WAVY, None, id="unix seconds"),
        pytest.param(1e-40 * STEPS, 1e40 * WAVY, None, id="tiny x, huge y"),
        pytest.param(1e40 * STEPS, 1e-40 * WAVY, None, id="huge x, tiny y"),
        pytest.param(STEPS, WAVY, 1 + STEPS**1.5, id="weights"),
        pytest.param(STEPS / 7, 0.3 * STEPS - 0.1, None, id="perfect fit"),
        pytest.param(1.7e9 + 60 * STEPS, 0.3 * STEPS, None, id="perfect fit far from zero"),
        pytest.param(STEPS, np.full(20, 0.1), None, id="constant response"),
        pytest.param(np.array([1.0, 3]), np.array([5.0, 2]), None, id="two points"),
    ],
)
def test_any_units_reach_the_floor(visit, x, y, weights):
    user = visit(hl.fit(x, y, weights=weights), width=360)
    assert not user.is_on_the_floor()
    user.press("button", "Step")
    assert_best_lines_are_those_of(user, x, y, weights)
    shown = user.page.locator("main").inner_html()
    assert "NaN" not in shown and "Infinity" not in shown
    assert user.page.evaluate("document.documentElement.scrollWidth") == 360


def test_dates_are_shown_as_dates(visit):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(30 * k) for k in range(20)]
    user = visit(hl.fit("y ~ day", {"day": days, "y": WAVY}))
    assert "2025-01" in user.page.locator("#plot text").all_text_contents()
    assert user.find("button", "point 1: 2024-01-01, 0").count() == 1
    assert_best_lines_are_those_of(user, 19723 + 30 * STEPS, WAVY)


@pytest.mark.parametrize("rows", [60, 20_000])
def test_each_term_has_its_added_variable_plot(visit, rows):
    X, y = generated(rows, 5)
    fit = hl.fit(X, y)
    user = visit(fit)
    assert not user.page.locator("#plane-card").is_visible()
    picker = user.find("combobox", "Term")
    for k, pick in [
        (1, lambda: picker.press("ArrowDown")),
        (4, lambda: picker.select_option("x5")),
    ]:
        pick()
        assert_best_lines_are_those_of(user, *beyond_the_others(X, y, k))
        assert user.line()[0] == approx(fit.coef[k + 1])


@pytest.mark.parametrize(("rows", "columns"), [(1_000_000, 1), (50_000, 2)])
def test_many_rows_make_a_small_page_that_is_exact(visit, tmp_path, rows, columns):
    X, y = generated(rows, columns)
    path = Path(hl.fit(X, y).explore(tmp_path / "million.html").path)
    assert path.stat().st_size < 1_000_000
    user = visit(path)
    assert "sample" in user.text("remarks") and f"{rows:,} rows" in user.text("remarks")
    x, y = beyond_the_others(X, y, 0) if columns > 1 else (X[:, 0], y)
    user.move(user.find("slider", "right end of the line"), 0, 60, "mouse")
    slope, intercept = user.line()
    assert slope > 0 and user.error() == approx(np.sum((y - slope * x - intercept) ** 2), rel=1e-10)
    assert_best_lines_are_those_of(user, x, y)


def test_the_areas_drawn_are_in_proportion_to_the_weighted_squares(visit):
    x, y, weights = STEPS[:6], WAVY[:6], np.array([1, 9, 1, 4, 0.5, 2])
    user = visit(hl.fit(x, y, weights=weights))
    slope, intercept = user.line()
    areas = "all => all.map((shape) => shape.getBBox().width * shape.getBBox().height)"
    squares, dots = (
        np.array(user.page.locator(shapes).evaluate_all(areas))
        for shapes in ("#squares path", "#points .dot")
    )
    errors = weights * (y - slope * x - intercept) ** 2
    assert squares / squares.sum() == approx(errors / user.error(), abs=1e-3)
    assert dots / dots.sum() == approx(weights / weights.sum(), abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ x + I(x^2)", {}), ("y ~ log(x)", {"loss": "absolute"}), ("y ~ ns(x, df=4)", {})],
)
def test_one_predictor_in_any_form_has_its_curve_among_its_points(visit, formula, options):
    fit = hl.fit(formula, {"x": STEPS + 1, "y": WAVY}, **options)
    user = visit(fit)
    places = "all => all.map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value])"
    across, up = np.array(user.page.locator("#fit-points circle").evaluate_all(places)).T
    path = re.findall(r"[-\d.]+", user.page.locator("#fit-curve").get_attribute("d"))
    curve = np.array(path, dtype=float).reshape(-1, 2).T
    x = np.polyval(np.polyfit(across, STEPS + 1, 1), curve[0])
    y = np.polyval(np.polyfit(up, WAVY, 1), curve[1])
    assert (x[0], x[-1]) == approx((1, 20), abs=0.01)
    assert y == approx(fit.predict({"x": x}), abs=0.1)


@pytest.mark.parametrize("rows", [40, 5000])
def test_an_absolute_fit_of_two_predictors_is_the_best_plane_and_each_terms_best_line(visit, rows):
    X, y = generated(rows, 2)
    fit = hl.fit(X, y, loss="absolute")
    user = visit(fit)
    user.press("button", "Go to the best plane")
    assert [user.value(name) for name in ["height b", "tilt w₁", "tilt w₂"]] == approx(
        list(fit.coef)
    )
    assert user.error("error of the plane") == approx(fit.objective)
    user.go_to_the_best_line()
    assert (user.line()[0], user.error()) == approx((fit.coef[1], fit.objective))
    x, _ = beyond_the_others(X, y, 0)
    assert_best_lines_are_those_of(user, x, fit.coef[1] * x + fit.residuals)


def test_a_factor_of_numbers_has_no_curve_between_its_levels():
    assert dataset_of(hl.fit("y ~ C(x)", {"x": STEPS % 3, "y": WAVY})._model)["along"] is None


@pytest.mark.parametrize("levels", [1, 150])
def test_the_sample_holds_the_outlier_and_the_rare_level(block_rows, levels):
    block_rows(7000)
    X, y = generated(50_000, 1)
    level = np.where(np.arange(len(y)) == 31_000, levels, np.arange(len(y)) % levels)
    y[777] = 1e4
    dataset = dataset_of(hl.fit("y ~ x + C(g)", {"x": X[:, 0], "g": level, "y": y})._model)
    (rare,) = (term for term in dataset["terms"] if term["name"] == f"C(g)[T.{levels}]")
    assert dataset["residuals"].max() > 9000 and rare["x"].max() > 0.9
    assert len(dataset["stands"]) < 1200 / min(levels, 4) and dataset["stands"].sum() == approx(
        len(y)
    )


def test_the_page_starts_from_the_fits_own_start_and_rate(visit):
    options = {"solver": "descent", "start": [5, -1], "learning_rate": 1e-4}
    with pytest.warns(hl.HatlineWarning, match="stopped short"):
        fit = hl.fit(STEPS, WAVY, steps=2, **options)
    user = visit(fit)
    assert (user.line(), user.value("learning rate")) == ((-1, 5), 1e-4)
    for _ in range(2):
        user.press("button", "Step")
    assert user.line()[::-1] == approx(list(fit.coef))


def test_no_label_is_clipped_or_overprinted_on_a_phone(visit):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(3 * k) for k in range(20)]
    long, longer = "total_floor_area_in_square_metres_of_the_building", "sale price in euros " * 3
    table = {"day": days, long: 1.7e12 + 1e3 * np.cos(STEPS), longer.strip(): 1e9 + WAVY}
    boxes = """chart => [chart, ...chart.querySelectorAll("text")].map((element) => {
        const {left, top, right, bottom} = element.getBoundingClientRect();
        return [left, top, right, bottom];
    })"""
    for formula in ["day", long, f"day + {long}"]:
        user = visit(hl.fit(f"`{longer.strip()}` ~ {formula}", table), width=340)
        assert formula.split()[0] in user.page.locator("#plot").text_content()
        assert user.page.evaluate("document.documentElement.scrollWidth") == 340
        for chart in user.page.locator("svg:visible").all():
            frame, *labels = np.array(chart.evaluate(boxes))
            for label in labels:
                assert (label[:2] >= frame[:2] - 1).all() and (label[2:] <= frame[2:] + 1).all()
            for a, b in combinations(labels, 2):
                assert (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).min() <= 1


def test_names_are_shown_as_text(visit, tmp_path):
    table, page = tmp_path / "odd.csv", tmp_path / "odd.html"
    table.write_text("</script><b>,<!--$data,<img src=x>\n1,2,3\n2,1,5\n3,5,4\n4,3,9\n")
    assert main(["explore", str(table), "-o", str(page)]) == 0
    user = visit(page)
    for name in ["</script><b>", "<!--$data", "<img src=x>"]:
        assert name in user.text("plane-names")
    assert "</script><b>" in user.page.locator("#plot").text_content()
    user.paste("</script><b>\t<img src=x>\n1\t2\n2\t5")
    assert user.page.locator("#plot .name").all_text_contents() == ["</script><b>", "<img src=x>"]
    assert user.page.locator("img").count() == 0


def test_a_notebook_shows_the_page_in_a_frame(visit, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    page = hl.fit(STEPS, WAVY).explore()
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8">{page._repr_html_()}', encoding="utf-8")
    frame = visit(notebook).page.frame_locator("iframe")
    frame.get_by_role("slider", name="slope").press("ArrowRight")
    assert float(frame.get_by_role("slider", name="slope").input_value()) > 0 and page.path is None


def test_the_browser_opens_only_when_no_file_is_named(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert main(["explore", "-o", str(tmp_path / "page.html")]) == 0 and not opened
    assert main(["explore"]) == 0
    assert opened == [next(tmp_path.glob("*/explorer.html")).as_uri()]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 0 + x", {}, "intercept"),
        ("y ~ 1", {}, "one predictor"),
        ("y ~ x", {"quantile": 0.9}, "squared and absolute"),
        ("y ~ x", {"loss": "mm"}, "squared and absolute"),
        ("y ~ x | g", {}, "absorbed effects"),
        ("y ~ 1 | x ~ g", {}, "instruments"),
        ("y ~ tiny", {}, '"tiny" has values of about 2e-199'),
    ],
)
def test_what_cannot_be_drawn_is_refused(tmp_path, formula, options, message):
    x = np.linspace(0, 19, 200)
    fit = hl.fit(
        formula, {"x": x, "tiny": 1e-200 * x, "g": x // 5, "y": x + np.sin(x * x)}, **options
    )
    with pytest.raises(hl.HatlineError, match=message):
        fit.explore(tmp_path / "page.html")


@pytest.mark.parametrize(
    ("width", "scheme", "is_lesson"),
    [(1400, "light", True), (360, "dark", True), (700, "dark", False)],
)
def test_axe_finds_nothing_serious(visit, lesson_file, axe, width, scheme, is_lesson):
    user = visit(lesson_file if is_lesson else hl.fit(*generated(40, 2)), width, scheme)
    if is_lesson:
        user.press("switch", "Show everything")
        user.paste("1\t2\n2\t5\n3\t4\n4\t7\n5\t7")
    user.press("switch", "Reveal the best line")
    user.go_to_the_best_line()
    user.page.locator("article").evaluate_all("all => all.forEach((a) => { a.hidden = false; })")
    user.page.evaluate(axe)
    found = user.page.evaluate("axe.run({resultTypes: ['violations']}).then((r) => r.violations)")
    serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    assert not [(fault["id"], fault["nodes"][0]["html"]) for fault in serious]
