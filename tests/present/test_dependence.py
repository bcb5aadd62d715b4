"""Coefficients that exist only because a dependent column was dropped."""

import re

import numpy as np
import pytest

import hatline as hl

random = np.random.default_rng(3)
PERSON = np.repeat(np.arange(5), 8)
TABLE = {"person": PERSON, "educ": np.array([9, 12, 16, 11, 13])[PERSON]}
TABLE |= {name: random.normal(size=40) for name in ("a", "b", "c", "y")}
TABLE["d"] = 2 * TABLE["a"] - TABLE["b"]


def aliased(formula, **options):
    with pytest.warns(hl.HatlineWarning) as caught:
        return hl.fit(formula, TABLE, **options), str(caught[0].message)


def marked(fit):
    return set(re.findall(r"^(\S+) †", str(fit), re.MULTILINE)) - {"-"}


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}])
@pytest.mark.parametrize(
    ("one", "other"),
    [("educ + C(person) + c", "c + C(person) + educ"), ("a + b + c + d", "d + b + c + a")],
)
def test_the_marked_coefficients_are_those_that_another_order_changes(one, other, options):
    first, second = (aliased(f"y ~ {side}", **options)[0] for side in (one, other))
    changed = {
        term
        for term, value in first.coef.items()
        if not np.isnan(value) and second.coef[term] != pytest.approx(value, abs=1e-7)
    }
    assert marked(first) == changed


def test_the_note_says_what_a_marked_figure_is_the_sum_of():
    note = " ".join(str(aliased("y ~ b + a + d")[0]).split())
    assert 'The figure for "b" is its own effect - 1 × that of "d".' in note


def test_the_warning_names_the_terms_that_cannot_be_told_apart():
    _, warning = aliased("y ~ educ + C(person)")
    assert 'cannot tell apart the effects of "educ" and "C(person)"' in warning


def test_a_saved_model_keeps_its_marks(tmp_path):
    aliased("y ~ a + b + c + d")[0].save(tmp_path / "model.json")
    assert marked(hl.load(tmp_path / "model.json")) == {"a", "b"}


def test_a_penalty_drops_nothing_and_so_marks_nothing():
    assert "†" not in str(hl.fit("y ~ a + b + d", TABLE, ridge=1))


def test_far_more_columns_than_rows_mark_all_but_a_column_that_no_other_can_replace():
    X = np.random.default_rng(0).normal(size=(12, 600))
    X[0] = 0.0
    X[1:, 0] = 0.0
    X[0, 0] = 1.0
    with pytest.warns(hl.HatlineWarning):
        fit = hl.fit(X, TABLE["y"][:12], intercept=False)
    assert marked(fit) == {f"x{j}" for j in range(2, 13)}
