"""The solution on the user's own numbers, in the order in which a teacher would write it."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from hatline.design.coefficients import coefficient_vector
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.options import one_of, require
from hatline.present.document import Block, Document, Equation, Heading
from hatline.present.explanation import absolute, descent, marking, squared
from hatline.present.explanation.notation import NOTATIONS, Notation
from hatline.results.model import Model
from hatline.results.worked import Worked


def explanation(model: Model, at: Any = None, notation: str = "algebra") -> Document:
    """With `at`, the working for those coefficients in place of the solution."""
    require("notation", notation, one_of(*NOTATIONS))
    _check_explicable(model)
    kept = model.basis.kept
    given = None if at is None else coefficient_vector(at, model.design, "at", may_be_nan=~kept)
    if given is not None and given[~kept].any():
        names = [quoted(n) for n, k in zip(model.design.names, kept, strict=True) if not k]
        raise HatlineError(
            f"The working leaves out {listed(names)}, which could not be estimated. Give 0 there."
        )
    worked = Worked(model)
    symbols, loss = Notation(worked, notation), squared if worked.is_squared else absolute
    blocks = [*_statement(model, symbols), *loss.error(symbols)]
    if given is not None:
        blocks += marking.marked(symbols, worked.trial(given[kept]))
    else:
        blocks += loss.solution(symbols)
        blocks += descent.way_down(symbols) if model.options.solver == "descent" else ()
    numbers = count(1)
    return Document(
        [Heading(f"{next(numbers)}. {b.text}") if isinstance(b, Heading) else b for b in blocks]
    )


def _check_explicable(model: Model) -> None:
    if model.design.endogenous:
        raise HatlineError(
            "explain works out the coefficients with the least error, and a fit with instruments "
            "has others. Explain a fit without the instruments, such as a first stage."
        )
    if model.design.absorbed:
        raise HatlineError(
            "explain needs a column for each coefficient, and absorbed effects have none. Write "
            'them as factors, as in "y ~ x + C(firm)", which gives the same slopes.'
        )
    if model.options.method not in ("squared", "quantile"):
        raise HatlineError(
            "explain works out squared error, absolute error and quantiles, with no penalty, "
            f"but this fit is by {model.method}. Fit it again with one of those."
        )
    if not model.basis.rank:
        raise HatlineError("No coefficient could be estimated, so there is nothing to work out.")


def _statement(model: Model, symbols: Notation) -> Iterator[Block]:
    design, xs = model.design, symbols.xs
    yield Heading("The model")
    meanings = [f"y is {quoted(design.response)}{' less its offset' * bool(design.offset_labels)}"]
    meanings += [f"{xs[j]} is {quoted(symbols.names[j])}" for j in symbols.written if xs[j]]
    meanings += [f"v is the row weight {quoted(design.weights)}"] * bool(design.weights)
    examples = counted(model.nobs, "example")
    yield f"There are {examples}, in which {listed(meanings)}. We predict y by"
    yield Equation([f"ŷ = {symbols.plane(symbols.ws)}"])
    sentences = [symbols.key, "An example's residual is y - ŷ, and each Σ adds over the examples."]
    if not symbols.worked.is_exact:
        sentences.append("Numbers are shown to six digits, and worked out with all of theirs.")
    own = (*model.estimate.notes, *model.estimate.warnings)  # these come where they belong
    yield " ".join([*sentences, *(note for note in model.remarks if note not in own)]).strip()
