"""The functions that users call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hatline.design.binding import array_problem, formula_problem
from hatline.errors import HatlineError, quoted
from hatline.fitting.models import fitted_model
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
from hatline.present.frames import frame
from hatline.present.named import NamedVector
from hatline.result import Fit
from hatline.sources.conversion import library_of
from hatline.sources.source import Source
from hatline.sources.tables import open_table, refuse_file_options
from hatline.writing import Path

if TYPE_CHECKING:
    from hatline.present.comparison import Comparison


def fit(formula_or_X: Any, data: Any = None, **options: Any) -> Fit:
    """Fit a line or a plane: `fit("price ~ size + city", table)` or `fit(X, y)`.

    A table is a path, a glob, a list of paths, a frame or a dict of columns. The options are:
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
    return Fit(fitted_model(problem), problem.source.index is not None)


fit.__doc__ = f"{fit.__doc__}\n{described_options()}"


def fit_by(formula: str, table: Any, by: str | Sequence[str], **options: Any) -> Any:
    """Least squares within each group, as one table with a row for each group and coefficient.

    The options are `weights`, `missing`, and those for reading files.
    """
    chosen, files = checked(options)
    return fit_groups(formula, open_table(table, files), by, chosen)


def fit_groups(formula: str, source: Source, by: str | Sequence[str], options: Options) -> Any:
    from hatline.fitting.groups import fits_by_group

    require("formula", formula, TEXT)
    require("by", by, NAMES)
    refuse_all_but(("weights", "missing"), options, "Groups are fitted by plain least squares")
    names = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    return frame(
        fits_by_group(formula_problem(formula, source, options, names)), source.index is not None
    )


def load(path: Path) -> Fit:
    """A model that `Fit.save` wrote. It summarises and predicts, but has no rows."""
    from hatline.storage.files import load_model

    return Fit(*load_model(path))


def compare(
    *fits: Fit,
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

    if len(fits) < 2 or not all(isinstance(each, Fit) for each in fits):
        raise HatlineError("Give two or more fits to compare: compare(first, second).")
    style = Style(names, keep, {} if labels is None else labels, stars, digits)
    return comparison_of([each._model for each in fits], style)


def export(result: Any, format: str) -> str:
    """A fit, a comparison or any table as "text", "json", "csv", "markdown", "latex" or "html"."""
    from hatline.present import exports
    from hatline.present.document import Document

    require("format", format, one_of(*exports.FORMATS))
    if isinstance(result, Fit):
        return exports.model_as(result._model, format)
    if isinstance(result, Document):
        return exports.document_as(result, format)
    if isinstance(result, NamedVector):
        return exports.table_as({"term": result.keys(), "value": result.values()}, format)
    if library_of(result) not in ("pandas", "polars") or not hasattr(result, "columns"):
        raise HatlineError(f"Give a fit, a comparison or a table, not a {type(result).__name__}.")
    return exports.table_as({str(name): result[name].to_list() for name in result.columns}, format)
