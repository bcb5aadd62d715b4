"""The two ways to state a problem, a formula with a table or X with y, as a source and a design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.matrix_design import MatrixDesign, response_keys
from hatline.errors import HatlineError, counted, quoted
from hatline.formula.syntax import as_name
from hatline.formula.terms import MOST_COLUMNS, formula_of, names_in
from hatline.options import FileOptions, Options
from hatline.sources.conversion import library_of, one_column, sliceable
from hatline.sources.memory import MemorySource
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


@dataclass(slots=True)
class Problem:
    source: Source
    design: Design
    options: Options  # with the keys of columns in place of any arrays


def formula_problem(text: str, source: Source, options: Options, by: Sequence[str] = ()) -> Problem:
    """The "." stands for the columns that neither the response nor an option uses."""
    columns = options.columns
    for role, column in columns.items():
        if not isinstance(column, str):
            most = ", or a list of two" * role.endswith("cluster")
            raise HatlineError(f"With a formula, {role} is the name of a column{most}.")
    left, right, has_dot = names_in(text)
    taken = {source.resolve(name) for name in (*left, *columns.values(), *by)}
    spelling = {source.resolve(name): name for name in right}
    dot = [spelling.get(name, name) for name in source.names if name not in taken and has_dot]
    formula = formula_of(text, tuple(dot))
    if formula.absorbed or formula.endogenous:
        raise HatlineError('The "|" is reserved in formulas. For fixed effects, add C(column).')
    labels = (*options.labels, *by, *formula.absorbed_columns)
    return Problem(source, FormulaDesign(formula, options.weights, labels), options)


def array_problem(X: Any, y: Any, options: Options) -> Problem:
    check_same_index([X, y, *options.columns.values()])
    responses = _responses(y)
    if is_frame(X):
        return _frame_problem(X, responses, options)
    keys = response_keys(len(responses))
    given = dict(zip(keys, responses.values(), strict=True)) | options.columns
    source = matrix_source(X, {key: one_column(value, key) for key, value in given.items()})
    columns = source.matrix_width
    if columns + options.intercept > MOST_COLUMNS:
        raise HatlineError(
            f"X has {columns:,} columns, and a model can have at most {MOST_COLUMNS:,}. "
            "Select fewer, or transpose X if its examples are in columns."
        )
    if not columns + options.intercept:
        raise HatlineError("X has no columns and there is no intercept: nothing is left to fit.")
    options = options.with_columns({role: role for role in options.columns})
    width, names = 1 + columns + len(keys), tuple(responses if len(keys) > 1 else keys)
    design = MatrixDesign(width, options.intercept, options.weights, options.labels, names)
    return Problem(source, design, options)


def _responses(Y: Any) -> dict[str, Any]:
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
    is_table = is_path(new) or is_frame(new)
    if isinstance(design, MatrixDesign):
        if is_table:
            return design.from_table(open_table(new, files))
        names = design.column_names
    elif is_table:
        return open_table(new, files)
    else:
        names = list(design.request(new=True))
        if len(names) > 1 and not (
            isinstance(design, FormulaDesign) and design.formula.dot == tuple(names)
        ):
            raise HatlineError(
                "The model matches columns by name. Give new rows as a frame or a dict, "
                f"such as {{{quoted(names[0])}: [...], {quoted(names[1])}: [...]}}."
            )
    refuse_file_options(files)
    source = matrix_source(new, {})
    if source.matrix_width != len(names):
        raise HatlineError(
            f"The model takes {counted(len(names), 'column')}, but the new rows have "
            f"{source.matrix_width:,}. Give a row for each example: [[...]] for a single one."
        )
    if isinstance(design, MatrixDesign):
        return source
    if library_of(new) == "scipy":
        raise HatlineError("A model of named columns cannot take a sparse matrix. Give a frame.")
    matrix = np.asarray(sliceable(new, "X")).reshape(-1, len(names))
    return MemorySource(
        matrix.T, {name: j for j, name in enumerate(names)}, len(matrix), source.index
    )


def _frame_problem(X: Any, responses: Mapping[str, Any], options: Options) -> Problem:
    """A frame as X is the formula y ~ . on that frame, with y beside it."""
    names, more = table_beside(X, {}).names, dict[str, Any]()

    def added(key: str, column: Any) -> str:
        while key in names or key in more:
            key += "_"
        more[key] = one_column(column, key)
        return key

    left = ", ".join(as_name(added(name, column)) for name, column in responses.items())
    keys = {
        role: column if isinstance(column, str) else added(role, column)
        for role, column in options.columns.items()
    }
    source = table_beside(X, more)
    taken = {source.resolve(key) for key in keys.values()}
    left = left if len(responses) == 1 else f"cbind({left})"
    text = f"{left} ~ {'' if options.intercept else '0 + '}."
    formula = formula_of(text, tuple(name for name in names if name not in taken))
    options = options.with_columns(keys)
    return Problem(source, FormulaDesign(formula, options.weights, options.labels), options)
