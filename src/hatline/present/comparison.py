"""Several models side by side, as a table for a paper."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted, setting, suggestion
from hatline.inference.aliasing import term_of_each
from hatline.options import Kind, is_number, require
from hatline.options.kinds import FRACTION, TEXTS, TRUTH, whole_from
from hatline.present.dependence import MARK
from hatline.present.document import Document
from hatline.present.grid import Grid
from hatline.present.markup import not_typeset
from hatline.present.numbers import decimals_for, figure, fixed, p_value, share
from hatline.present.summary import formula_of
from hatline.results.model import Model
from hatline.results.nesting import differences, why_not_nested
from hatline.results.testing import WaldTest, nested_test

STAR_LEVELS = (0.05, 0.01, 0.001)
MOST_DECIMALS = 15
Row = list[str]

_LABELS = Kind(
    'a mapping of names to labels, such as {"size": "Floor area"}',
    lambda given: isinstance(given, Mapping) and TEXTS.accepts([*given, *given.values()]),
)
_STARS = Kind(
    "True, False or a list of p-values, such as [0.1, 0.05, 0.01]",
    lambda given: (
        TRUTH.accepts(given)
        or (isinstance(given, list | tuple) and all(map(FRACTION.accepts, given)))
    ),
)
_DIGITS = Kind(
    f"a number of decimals from 0 to {MOST_DECIMALS}",
    lambda given: is_number(given) and whole_from(0).accepts(given) and given <= MOST_DECIMALS,
)


@dataclass(frozen=True, repr=False)
class Comparison(Document):
    """Print it. `tests[k]` compares model k + 2 with the one before, or is None if it cannot."""

    tests: Sequence[WaldTest | None]

    def _repr_html_(self) -> str:
        return not_typeset(self.html())


@dataclass(frozen=True)
class Style:
    """What `compare` was asked to show, and how."""

    names: Sequence[str] | None = None
    keep: Sequence[str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    stars: Any = False
    digits: int | None = None

    def __post_init__(self) -> None:
        kinds = {"names": TEXTS, "keep": TEXTS, "labels": _LABELS, "stars": _STARS}
        for name, kind in (kinds | {"digits": _DIGITS}).items():
            if (value := getattr(self, name)) is not None:
                require(name, value, kind)

    @property
    def star_levels(self) -> Sequence[float]:
        if TRUTH.accepts(self.stars):
            return STAR_LEVELS if self.stars else ()
        return sorted(set(self.stars or ()), reverse=True)

    def label(self, name: str) -> str:
        return self.labels.get(name, name)


def comparison_of(models: Sequence[Model], style: Style) -> Comparison:
    names = _as_list(style.names) or [f"({number + 1})" for number in range(len(models))]
    if len(names) != len(models) or len({"term", *names}) <= len(names):
        raise HatlineError(
            f"{setting('names')} must have a different name for each of the {len(models)} fits, "
            'other than "term".'
        )
    tests = [nested_test(*pair) for pair in pairwise(models)]
    settings = list(_settings(models, style))
    known = {
        name for m in models for name in (m.design.response, *m.design.absorbed, *m.design.names)
    }
    _refuse_unknown("labels", style.labels, [*known, *(row[0] for row in settings if row[0])])
    sections = [
        [["response", *(style.label(model.design.response) for model in models)]],
        list(_coefficients(models, style)),
        [[style.label(label), *cells] for label, *cells in settings],
        [*_figures(models, style), *_tests(tests)],
    ]
    sections = [[row for row in section if any(row[1:])] for section in sections]
    rules = np.cumsum([len(section) for section in sections[:-1]]).tolist()
    rows = [row for section in sections for row in section]
    table = Grid(["term", *names], rows, rules, at_points=True)
    return Comparison([table, *_notes(models, style, names, tests)], tests)


def _as_list(given: Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _refuse_unknown(
    option: str, given: Sequence[str] | Mapping[str, str], known: list[str]
) -> None:
    for name in given:
        if name not in known:
            raise HatlineError(
                f"{setting(option)} names {quoted(name)}, which none of the fits has. "
                + suggestion(name, sorted(known))
            )


def _listed_names(model: Model) -> list[str]:
    """Of thousands of penalised slopes, only those that its summary shows."""
    return model.design.names_of(model.shown)


def _shown_terms(models: Sequence[Model], keep: Sequence[str] | None) -> list[str]:
    """A term such as a factor stands for all its coefficients."""
    terms = {
        n: t for m in models for n, t in zip(m.design.names, term_of_each(m.design), strict=True)
    }
    if keep is None:
        return list(dict.fromkeys(name for model in models for name in _listed_names(model)))
    _refuse_unknown("keep", _as_list(keep), [*terms, *terms.values()])
    chosen = (name for kept in _as_list(keep) for name in terms if kept in (name, terms[name]))
    return list(dict.fromkeys(chosen))


def _coefficients(models: Sequence[Model], style: Style) -> Iterator[Row]:
    """Each coefficient, and below it its standard error, with the same decimals along a row."""
    columns = [
        dict(zip(m.design.names, zip(m.coef, m.se, m.p, m.entangled, strict=True), strict=True))
        for m in models
    ]
    for term in _shown_terms(models, style.keep):
        found = [column.get(term) for column in columns]
        decimals = style.digits
        if decimals is None:
            decimals = decimals_for(
                [se if se > 0 else coef for coef, se, *_ in filter(None, found)]
            )
        above, below = [style.label(term)], [""]
        for coef, se, p, is_marked in (each or (None, math.nan, math.nan, False) for each in found):
            marks = MARK if is_marked else "*" * sum(p < level for level in style.star_levels)
            above.append("" if coef is None else fixed(coef, decimals, se) + marks)
            below.append("" if math.isnan(se) else f"({fixed(se, decimals)})")
        yield from (above, below)


def _settings(models: Sequence[Model], style: Style) -> Iterator[Row]:
    """How each model was fitted."""
    for name in dict.fromkeys(name for model in models for name in model.design.absorbed):
        yield [
            f"{style.label(name)} effects",
            *("yes" if name in m.design.absorbed else "no" for m in models),
        ]
    yield ["instrumented", *(", ".join(map(style.label, m.design.endogenous)) for m in models)]
    yield ["method", *(model.method for model in models)]
    yield ["weights", *(model.design.weights or "" for model in models)]
    yield ["frequencies", *(model.design.selection.frequencies or "" for model in models)]
    # What is in brackets goes on a second line, or three clustered fits would not fit a page.
    names = [(m.covariance.name if m.has_errors else "none").partition(" (") for m in models]
    yield ["standard errors", *(kind for kind, _, _ in names)]
    yield ["", *(detail and f"({detail}" for _, _, detail in names)]


def _figures(models: Sequence[Model], style: Style) -> Iterator[Row]:
    """Each method has its own name for its R² and its scale, and so its own row."""

    def with_digits(usual: Callable[[float], str]) -> Callable[[float], str]:
        return usual if style.digits is None else lambda value: fixed(value, style.digits or 0)

    yield ["rows", *(f"{model.nobs:,}" for model in models)]
    tenths = "{:.1f}".format  # only differences matter, however large the figure
    kinds: list[tuple[list[tuple[str, float]], Callable[[float], str]]] = [
        ([(m.r2_name, m.r2) for m in models], with_digits(share)),
        ([("adjusted R²", m.adj_r2) for m in models], with_digits(share)),
        ([("within R²", m.within_r2) for m in models], with_digits(share)),
        ([(m.sigma_name, m.sigma) for m in models], with_digits(figure)),
        ([("AIC", m.aic) for m in models], tenths),
        ([("BIC", m.bic) for m in models], tenths),
    ]
    for pairs, shown in kinds:
        for label in dict.fromkeys(name for name, _ in pairs):
            values = (value if name == label else math.nan for name, value in pairs)
            yield [label, *("" if math.isnan(value) else shown(value) for value in values)]
    for name in dict.fromkeys(name for model in models for name in model.strengths):
        found = (model.strengths.get(name) for model in models)
        yield [f"first-stage F, {style.label(name)}", *(figure(f[0]) if f else "" for f in found)]


def _tests(tests: Sequence[WaldTest | None]) -> Iterator[Row]:
    yield ["F against the previous", "", *(figure(t.f) if t else "" for t in tests)]
    yield ["its df", "", *(f"{t.df}, {round(t.df_denominator, 1)}" if t else "" for t in tests)]
    yield ["its p", "", *(p_value(t.p) if t else "" for t in tests)]


def _notes(
    models: Sequence[Model], style: Style, names: Sequence[str], tests: Sequence[WaldTest | None]
) -> Iterator[str]:
    legend = ["Standard errors are in brackets."] if any(m.has_errors for m in models) else []
    if levels := style.star_levels:
        stars = (f"{'*' * count} p < {level:g}" for count, level in enumerate(levels, 1))
        legend.append(", ".join(stars) + ".")
    if any(model.entangled.any() for model in models):
        legend.append(f"{MARK} Depends on which of some dependent columns was dropped.")
    if style.keep is None and any(len(model.shown) < len(model.coef) for model in models):
        legend.append("Of a fit's many slopes, only those in its summary are listed.")
    if legend:
        yield " ".join(legend)
    yield (
        "; ".join(f"{name} is {formula_of(m)}" for name, m in zip(names, models, strict=True)) + "."
    )
    for pair, (first, second), test in zip(pairwise(models), pairwise(names), tests, strict=True):
        if not test:
            note = f"No F test of {first} and {second}: {why_not_nested(*pair)}."
            if differences(*pair):
                note += " So their R², scales, AIC and BIC do not compare."
            yield note
