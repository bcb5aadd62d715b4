"""The summary of a fit: its equation, its coefficients, its quality, and notes."""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hatline.errors import counted, listed, printable, quoted
from hatline.linalg.double import Floats
from hatline.present.dependence import MARK, meaning_of_mark
from hatline.present.document import Document
from hatline.present.grid import Grid
from hatline.present.markup import html_text, not_typeset
from hatline.present.numbers import figure, p_phrase, p_value, share
from hatline.results.model import Model

WIDTH = 88
EQUATION_TERMS = 12
ONLY_ROUNDING = 1e-13  # the size of t at which a coefficient has no meaningful digit
_HEADINGS = {"ci_low": "95% low", "ci_high": "95% high"}
_FORMATS: dict[str, Callable[[Any], str]] = {
    "term": str,
    "coef": partial(figure, digits=6),
    "t": partial(figure, digits=3),
    "p": p_value,
}


@dataclass(frozen=True)
class Summary:
    equation: list[str]  # its pieces, between which a line may break
    table: Grid
    facts: list[tuple[str, str]]
    notes: tuple[str, ...]

    def text(self) -> str:
        lines = [printable(self.equation[0])]
        for piece in map(printable, self.equation[1:]):
            if len(lines[-1]) + len(piece) < WIDTH:
                lines[-1] += " " + piece
            else:
                lines.append("    " + piece)
        lines += ["", self.table.text(), ""]
        lines += [_wrapped(f"{label:<11}", fact) for label, fact in self.facts]
        if self.notes:
            lines += ["", "Notes", *(_wrapped("- ", note) for note in self.notes)]
        return "\n".join(lines)

    def document(self) -> Document:
        facts = [f"{label}: {fact}." for label, fact in self.facts]
        return Document([" ".join(self.equation), self.table, *facts, *self.notes])

    def html(self) -> str:
        facts = "<br>".join(f"<b>{label}:</b> {html_text(fact)}" for label, fact in self.facts)
        notes = "".join(f"<li>{html_text(note)}</li>" for note in self.notes)
        return not_typeset(
            f'<p class="equation"><b>{html_text(" ".join(self.equation))}</b></p>'
            f"{self.table.html()}<p>{facts}</p>{notes and f'<ul>{notes}</ul>'}"
        )


def summary_of(model: Model) -> Summary:
    notes = (*meaning_of_mark(model), *model.notes)
    return Summary(equation(model), _coefficients(model), _facts(model), notes)


def formula_of(model: Model) -> str:
    return textwrap.shorten(model.design.description, 10 * WIDTH, placeholder=" ...")


def equation(model: Model) -> list[str]:
    design = model.design
    # A slope that a penalty holds at 0 is left out, like one that cannot be estimated.
    is_term = ~np.isnan(model.coef) & (model.has_errors | (model.coef != 0))
    places = model.shown[is_term[model.shown]][:EQUATION_TERMS]
    names = [
        f"·{name}" if j or not design.intercept else ""
        for j, name in zip(places, design.names_of(places), strict=True)
    ]
    terms = zip(_without_rounding(model, model.coef)[places], names, strict=True)
    pieces = [
        f"{'-' if coefficient < 0 else '+'} {figure(abs(coefficient), 6)}{name}"
        for coefficient, name in terms
    ] or ["+ 0"]
    pieces[0] = pieces[0].removeprefix("+ ").replace("- ", "-", pieces[0].startswith("-"))
    if more := int(is_term.sum()) - len(places):
        pieces.append(f"+ {counted(more, 'more term')}")
    pieces += [f"+ {label}" for label in design.offset_labels]
    pieces += [f"+ effect of {name}" for name in design.absorbed]
    if not len(places) and len(pieces) > 1:
        pieces[:2] = [pieces[1].removeprefix("+ ")]
    return [f"{design.response} =", *pieces]


def _without_rounding(model: Model, values: Floats) -> Floats:
    """0 for a coefficient so far below its standard error that its digits are only rounding."""
    return np.where(abs(model.t) < ONLY_ROUNDING, 0.0, values)


def _coefficients(model: Model) -> Grid:
    places = model.shown
    if model.has_errors:
        table = model.tidy()
        table |= {name: _without_rounding(model, table[name]) for name in ("coef", "t")}
        table = {name: np.asarray(column)[places] for name, column in table.items()}
    else:
        table = {"term": model.design.names_of(places), "coef": model.coef[places]}
    table["term"] = [
        f"{term} {MARK}" if is_marked else term
        for term, is_marked in zip(table["term"], model.entangled[places], strict=True)
    ]
    columns = [map(_FORMATS.get(name, figure), table[name]) for name in table]
    return Grid([_HEADINGS.get(name, name) for name in table], list(zip(*columns, strict=True)))


def _facts(model: Model) -> list[tuple[str, str]]:
    design, covariance = model.design, model.covariance
    weighted = f", weighted by {quoted(design.weights)}" if design.weights else ""
    freedom = "Satterthwaite's degrees of freedom"
    if covariance.term_df is None:
        freedom = counted(int(covariance.df), "degree") + " of freedom"
    errors = f"; {covariance.name} standard errors on {freedom}"
    errors = errors if model.has_errors and not math.isnan(covariance.scale) else ""
    bases = [f"{name} = {quoted(level)}" for name, level in design.base_levels.items()]
    effects = [f"{name} ({counted(n, 'level')})" for name, n in model.level_counts.items()]
    strengths = [f"F = {figure(f)} for {name}" for name, (f, _) in model.strengths.items()]
    facts = [
        ("Formula", formula_of(model)),
        ("Base level", listed(bases, 20)),
        ("Absorbed", f"fixed effects of {listed(effects, 20)}" if effects else ""),
        ("Stage one", f"the instruments have {listed(strengths)}" if strengths else ""),
        ("Method", f"{model.method} on {counted(model.nobs, 'row')}{weighted}{errors}"),
        ("Quality", _quality(model)),
        ("Objective", f"{model.objective_name} {figure(model.objective, 6)}"),
    ]
    if not math.isnan(model.f):
        test = f"F({model.df_model}, {round(covariance.df, 1):.15g}) = {figure(model.f)}"
        facts.append(("All slopes", f"{test}, {p_phrase(model.f_p)}"))
    condition = "" if math.isnan(model.condition) else f", condition number {model.condition:.2g}"
    facts.append(("Precision", model.precision + condition))
    return [(label, fact) for label, fact in facts if fact]


def _quality(model: Model) -> str:
    figures = []
    if model.r2_name:
        adjusted = "" if math.isnan(model.adj_r2) else f" (adjusted {share(model.adj_r2)})"
        figures.append(f"{model.r2_name} {share(model.r2)}{adjusted}")
    if not math.isnan(model.within_r2):
        figures.append(f"within R² {share(model.within_r2)}")
    if not math.isnan(model.sigma):
        figures.append(f"{model.sigma_name} {figure(model.sigma)}")
    return ", ".join(figures)


def _wrapped(label: str, text: str) -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )
