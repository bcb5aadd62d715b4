"""Whatever holds a caller's column, to numbers or labels."""

import sys
from functools import lru_cache
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.linalg.devices import fetched
from hatline.linalg.double import rounded
from hatline.sources.columns import Column, Labels, Typed, from_array, from_distinct, numbers

_LIBRARIES = ("numpy", "pandas", "polars", "pyarrow", "dask", "scipy")


def library_of(value: object) -> str:
    """The package that a value's class, or its nearest foreign base class, comes from."""
    return _library_of_class(type(value))  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _library_of_class(own: type) -> str:
    for kind in own.__mro__:
        if (library := kind.__module__.partition(".")[0]) in _LIBRARIES:
            return library
    return ""


def is_tensor(value: object) -> bool:
    """Whether it is an array of PyTorch, CuPy, JAX or the like."""
    if isinstance(value, np.ndarray) or not hasattr(type(value), "__dlpack__") or library_of(value):
        return False
    from array_api_compat import is_array_api_obj

    return bool(is_array_api_obj(value))


def untracked(tensor: Any, name: str) -> Any:
    """Without PyTorch's record of gradients."""
    if getattr(tensor, "is_meta", False) or "sparse" in str(getattr(tensor, "layout", "")):
        raise HatlineError(
            f"{quoted(name)} is a sparse tensor, or one without values. "
            "Give a dense tensor, or a SciPy sparse matrix."
        )
    return tensor.detach() if hasattr(tensor, "detach") else tensor


def sliceable(column: Any, name: str) -> Any:
    """The column as an ndarray, a pandas extension array, a Polars series or an Arrow array."""
    library = library_of(column)
    if not library and is_tensor(column):
        column, library = fetched(untracked(column, name)), "numpy"
    if library == "polars":
        return column
    if library == "pyarrow":
        return column.unify_dictionaries() if hasattr(column, "chunks") else column
    if library == "pandas" and not isinstance(getattr(column, "dtype", np.dtype(float)), np.dtype):
        return getattr(column, "array", column)
    if isinstance(column, np.ma.MaskedArray) and np.ma.is_masked(column):
        filler = np.nan if column.dtype.kind in "fiub" else None
        return np.where(column.mask, filler, column.data)  # type: ignore[arg-type]
    try:
        array = np.asarray(column)
    except ValueError:
        raise HatlineError(
            f"The rows of {quoted(name)} differ in length. Make them equal."
        ) from None
    if array.ndim == 0:
        raise HatlineError(
            f"{quoted(name)} is a single {type(column).__name__}, where a column is needed. "
            "Put its values in a list."
        )
    # NumPy would turn a list's numbers into text, to match one word among them.
    return np.array(column, dtype=object) if array.dtype.kind == "U" and not library else array


def one_column(values: Any, name: str) -> Any:
    """A vector, from a vector or from a matrix or frame of one column."""
    if isinstance(values, str):
        raise HatlineError(f"With an array X, {name} is an array too, not a column's name.")
    if type(values) is not np.ndarray:
        if library_of(values) == "dask":
            return values
        if hasattr(type(values), "columns") and len(values.columns) == 1:
            values = (
                values.column(0) if library_of(values) == "pyarrow" else values[values.columns[0]]
            )
        values = sliceable(values, name)
    return values[:, 0] if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1 else values


def as_column(values: Any, name: str, start: int) -> Typed:
    """A slice of a column as numbers or labels."""
    if not isinstance(values, np.ndarray):
        if isinstance(values, Labels):
            return Typed(values)
        if library_of(values) == "polars":
            from hatline.sources.polars_columns import from_polars

            return from_polars(values, name)
        if library_of(values) == "pyarrow":
            from hatline.sources.arrow_columns import from_arrow

            return from_arrow(values, name)
        from hatline.sources.pandas_columns import from_extension_array

        return from_extension_array(values, name, start)
    kind = values.dtype.kind
    if kind in "fiu" or (kind == "b" and values.ndim == 2):
        return Typed(numbers(values))
    if kind in "bMm":
        return from_array(values)
    if kind not in "OUTS":
        raise HatlineError(f"{quoted(name)} holds {values.dtype}. Convert it to real numbers.")
    if values.ndim == 2:
        return Typed(_matrix_of_objects(values, start))
    texts = np.strings.decode(values, "utf-8", "backslashreplace") if kind == "S" else values
    return from_distinct(*_distinct(texts, name), name, start)


def _distinct(values: np.ndarray[Any, Any], name: str) -> tuple[Any, list[Any]]:
    try:
        if values.dtype == object and (pandas := sys.modules.get("pandas")):  # it hashes faster
            codes, distinct = pandas.factorize(values)
            return codes, distinct.tolist()
        items = values.tolist()
        code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError:
        raise HatlineError(
            f"{quoted(name)} holds lists or the like. Give one value a row."
        ) from None
    return np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), list(code_of)


def _matrix_of_objects(values: np.ndarray[Any, Any], start: int) -> Column:
    matrix = np.empty(values.shape, order="F")
    for j, cells in enumerate(values.T):
        column = as_column(cells, f"x{j + 1}", start)[0]
        if isinstance(column, Labels) and column.role == "text":
            raise HatlineError(
                f'Column "x{j + 1}" of X holds text. Convert it to numbers, or pass X as a frame '
                "or a dict of columns, whose text columns become factors."
            )
        matrix[:, j] = (
            np.where(column.codes < 0, np.nan, column.codes)
            if isinstance(column, Labels)
            else rounded(column)
        )
    return matrix
