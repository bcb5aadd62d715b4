"""Findings that name rows."""

from collections.abc import Iterator

import numpy as np

from hatline.errors import listed, quoted, setting
from hatline.linalg.double import Integers
from hatline.present.numbers import figure
from hatline.present.report.findings.finding import Finding
from hatline.results.diagnosis import DISPUTED, HIGH_LEVERAGE, STRONG_COOK, Diagnosis

MOST_NAMED = 8


def influence(diagnosis: Diagnosis) -> Iterator[Finding]:
    advice = "Check the values there, and see whether the conclusions hold without them."
    if len(decisive := diagnosis.decisive):
        verdict = f"The fit must pass through {_rows(diagnosis, decisive)}."
        reason = "No other row bears on some coefficient, as when a level has only one row."
        is_usual = diagnosis.approach == "absorbed"  # a row that alone links two levels
        reason = "No other row links those levels, or bears on some slope." if is_usual else reason
        yield Finding("note" if is_usual else "doubt", verdict, reason, "leverage 1")
    others = diagnosis.rows.leverage < 1
    if diagnosis.approach == "quantile":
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


def masking(diagnosis: Diagnosis) -> Iterator[Finding]:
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


def outliers(diagnosis: Diagnosis) -> Iterator[Finding]:
    if not np.isfinite(diagnosis.scaled).any():
        return
    evidence = f"largest standardized residual {figure(float(np.nanmax(abs(diagnosis.scaled))), 3)}"
    if not len(far := diagnosis.outliers):
        yield Finding("fine", "No row lies very far from the fit.", "", evidence)
    elif diagnosis.approach == "resistant":
        verdict = f"The fit resists {_rows(diagnosis, far)}, far from it."
        yield Finding("note", verdict, "Such rows count for little, but check them.", evidence)
    else:
        verdict = f"The fit is very far from {_rows(diagnosis, far)}."
        advice = "Squared error gives such rows a strong pull. Check the values there."
        yield Finding("note" if diagnosis.has_robust_errors else "doubt", verdict, advice, evidence)


def _rows(diagnosis: Diagnosis, places: Integers) -> str:
    """A sample holds only the most extreme, so it cannot count the rest."""
    numbers = [str(number + 1) for number in np.sort(diagnosis.rows.number[places[:MOST_NAMED]])]
    if len(places) > len(numbers):
        numbers.append("others")
    return f"{'rows' if len(numbers) > 1 else 'row'} {listed(numbers, len(numbers))}"
