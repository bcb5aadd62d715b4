import re

import numpy as np
import pytest

import hatline as hl
from hatline.cli.main import main

X, Y = range(1, 9), [4, 8, 10, 10, 12, 16, 18, 18]


def test_the_working_shows_the_normal_equations_in_exact_numbers():
    working = hl.fit(X, Y).explain()
    for matrix in [r"8 & 36 \\ 36 & 204", r"96 \\ 516", r"3 \\ 2"]:
        assert rf"\begin{{bmatrix}} {matrix} \end{{bmatrix}}" in working.latex()
        assert matrix in working._repr_markdown_()
    for text in ["⎣ 36  204 ⎦", "17/28", "84 / 42 = 2", "12 - 2 × 4.5 = 3", "add up to 8."]:
        assert text in str(working)


def words(document):
    return " ".join(str(document).split())


def test_no_step_is_skipped():
    with pytest.warns(hl.HatlineWarning, match="stopped short"):
        fit = hl.fit(X, Y, solver="descent", learning_rate=0.002, start=[6, 0.6], steps=3)
    text, latex = words(fit.explain()), fit.explain().latex()
    assert "det A = 8 × 204 - 36 × 36 = 336" in text
    assert "1 1 4 -3.5 -8 28 12.25" in text and "Σ 84 42" in text
    assert "Step 1 takes E from 177.44 to" in text and "stopped short" in text
    assert r"-52.8 \\ -355.2 \end{bmatrix} = \begin{bmatrix} 6.1056 \\ 1.3104" in latex


def test_b_has_one_meaning_in_each_notation():
    fit = hl.fit(X, Y)
    algebra, learning = words(fit.explain()), words(fit.explain(notation="ml"))
    assert "b is the right-hand side, not the intercept" in algebra
    assert all(text in learning for text in ["ŷ = w x + b", "J(w, b) =", "bias", "ŷ = 2 x + 3"])
    assert not any(text in learning for text in ["w₀", "b = Xᵀy", "A ="])
    with pytest.raises(hl.HatlineError, match="notation"):
        fit.explain(notation="greek")


@pytest.mark.parametrize("options", [{}, {"loss": "absolute"}, {"quantile": 0.3}])
@pytest.mark.parametrize("rows", [9, 300], ids=["in fractions", "in floats"])
def test_a_students_coefficients_get_their_error_gradient_and_mark(options, rows):
    random = np.random.default_rng(3)
    X, y, weights = (random.integers(1, 90, shape) / 10 for shape in [(rows, 2), rows, rows])
    fit, at = hl.fit(X, y, weights=weights, **options), np.array([1.503, -0.4, 0.7])
    text = words(fit.explain(at=at))
    gradient = [(fit.loss_at(at + h) - fit.loss_at(at - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    found = [float(value) for value in re.findall(r"∂E/∂w. = [^=]+ = (\S+)", text)]
    assert found == pytest.approx(gradient, rel=1e-5)
    error, excess = (float(re.search(p, text)[1]) for p in [r"So E = (\S+)\.", r"(\S+) above it"])
    assert (error, excess) == pytest.approx((fit.loss_at(at), error - fit.objective), rel=1e-4)
    assert "Right:" not in text and "Right:" in words(fit.explain(at=fit.coef))


def test_any_of_the_tied_lines_is_marked_right_and_a_rounded_one_nearly():
    median = hl.fit(X, Y, loss="absolute")
    assert all("Right:" in words(median.explain(at=[b, 2])) for b in (2, 3, 4))
    assert "Very nearly" in words(hl.fit([1, 2, 4], [1, 2, 2]).explain(at=[1, 0.286]))
    with pytest.raises(hl.HatlineError, match="at must be 2 finite numbers"):
        median.explain(at=[1])


def test_absolute_error_is_explained_by_the_rows_on_the_line():
    fit = hl.fit([1, 2, 3, 4, 5], [1, 3, 2, 9, 5], loss="absolute")
    assert "row 1 and row 5" in " ".join(str(fit.explain()).split())
    assert "ŷ = 0 + 1 x" in str(fit.explain())


@pytest.mark.parametrize("options", [{}, {"quantile": 0.3}, {"solver": "descent"}])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_large_table_is_elided(options, intercept):
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(900, 30)), random.normal(size=900), random.random(900)
    text = str(hl.fit(X, y, weights=weights, intercept=intercept, **options).explain())
    assert "⋮" in text
    assert len(text.splitlines()) < 170


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("y ~ x | g", {}, "absorbed effects"),
        ("y ~ 1 | x ~ g", {}, "instruments"),
        ("cbind(y, g) ~ x", {}, r'as in fits\["y"\]'),
        ("y ~ x", {"ridge": 1}, "no penalty"),
    ],
)
def test_what_has_no_worked_solution_is_refused_with_the_reason(formula, options, reason):
    fit = hl.fit(formula, {"x": X, "y": Y, "g": [1, 1, 1, 2, 2, 3, 3, 3]}, **options)
    with pytest.raises(hl.HatlineError, match=reason):
        fit.explain()


def test_names_stay_text():
    working = hl.fit("y ~ .", {r"$\input{x}<b>": X, "y": Y}).explain()
    assert r"\input" not in working.latex()
    assert r"\$\\input{x}\<b\>" in working.markdown()


def test_the_command_explains_a_file(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("x,y\n1,1\n2,2\n4,2\n")
    assert main(["explain", str(tmp_path / "t.csv")]) == 0
    assert "ŷ = 1 + 2/7 x" in capsys.readouterr().out
    assert main(["explain", str(tmp_path / "t.csv"), "--at", "0,1", "--notation", "ml"]) == 0
    assert "So J = 4." in capsys.readouterr().out
