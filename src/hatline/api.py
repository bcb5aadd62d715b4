"""The functions that users call."""

from typing import Any

from hatline.design.binding import array_problem, formula_design
from hatline.design.design import Design
from hatline.errors import HatlineError
from hatline.model.fitting import fitted_model
from hatline.options import checked, described_options
from hatline.result import Fit
from hatline.sources.source import Source
from hatline.sources.tables import open_table, refuse_file_options


def fit(formula_or_X: Any, data: Any = None, **options: Any) -> Fit:
    """Fit a line or a plane: `fit("price ~ size + city", table)` or `fit(X, y)`.

    A table is a path, a glob, a list of paths, a frame or a dict of columns. The options are:
    """
    chosen, files = checked(options)
    if data is None:
        raise HatlineError('Give a formula and a table, fit("y ~ x", table), or arrays, fit(X, y).')
    source: Source
    design: Design
    if isinstance(formula_or_X, str):
        if options.get("intercept") is not None:
            raise HatlineError('intercept goes with X only. In a formula, write "y ~ 0 + x".')
        source = open_table(data, files)
        design = formula_design(formula_or_X, source, chosen)
    else:
        refuse_file_options(files)
        source, design = array_problem(formula_or_X, data, chosen)
    return Fit(*fitted_model(source, design, chosen), source.index is not None)


fit.__doc__ = f"{fit.__doc__}\n{described_options()}"
