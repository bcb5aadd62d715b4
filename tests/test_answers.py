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
