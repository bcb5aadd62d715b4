"""Each option with each other one, and on degenerate tables: it acts, or is refused."""

import json
from contextlib import suppress
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import hatline as hl
from hatline.cli.main import main
from hatline.options import Options

pytestmark = pytest.mark.filterwarnings("error", "ignore::hatline.HatlineWarning")

random = np.random.default_rng(0)
x, z, noise = random.normal(size=(3, 40))
TABLE = {"x": x, "z": z, "y": 1 + 2 * x - z + noise, "w": 0.5 + random.random(40)}
TABLE["g"] = np.arange(40) % 8
TABLE |= {"f": 1 + np.arange(len(x)) % 3, "s": np.arange(len(x)) % 7 > 0}
DESCENT = {"solver": "descent", "steps": 2}
# An option, its value, and the options without which it means nothing.
CASES = [
    ("weights", "w", {}),
    ("frequencies", "f", {}),
    ("subset", "s", {}),
    ("loss", "absolute", {}),
    ("loss", "huber", {}),
    ("loss", "mm", {}),
    ("quantile", 0.3, {}),
    ("cov", "HC3", {}),
    ("lags", 1, {"cov": "HAC"}),
    ("cluster", "g", {}),
    ("draws", 4, {"cov": "bootstrap"}),
    ("ridge", 1.0, {}),
    ("lasso", 0.1, {}),
    ("standardize", False, {"ridge": 1.0}),
    ("folds", "g", {"lasso": [0.01, 0.1]}),
    ("nonnegative", True, {}),
    ("solver", "descent", {}),
    ("steps", 1, {"solver": "descent"}),
    ("learning_rate", 0.001, DESCENT),
    ("start", [1.0, 1.0, 1.0], DESCENT),
    ("batch_size", 5, DESCENT),
    ("seed", 7, DESCENT | {"batch_size": 5}),
]
PAIRS = [pair for pair in combinations(CASES, 2) if pair[0][0] != pair[1][0]]
RAMP, WAVY = np.arange(8.0), np.array([1.0, 3, 2, 5, 4, 7, 9, 8])
DEGENERATE = {
    "one row": ("y ~ x", [1.0], [2.0]),
    "constant response": ("y ~ x", RAMP, RAMP * 0 + 3),
    "perfect fit": ("y ~ x", RAMP, 2 * RAMP + 1),
    "constant predictor": ("y ~ x", RAMP * 0 + 1, WAVY),
    "all aliased": ("y ~ 0 + x", RAMP * 0, WAVY),
    "intercept only": ("y ~ 1", RAMP, WAVY),
    "squares overflow": ("y ~ x", [1.0, 2.0, 5.0, 1e160], WAVY[:4]),
}
DRAWN = {"plot", "report"}  # slow, and tested with the plots


def fit_or_none(*problem, **options):
    with suppress(hl.HatlineError):
        return hl.fit(*problem, **options)


def outcome(fit):
    """The numbers that an option may change."""
    path = []
    with suppress(hl.HatlineError):
        path = fit.penalty_path.to_numpy().ravel()
    return np.concatenate([fit.coef, fit.se, path])


def use_every_member(fit, new, folder):
    arguments = {
        "predict": [new],
        "interval": [new, "confidence"],
        "loss_at": [np.nan_to_num(fit.coef)],
        "test": [f"{fit.terms[-1]} = 0"],
        "slopes": ["x"],
        "means": ["x", None, {"x": [1, 2]}, False, True],
        "estimate": [f"2 * {fit.terms[-1]}"],
        "invert": [[]],
        "score": [new],
        "cv": [2],
        "save": [folder / "model.json"],
        "explore": [folder / "page.html"],
    }
    for name in sorted({name for name in dir(fit) if name[0] != "_"} - DRAWN):
        try:
            member = getattr(fit, name)
            str(member(*arguments.get(name, [])) if callable(member) else member)
        except hl.HatlineError as refusal:
            assert len(str(refusal).split()) > 5, name
    assert str(hl.load(folder / "model.json")) == str(fit)


def as_flags(options):
    for name, value in options.items():
        if isinstance(value, bool):
            yield f"--{'' if value else 'no-'}{name}"
        else:
            yield f"--{name}={','.join(map(str, np.ravel(value)))}"


def test_the_cases_cover_the_options():
    assert {name for name, _, _ in CASES} == set(Options.__annotations__) - {"intercept", "missing"}


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: "+".join(f"{n}={v}" for n, v, _ in pair))
def test_two_options_both_act_or_are_refused(pair, tmp_path):
    options = pair[0][2] | pair[1][2] | {name: value for name, value, _ in pair}
    arrays = {n: TABLE[v] if v in ("w", "g", "f", "s") else v for n, v in options.items()}
    X = np.column_stack([x, z])
    fit, of_arrays = (
        fit_or_none("y ~ x + z", TABLE, **options),
        fit_or_none(X, TABLE["y"], **arrays),
    )
    assert (fit is None) == (of_arrays is None)
    if fit is None:
        return
    assert outcome(of_arrays) == pytest.approx(outcome(fit), nan_ok=True)
    use_every_member(fit, TABLE, tmp_path)
    use_every_member(of_arrays, X, tmp_path)
    for name, value, _ in pair:
        if name == "loss" and "quantile" in options:  # which implies it
            continue
        without = fit_or_none("y ~ x + z", TABLE, **(options | {name: None}))
        if without and value == "descent":  # it ends where the exact solver does
            assert str(without) != str(fit)
        elif without:
            assert not np.array_equal(outcome(without), outcome(fit), equal_nan=True), name


@pytest.mark.parametrize("case", CASES[:17], ids=lambda case: f"{case[0]}={case[1]}")
@pytest.mark.parametrize("kind", DEGENERATE)
def test_a_degenerate_table_is_fitted_or_refused_alike_by_flags(kind, case, tmp_path, capsys):
    formula, x, y = DEGENERATE[kind]
    table = pl.DataFrame({"x": x, "y": y, "w": TABLE["w"][: len(x)], "g": TABLE["g"][: len(x)] % 3})
    table.write_csv(path := tmp_path / "table.csv")
    options = case[2] | {case[0]: case[1]}
    fit = fit_or_none(formula, table, **options)
    status = main(["fit", str(path), formula, "--format=json", *as_flags(options)])
    assert status == (2 if fit is None else 0)
    if fit:
        printed = [row["coef"] for row in json.loads(capsys.readouterr().out)["terms"]]
        assert np.array(printed, float) == pytest.approx(np.asarray(fit.coef), nan_ok=True)
        use_every_member(fit, table, tmp_path)


def test_one_heavy_row_leaves_a_single_predictor_well_conditioned():
    assert hl.fit([5, 2, 3], [5, 1, 4], weights=[3.5, 1e19, 1]).condition == pytest.approx(1)


def test_a_coefficient_that_is_only_rounding_is_summarised_as_zero():
    assert str(hl.fit([1, 2, 3, 4], [2, 4, 5, 8])).startswith("y = 0 + 1.9·x1")
    assert str(hl.fit([1, 2, 3, 4], [2e-20, 4e-20, 5e-20, 8e-20])).startswith("y = 0 + 1.9e-20·x1")


def test_a_table_before_its_formula_is_refused_with_the_right_order():
    with pytest.raises(hl.HatlineError, match="The formula comes first"):
        hl.fit(pl.DataFrame(TABLE), "y ~ x")
