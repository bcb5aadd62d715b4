"""Findings on patterns in the residuals."""

from collections.abc import Iterator
from dataclasses import replace

from hatline.errors import listed, quoted, setting
from hatline.present.report.findings.finding import Finding, tested
from hatline.results import assumptions
from hatline.results.diagnosis import Diagnosis


def curve(diagnosis: Diagnosis) -> Iterator[Finding]:
    logs = "of the response or of a predictor" if diagnosis.may_be_logged else "of a predictor"
    yield tested(
        diagnosis,
        assumptions.curve(diagnosis),
        "There is no clear sign of a curve that the model misses.",
        "The relation looks curved.",
        f"Try log() {logs}, poly(x, 2), or an interaction.",
    )


def curve_unless_tied(diagnosis: Diagnosis) -> Iterator[Finding]:
    if not diagnosis.has_ties:
        yield from curve(diagnosis)
        return
    yield Finding(
        "doubt",
        "Many rows lie exactly on the fit, as when the response takes few values.",
        "A quantile's standard errors assume a continuous response, so do not rely on them.",
        f"{diagnosis.on_the_fit[diagnosis.rows.is_random].mean():.0%} of the rows",
    )


def spread(diagnosis: Diagnosis) -> Iterator[Finding]:
    remedy = setting(
        "cov", {"squares": "HC3", "resistant": "bootstrap"}.get(diagnosis.approach, "HC1")
    )
    found = tested(
        diagnosis,
        assumptions.spread(diagnosis),
        "There is no clear sign that the residuals' spread varies.",
        "The residuals spread more for some rows than for others (heteroskedasticity).",
        f"The coefficients stand, but use {remedy} for their errors"
        + (", or take log() of the response." if diagnosis.may_be_logged else "."),
    )
    yield _allowed_for(found, _allowance(diagnosis)) if diagnosis.has_robust_errors else found


def neighbours(diagnosis: Diagnosis) -> Iterator[Finding]:
    if diagnosis.model.design.selection.frequencies:  # a row's copies have no order
        return
    options = diagnosis.model.options
    advice = f"If the rows come in groups, give those as {setting('cluster')}"
    if options.is_restrained:
        advice = (
            f"Random folds will flatter the fit: give whole groups or periods as {setting('folds')}"
        )
    elif options.loss != "squared" or options.is_quantile:
        advice += f" with {setting('cov', 'bootstrap')}"
    else:
        advice += f"; if they are in order of time, use {setting('cov', 'HAC')}"
    if options.cluster:
        clusters = listed([quoted(name) for name in options.cluster])
        advice = f"Clustering by {clusters} does not allow for this, since it also holds between "
        advice += "rows of different clusters. Cluster by what the neighbours share"
    found = tested(
        diagnosis,
        assumptions.neighbours(diagnosis),
        "There is no clear sign that neighbouring rows err alike.",
        "Neighbouring rows err alike (autocorrelation).",
        advice + ".",
    )
    is_allowed = options.cov == "HAC" or assumptions.clusters_hold_neighbours(diagnosis)
    yield _allowed_for(found, _allowance(diagnosis)) if is_allowed else found


def normality(diagnosis: Diagnosis) -> Iterator[Finding]:
    found = tested(
        diagnosis,
        diagnosis.checks["jarque_bera"],
        "The residuals are consistent with a normal distribution.",
        "The residuals are skewed or have long tails.",
        "Prediction intervals may be off. Look at the extreme rows, or try "
        f"{setting('loss', 'huber')}.",
    )
    advice = "The chosen standard errors do not assume normal errors, but prediction intervals do."
    yield _allowed_for(found, advice) if diagnosis.has_robust_errors else found


def _allowed_for(finding: Finding, advice: str) -> Finding:
    return replace(finding, tone="note", advice=advice) if finding.tone == "doubt" else finding


def _allowance(diagnosis: Diagnosis) -> str:
    exception = ", but prediction intervals do not" if diagnosis.approach == "squares" else ""
    return f"The chosen standard errors allow for this{exception}."
