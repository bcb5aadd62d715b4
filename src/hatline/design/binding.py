"""The two ways to state a problem, a formula with a table or X with y, as a source and a design."""

import datetime as dt
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from hatline.design.design import INTERCEPT, Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.matrix_design import MatrixDesign, response_keys
from hatline.design.option_columns import (
    columns_taken,
    constants_among,
    selection_for,
    unused_key,
    with_arrays,
)
from hatline.design.selection import Selection
from hatline.design.widths import MOST_COLUMNS, MOST_TALL
from hatline.errors import HatlineError, setting
from hatline.formula.formula import Formula
from hatline.formula.syntax import as_name
from hatline.formula.terms import formula_of, names_in
from hatline.options import FileOptions, Options
from hatline.sources.conversion import library_of, one_column, sliceable
from hatline.sources.source import Source
from hatline.sources.tables import (
    check_same_index,
    frame_source,
    is_frame,
    is_path,
    matrix_source,
    open_table,
    refuse_file_options,
    table_beside,
)

MOST_RESPONSES = 10_000
_SINGLE_VALUES = Number, dt.date, dt.timedelta


@dataclass(slots=True)
class Problem:
    source: Source
    design: Design
    options: Options  # with the keys of columns in place of any arrays


def formula_problem(text: str, source: Source, options: Options, by: Sequence[str] = ()) -> Problem:
    """The "." stands for the columns that neither the response nor an option uses."""
    left, right, has_dot = names_in(text)
    source, options = with_arrays(source, options)
    constants = constants_among([*left, *right], source)
    taken = {source.resolve(name) for name in (*left, *by) if name not in constants}
    selection = selection_for(source, options)
    taken |= columns_taken(source, options, selection)
    spelling = {source.resolve(name): name for name in right if name not in constants}
    dot = [spelling.get(name, name) for name in source.names if name not in taken and has_dot]
    formula = formula_of(text, tuple(dot), constants)
    if formula.absorbed or formula.endogenous:
        _refuse_other_methods(formula, options)
    if formula.absorbed:
        source.expect_identifiers(formula.absorbed_columns)
    labels = (*options.labels, *by, *formula.absorbed_columns)
    design = FormulaDesign(formula, options.weights, labels, selection=selection)
    return Problem(source, design, options)


def _refuse_other_methods(formula: Formula, options: Options) -> None:
    for name in ("loss", "quantile", "ridge", "lasso", "nonnegative", "solver"):
        if (value := getattr(options, name)) != getattr(Options(), name):
            reason = (
                "Instruments are used by two-stage least squares, which is solved exactly and has "
                "no other loss or penalty. Leave out the option or the instruments."
                if formula.endogenous
                else "Effects can be absorbed only by plain least squares, solved exactly. Leave "
                "out the option, or make the factors predictors: y ~ x + C(firm)."
            )
            raise HatlineError(
                f'{setting(name, value)} does not go with a "|" in the formula. {reason}'
            )


def array_problem(X: Any, y: Any, options: Options) -> Problem:
    others = options.columns
    check_same_index([X, y, *others.values()])
    responses = responses_in(y)
    given_names: tuple[str, ...] = ()
    if is_frame(X):
        if not _is_wide_matrix(X, options):  # on whose every name a formula would spend long
            return _frame_problem(X, responses, options)
        given_names = tuple(table_beside(X, {}).names)
        X = X if library_of(X) == "pandas" else X.to_numpy()
    keys, given = response_keys(len(responses)), {}
    for key, column in (*zip(keys, responses.values(), strict=True), *others.items()):
        given[key] = one_column(column, key)
    source = matrix_source(X, given)
    columns = source.matrix_width
    if columns > MOST_COLUMNS:
        raise HatlineError(
            f"X has {columns:,} columns, and a model can have at most {MOST_COLUMNS:,}. "
            "Select fewer, or transpose X if its examples are in columns."
        )
    if not columns + options.intercept:
        raise HatlineError("X has no columns and there is no intercept: nothing is left to fit.")
    design = MatrixDesign(1 + columns + len(keys), options.intercept)
    if len(keys) > 1 or given_names:
        design.responses, design.given_names = tuple(responses), given_names
    if others:
        options = options.with_columns({role: role for role in others})
        design.weights, design.labels = options.weights, options.labels
        design.selection = Selection(options.subset, options.frequencies)
    return Problem(source, design, options)


def _is_wide_matrix(X: Any, options: Options) -> bool:
    """Whether X is a frame of very many columns of floats, none of which an option names."""
    kind = library_of(X), type(X).__name__
    if kind not in (("pandas", "DataFrame"), ("polars", "DataFrame")) or X.shape[1] <= MOST_TALL:
        return False
    if any(isinstance(each, str) for each in (options.subset, *options.columns.values())):
        return False
    floats = {"float32", "float64"} if kind[0] == "pandas" else {"Float32", "Float64"}
    return {str(dtype) for dtype in set(X.dtypes)} <= floats and INTERCEPT not in X.columns


def responses_in(Y: Any) -> dict[str, Any]:
    """The columns of a vector, a matrix or a frame, by their names."""
    if type(Y) is np.ndarray and Y.ndim == 1:
        return {"y": Y}
    is_table = is_frame(Y) and getattr(Y, "ndim", 2) == 2  # a Dask series has columns too
    if is_table and library_of(Y) == "dask":
        columns = {str(name): Y[name] for name in Y.columns}
    elif is_table:
        table = frame_source(Y)
        columns = {name: table.column(name) for name in table.names}
    elif getattr(matrix := one_column(Y, "y"), "ndim", 1) == 2:
        columns = {key: matrix[:, j] for j, key in enumerate(response_keys(matrix.shape[1]))}
    else:
        name = getattr(Y, "name", None)
        columns = {name if isinstance(name, str) and name else "y": matrix}
    if not 0 < len(columns) <= MOST_RESPONSES:
        raise HatlineError(
            f"Y has {len(columns):,} columns. Give from 1 to {MOST_RESPONSES:,} responses, "
            "with a row for each example."
        )
    return columns


def new_rows(design: Design, new: Any, files: FileOptions | None = None) -> Source:
    """The source of rows to predict: a table, or an array with the fit's columns in order."""
    if is_frame(new) or is_path(new):
        table = _broadcast(new) if isinstance(new, Mapping) else new
        return design.from_table(open_table(table, files))
    refuse_file_options(files)
    return design.from_matrix([new] if isinstance(new, _SINGLE_VALUES) else new)


def _broadcast(columns: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """A single value stands for that value in every row."""
    scalars = {name: value for name, value in columns.items() if _is_scalar(value)}
    if not scalars:
        return columns
    size = next((len(sliceable(v, str(n))) for n, v in columns.items() if n not in scalars), 1)
    repeated = {n: np.broadcast_to(sliceable([v], str(n)), size) for n, v in scalars.items()}
    return {**columns, **repeated}


def _is_scalar(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and getattr(value, "shape", None) != ()
    return isinstance(value, str) or not is_sized


def _frame_problem(X: Any, responses: Mapping[str, Any], options: Options) -> Problem:
    """A frame as X is the formula y ~ . on that frame, with y beside it."""
    names, more = dict.fromkeys(table_beside(X, {}).names), dict[str, Any]()

    def added(key: str, column: Any) -> str:
        key = unused_key(key, ChainMap(names, more))
        more[key] = one_column(column, key)
        return key

    left = ", ".join(as_name(added(name, column)) for name, column in responses.items())
    keys = {
        role: column if isinstance(column, str) else added(role, column)
        for role, column in options.columns.items()
    }
    source = table_beside(X, more)
    options = options.with_columns(keys)
    selection = selection_for(source, options)
    taken = columns_taken(source, options, selection)
    left = left if len(responses) == 1 else f"cbind({left})"
    text = f"{left} ~ {'' if options.intercept else '0 + '}."
    formula = formula_of(text, tuple(name for name in names if name not in taken))
    design = FormulaDesign(formula, options.weights, options.labels, selection=selection)
    return Problem(source, design, options)
