"""From a source, a design and options to a fitted model."""

from hatline.design.data import Data, notes_on, prepared
from hatline.design.design import Design
from hatline.errors import warn
from hatline.inference.aliasing import aliasing_warnings
from hatline.inference.covariance import classical
from hatline.model.model import Model
from hatline.options import Options
from hatline.solvers.least_squares import least_squares
from hatline.sources.source import Source


def fitted_model(source: Source, design: Design, options: Options) -> tuple[Model, Data]:
    data, moments = prepared(source, design, options.missing)
    design = data.design
    fit = least_squares(design, moments, data)
    notes, warnings = notes_on(design, data.tally)
    if fit.basis.rank < len(fit.basis.kept):
        warnings += aliasing_warnings(fit, design)
    warnings = source.warnings() + warnings
    for warning in warnings:
        warn(warning)
    return Model(
        design, data.tally, fit, classical(fit), (*source.notes(), *notes, *warnings)
    ), data
