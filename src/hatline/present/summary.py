"""The summary of a fit: its equation, its coefficients, its quality, and notes."""

import math
import textwrap
from dataclasses import dataclass

import numpy as np

from hatline.design.formula_design import FormulaDesign
from hatline.errors import counted, printable, quoted
from hatline.linalg.double import Floats
from hatline.present.document import Document
from hatline.present.grid import Grid
from hatline.present.markup import html_text
from hatline.present.numbers import figure, p_phrase, p_value, share
from hatline.results.model import Model

WIDTH = 88
EQUATION_TERMS = 12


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
        # The classes keep a notebook from typesetting a name that has dollar signs in it.
        return (
            '<div class="hatline tex2jax_ignore mathjax_ignore">'
            f'<p class="equation"><b>{html_text(" ".join(self.equation))}</b></p>'
            f"{self.table.html()}<p>{facts}</p>{notes and f'<ul>{notes}</ul>'}</div>"
        )


def summary_of(model: Model) -> Summary:
    return Summary(equation(model), _coefficients(model), _facts(model), model.notes)


def equation(model: Model) -> list[str]:
    design = model.design
    names = [""] * design.intercept + ["·" + name for name in design.column_names]
    coef = _without_rounding(model, model.coef)
    terms = [(c, name) for c, name in zip(coef, names, strict=True) if not math.isnan(c)]
    pieces = [
        f"{'-' if coefficient < 0 else '+'} {figure(abs(coefficient), 6)}{name}"
        for coefficient, name in terms[:EQUATION_TERMS]
    ] or ["+ 0"]
    pieces[0] = pieces[0].removeprefix("+ ").replace("- ", "-", pieces[0].startswith("-"))
    if len(terms) > EQUATION_TERMS:
        pieces.append(f"+ {counted(len(terms) - EQUATION_TERMS, 'more term')}")
    if isinstance(design, FormulaDesign):
        pieces += [f"+ {offset.label}" for offset in design.formula.offsets]
    return [f"{design.response} =", *pieces]


def _without_rounding(model: Model, values: Floats) -> Floats:
    """0 for a coefficient so far below its standard error that its digits are only rounding."""
    return np.where(abs(model.t) < 1e-13, 0.0, values)


def _coefficients(model: Model) -> Grid:
    table = model.tidy()
    table |= {name: _without_rounding(model, table[name]) for name in ("coef", "t")}
    rows = [
        [term, figure(coef, 6), figure(se), figure(t, 3), p_value(p), figure(low), figure(high)]
        for term, coef, se, t, p, low, high in zip(*table.values(), strict=True)
    ]
    header = ["term", "coef", "se", "t", "p", "95% low", "95% high"][
        : None if model.has_errors else 2
    ]
    return Grid(header, [row[: len(header)] for row in rows])


def _facts(model: Model) -> list[tuple[str, str]]:
    design, covariance = model.design, model.covariance
    weighted = f", weighted by {quoted(design.weights)}" if design.weights else ""
    freedom = counted(int(covariance.df), "degree") + " of freedom"
    errors = f"; {covariance.name} standard errors on {freedom}" * model.has_errors
    quality = [
        f"{model.r2_name} {share(model.r2)}" * bool(model.r2_name)
        + f" (adjusted {share(model.adj_r2)})" * (not math.isnan(model.adj_r2)),
        f"{model.sigma_name} {figure(model.sigma)}" * (not math.isnan(model.sigma)),
    ]
    facts = [
        ("Formula", textwrap.shorten(design.description, 10 * WIDTH, placeholder=" ...")),
        ("Method", f"{model.method} on {counted(model.nobs, 'row')}{weighted}{errors}"),
        ("Quality", ", ".join(filter(None, quality))),
        ("Objective", f"{model.objective_name} {figure(model.objective, 6)}"),
    ]
    if not math.isnan(model.f):
        test = f"F({model.df_model}, {covariance.df:.0f}) = {figure(model.f)}"
        facts.append(("All slopes", f"{test}, {p_phrase(model.f_p)}"))
    return [*facts, ("Precision", f"{model.precision}, condition number {model.condition:.2g}")]


def _wrapped(label: str, text: str) -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )
