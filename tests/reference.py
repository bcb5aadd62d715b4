"""Answers computed outside the project, read in place from the folder beside it."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "reference"


def cases(path, keep=lambda case: True):
    """Parameters for each case, or one that skips where the folder is absent."""
    if not FOLDER.exists() and not os.environ.get("CI"):
        reason = f"the reference answers are not at {FOLDER}"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    loaded = json.loads((FOLDER / path).read_text())
    if isinstance(loaded, dict):
        loaded = [{"id": name, **case} for name, case in loaded.items()]
    return [pytest.param(case, id=case["id"]) for case in loaded if keep(case)]


def assert_named(actual, expected, rtol, atol=0.0):
    """Names agree but for spaces, in order, and None stands for NaN."""
    assert [name.replace(" ", "") for name in actual] == [
        name.replace(" ", "") for name in expected
    ]
    assert_close(list(actual.values()), list(expected.values()), rtol, atol)


def assert_close(actual, expected, rtol, atol=0.0):
    np.testing.assert_allclose(np.array(actual, float), np.array(expected, float), rtol, atol)
