"""What the checks found, in words: each method is held to its own assumptions."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hatline.errors import counted, listed, quoted, setting
from hatline.inference.scores import Test
from hatline.linalg.double import Integers
from hatline.methods.instruments import WEAK
from hatline.present.numbers import figure, p_phrase
from hatline.results.assumptions import Assumptions
from hatline.results.diagnosis import DISPUTED, DOUBT, HIGH_LEVERAGE, STRONG_COOK, Diagnosis

MANY_ROWS = 10_000
FEWEST_BEYOND = 5  # rows beyond a quantile fit, for each coefficient


@dataclass(frozen=True)
class Finding:
    # A "note" is a departure that the fit or its standard errors allow for, or a check not made.
    tone: Literal["fine", "note", "doubt"]
    verdict: str
    advice: str = ""
    evidence: str = ""


def findings_of(diagnosis: Diagnosis) -> list[Finding]:
    if diagnosis.is_perfect:
        return [Finding("note", "The fit passes through every row, so there is nothing to check.")]
    checks = Assumptions(diagnosis)
    with np.errstate(all="ignore"):
        return [found for check in _CHECKS[diagnosis.family] for found in check(diagnosis, checks)]


def rules_of(diagnosis: Diagnosis) -> str:
    rules = f"A test raises a doubt at p < {DOUBT}. "
    if diagnosis.rows.is_random.sum() < diagnosis.model.nobs:
        rules += "Tests of scores use the random rows that are plotted. "
    return rules + "Rows are counted from 1, without the header, and those left out count too."


def _tested(diagnosis: Diagnosis, test: Test, fine: str, doubt: str, advice: str) -> Finding:
    if math.isnan(test.p):
        return Finding("note", f"One check does not apply to this fit: the {test.name}.")
    evidence = f"{test.name}: {figure(test.statistic, 3)}, {p_phrase(test.p)}"
    if test.p >= DOUBT:
        return Finding("fine", fine, "", evidence)
    if diagnosis.model.nobs > MANY_ROWS:
        advice += " With this many rows even a slight departure shows; the plots give its size."
    return Finding("doubt", doubt, advice, evidence)


def _allowed_for(finding: Finding, advice: str) -> Finding:
    return replace(finding, tone="note", advice=advice) if finding.tone == "doubt" else finding


def _curve(diagnosis: Diagnosis, checks: Assumptions) -> Iterator[Finding]:
    logs = "of the response or of a predictor" if diagnosis.may_be_logged else "of a predictor"
    yield _tested(
        diagnosis,
        checks.curve(),
        "There is no clear sign of a curve that the model misses.",
        "The relation looks curved.",
        f"Try log() {logs}, poly(x, 2), or an interaction.",
    )


def _curve_unless_tied(diagnosis: Diagnosis, checks: Assumptions) -> Iterator[Finding]:
    if not diagnosis.has_ties:
        yield from _curve(diagnosis, checks)
        return
    yield Finding(
        "doubt",
        "Many rows lie exactly on the fit, as when the response takes few values.",
        "A quantile's standard errors assume a continuous response, so do not rely on them.",
        f"{diagnosis.on_the_fit[diagnosis.rows.is_random].mean():.0%} of the rows",
    )


def _spread(diagnosis: Diagnosis, checks: Assumptions) -> Iterator[Finding]:
    remedy = setting(
        "cov", {"squares": "HC3", "resistant": "bootstrap"}.get(diagnosis.family, "HC1")
    )
    found = _tested(
        diagnosis,
        checks.spread(),
        "There is no clear sign that the residuals' spread varies.",
        "The residuals spread more for some rows than for others (heteroskedasticity).",
        f"The coefficients stand, but use {remedy} for their errors"
        + (", or take log() of the response." if diagnosis.may_be_logged else "."),
    )
    yield _allowed_for(found, _allowance(diagnosis)) if diagnosis.has_robust_errors else found


def _neighbours(diagnosis: Diagnosis, checks: Assumptions) -> Iterator[Finding]:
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
    found = _tested(
        diagnosis,
        checks.neighbours(),
        "There is no clear sign that neighbouring rows err alike.",
        "Neighbouring rows err alike (autocorrelation).",
        advice + ".",
    )
    is_allowed = options.cov == "HAC" or checks.clusters_hold_neighbours()
    yield _allowed_for(found, _allowance(diagnosis)) if is_allowed else found


def _allowance(diagnosis: Diagnosis) -> str:
    exception = ", but prediction intervals do not" if diagnosis.family == "squares" else ""
    return f"The chosen standard errors allow for this{exception}."


def _normality(diagnosis: Diagnosis, checks: Assumptions) -> Iterator[Finding]:
    found = _tested(
        diagnosis,
        checks.normality(),
        "The residuals are consistent with a normal distribution.",
        "The residuals are skewed or have long tails.",
        "Prediction intervals may be off. Look at the extreme rows, or try "
        f"{setting('loss', 'huber')}.",
    )
    advice = "The chosen standard errors do not assume normal errors, but prediction intervals do."
    yield _allowed_for(found, advice) if diagnosis.has_robust_errors else found


def _influence(diagnosis: Diagnosis, _: Assumptions) -> Iterator[Finding]:
    advice = "Check the values there, and see whether the conclusions hold without them."
    if len(decisive := diagnosis.decisive):
        verdict = f"The fit must pass through {_rows(diagnosis, decisive)}."
        reason = "No other row bears on some coefficient, as when a level has only one row."
        is_usual = diagnosis.family == "absorbed"  # a row that alone links two levels
        reason = "No other row links those levels, or bears on some slope." if is_usual else reason
        yield Finding("note" if is_usual else "doubt", verdict, reason, "leverage 1")
    others = diagnosis.rows.leverage < 1
    if diagnosis.family == "quantile":
        measure, sizes, limit = "leverage", diagnosis.rows.leverage[others], HIGH_LEVERAGE
        advice = f"A quantile fit resists far responses, but not far predictors. {advice}"
    else:
        measure, sizes, limit = "Cook's distance", diagnosis.distances[others], STRONG_COOK
    if not np.isfinite(sizes).any():
        return
    evidence = (
        f"largest {measure} {figure(float(np.nanmax(sizes)), 2)}; a row is named above {limit}"
    )
    if len(strong := np.setdiff1d(diagnosis.influential, decisive, assume_unique=True)):
        verdict = f"The fit leans heavily on {_rows(diagnosis, strong)}."
        yield Finding("doubt", verdict, advice, evidence)
    elif not len(diagnosis.masked):
        verdict = f"No {'other' if len(decisive) else 'single'} row sways the fit"
        if diagnosis.resistant and diagnosis.disputed is None:
            yield Finding("fine", f"{verdict}, and a resistant fit agrees with it.", "", evidence)
        else:
            caution = (
                "" if diagnosis.model.options.loss == "mm" else "Several together still might."
            )
            yield Finding("fine", f"{verdict}.", caution, evidence)


def _masking(diagnosis: Diagnosis, _: Assumptions) -> Iterator[Finding]:
    model, resistant, slope = diagnosis.model, diagnosis.resistant, diagnosis.disputed
    if resistant is None or slope is None or not len(masked := diagnosis.masked):
        return
    own, other = (figure(each.coef[slope], 3) for each in (model, resistant))
    yield Finding(
        "doubt",
        f"A resistant fit, which sets aside {_rows(diagnosis, masked)}, puts the coefficient of "
        f"{quoted(model.design.names[slope])} at {other}, not {own}.",
        f"Check those rows, or fit with {setting('loss', 'mm')}.",
        f"a difference of over {DISPUTED} standard errors",
    )


def _outliers(diagnosis: Diagnosis, _: Assumptions) -> Iterator[Finding]:
    if not np.isfinite(diagnosis.scaled).any():
        return
    evidence = f"largest standardized residual {figure(float(np.nanmax(abs(diagnosis.scaled))), 3)}"
    if not len(far := diagnosis.outliers):
        yield Finding("fine", "No row lies very far from the fit.", "", evidence)
    elif diagnosis.family == "resistant":
        verdict = f"The fit resists {_rows(diagnosis, far)}, far from it."
        yield Finding("note", verdict, "Such rows count for little, but check them.", evidence)
    else:
        verdict = f"The fit is very far from {_rows(diagnosis, far)}."
        advice = "Squared error gives such rows a strong pull. Check the values there."
        yield Finding("note" if diagnosis.has_robust_errors else "doubt", verdict, advice, evidence)


def _enough_beyond(diagnosis: Diagnosis, _: Assumptions) -> Iterator[Finding]:
    model, quantile = diagnosis.model, diagnosis.quantile or 0.5
    beyond = int(model.nobs * min(quantile, 1 - quantile))
    if beyond < FEWEST_BEYOND * (count := model.freedom.parameters):
        yield Finding(
            "doubt",
            "Few rows lie beyond this quantile.",
            "The fit and its standard errors rest on those few. Use more rows or fewer terms.",
            f"about {counted(beyond, 'row')} for {counted(count, 'coefficient')}",
        )


def _instruments(diagnosis: Diagnosis, checks: Assumptions) -> Iterator[Finding]:
    for name, (f, _) in diagnosis.model.strengths.items():
        evidence = f"first-stage F {figure(f, 3)}; weak is below {WEAK}"
        if f < WEAK:
            advice = "The estimate leans towards least squares, and its interval cannot be trusted."
            yield Finding(
                "doubt", f"The instruments for {quoted(name)} are weak.", advice, evidence
            )
        elif f >= WEAK:
            yield Finding("fine", f"The instruments predict {quoted(name)} clearly.", "", evidence)
    exogeneity, agreement = checks.of_instruments()
    found = _tested(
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
    yield _tested(
        diagnosis,
        agreement,
        "There is no clear sign that the instruments disagree.",
        "The instruments disagree with each other.",
        "One may act on the response directly, or the effect may differ between rows."
        + (caution if diagnosis.has_robust_errors else ""),
    )


def _flattery(diagnosis: Diagnosis, _: Assumptions) -> Iterator[Finding]:
    model = diagnosis.model
    if not model.estimate.table and 10 * np.count_nonzero(model.coef) > model.nobs:
        verdict = "With so many slopes for its rows, the fit will do worse on new ones."
        yield Finding("note", verdict, "Judge it by cross-validation, not by these residuals.")


def _unfinished(diagnosis: Diagnosis, _: Assumptions) -> Iterator[Finding]:
    model = diagnosis.model
    yield Finding(
        "doubt",
        "The descent stopped short of the minimum.",
        f"Its residuals cannot judge the model. Fit again without {setting('solver', 'descent')}.",
        f"{model.objective_name} {figure(model.objective)}, "
        f"against {figure(model.least_squares.squares)}",
    )


def _rows(diagnosis: Diagnosis, places: Integers) -> str:
    """A sample holds only the most extreme, so it cannot count the rest."""
    numbers = [str(number + 1) for number in np.sort(diagnosis.rows.number[places[:8]])]
    if len(places) > len(numbers):
        numbers.append("others")
    return f"{'rows' if len(numbers) > 1 else 'row'} {listed(numbers, len(numbers))}"


_CHECKS: dict[str, list[Callable[[Diagnosis, Assumptions], Iterator[Finding]]]] = {
    "squares": [_curve, _spread, _neighbours, _normality, _influence, _masking],
    "resistant": [_curve, _spread, _neighbours, _outliers, _influence, _masking],
    "quantile": [_curve_unless_tied, _neighbours, _enough_beyond, _influence, _masking],
    "penalised": [_curve, _neighbours, _outliers, _flattery],
    "absorbed": [_curve, _spread, _neighbours, _outliers, _influence],
    "instruments": [_instruments, _curve, _spread, _neighbours, _outliers],
    "unfinished": [_unfinished],
}
