"""The functions that users call."""

from typing import Any

from hatline.design.binding import array_problem, formula_problem
from hatline.errors import HatlineError
from hatline.model.fitting import fitted_model
from hatline.options import checked, described_options
from hatline.result import Fit
from hatline.sources.tables import open_table, refuse_file_options


def fit(formula_or_X: Any, data: Any = None, **options: Any) -> Fit:
    """Fit a line or a plane: `fit("price ~ size + city", table)` or `fit(X, y)`.

    A table is a path, a glob, a list of paths, a frame or a dict of columns. The options are:
    """
    chosen, files = checked(options)
    if data is None:
        raise HatlineError('Give a formula and a table, fit("y ~ x", table), or arrays, fit(X, y).')
    if isinstance(formula_or_X, str):
        if options.get("intercept") is not None:
            raise HatlineError('intercept goes with X only. In a formula, write "y ~ 0 + x".')
        problem = formula_problem(formula_or_X, open_table(data, files), chosen)
    else:
        refuse_file_options(files)
        problem = array_problem(formula_or_X, data, chosen)
    return Fit(fitted_model(problem), problem.source.index is not None)


fit.__doc__ = f"{fit.__doc__}\n{described_options()}"
