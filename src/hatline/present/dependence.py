"""The mark on a coefficient that dependent columns leave undetermined, and what it then means."""

import numpy as np

from hatline.errors import listed, quoted
from hatline.inference.aliasing import dependences, entangled
from hatline.linalg.double import Mask
from hatline.present.numbers import figure
from hatline.results.model import Model

MARK = "†"
MOST_SPELLED = 3  # effects in the example


def marked(model: Model) -> Mask:
    """A penalty chooses among dependent columns by itself, and drops none."""
    if model.base_fit is None or not np.isnan(model.coef).any():
        return np.zeros(len(model.coef), dtype=bool)
    return entangled(model.base_fit, model.design)


def meaning_of_mark(model: Model) -> list[str]:
    """One note, with the first marked slope as its example, or none if nothing is marked."""
    if not len(places := np.flatnonzero(marked(model))):
        return []
    names = model.design.names
    example = next((k for k in places if k >= model.design.intercept), places[0])
    found = dependences(model.least_squares, model.design)
    shares = [(quoted(names[j]), multiples[example]) for j, multiples in found if multiples.any()]
    mixture = [
        f"{'-' if share < 0 else '+'} {figure(abs(share))} × that of {name}"
        for name, share in shares
        if share
    ]
    if len(mixture) > MOST_SPELLED:
        mixture[MOST_SPELLED:] = ["+ ..."]
    return [
        f"{MARK} The data do not determine this coefficient. It has a value only because "
        f"{listed([name for name, _ in shares], 4)} {'was' if len(shares) == 1 else 'were'} "
        "dropped, and dropping another of the dependent columns would change it, with its "
        f"standard error and p-value. The figure for {quoted(names[example])} is its own effect "
        f"{' '.join(mixture)}. Fitted values and unmarked estimates do not depend on the choice."
    ]
