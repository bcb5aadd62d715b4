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


def test_names_stay_text():
    working = hl.fit("y ~ .", {r"$\input{x}<b>": X, "y": Y}).explain()
    assert r"\input" not in working.latex()
    assert r"\$\\input{x}\<b\>" in working.markdown()


def test_the_command_explains_a_file(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("x,y\n1,1\n2,2\n4,2\n")
    assert main(["explain", str(tmp_path / "t.csv")]) == 0
    assert "ŷ = 1 + 2/7 x" in capsys.readouterr().out
