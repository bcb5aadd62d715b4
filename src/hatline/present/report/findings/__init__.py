"""What the checks found, in words: each method is held to its own assumptions."""

from collections.abc import Callable, Iterator

import numpy as np

from hatline.present.report.findings.finding import Finding
from hatline.present.report.findings.methods import enough_beyond, flattery, instruments, unfinished
from hatline.present.report.findings.residuals import (
    curve,
    curve_unless_tied,
    neighbours,
    normality,
    spread,
)
from hatline.present.report.findings.rows import influence, masking, outliers
from hatline.results.diagnosis import DOUBT, Diagnosis

_CHECKS: dict[str, list[Callable[[Diagnosis], Iterator[Finding]]]] = {
    "squares": [curve, spread, neighbours, normality, influence, masking],
    "resistant": [curve, spread, neighbours, outliers, influence, masking],
    "quantile": [curve_unless_tied, neighbours, enough_beyond, influence, masking],
    "penalised": [curve, neighbours, outliers, flattery],
    "absorbed": [curve, spread, neighbours, outliers, influence],
    "instruments": [instruments, curve, spread, neighbours, outliers],
    "wide": [curve, neighbours, outliers],
    "unfinished": [unfinished],
}


def findings_of(diagnosis: Diagnosis) -> list[Finding]:
    if diagnosis.is_perfect:
        return [Finding("note", "The fit passes through every row, so there is nothing to check.")]
    with np.errstate(all="ignore"):
        return [found for check in _CHECKS[diagnosis.approach] for found in check(diagnosis)]


def rules_of(diagnosis: Diagnosis) -> str:
    rules = f"A test raises a doubt at p < {DOUBT}. "
    if diagnosis.rows.is_random.sum() < diagnosis.model.nobs:
        rules += "Tests of scores use the random rows that are plotted. "
    return rules + "Rows are counted from 1, without the header, and those left out count too."
