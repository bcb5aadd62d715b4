"""Data generated to meet a method's assumptions raise no doubt; data that break one are caught."""

import numpy as np
import pytest

import hatline as hl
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
    "lasso": {"lasso": 0.3},
    "ridge": {"ridge": 1.0},
}
each_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


def said(y, formula="y ~ x + z", tone="doubt", columns=(), **options):
    table = {"x": X, "z": Z, "firm": FIRM, "year": YEAR, "y": y} | dict(columns)
    findings = findings_of(diagnosis_of(hl.fit(formula, table, **options)._model))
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
