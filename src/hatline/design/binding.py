"""The two ways to state a problem, a formula with a table or X with y, as a source and a design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.matrix_design import MatrixDesign
from hatline.errors import HatlineError, counted, quoted
from hatline.formula.syntax import as_name
from hatline.formula.terms import MOST_COLUMNS, formula_of, names_in
from hatline.options import FileOptions, Options
from hatline.sources.conversion import library_of, one_column, sliceable
from hatline.sources.memory import MemorySource
from hatline.sources.source import Source
from hatline.sources.tables import (
    check_same_index,
    is_frame,
    is_path,
    matrix_source,
    open_table,
    refuse_file_options,
    table_beside,
)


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
    design = FormulaDesign(formula_of(text, tuple(dot)), options.weights, (*options.labels, *by))
    return Problem(source, design, options)


def array_problem(X: Any, y: Any, options: Options) -> Problem:
    given = {"y": y, **options.columns}
    check_same_index([X, *given.values()])
    if is_frame(X):
        return _frame_problem(X, given, options)
    source = matrix_source(X, {key: one_column(value, key) for key, value in given.items()})
    columns = source.matrix_width
    if columns + options.intercept > MOST_COLUMNS:
        raise HatlineError(
            f"X has {columns:,} columns, and a model can have at most {MOST_COLUMNS:,}. "
            "Select fewer, or transpose X if its examples are in columns."
        )
    if not columns + options.intercept:
        raise HatlineError("X has no columns and there is no intercept: nothing is left to fit.")
    options = options.with_columns({role: role for role in given if role != "y"})
    design = MatrixDesign(columns + 2, options.intercept, options.weights, options.labels)
    return Problem(source, design, options)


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


def _frame_problem(X: Any, given: Mapping[str, Any], options: Options) -> Problem:
    """A frame as X is the formula y ~ . on that frame, with y beside it."""
    names = table_beside(X, {}).names
    keys, more = {}, {}
    for role, value in given.items():
        if role != "y" and isinstance(value, str):
            keys[role] = value
            continue
        key = getattr(value, "name", None) if role == "y" else None
        key = key if isinstance(key, str) and key else role
        while key in names or key in more:
            key += "_"
        keys[role], more[key] = key, one_column(value, role)
    source = table_beside(X, more)
    taken = {source.resolve(key) for key in keys.values()}
    text = f"{as_name(keys.pop('y'))} ~ {'' if options.intercept else '0 + '}."
    formula = formula_of(text, tuple(name for name in names if name not in taken))
    options = options.with_columns(keys)
    return Problem(source, FormulaDesign(formula, options.weights, options.labels), options)
