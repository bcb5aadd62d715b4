"""Results print whatever standard output's encoding is."""

import io
import sys

import pytest

import hatline as hl

TABLE = {"σ": [1, 2, 3, 5, 8], "g": ["é", "é", "東", "東", "é"], "y": [1, 3, 4, 8, 9]}


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii", "utf-8"])
def test_every_result_prints(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    line, plane = hl.fit("y ~ σ", TABLE), hl.fit("y ~ σ + g", TABLE)
    several = hl.fit("cbind(y, σ) ~ g", TABLE)
    for result in (
        plane,
        plane.coef,
        several,
        line.explain(),
        plane.explain(),
        hl.compare(line, plane),
    ):
        print(result, flush=True)
    text = sys.stdout.buffer.getvalue().decode(encoding)
    assert ("σ" if encoding in ("cp437", "utf-8") else "sigma") in text
    assert "\\u" not in text.replace("\\u6771", "")  # only the user's own text has no spelling
