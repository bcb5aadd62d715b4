"""One offline page: the summary, the plots, and what the checks found."""

import base64
from collections.abc import Iterator

import numpy as np

from hatline.errors import HatlineError, listed
from hatline.inference.checks import checks
from hatline.inference.influence import cooks_distance
from hatline.present.markup import html_text
from hatline.present.numbers import figure, p_phrase
from hatline.present.plots import Diagnostics, figure_of, scaled_residuals
from hatline.present.summary import summary_of
from hatline.results.highlights import Highlights, highlights_of
from hatline.results.model import Model

DOUBT = 0.01  # four checks are made, so each is held to a stricter level than 5%

# For each check: its name, what passing means, what failing means, and the remedy.
_MEANINGS = {
    "reset": (
        "RESET",
        "There is no clear sign of a curve that the model misses.",
        "The relation looks curved.",
        "Try log() of the response or of a predictor, poly(x, 2), or an interaction.",
    ),
    "breusch_pagan": (
        "Breusch-Pagan",
        "There is no clear sign that the residuals' spread varies.",
        "The residuals spread more for some rows than for others.",
        'The coefficients stand, but use cov="HC3" for their errors, or log() the response.',
    ),
    "durbin_watson": (
        "Durbin-Watson",
        "There is no clear sign that neighbouring rows err alike.",
        "Neighbouring rows err alike.",
        'If the rows are in order of time, use cov="HAC"; if they come in groups, use cluster=.',
    ),
    "jarque_bera": (
        "Jarque-Bera",
        "The residuals are consistent with a normal distribution.",
        "The residuals are skewed or have long tails.",
        'Prediction intervals may be off. Look at the extreme rows, or try loss="huber".',
    ),
}

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><link rel="icon" href="data:,">
<style>
body {{ max-width: 900px; margin: 2em auto; padding: 0 1em; font: 16px/1.55 system-ui, sans-serif;
  color: #1d2430; background: #fff; overflow-wrap: break-word; }}
h1, h2, .equation {{ font-family: Charter, Georgia, serif; }}
h1 {{ font-size: 1.6em; }} h2 {{ margin-top: 1.6em; }} .equation {{ color: #1f5fd6; }}
table {{ display: block; overflow-x: auto; border-collapse: collapse; white-space: nowrap;
  font-variant-numeric: tabular-nums; }}
th, td {{ padding: .3em .8em; border-bottom: 1px solid #e3e3e3; }}
.finding {{ margin: .6em 0; padding: .1em .8em; border-left: 4px solid #0b7a4b; }}
.doubt {{ border-color: #cc2f35; background: #fdf4f4; }} img {{ width: 100%; }}
@media (max-width: 600px) {{ table {{ font-size: .75em; }} th, td {{ padding: .4em .3em; }} }}
</style></head><body><main>
<h1>{title}</h1>
{summary}
<h2>What the checks found</h2>
{findings}
<h2>Plots</h2>
<picture><source media="(max-width: 600px)" srcset="{narrow}">
<img alt="The fit, the residuals, a normal Q-Q plot, and leverage" src="{wide}"></picture>
</main></body></html>
"""


def report_of(model: Model) -> str:
    rows = highlights_of(model)
    findings = (
        f'<p class="finding{" doubt" * bool(remedy)}"><b>{html_text(verdict)}</b> '
        f"{html_text(f'{remedy} ({evidence})')}</p>"
        for verdict, remedy, evidence in _findings(model, rows)
    )
    return _PAGE.format(
        title=html_text(f"A model of {model.design.response}"),
        summary=summary_of(model).html(),
        findings="\n".join(findings),
        wide=_embedded(figure_of(model, rows)),
        narrow=_embedded(figure_of(model, rows, narrow=True)),
    )


def _embedded(plots: Diagnostics) -> str:
    return "data:image/png;base64," + base64.b64encode(plots._repr_png_()).decode()


def _findings(model: Model, rows: Highlights) -> Iterator[tuple[str, str, str]]:
    """A verdict, what to do if anything, and the evidence."""
    try:
        fit = model.at_minimum("Each check")
    except HatlineError:
        yield "The checks were not made.", "Read the plots.", "they test a least-squares minimum"
        return
    table, options = checks(fit, model.rows()), model.options
    allowed_for = {
        "breusch_pagan": options.cov != "classical" or options.cluster,
        "durbin_watson": options.cov == "HAC" or options.cluster,
    }
    for check, (name, fine, doubtful, remedy) in _MEANINGS.items():
        statistic, p = (table[column][table["check"].index(check)] for column in ("statistic", "p"))
        evidence = f"{name} {figure(statistic, 3)}, {p_phrase(p)}"
        if allowed_for.get(check):
            remedy = "The chosen standard errors allow for this, but prediction intervals do not."
        if model.nobs > 10_000:
            remedy += " With this many rows even a slight departure shows; the plots give its size."
        if np.isnan(p):
            yield f"The {name} test does not apply.", "", "it is undefined for this fit"
        else:
            yield (doubtful, remedy, evidence) if p < DOUBT else (fine, "", evidence)
    with np.errstate(all="ignore"):
        distances = cooks_distance(scaled_residuals(model, rows), rows.leverage, model.basis.rank)
    evidence = f"largest Cook's distance {figure(np.nan_to_num(distances).max(), 2)}"
    if strong := [
        f"row {n + 1:.0f}" for n in rows.number[(distances > 0.5) | (rows.leverage == 1)]
    ]:
        remedy = "Check the values there, and see whether the conclusions hold without them."
        yield f"The fit leans heavily on {listed(strong)}.", remedy, evidence
    else:
        yield "No single row sways the fit.", "", evidence
