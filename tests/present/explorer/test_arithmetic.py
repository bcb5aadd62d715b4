"""arithmetic.js, run as the module that it is, against hatline's own results."""

from importlib.resources import files
from urllib.parse import quote

import numpy as np
import pytest
from pytest import approx

import hatline as hl

SOURCE = files("hatline.present.explorer").joinpath("arithmetic.js").read_text(encoding="utf-8")
pytestmark = pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")


@pytest.fixture(scope="module")
def blank(browser):
    page = browser.new_page()
    page.evaluate(
        "async (url) => { window.A = await import(url); }", f"data:text/javascript,{quote(SOURCE)}"
    )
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
        assert equations["A"] == approx(X.T * weights @ X)
        assert equations["b"] == approx(X.T * weights @ y)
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
