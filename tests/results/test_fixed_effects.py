"""What a fit with absorbed effects offers afterwards is what dummies give, or is refused."""

import numpy as np
import pandas as pd
import pytest
from dummies import dense, panel, without_singletons

import hatline as hl
from hatline.passes.absorbed import effects

THREE = "y ~ x + z | worker + firm + year"


def complete(kind="unbalanced"):
    return without_singletons(panel(kind), ["worker", "firm", "year"]).reset_index(drop=True)


@pytest.mark.parametrize("kind", ["unbalanced", "disconnected"])
def test_slopes_and_effects_add_up_to_the_fitted_values(kind, blocks):
    table = complete(kind).eval("x = x + 1000")
    fit = hl.fit("y ~ x | year + firm + worker", table, weights="w")
    found = fit.fixed_effects.set_index(["factor", "level"]).effect
    parts = [found[name][table[name].astype(str)].values for name in ("year", "firm", "worker")]
    np.testing.assert_allclose(fit.coef["x"] * table.x + sum(parts), fit.fitted, atol=1e-9)
    assert list(found["firm"].index) == [str(firm) for firm in range(12)]
    assert found["firm", "0"] == 0
    assert list(found["worker"][:3] == 0) == [True, *[kind == "disconnected"] * 2]


def test_levels_are_named_and_ordered_as_their_columns_are():
    table = complete().assign(
        day=lambda t: pd.Timestamp("2024-01-30") + pd.to_timedelta(t.year, "D"),
        size=lambda t: pd.Categorical.from_codes(t.firm % 2, ["small", "large", "huge"]),
    )
    fit = hl.fit("y ~ x | size^month(day) + day", table)
    months = [f"{size}:{month}" for size in ("small", "large") for month in (1, 2)]
    assert list(fit.fixed_effects.level[:6]) == [*months, "2024-01-30", "2024-01-31"]
    assert "size:month(day) (4 levels) and day (5 levels)" in str(fit)


@pytest.mark.parametrize("identifiers", [int, str, lambda level: 2**60 + level])
def test_a_saved_model_predicts_and_summarises_alike(identifiers, tmp_path):
    table = complete()
    table["worker"] = table.worker.map(identifiers)
    fit = hl.fit("y ~ x + z | worker + firm:group", table, cluster="worker")
    fit.save(tmp_path / "model.json")
    loaded, used = hl.load(tmp_path / "model.json"), np.isfinite(fit.fitted)
    assert str(loaded) == str(fit)
    pd.testing.assert_frame_equal(loaded.fixed_effects, fit.fixed_effects)
    table[used].to_csv(tmp_path / "new.csv")
    for new in (table[used], tmp_path / "new.csv", table[used].astype({"worker": "category"})):
        np.testing.assert_allclose(loaded.predict(new), fit.fitted[used])


@pytest.mark.parametrize(
    ("formula", "new", "reason"),
    [
        (THREE, {"worker": 99}, 'no effect for that level of "worker"'),
        (THREE, {"worker": 0.5}, 'no effect for that level of "worker"'),
        (THREE, {"year": None}, '"year" is missing'),
        (THREE, {"worker": 1}, "no rows of the fit connect"),
        ("y ~ x | worker + year + age", {"age": 5}, "no rows of the fit connect"),
        ("y ~ x + group | worker + year", {"group": 3}, 'depends on "group"'),
    ],
)
def test_a_row_that_the_fit_does_not_determine_is_nan(formula, new, reason, blocks, recwarn):
    table = complete("disconnected").eval("age = year + group")
    fit = hl.fit(formula, table)
    row = table.query("worker == 0 and year < 4")[:1]
    predicted = fit.predict(pd.concat([row, row.assign(**new)]).astype(float))
    np.testing.assert_allclose(predicted, [fit.fitted[row.index[0]], np.nan])
    assert reason in str(recwarn[-1].message)


def test_a_new_pair_of_connected_levels_is_predicted():
    table = complete()
    new = table.assign(firm=table.firm.values[::-1], x=table.x / 2)
    expected = hl.fit("y ~ x + z + C(worker) + C(firm) + C(year)", table)
    np.testing.assert_allclose(hl.fit(THREE, table).predict(new), expected.predict(new))


def test_answers_that_do_not_need_the_effects_errors_are_those_of_dummies():
    table = complete().eval("kind = (firm + year) % 3")
    terms, options = "x * z + C(kind)", {"weights": "w", "cov": "HC1"}
    fit = hl.fit(f"y ~ {terms} | worker + year", table, **options)
    expected = hl.fit(f"y ~ C(worker) + C(year) + {terms}", table, **options)
    for ask in (
        lambda f: f.augment(),
        lambda f: f.slopes("x"),
        lambda f: f.slopes("x", by="year"),
        lambda f: f.slopes("kind"),
        lambda f: f.means("kind", pairwise=True),
        lambda f: f.estimate("x / z"),
        lambda f: f.anova()[-5:].reset_index(drop=True),
        lambda f: f.anova(2)[-5:].reset_index(drop=True),
        lambda f: f.score(table[:50]),
        lambda f: f.cv(),
    ):
        pd.testing.assert_frame_equal(ask(fit), ask(expected), rtol=1e-8)
    assert fit.test("x = z").p == pytest.approx(expected.test("x = z").p)


def test_a_wide_fit_is_made_in_parts_and_is_the_same(monkeypatch):
    table, formula = complete().eval("n = 1 + firm % 2"), "y ~ x + C(firm) | worker"
    expected = hl.fit(formula, table, frequencies="n", cov="HAC")
    monkeypatch.setattr(effects, "FORMED_CELLS", 200)
    fit = hl.fit(formula, table, frequencies="n", cov="HAC")
    pd.testing.assert_frame_equal(fit.tidy(), expected.tidy())
    np.testing.assert_allclose(fit.residuals, table.y - expected.predict(table))


@pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")
def test_the_slope_of_an_absorbed_predictor_is_nan():
    assert hl.fit("y ~ x + group | worker", complete()).slopes("group").coef.isna().all()


def test_a_fit_of_effects_alone_has_a_summary():
    fit, expected = (f("y ~ 1 | worker + year", panel()) for f in (hl.fit, dense))
    assert str(fit).startswith("y = effect of worker + effect of year")
    assert (fit.terms, fit.r2) == ([], pytest.approx(expected.r2))


@pytest.mark.parametrize(
    ("ask", "reason"),
    [
        (lambda t: hl.fit(THREE, t).interval(t, "confidence"), "uncertainty of the effects"),
        (lambda t: hl.fit(THREE, t).checks(), "absorbed effects"),
        (lambda t: hl.fit(THREE, t).slopes("year"), "year"),
        (lambda t: hl.fit("y ~ x * year | year", t).slopes("year"), "year"),
        (lambda t: hl.fit(THREE, t).augment(), "up to 5 levels"),
        (lambda t: hl.fit(THREE, t, cov="HC3"), "up to 5 levels"),
        (lambda t: hl.fit(THREE, t, loss="huber"), "only by plain least squares"),
        (lambda t: hl.fit(THREE, t, quantile=0.9), "only by plain least squares"),
        (lambda t: hl.fit("y ~ 1 | x ~ z", t, lasso=[1, 2]), "no other loss or penalty"),
        (lambda t: hl.fit("y ~ 1 | x ~ z", t).augment(), "two-stage"),
        (lambda t: hl.fit("y ~ x | x ~ z", t), "only one of them"),
        (lambda t: hl.fit("y ~ x", t).fixed_effects, "no fixed effects"),
        (lambda t: hl.fit(THREE, t).first_stage, "with instruments"),
        (lambda t: hl.fit_by("y ~ x | firm", t, "year"), 'no "|"'),
        (lambda t: hl.fit_rolling("y ~ 1 | x ~ z", t, 20), 'no "|"'),
        (lambda t: hl.Accumulator(THREE), "more than once"),
    ],
)
@pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")
def test_what_has_no_meaning_is_refused_with_the_reason(ask, reason, monkeypatch):
    monkeypatch.setattr(effects, "MOST_INVERTED", 5)
    with pytest.raises(hl.HatlineError) as refusal:
        ask(complete())
    assert reason in str(refusal.value)
