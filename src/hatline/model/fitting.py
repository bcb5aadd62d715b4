"""From a problem to a fitted model."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from hatline.design.binding import Problem
from hatline.design.data import Data, notes_on, prepared
from hatline.design.design import Design
from hatline.design.survey import Tally
from hatline.errors import warn
from hatline.inference.aliasing import aliasing_warnings
from hatline.model.model import Model
from hatline.model.squares import SquaresModel
from hatline.numerics.moments import Moments
from hatline.options import Options
from hatline.solvers.least_squares import least_squares, unmet_promise


def model_class(method: str) -> type[Model]:
    """Each method has a module of its name, which is imported only when it is wanted."""
    if method == "squared":
        return SquaresModel
    found: type[Model] = getattr(import_module(f"hatline.model.{method}"), f"{method.title()}Model")
    return found


def fitted_model(problem: Problem) -> Model:
    source, options = problem.source, problem.options
    data, moments = prepared(source, problem.design, options.missing)
    return model_from(
        data.design, options, data.tally, moments, data, source.notes(), source.warnings()
    )


def model_from(
    design: Design,
    options: Options,
    tally: Tally,
    moments: Moments,
    data: Data | None,
    read_notes: Sequence[str],
    read_warnings: Sequence[str],
) -> Model:
    """Without `data`, the moments must be exact, and the method must need nothing else."""
    kind, fit = model_class(options.method), least_squares(design, moments, data)
    solution = kind.solved(fit, design, data, options)
    notes, doubts = notes_on(design, tally)
    if fit.basis.rank < len(fit.basis.kept) and np.isnan(solution.coefficients).any():
        doubts += aliasing_warnings(fit, design)
    if data is None and (shortfall := unmet_promise(fit)):
        doubts.append(shortfall)
    warnings = [*read_warnings, *doubts, *solution.warnings]
    for warning in warnings:
        warn(warning)
    remarks = (*read_notes, *notes, *solution.notes, *warnings)
    model = kind(design, options, tally, fit, solution, remarks, data)
    if options.cov != "classical" or options.cluster:
        _ = model.covariance  # asked for by name, so any refusal belongs here
    return model
