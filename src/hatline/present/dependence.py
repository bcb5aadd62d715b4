"""The mark on a coefficient that dependent columns leave undetermined, and what it then means."""

import numpy as np

from hatline.errors import listed, quoted
from hatline.inference.aliasing import dependences
from hatline.present.numbers import figure
from hatline.results.model import Model

MARK = "†"
MOST_SPELLED = 3  # effects in the example


def meaning_of_mark(model: Model) -> list[str]:
    """One note, with the first marked slope as its example, or none if nothing is marked."""
    if not len(places := np.flatnonzero(model.entangled)):
        return []
    example = next((k for k in places if k >= model.design.intercept), places[0])
    dropped, mixture = _mixture(model, int(example))
    (name,) = model.design.names_of(np.array([example]))
    return [
        f"{MARK} The data do not determine this coefficient. It has a value only because "
        f"{dropped} dropped, and dropping another of the dependent columns would change it, with "
        f"its standard error and p-value. The figure for {quoted(name)} is its own effect "
        f"{mixture}. Fitted values and unmarked estimates do not depend on the choice."
    ]


def _mixture(model: Model, place: int) -> tuple[str, str]:
    """Which columns were dropped, and how much of their effects has moved to this coefficient."""
    if model.base_fit is None:
        return "later columns were", "plus some of theirs"
    names, found = model.design.names, dependences(model.base_fit, model.design)
    shares = {quoted(names[j]): multiples[place] for j, multiples in found if multiples.any()}
    mixture = [
        f"{'-' if share < 0 else '+'} {figure(abs(share))} × that of {name}"
        for name, share in shares.items()
        if share
    ]
    if len(mixture) > MOST_SPELLED:
        mixture[MOST_SPELLED:] = ["+ ..."]
    return f"{listed(list(shares), 4)} {'was' if len(shares) == 1 else 'were'}", " ".join(mixture)
