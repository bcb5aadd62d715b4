"""From a problem to a fitted model for each response and quantile."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hatline.design.binding import Problem
from hatline.errors import listed, quoted, warn
from hatline.inference.aliasing import aliasing_warnings
from hatline.methods.table import LOSS, method_for, room_for
from hatline.options import Options, require
from hatline.passes.passes import Passes, notes_on, prepared
from hatline.results.cluster_advice import cluster_advice
from hatline.results.model import Model


def fitted_models(problem: Problem) -> list[Model]:
    source, options = problem.source, problem.options
    if (
        options.method not in ("squared", "penalised")
        or options.cov != "classical"
        or options.cluster
        or options.chooses_penalty
        or problem.design.absorbed
        or problem.design.endogenous
    ):
        source.expect_passes()
    require("loss", options.loss, LOSS)
    passes = prepared(source, problem.design, options.missing, room_for(options, source.size))
    return models_from(passes, options, source.notes(), source.warnings())


def models_from(
    passes: Passes,
    options: Options,
    read_notes: Sequence[str] = (),
    read_warnings: Sequence[str] = (),
    expects_dependence: bool = False,
) -> list[Model]:
    """Where dependent columns are expected, they get a note and no warning."""
    models, design = _fitted(passes, options), passes.design
    # Plain least squares has a quicker bootstrap of its own.
    if options.cov == "bootstrap" and (
        options.method != "squared" or design.absorbed or design.endogenous
    ):
        from hatline.fitting.bootstrap import bootstrap_by_refitting

        bootstrap_by_refitting(models, passes, options, _fitted)
    return with_remarks(models, read_notes, read_warnings, expects_dependence)


def _fitted(passes: Passes, options: Options) -> list[Model]:
    if passes.design.absorbed:
        from hatline.solvers.absorbed import absorb

        passes = absorb(passes, options.cluster or ())
    fit = method_for(options, passes).model_class().fit
    if not isinstance(options.quantile, tuple):
        return fit(passes, options)
    variants = (replace(options, quantile=quantile) for quantile in options.quantile)
    return [model for each in variants for model in fit(passes, each)]


def with_remarks(
    models: list[Model],
    read_notes: Sequence[str] = (),
    read_warnings: Sequence[str] = (),
    expects_dependence: bool = False,
) -> list[Model]:
    """Give the models their notes, and issue each warning once."""
    options = models[0].options
    issued: list[str] = []
    for model in models:
        notes, doubts = notes_on(model.design, model.tally)
        notes += model.passes.effects.notes if model.passes.effects else ()
        if fit := model.base_fit:
            if fit.basis.rank < len(fit.basis.kept) and np.isnan(model.coef).any():
                (notes if expects_dependence else doubts).extend(
                    aliasing_warnings(fit, model.design, model.tally, model.absorbed)
                )
            if fit.refined or fit.joint.exact:
                doubts += lost_digits(model)
        warnings = [*read_warnings, *doubts, *model.estimate.warnings]
        issued += warnings
        model.remarks = (*read_notes, *notes, *model.estimate.notes, *warnings)
    for warning in dict.fromkeys(issued):
        warn(warning)
    if options.cov != "classical" or options.cluster:
        for model in models:
            _ = model.covariance  # asked for by name, so any refusal belongs here
            model.remarks += tuple(cluster_advice(model))
    return models


def lost_digits(model: Model) -> Iterator[str]:
    """Why figures that the data determine are NaN all the same."""
    fit = model.least_squares
    if model.estimate.plane is not fit.plane:
        return
    figures = ["the standard errors"] if np.isnan(fit.residual_length) else []
    if (lost := np.isnan(fit.coefficients)).any():
        names = np.array(model.design.names)[fit.basis.kept][lost]
        figures.insert(0, f"the coefficient of {listed([quoted(name) for name in names])}")
    if figures:
        remedy = "Look for a fill value or another huge row, and make it missing"
        if model.passes.source is None:
            remedy += "; or fit all the rows at once, since their sums alone hold fewer digits"
        yield (
            f"Rounding leaves fewer than 10 digits of {listed(figures)} for "
            f"{quoted(model.design.response)}, so NaN is given. The residuals, or the differences "
            f"between columns, are too small beside the largest values. {remedy}."
        )
