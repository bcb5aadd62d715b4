"""One finding, and how a test becomes one."""

import math
from dataclasses import dataclass
from typing import Literal

from hatline.inference.scores import Test
from hatline.present.numbers import figure, p_phrase
from hatline.results.diagnosis import DOUBT, Diagnosis

MANY_ROWS = 10_000


@dataclass(frozen=True)
class Finding:
    # A "note" is a departure that the fit or its standard errors allow for, or a check not made.
    tone: Literal["fine", "note", "doubt"]
    verdict: str
    advice: str = ""
    evidence: str = ""
    statistic: float = math.nan  # and p: of a test, if that is the evidence
    p: float = math.nan


def tested(diagnosis: Diagnosis, test: Test, fine: str, doubt: str, advice: str) -> Finding:
    if math.isnan(test.p):
        return Finding("note", f"One check does not apply to this fit: the {test.name}.")
    evidence = f"{test.name}: {figure(test.statistic, 3)}, {p_phrase(test.p)}"
    if test.p >= DOUBT:
        return Finding("fine", fine, "", evidence, test.statistic, test.p)
    if diagnosis.model.nobs > MANY_ROWS:
        advice += " With this many rows even a slight departure shows; the plots give its size."
    return Finding("doubt", doubt, advice, evidence, test.statistic, test.p)
