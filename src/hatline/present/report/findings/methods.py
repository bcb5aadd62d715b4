"""Findings that belong to one method."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hatline.errors import counted, quoted, setting
from hatline.methods.instruments import WEAK
from hatline.present.numbers import figure
from hatline.present.report.findings.finding import Finding, tested
from hatline.results.diagnosis import Diagnosis

FEWEST_BEYOND = 5  # rows beyond a quantile fit, for each coefficient
ROWS_A_SLOPE = 10  # with fewer, a penalised fit's residuals flatter it


def enough_beyond(diagnosis: Diagnosis) -> Iterator[Finding]:
    model, quantile = diagnosis.model, diagnosis.quantile or 0.5
    beyond = int(model.nobs * min(quantile, 1 - quantile))
    if beyond < FEWEST_BEYOND * (count := model.freedom.parameters):
        yield Finding(
            "doubt",
            "Few rows lie beyond this quantile.",
            "The fit and its standard errors rest on those few. Use more rows or fewer terms.",
            f"about {counted(beyond, 'row')} for {counted(count, 'coefficient')}",
        )


def instruments(diagnosis: Diagnosis) -> Iterator[Finding]:
    for name, (f, _) in diagnosis.model.strengths.items():
        evidence = f"first-stage F {figure(f, 3)}; weak is below {WEAK}"
        if f < WEAK:
            advice = "The estimate leans towards least squares, and its interval cannot be trusted."
            yield Finding(
                "doubt", f"The instruments for {quoted(name)} are weak.", advice, evidence
            )
        elif f >= WEAK:
            yield Finding("fine", f"The instruments predict {quoted(name)} clearly.", "", evidence)
    exogeneity, agreement = diagnosis.checks["wu_hausman"], diagnosis.checks["sargan"]
    found = tested(
        diagnosis,
        exogeneity,
        "There is no clear sign that plain least squares would be biased.",
        "Plain least squares would be biased, if the instruments are valid.",
        "",
    )
    yield replace(found, tone="fine", advice="") if found.tone == "doubt" else found
    if math.isnan(agreement.p):
        verdict = "With no instrument to spare, their validity cannot be tested."
        yield Finding("note", verdict, "It rests on what you know of how the data arose.")
        return
    caution = " This test assumes independent errors of equal spread."
    yield tested(
        diagnosis,
        agreement,
        "There is no clear sign that the instruments disagree.",
        "The instruments disagree with each other.",
        "One may act on the response directly, or the effect may differ between rows."
        + (caution if diagnosis.has_robust_errors else ""),
    )


def flattery(diagnosis: Diagnosis) -> Iterator[Finding]:
    model = diagnosis.model
    if not model.estimate.table and ROWS_A_SLOPE * np.count_nonzero(model.coef) > model.nobs:
        verdict = "With so many slopes for its rows, the fit will do worse on new ones."
        yield Finding("note", verdict, "Judge it by cross-validation, not by these residuals.")


def unfinished(diagnosis: Diagnosis) -> Iterator[Finding]:
    model = diagnosis.model
    has_diverged = not model.objective <= model.estimate.table["objective"][0]
    yield Finding(
        "doubt",
        "The descent diverged." if has_diverged else "The descent stopped short of the minimum.",
        f"Its residuals cannot judge the model. Fit again without {setting('solver', 'descent')}.",
        f"{model.objective_name} {figure(model.objective)}, "
        f"against {figure(model.least_squares.squares)}",
    )
