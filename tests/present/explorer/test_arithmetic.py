"""The page's arithmetic, run with no page around it, against hatline's own results."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx

import hatline as hl
from hatline.present.explorer.page import inlined

pytestmark = pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")


@pytest.fixture(scope="module")
def blank(browser):
    page, sources = browser.new_page(), {}
    for name in ("problem", "curves", "sampling"):
        inlined(f"web/arithmetic/{name}.js", sources)
    gathered = "window.A = Object.assign({}, ...Object.values(modules))"
    page.evaluate(f"() => {{ const modules = {{}}; {''.join(sources.values())} {gathered}; }}")
    yield page
    page.close()


@pytest.fixture(params=["scattered", "tied", "weighted"])
def cases(request, blank):
    """Tables, each with a function that evaluates JavaScript on its problem, `p`."""

    def case(seed):
        random = np.random.default_rng(seed)
        x, y = random.standard_t(3, (2, 6 + 4 * seed)) * 2 + [[3], [0]]
        x, y = np.round([x, y + x]) if request.param == "tied" else (x, y + x)
        weights = random.uniform(0.1, 5, len(x)) if request.param == "weighted" else np.ones(len(x))
        rows = np.column_stack([x, y, weights]).tolist()
        problem = "const p = A.problemOf(rows.map(([x, y, weight]) => ({x, y, weight})))"
        return (
            x,
            y,
            weights,
            lambda code: blank.evaluate(f"rows => {{ {problem}; return {code}; }}", rows),
        )

    return map(case, range(10))


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_best_lines_and_errors_are_hatlines(cases, loss):
    for x, y, weights, run in cases:
        fit = hl.fit(x, y, weights=weights, loss=loss)
        best, error = run(f"[A.best(p, '{loss}'), A.error(p, '{loss}', {{w: -0.7, b: 2}})]")
        assert best["floor"] == approx(fit.objective, rel=1e-11)
        assert fit.loss_at([best["line"]["b"], best["line"]["w"]]) == approx(
            fit.objective, rel=1e-11
        )
        assert error == approx(fit.loss_at([2, -0.7]), rel=1e-11)


def test_the_normal_equations_and_their_curvatures_are_those_of_the_design(cases):
    for x, y, weights, run in cases:
        X = np.column_stack([np.ones(len(x)), x])
        equations, curvatures = run("[A.normalEquations(p.sums), A.curvatures(p.sums, false)]")
        assert equations["left"] == approx(X.T * weights @ X)
        assert equations["right"] == approx(X.T * weights @ y)
        assert curvatures == approx(np.linalg.eigvalsh(X.T * weights @ X))


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_step_of_descent_follows_the_slope_of_hatlines_loss(cases, loss):
    start = np.array([2.123, -0.7])
    for x, y, weights, run in cases:
        at = hl.fit(x, y, weights=weights, loss=loss).loss_at
        gradient = np.array([at(start + h) - at(start - h) for h in 1e-6 * np.eye(2)]) / 2e-6
        line = run(f"A.descended(p, '{loss}', {{w: -0.7, b: 2.123}}, 0.001, false)")
        assert [line["b"], line["w"]] == approx(start - 0.001 * gradient, abs=1e-7)


def test_a_contour_joins_lines_of_equal_error(cases):
    x, y, weights, run = next(cases)
    fit = hl.fit(x, y, weights=weights)
    (ring,) = run("A.contours(p, 'squared', 10, [50])")
    assert [fit.loss_at([line["b"], line["w"]]) for line in ring] == approx(
        [fit.objective + 50] * len(ring)
    )


def test_the_ties_are_all_the_best_lines_through_two_points(blank):
    random, tied = np.random.default_rng(1), 0
    tables = [random.integers(0, 6, (2, random.integers(4, 11))) for _ in range(150)]
    tables = [table for table in tables if np.ptp(table[0])]
    code = "all => all.map(([x, y]) => A.problemOf(x.map((x, i) => ({x, y: y[i], weight: 1}))))"
    for (x, y), found in zip(
        tables, blank.evaluate(code, [t.tolist() for t in tables]), strict=True
    ):
        pairs = [[i, j] for i, j in combinations(range(len(x)), 2) if x[i] != x[j]]
        lines = np.array([np.polyfit(x[pair], y[pair], 1) for pair in pairs])
        errors = np.abs(y - lines[:, :1] * x - lines[:, 1:]).sum(axis=1)
        best = found["absolute"]
        corners = [[line["w"], line["b"]] for line in best["ties"] or [best["line"]]]
        expected = {*map(tuple, lines[errors < errors.min() + 1e-9].round(8))}
        assert {*map(tuple, np.round(corners, 8))} == expected and len(corners) == len(expected)
        assert np.abs(y - best["line"]["w"] * x - best["line"]["b"]).sum() == approx(errors.min())
        tied += len(expected) > 1
    assert tied > 20


@pytest.mark.parametrize(("degree", "ridge"), [(1, 0), (4, 0), (9, 0), (9, 0.01)])
def test_a_curve_and_its_errors_are_those_of_hatlines_ridge_on_the_powers(cases, degree, ridge):
    *_, (_, _, _, run) = cases
    training, held_out, values, error = run(f"""(() => {{
        const {{training, heldOut}} = A.split(p.points, 25);
        const {{curve}} = A.polynomial(training, {degree}, {ridge});
        const values = heldOut.map((p) => curve(p.x));
        return [training, heldOut, values, A.meanSquaredError(heldOut, curve)];
    }})()""")
    (x, y, weights), (new_x, new_y, new_weights) = (
        np.array([[p["x"], p["y"], p["weight"]] for p in part]).T for part in (training, held_out)
    )
    powers, new = (
        np.interp(at, [x.min(), x.max()], [-1, 1])[:, None] ** np.arange(1, degree + 1)
        for at in (x, new_x)
    )
    expected = hl.fit(powers, y, weights=weights, ridge=ridge or None).predict(new)
    assert len(x) == 25 and values == approx(expected, rel=1e-6)
    assert error == approx(np.average((new_y - expected) ** 2, weights=new_weights), rel=1e-6)


@pytest.mark.parametrize("drawn", [42, 9], ids=["all the rows", "a sample of them"])
def test_the_spread_of_the_lines_drawn_again_is_hatlines_standard_error(cases, drawn):
    *_, (x, y, weights, run) = cases
    error, *spreads = run(f"""(() => {{
        const [noise, normal] = [A.noiseOf(p, p.count - 2), A.normals(12345)];
        const shown = {{...p, points: p.points.slice(0, {drawn})}};
        const lines = Array.from({{length: 5000}}, () => A.drawnAgain(shown, noise, normal).line);
        const spreads = ["b", "w"].map((key) => A.deviation(lines.map((line) => line[key])));
        return [A.standardError(p, noise), ...spreads];
    }})()""")
    se = list(hl.fit(x, y, weights=weights).se)
    assert error == approx(se[1], rel=1e-10)
    assert spreads == approx(se, rel=0.04)  # four times the error of 5,000 draws
