"""The functions that users call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hatline.design.binding import Problem, array_problem, formula_problem
from hatline.errors import HatlineError, quoted, setting
from hatline.fits import Fits, result_of
from hatline.fitting.models import fitted_models
from hatline.options import (
    NAMES,
    TEXT,
    Options,
    checked,
    described_options,
    one_of,
    refuse_all_but,
    require,
)
from hatline.options.kinds import WINDOW, whole_from
from hatline.present.frames import frame
from hatline.present.named import NamedVector
from hatline.result import Fit
from hatline.sources.conversion import library_of
from hatline.sources.source import Source
from hatline.sources.tables import open_table, refuse_file_options
from hatline.writing import Path

if TYPE_CHECKING:
    from hatline.present.comparison import Comparison

# The options that say which rows count, and by how much; and those that choose the errors.
ROW_OPTIONS = ("weights", "missing")
COUNT_OPTIONS = ("frequencies", "subset")
ERROR_OPTIONS = ("cov", "lags", "cluster", "draws", "seed")


def fit(formula_or_X: Any, data: Any = None, **options: Any) -> Any:
    """Fit a line or a plane: `fit("price ~ size + city", table)` or `fit(X, y)`.

    A table is a path, a glob, a list of paths, a frame or a dict of columns.
    The result is a `Fit`, or `Fits` for many responses or a list of quantiles. The options are:
    """
    chosen, files = checked(options)
    if data is None:
        raise HatlineError('Give a formula and a table, fit("y ~ x", table), or arrays, fit(X, y).')
    has_formula = isinstance(formula_or_X, str) and "~" in formula_or_X
    if isinstance(data, str) and "~" in data[1:] and not has_formula:
        raise HatlineError(f"The formula comes first, then the table: fit({quoted(data)}, table).")
    if isinstance(formula_or_X, str):
        if options.get("intercept") is not None:
            raise HatlineError('intercept goes with X only. In a formula, write "y ~ 0 + x".')
        problem = formula_problem(formula_or_X, open_table(data, files), chosen)
    else:
        refuse_file_options(files)
        problem = array_problem(formula_or_X, data, chosen)
    return fit_problem(problem)


def fit_problem(problem: Problem) -> Fit | Fits:
    is_many = isinstance(problem.options.quantile, tuple)
    return result_of(fitted_models(problem), problem.source.index is not None, is_many)


fit.__doc__ = f"{fit.__doc__}\n{described_options()}"


def fit_by(formula: str, table: Any, by: str | Sequence[str], **options: Any) -> Any:
    """Least squares within each group, as one table with a row for each group and coefficient.

    The options are `weights`, `frequencies`, `subset`, `missing`, `cov` with what goes with it, and
    those for reading files.
    """
    chosen, files = checked(options)
    return fit_groups(formula, open_table(table, files), by, chosen)


def fit_groups(formula: str, source: Source, by: str | Sequence[str], options: Options) -> Any:
    from hatline.fitting.groups import fits_by_group

    require("formula", formula, TEXT)
    allowed = (*ROW_OPTIONS, *COUNT_OPTIONS, *ERROR_OPTIONS)
    refuse_all_but(allowed, options, "Groups are fitted by plain least squares")
    names = _names(by)
    columns = fits_by_group(formula_problem(formula, source, options, names), names)
    return frame(columns, source.index is not None)


def fit_rolling(
    formula: str,
    table: Any,
    window: int | str,
    by: str | Sequence[str] | None = None,
    min_rows: int | None = None,
    **options: Any,
) -> Any:
    """Least squares on the `window` rows of its group that end at each row, or on "all" so far.

    It gives a row for each input row. The options are `weights`, `missing` and those for files.
    """
    chosen, files = checked(options)
    return fit_windows(formula, open_table(table, files), window, by, min_rows, chosen)


def fit_windows(
    formula: str, source: Source, window: Any, by: Any, min_rows: int | None, options: Options
) -> Any:
    from hatline.fitting.rolling import rolling_fits

    require("formula", formula, TEXT)
    require("window", window, WINDOW)
    if min_rows is not None:
        require("min_rows", min_rows, whole_from(1))
    refuse_all_but(
        (*ROW_OPTIONS, *COUNT_OPTIONS), options, "Windows get least squares with classical errors"
    )
    refuse_all_but(ROW_OPTIONS, options, "A window is so many rows of the table as it stands")
    problem = formula_problem(formula, source, options, [] if by is None else _names(by))
    columns = rolling_fits(problem, None if window == "all" else int(window), min_rows)
    return frame(columns, source.index is not None, source.index)


def _names(by: Any) -> list[str]:
    require("by", by, NAMES)
    return [by] if isinstance(by, str) else list(dict.fromkeys(by))


def load(path: Path) -> Any:
    """The Fit or Fits that `save` wrote. It summarises and predicts, but has no rows."""
    from hatline.storage.files import load_models

    return result_of(*load_models(path))


def compare(
    *fits: Fit | Fits,
    names: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    stars: bool | Sequence[float] = False,
    digits: int | None = None,
) -> Comparison:
    """Models side by side, with an F test between neighbours that are nested on the same rows.

    `names` head the columns; `keep` chooses the terms and their order; `labels` renames terms and
    responses; `stars` is True or a list of p-values; `digits` is the number of decimals.
    """
    from hatline.present.comparison import Style, comparison_of

    if names is None and len(fits) == 1 and isinstance(fits[0], Fits):
        names = list(fits[0])
    singles = [
        one for each in fits for one in (each.values() if isinstance(each, Fits) else [each])
    ]
    if len(singles) < 2 or not all(isinstance(each, Fit) for each in singles):
        raise HatlineError("Give two or more fits to compare: compare(first, second).")
    style = Style(names, keep, {} if labels is None else labels, stars, digits)
    return comparison_of([each._model for each in singles], style)


def export(result: Any, format: str, table: str | None = None) -> str:
    """A fit, a comparison or any table as "text", "json", "csv", "markdown", "latex" or "html".

    "sql" gives a query that adds a fit's prediction to the rows of `table` ("data" by default).
    """
    from hatline.present import exports
    from hatline.present.document import Document

    require("format", format, one_of(*exports.FORMATS))
    if format == "sql":
        return _query(result, "data" if table is None else table)
    if table is not None:
        raise HatlineError(f"{setting('table')} goes only with SQL. Leave it out.")
    if isinstance(result, Fit):
        return exports.model_as(result._model, format)
    if isinstance(result, Fits):
        return exports.family_as(result._family, format)
    if isinstance(result, Document):
        return exports.document_as(result, format)
    if isinstance(result, NamedVector):
        return exports.table_as({"term": result.keys(), "value": result.values()}, format)
    if library_of(result) not in ("pandas", "polars") or not hasattr(result, "columns"):
        raise HatlineError(f"Give a fit, a comparison or a table, not a {type(result).__name__}.")
    return exports.table_as({str(name): result[name].to_list() for name in result.columns}, format)


def _query(result: Any, table: str) -> str:
    from hatline.present.sql import query_of

    require("table", table, TEXT)
    if isinstance(result, Fits):
        return query_of({f"fit {name}": each._model for name, each in result.items()}, table)
    if not isinstance(result, Fit):
        raise HatlineError(
            "Only a single fit's prediction, or that of Fits, can be written as SQL."
        )
    design = result._model.design
    name = f"fit {design.response}" if design.transforms_response else "fit"
    return query_of({name: result._model}, table)
