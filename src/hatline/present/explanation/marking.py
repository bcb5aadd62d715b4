"""A student's own coefficients, worked through and compared with the best."""

import math
from collections.abc import Iterator

import numpy as np

from hatline.errors import HatlineError, counted, listed
from hatline.present.document import Block, Equation, Heading
from hatline.present.explanation.notation import Notation, shown
from hatline.present.grid import Grid
from hatline.present.numbers import figure
from hatline.results.worked import Trial

EQUAL = 1e-12  # the relative excess over the least error that rounding may explain
CLOSE = 1e-3  # and the excess that coefficients rounded to a few digits may have


def marked(s: Notation, trial: Trial) -> Iterator[Block]:
    if not math.isfinite(trial.objective):
        raise HatlineError("The error there is beyond the range of float64. Give nearer ones.")
    is_best = _is_best(s, trial)
    yield Heading("Your coefficients, and their residuals")
    yield s.line(trial.w)
    yield s.residuals(trial.examples, trial.objective)
    yield f"So {s.E} = {shown(trial.objective)}."
    yield from _gradient(s, trial, is_best)
    yield from _verdict(s, trial, is_best)


def _is_best(s: Notation, trial: Trial) -> bool:
    worked = s.worked
    if trial.w.dtype == object:  # fractions
        return bool(trial.objective == worked.objective)
    is_same = np.allclose(trial.w, worked.w.astype(float), rtol=EQUAL, atol=0)
    return is_same or bool(trial.objective <= worked.objective * (1 + EQUAL))


def _gradient(s: Notation, trial: Trial, is_best: bool) -> Iterator[Block]:
    is_squared = s.worked.is_squared
    gradient = 0 * trial.gradient if is_best and is_squared else trial.gradient
    yield Heading("The gradient there")
    yield f"Each derivative says how fast {s.E} changes as one coefficient rises."
    for j in s.columns:
        if j is None:
            yield Equation(["⋮"])
            continue
        total = f"-2 {s.sigma(s.xs[j], '(y - ŷ)')}" if is_squared else f"-{s.sigma('s', s.xs[j])}"
        yield Equation([f"{s.derivative(j)} = {total} = {shown(gradient[j])}"])
    if trial.corners:
        yield (
            f"{s.E} has a corner here, because the fit passes through "
            f"{counted(trial.corners, 'example')}. These sums give s = 0 to any such."
        )
    elif not is_best:
        moves = [
            f"{'lower' if gradient[j] > 0 else 'raise'} {s.ws[j]}" for j in s.written if gradient[j]
        ]
        if moves:
            yield f"Downhill is the other way: {listed(moves)} a little, and {s.E} falls."


def _verdict(s: Notation, trial: Trial, is_best: bool) -> Iterator[Block]:
    least, best = s.worked.objective, s.worked.w
    yield Heading("How far from the best")
    if is_best:
        yield f"Right: no coefficients give less than {shown(least)}."
        return
    excess = trial.objective - least
    share = float(excess / least) if least else math.inf
    size = (
        f"{figure(100 * share, 3)}% more" if share < 1 else f"{figure(1 + share, 3)} times as much"
    )
    mark = "Very nearly" if share <= CLOSE else "Not the best yet"
    yield (
        f"{mark}: the least {s.error} is {shown(least)}, and yours is {shown(excess)} above it"
        f"{f', or {size}' if least else ''}. The best coefficients give"
    )
    yield s.line(best)
    cells = [[s.ws[j], *map(shown, [trial.w[j], best[j], trial.w[j] - best[j]])] for j in s.written]
    yield Grid(["", "yours", "best", "difference"], cells)
    if notes := () if s.worked.is_squared else s.worked.model.estimate.notes:
        yield " ".join(notes)
