import json
import math
import warnings
from decimal import Decimal

import numpy as np
import pytest
from reference import FOLDER, assert_close, assert_named, cases

import hatline as hl
from hatline.cli.main import main


@pytest.mark.parametrize("case", cases("hard/cases.json"))
def test_kinds_of_fault_that_other_packages_have(case):
    expect = case["expect"]
    data = case["data"] | {
        name: np.array(case["data"][name], t) for name, t in case["dtypes"].items()
    }
    if "error" in expect:
        with pytest.raises(hl.HatlineError) as refusal:
            hl.fit(case["formula"], data, **case["options"])
        assert all(word in str(refusal.value) for word in expect["error"])
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = hl.fit(case["formula"], data, **case["options"])
        if "predict" in expect:
            assert_close(fit.predict(expect["predict"]["rows"]), expect["predict"]["fit"], 1e-10)
    said = " ".join(str(warning.message) for warning in caught)
    assert bool(said) == ("warning" in expect)
    assert all(word in said for word in expect.get("warning", []))
    assert all(math.isnan(getattr(fit, name)) for name in expect.get("undefined", []))
    for name in {"nobs", "objective"} & set(expect):
        assert_close(getattr(fit, name), expect[name], 1e-10)
    if "coef" in expect:
        errors = np.nan_to_num(np.array(list(expect["se"].values()), float))
        assert_named(dict(fit.se), expect["se"], 1e-10)
        for actual, exact, error in zip(fit.coef, expect["coef"].values(), errors, strict=True):
            assert_close(actual, exact, 1e-10, 1e-10 * error)


@pytest.mark.parametrize("case", cases("nist/certified.json"))
def test_nist_sets_have_twelve_correct_digits_through_the_command(case, capsys):
    path = FOLDER / "nist" / f"{case['id']}.csv"
    assert main(["fit", str(path), case["formula"], "--format", "json"]) == 0
    result = json.loads(capsys.readouterr().out)
    pairs = [
        (row[name], exact)
        for name in ("coef", "se")
        for row, exact in zip(result["terms"], case[name], strict=True)
    ]
    pairs += [(result["model"][name], case[name]) for name in ("sigma", "r2")]
    for actual, exact in pairs:
        assert abs(Decimal(actual) - Decimal(exact)) <= Decimal("1e-12") * (
            abs(Decimal(exact)) or 1
        )
