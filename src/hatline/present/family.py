"""The overview of many fits: their coefficients side by side."""

from hatline.errors import counted
from hatline.present.dependence import MARK, meaning_of_mark
from hatline.present.document import Document
from hatline.present.grid import Grid
from hatline.present.numbers import figure
from hatline.results.family import Family

MOST_FITS, MOST_TERMS, MOST_NOTES = 6, 30, 12


def overview_of(family: Family) -> Document:
    models, names = family.models[:MOST_FITS], family.names
    first, notes = models[0], [*meaning_of_mark(models[0]), *family.notes]
    terms, rows, is_marked = first.design.names, [], first.entangled
    coefficients, errors = [m.coef for m in models], [m.se for m in models if m.has_errors]
    for j, term in enumerate(terms[:MOST_TERMS]):
        name = f"{term} {MARK}" if is_marked[j] else term
        rows.append([name, *(figure(coef[j], 6) for coef in coefficients)])
        rows += [["", *(f"({figure(se[j])})" for se in errors)]] if errors else []
    rows += [[first.r2_name, *(figure(model.r2) for model in models)]] if first.r2_name else []
    methods = {model.method for model in family.models}
    opening = f"{counted(len(names), 'fit')} on {counted(first.nobs, 'row')}"
    opening += f", by {methods.pop()}." if len(methods) == 1 else "."
    if errors:
        opening += f" In brackets are {first.covariance.name} standard errors."
    if len(names) > MOST_FITS or len(terms) > MOST_TERMS:
        opening += " Only the first fits and terms are shown; the table of coefficients has all."
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"There are {counted(len(notes) - MOST_NOTES, 'more note')}."]
    return Document([opening, Grid(["term", *names[:MOST_FITS]], rows), *notes])
