"""Files that a release wrote. They are never rewritten: each must open in every later release."""

import json
from pathlib import Path

import numpy as np
import pytest

import hatline as hl

TABLE = {
    "x": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
    "g": list("abcabcabcabc"),
    "w": [1, 2, 1, 3, 1, 2, 2, 1, 1, 3, 2, 1],
    "y": [4.1, 8.3, 9.6, 10.9, 12.2, 16.7, 18.1, 17.4, 23.8, 22.5, 26.9, 31.3],
}
FOLDER = Path(__file__).parent / "version1"
# What the release itself said of each file.
ANSWERS = [json.loads(line) for line in (FOLDER / "answers.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("answers", ANSWERS, ids=lambda answers: answers["model"])
@pytest.mark.parametrize("is_saved_again", [False, True])
def test_version_1_opens_whole(answers, is_saved_again, tmp_path):
    fit = hl.load(FOLDER / f"{answers['model']}.json")
    if is_saved_again:
        fit.save(tmp_path / "again.json")
        fit = hl.load(tmp_path / "again.json")
    new = np.array([TABLE["x"], TABLE["w"]]).T if answers["model"] == "arrays" else TABLE
    is_descent = answers["model"] == "descent"
    calls = {
        "predict": lambda: fit.predict(new)[:3],
        "low": lambda: fit.interval(new, "confidence")["low"][:3],
        "vif": fit.vif,
        "anova": lambda: fit.anova(2)["ss"],
        "loss_at": lambda: fit.loss_at(np.ones(len(fit.terms))),
        "path": lambda: fit.descent_path["objective"] if is_descent else fit.penalty_path["error"],
    }
    assert fit.terms == answers["terms"] and fit.formula in str(fit)
    for name in answers.keys() - {"model", "terms"}:
        found = calls[name]() if name in calls else getattr(fit, name)
        np.testing.assert_allclose(np.array(found, float), answers[name], 1e-12, err_msg=name)
