"""The outside answers for panels, instruments, margins and resistant fits."""

import numpy as np
import pytest
import reference

import hatline as hl

ROW_NAMES = ("term", "check")


@pytest.mark.filterwarnings("ignore::hatline.HatlineWarning")
@pytest.mark.parametrize("case", reference.cases("answers/cases.json"))
def test_each_answer_agrees_with_r(case):
    fit = hl.fit(case["formula"], reference.FOLDER / "answers" / case["data"], **case["options"])
    for ask in case["asks"]:
        table, expected = getattr(fit, ask["call"])(*ask["args"], **ask["keywords"]), ask["expect"]
        for key in expected.keys() & ROW_NAMES:
            names = [name.replace(" ", "") for name in table[key]]
            rows = [names.index(name.replace(" ", "")) for name in expected[key]]
            if ask["call"] == "tidy":
                assert np.isnan(np.delete(table["coef"].to_numpy(), rows)).all()
            table = table[rows]
        for name in expected.keys() - ROW_NAMES:
            tolerance = max(ask["tolerance"], 1e-5) if name == "p" else ask["tolerance"]
            is_tukey = name == "p" and ask["keywords"].get("pairwise")
            reference.assert_close(table[name], expected[name], tolerance, 1e-7 if is_tukey else 0)


def test_many_fits_are_each_scored_on_their_own_response():
    X, Y = np.random.default_rng(0).normal(size=(2, 30, 3))
    fits = hl.fit(X[:20], Y[:20])
    errors = Y[20:] - fits.predict(X[20:])
    scores = fits.score(X[20:], Y[20:])
    assert scores["response"].to_list() == ["y1", "y2", "y3"]
    np.testing.assert_allclose(scores["rmse"], np.sqrt((errors**2).mean(0)))
    assert fits.cv()["rmse"][2] == pytest.approx(hl.fit(X[:20], Y[:20, 2]).cv()["rmse"][0])
    for fit, given in [(fits, Y[:, :2]), (fits["y1"], Y)]:
        with pytest.raises(hl.HatlineError, match="columns, but"):
            fit.score(X, given)
