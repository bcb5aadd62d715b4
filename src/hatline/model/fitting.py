"""From a problem to a fitted model."""

from importlib import import_module

from hatline.design.binding import Problem
from hatline.design.data import notes_on, prepared
from hatline.errors import warn
from hatline.inference.aliasing import aliasing_warnings
from hatline.model.model import Model
from hatline.model.squares import SquaresModel
from hatline.solvers.least_squares import least_squares


def model_class(method: str) -> type[Model]:
    """Each method has a module of its name, which is imported only when it is wanted."""
    if method == "squared":
        return SquaresModel
    found: type[Model] = getattr(import_module(f"hatline.model.{method}"), f"{method.title()}Model")
    return found


def fitted_model(problem: Problem) -> Model:
    source, options, kind = problem.source, problem.options, model_class(problem.options.method)
    data, moments = prepared(source, problem.design, options.missing)
    design = data.design
    fit = least_squares(design, moments, data)
    solution = kind.solved(fit, data, options)
    notes, warnings = notes_on(design, data.tally)
    if fit.basis.rank < len(fit.basis.kept):
        warnings += aliasing_warnings(fit, design)
    warnings = [*source.warnings(), *warnings, *solution.warnings]
    for warning in warnings:
        warn(warning)
    remarks = (*source.notes(), *notes, *solution.notes, *warnings)
    model = kind(design, options, data.tally, fit, solution, remarks, data)
    if options.cov != "classical" or options.cluster:
        _ = model.covariance  # asked for by name, so any refusal belongs here
    return model
