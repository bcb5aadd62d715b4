import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hatline as hl
from hatline.cli.main import main

FIGURES = ["coef", "se", "t", "p", "ci_low", "ci_high"]
KINDS = [{}, {"cluster": "k", "weights": "w"}, {"loss": "huber"}, {"quantile": 0.4}]


def assert_combination(fit, row, factors):
    factors = np.array(factors, float)
    expected = factors @ np.array(fit.coef), np.sqrt(factors @ fit.vcov @ factors)
    assert_allclose(row[["coef", "se"]].to_numpy(float), expected, 1e-9)


@pytest.mark.parametrize("options", KINDS)
def test_a_slope_goes_through_every_term_that_uses_the_column(table, options, blocks):
    fit = hl.fit("y ~ x + I(x^2) + log(z) + x:log(z)", table, **options)
    slopes, logs = fit.slopes("x"), np.log(table.z)
    assert list(slopes)[-6:] == FIGURES
    assert_combination(fit, slopes.iloc[0], [0, 1, 2 * table.x.mean(), 0, logs.mean()])
    assert_combination(fit, fit.slopes("x", at={"x": [2, 3]}).iloc[1], [0, 1, 6, 0, logs.mean()])
    by, own = fit.slopes("x", by="g"), table.g == "b"  # a column that the model does not use
    assert by["g"].tolist() == list("abc")
    assert_combination(fit, by.iloc[1], [0, 1, 2 * table.x[own].mean(), 0, logs[own].mean()])


def test_an_offset_adds_its_own_slope_and_an_array_has_its_coefficients(table):
    fit = hl.fit("y ~ x + offset(3 * x)", table)
    assert fit.slopes("x")["coef"][0] == pytest.approx(fit.coef["x"] + 3)
    fit = hl.fit(table[["x", "z"]].to_numpy(), table.y.to_numpy())
    assert_allclose(fit.slopes("x2")["coef", "se"].row(0), [fit.coef[2], fit.se[2]])


@pytest.mark.parametrize(
    "formula", ["y ~ g + x + h", "y ~ g * x + C(k)", "y ~ 0 + g:h + offset(z)"]
)
def test_a_mean_is_the_average_prediction_with_the_level_set(table, formula, blocks):
    fit = hl.fit(formula, table)
    expected = [fit.predict(table[table.h == h].assign(g=g)).mean() for h in "pq" for g in "abc"]
    assert_allclose(fit.means("g", by="h")["coef"], expected)
    means = fit.means("g")["coef"].to_numpy()
    assert fit.slopes("g")["contrast"].tolist() == ["b - a", "c - a"]
    assert_allclose(fit.slopes("g")["coef"], means[1:] - means[0])


@pytest.mark.parametrize("balanced", [False, True])
def test_answers_do_not_depend_on_base_levels_or_units(table, balanced):
    fit = hl.fit("y ~ g * h + g:x + I(x^2)", table, cov="HC1")
    moved = table.assign(x=table.x * 1e-3 + 2, y=table.y + 1e6)
    other = hl.fit(
        "y ~ C(g, base='c') * C(h, base='q') + C(g, base='c'):x + I(x^2)", moved, cov="HC1"
    )
    pairs = [each.means("g", balanced=balanced, pairwise=True) for each in (fit, other)]
    assert pairs[1]["contrast"].tolist() == ["b - a", "c - a", "c - b"]
    assert_allclose(pairs[0][FIGURES], pairs[1][FIGURES], 1e-7)
    assert_allclose(fit.slopes("x")[["coef", "se"]] * 1e3, other.slopes("x")[["coef", "se"]], 1e-7)


def test_balanced_means_average_a_grid_with_numbers_at_their_means(table):
    fit = hl.fit("y ~ g * h + C(k) + log(x)", table)
    grid = pd.DataFrame([(h, k) for h in "pq" for k in range(3)], columns=["h", "k"])
    grid["x"] = table.x.mean()
    expected = [fit.predict(grid.assign(g=g)).mean() for g in "abc"]
    assert_allclose(fit.means("g", balanced=True)["coef"], expected)
    at_q = fit.means("k", by="h", at={"g": "b"}, balanced=True).iloc[3:]
    assert at_q["k"].tolist() == [0, 1, 2]
    assert_allclose(at_q["coef"], fit.predict(grid[3:].assign(g="b")))


def test_pairwise_differences_are_tukeys(table):
    ours = hl.fit("y ~ g", table).means("g", pairwise=True)
    theirs = stats.tukey_hsd(*(table.y[table.g == g] for g in "abc"))
    pairs = np.tril_indices(3, -1)
    assert_allclose(ours["p"], theirs.pvalue[pairs], atol=1e-9)
    assert_allclose(ours["ci_low"], theirs.confidence_interval().low[pairs])


def test_what_depends_on_an_empty_cell_is_nan(table):
    with pytest.warns(hl.HatlineWarning, match="cannot be estimated"):
        fit = hl.fit("y ~ g * h + x", table.query("g != 'c' or h != 'p'"))
    with pytest.warns(hl.HatlineWarning, match="no rows"):
        assert fit.means("g")["coef"].isna().tolist() == [False, False, True]
    with pytest.warns(hl.HatlineWarning, match="no rows"):
        assert fit.slopes("g")["se"].isna().tolist() == [False, True]
    assert fit.slopes("x")["coef"][0] == pytest.approx(fit.coef["x"])


def test_frequencies_and_absorbed_effects_give_the_answers_of_the_long_way(table):
    counted = hl.fit("y ~ g * poly(x, 2, raw=True)", table.assign(n=table.k + 1), frequencies="n")
    repeated = hl.fit(counted.formula, table.loc[table.index.repeat(table.k + 1)])
    assert_allclose(counted.means("g")[FIGURES], repeated.means("g")[FIGURES], 1e-8)
    absorbed, dummies = (hl.fit(f"y ~ g * x + I(x^2) {end}", table) for end in ("| k", "+ C(k)"))
    for column in "x", "g":
        assert_allclose(absorbed.slopes(column)[FIGURES], dummies.slopes(column)[FIGURES], 1e-8)
    with pytest.raises(hl.HatlineError, match="pairwise"):
        absorbed.means("g")


def test_a_function_of_the_coefficients_has_the_error_of_its_tangent(table):
    fit = hl.fit("y ~ x + I(x^2) + g", table, cov="HC3")
    b, c = fit.coef["x"], fit.coef["I(x^2)"]
    row = fit.estimate("g[T.b] - g[T.c]", "-x / (2 * I(x^2))").iloc[1]
    tangent = np.array([0, -1 / (2 * c), b / (2 * c**2), 0, 0])
    assert_allclose([row.coef, row.se], [-b / (2 * c), np.sqrt(tangent @ fit.vcov @ tangent)])
    assert fit.vcov_table().set_index("term").loc["x", "g[T.b]"] == fit.vcov[1, 3]


@pytest.mark.parametrize("formula", ["y ~ g * h * x", "y ~ g / h + x", "y ~ 0 + g + h * x"])
def test_type_3_is_dropping_each_term_under_sum_contrasts(table, formula):
    from formulaic import model_matrix

    summed = formula.replace("g", "C(g, contr.sum)").replace("h", "C(h, contr.sum)")
    y, X = model_matrix(summed, table)

    def squares(columns):
        return np.linalg.lstsq(X.to_numpy(float)[:, columns], y.y)[1][0]

    every = np.arange(X.shape[1])
    slices = [own for term, own in X.model_spec.term_slices.items() if term != "1"]
    expected = [squares(np.delete(every, own)) - squares(every) for own in slices]
    assert_allclose(sorted(hl.fit(formula, table).anova(3)["ss"][:-1]), sorted(expected), 1e-8)


def test_a_value_far_outside_the_data_gets_a_warning(table):
    with pytest.warns(hl.HatlineWarning, match='"x" reaches 900'):
        hl.fit("y ~ g * x", table).means("g", at={"x": [2, 900]})


def test_a_whole_term_can_be_tested(table):
    fit = hl.fit("y ~ x + g", table)
    assert fit.test("g") == fit.test("g[T.b] = 0", "g[T.c] = 0")
    crossed = hl.fit("y ~ x * g", table)
    assert crossed.test("g : x") == crossed.test("x:g[T.b] = 0", "x:g[T.c] = 0")


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda fit: fit.slopes(0), 'by its name, such as "x1"'),
        (lambda fit: fit.slopes("x1", by="y"), "no columns to set or to group by"),
        (lambda fit: fit.score(np.ones((3, 2))), "needs the responses too"),
    ],
)
def test_a_model_of_an_array_says_what_it_cannot_answer(table, question, message):
    with pytest.raises(hl.HatlineError, match=message):
        question(hl.fit(table[["x", "z"]].to_numpy(), table.y.to_numpy()))


def test_values_of_several_types_make_one_column(table):
    fit = hl.fit("y ~ x + g", table.assign(v=table.k / 2).to_dict("list"))
    assert fit.means("x", at={"x": [2, 2.5]})["x"].to_list() == [2, 2.5]
    assert fit.slopes("x", by="v")["v"].to_list() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda fit: fit.slopes("X1"), "no column"),
        (lambda fit: fit.slopes("z"), "only in steps"),
        (lambda fit: fit.slopes("x", at={"g": "nowhere"}), "never saw"),
        (lambda fit: fit.slopes("x", at={"x": -1}), "undefined"),
        (lambda fit: fit.slopes("g", at={"g": "b"}), "needs two values"),
        (lambda fit: fit.means("g", by="g"), "cannot also"),
        (lambda fit: fit.means("g", by="absent"), "no column"),
        (lambda fit: fit.estimate("nothing"), "no .nothing"),
    ],
)
def test_a_question_without_an_answer_is_refused(table, question, message):
    with pytest.raises(hl.HatlineError, match=message):
        question(hl.fit("y ~ log(x) + g + cut(z, c(0, 3, 9))", table))


@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        ("--slopes x --by g --at x=2,3", 6),
        ("--means g --pairwise --balanced", 3),
        ("--estimate exp(x)", 1),
        ("--cv", 1),
        ("--cv 4", 1),
        ("--anova 3", 4),
        ("--test g", 1),
        ("--vcov", 6),
    ],
)
def test_the_command_prints_each_table(table, flags, lines, tmp_path, capsys):
    table.to_csv(path := tmp_path / "t.csv", index=False)
    assert main(["ask", str(path), "y ~ g * x", "--format", "csv", *flags.split()]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + lines
    assert main(["ask", str(path), "y ~ g * x", "--vcov", "--pairwise"]) == 2


def test_the_command_takes_every_value_given_and_reads_both_files_alike(table, tmp_path, capsys):
    table.assign(b=table.k > 0)[["x", "b", "w", "y"]].to_csv(
        path := tmp_path / "t.csv", index=False, header=False
    )

    def lines(formula, flags):
        shared = ["--names", "x,b,w,y", "--format", "csv"]
        assert main(["ask", str(path), formula, *shared, *flags]) == 0
        return len(capsys.readouterr().out.splitlines()) - 1

    assert lines("y ~ x * b", ["--slopes", "x", "--at", "b=true", "--at", "b=FALSE"]) == 2
    assert lines("y ~ x", ["--score", str(path)]) == 1
    assert lines("y ~ x", ["--weights", "w", "--invert", "2", "--reading-weight", "3"]) == 1


def test_a_hypothesis_that_is_astronomically_wrong_has_a_p_of_zero(table):
    assert hl.fit("y ~ x", table.assign(x=table.x * 1e200)).test("x = 1").p == 0
