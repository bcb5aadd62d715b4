"""From a problem to a fitted model for each response."""

from collections.abc import Sequence

import numpy as np

from hatline.design.binding import Problem
from hatline.errors import warn
from hatline.inference.aliasing import aliasing_warnings
from hatline.methods.table import method_for
from hatline.options import Options
from hatline.passes.passes import Passes, notes_on, prepared
from hatline.results.model import Model
from hatline.solvers.least_squares import unmet_promise


def fitted_model(problem: Problem) -> Model:
    source, options = problem.source, problem.options
    passes = prepared(source, problem.design, options.missing)
    if len(passes.design.responses) > 1:
        raise NotImplementedError
    return models_from(passes, options, source.notes(), source.warnings())[0]


def models_from(
    passes: Passes, options: Options, read_notes: Sequence[str], read_warnings: Sequence[str]
) -> list[Model]:
    models = method_for(options, passes).model_class().fit(passes, options)
    for model in models:
        notes, doubts = notes_on(model.design, model.tally)
        if (fit := model.base_fit) and not fit.basis.kept.all() and np.isnan(model.coef).any():
            doubts += aliasing_warnings(fit, model.design)
        if fit and passes.source is None and (shortfall := unmet_promise(fit)):
            doubts.append(shortfall)
        warnings = [*read_warnings, *doubts, *model.estimate.warnings]
        for warning in warnings:
            warn(warning)
        model.remarks = (*read_notes, *notes, *model.estimate.notes, *warnings)
        if options.cov != "classical" or options.cluster:
            _ = model.covariance  # asked for by name, so any refusal belongs here
    return models
