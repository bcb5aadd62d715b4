"""Data generated to meet a method's assumptions raise no doubt; data that break one are caught."""

import numpy as np
import pytest

import hatline as hl
from hatline.fitting.resistant import resistant_fit
from hatline.present.report.findings import findings_of
from hatline.results.diagnosis import diagnosis_of

ROWS = 400
random = np.random.default_rng(7)
X, Z, NOISE = random.uniform(1, 9, ROWS), random.normal(size=ROWS), random.normal(size=ROWS)
FIRM, YEAR = np.divmod(np.arange(ROWS), 10)
FIRM_NOISE = random.normal(size=ROWS)[FIRM] + NOISE
METHODS = {
    "squares": {},
    "median": {"loss": "absolute"},
    "quantile": {"quantile": 0.8},
    "huber": {"loss": "huber"},
    "mm": {"loss": "mm"},
    "lasso": {"lasso": 0.3},
    "ridge": {"ridge": 1.0},
}
each_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


def said(y, formula="y ~ x + z", tone="doubt", columns=(), **options):
    table = {"x": X, "z": Z, "firm": FIRM, "year": YEAR, "y": y} | dict(columns)
    model = hl.fit(formula, table, **options)._model
    findings = findings_of(diagnosis_of(model, resistant_fit(model)))
    return " ".join(f"{each.verdict} {each.advice}" for each in findings if each.tone == tone)


@each_method
def test_a_sound_model_raises_no_doubt_and_every_check_is_made(options):
    assert not said(X + NOISE, **options) and not said(X + NOISE, tone="note", **options)


@each_method
def test_a_missed_curve_is_caught(options):
    assert "curved" in said(X**2 + NOISE, **options)


@each_method
def test_related_neighbours_are_caught(options):
    assert "err alike" in said(X + FIRM_NOISE, **options)


@pytest.mark.parametrize(("loss", "remedy"), [("squared", "HC3"), ("huber", "bootstrap")])
def test_a_funnel_is_caught_where_the_errors_assume_none(loss, remedy):
    assert remedy in said(X + X * NOISE, loss=loss)


@pytest.mark.parametrize("options", [{"cov": "HC3"}, {"quantile": 0.8}])
def test_a_funnel_raises_no_doubt_where_the_errors_allow_for_it(options):
    assert not said(X + X * NOISE, **options)


def test_clusters_allow_for_related_neighbours_only_if_they_hold_them():
    assert not said(X + FIRM_NOISE, cluster="firm")
    assert "allow for this" in said(X + FIRM_NOISE, tone="note", cluster="firm")
    assert 'Clustering by "year" does not allow' in said(X + FIRM_NOISE, cluster="year")


def test_a_far_response_is_named_and_is_a_doubt_unless_the_loss_resists_it():
    y = np.where(X.max() == X, 900, X + NOISE)
    row = f"row {X.argmax() + 1}"
    assert f"leans heavily on {row}." in said(y) and f"far from {row}." in said(y, lasso=0.1)
    assert not said(y, loss="huber") and not said(y, loss="absolute")
    assert f"resists {row}," in said(y, tone="note", loss="huber")


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
def test_a_far_predictor_is_caught(loss):
    x = np.where(np.arange(ROWS) == 17, 900, X)
    assert "leans heavily on row 18." in said(X + NOISE, columns={"x": x}, loss=loss)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "mm"])
def test_a_group_of_far_rows_that_hide_each_other_is_caught_or_resisted(loss):
    is_far = np.arange(ROWS) % 60 == 0
    x, y = np.where(is_far, 300 + Z, X), np.where(is_far, 0, X) + NOISE
    found, fine = (said(y, columns={"x": x}, tone=tone, loss=loss) for tone in ("doubt", "fine"))
    if loss == "mm":
        assert not found and "resists rows 1, 61," in said(y, "y ~ x", "note", {"x": x}, loss=loss)
    else:
        assert "sets aside rows 1, 61, 121, 181, 241, 301 and 361," in found
        assert "No single row" not in fine


def test_rows_are_counted_as_in_the_table_whatever_is_left_out_or_repeated():
    y = np.where(np.arange(ROWS) == 99, 900, X + NOISE)
    y[:5] = np.nan
    columns = {"n": np.where(np.arange(ROWS) < 50, 3, 1)}
    assert "row 100." in said(y, columns=columns, frequencies="n", subset="year > 0")


def test_a_level_of_one_row_is_named():
    columns = {"g": ["a"] * (ROWS - 1) + ["b"]}
    assert f"must pass through row {ROWS}." in said(X + NOISE, "y ~ x + g", columns=columns)


def test_a_quantile_with_few_rows_beyond_it_is_doubted():
    assert "Few rows lie beyond" in said(X + NOISE, quantile=0.99)


def test_a_logarithm_of_the_response_is_advised_only_where_one_could_be_taken():
    y = 20 + X**2 + NOISE
    assert "of the response" in said(y)
    assert "of the response" not in said(y - 50) + said(np.exp(y / 10), "log(y) ~ x")


def test_an_unfinished_descent_is_the_only_finding():
    with pytest.warns(hl.HatlineWarning):
        found = said(X**2, solver="descent", learning_rate=1e-6, steps=3)
    assert "stopped short" in found and "curved" not in found


def test_a_response_of_few_values_is_doubted_in_a_quantile_fit():
    assert "exactly on the fit" in said(np.round(NOISE), "y ~ 1", loss="absolute")


def test_a_penalised_fit_of_more_columns_than_rows_is_checked():
    columns = {f"c{j}": column for j, column in enumerate(random.normal(size=(500, ROWS)))}
    assert not said(X + NOISE, "y ~ .", columns=columns, lasso=0.2)
    assert "curved" in said(X**2 + NOISE, "y ~ .", columns=columns, lasso=0.2)


EFFECTS = 1000 * random.normal(size=ROWS)[FIRM]


@pytest.mark.parametrize(
    ("y", "phrase"),
    [
        (X + NOISE, ""),
        (X**2 + NOISE, "curved"),
        (X + X * NOISE, "spread more"),
        (X + NOISE.cumsum(), "err alike"),
        (X + NOISE + 30 * (np.arange(ROWS) == 6), "far from row 7"),
    ],
)
def test_large_absorbed_effects_neither_raise_a_doubt_nor_hide_one(y, phrase):
    found = said(y + EFFECTS, "y ~ x | firm + year")
    assert phrase in found if phrase else not found


@pytest.mark.parametrize(
    ("strength", "y", "phrase"),
    [
        (1, lambda d: d, ""),
        (0.01, lambda d: d, "are weak"),
        (1, lambda d: d + Z, "disagree"),
        (1, lambda d: d**2, "curved"),
    ],
)
def test_instruments_are_held_to_their_own_assumptions(strength, y, phrase):
    d = strength * (X + Z) + NOISE
    found = said(y(d) - 3 * NOISE + NOISE[::-1], "y ~ 1 | d ~ x + z", columns={"d": d})
    assert phrase in found if phrase else not found


def test_the_copies_of_a_row_are_not_taken_for_related_neighbours():
    assert "err alike" not in said(X + NOISE, columns={"n": np.full(ROWS, 3)}, frequencies="n")
