"""The bootstrap of any method: each draw is written out as a table, and fitted from the start."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hatline.errors import HatlineError
from hatline.inference.bootstrap import Draws, name_of
from hatline.inference.covariance import classical
from hatline.linalg.double import ROUNDING, Floats, Numbers, lengths, widened
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.passes.resampling import Resampling
from hatline.results.model import Model
from hatline.solvers.plane import Plane, moved

REFIT_ROUNDING = 100 * ROUNDING  # of the fitted values: two fits may differ by this much


def bootstrap_by_refitting(
    models: Sequence[Model],
    passes: Passes,
    options: Options,
    fit: Callable[[Passes, Options], list[Model]],
) -> None:
    """Give each model its covariance. `fit` made them all from these passes and options."""
    resampling, gathered = Resampling.of(passes, options), [Draws() for _ in models]
    plain = replace(options, cov="classical", cluster=None, solver="auto")
    for number in range(resampling.draws):
        table = resampling.drawn(passes, number)
        with suppress(HatlineError), np.errstate(all="ignore"):  # such as too few instruments
            for model, draws, refit in zip(models, gathered, fit(table, plain), strict=True):
                draws.add(*_move(model, refit))
    if models[0].tally.singletons:  # they take no part, nor do their clusters
        resampling = Resampling.of(models[0].passes, options)
    for model, draws in zip(models, gathered, strict=True):
        if (exact := classical(model.least_squares)).scale == 0 or not model.df_resid:
            model.covariance = replace(exact, name=name_of(resampling))
        else:
            rounding = REFIT_ROUNDING * float(lengths(model.effects))
            model.covariance = draws.covariance(resampling, model.df_resid, rounding)


def _move(model: Model, refit: Model) -> tuple[Floats, Floats]:
    """In the model's θ: the way to the draw's fit, and the directions that the draw leaves free."""
    basis, own = model.basis, refit.basis
    moments = model.least_squares.moments.about(basis.shift)

    def here(combinations: Numbers) -> Numbers:
        return moved(Plane(own.shift, combinations), basis.shift).direction

    step = widened(model.estimate.plane.direction) - here(refit.estimate.plane.direction)
    free = np.empty((basis.rank, 0))
    if (lost := basis.kept[~own.kept]).any():
        relations = here(refit.least_squares.relations[:, lost])
        free = np.linalg.qr(moments.between(basis.whitener, relations))[0]
    return moments.between(step, basis.whitener), free
