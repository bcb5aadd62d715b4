"""The source for whatever a caller passes as a table, or as X."""

import os
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hatline.errors import HatlineError, listed, quoted
from hatline.extras import require_extra
from hatline.options import FileOptions
from hatline.sources.conversion import is_tensor, library_of, sliceable, untracked
from hatline.sources.memory import MemorySource
from hatline.sources.source import Source


def open_table(table: Any, files: FileOptions | None = None) -> Source:
    if is_path(table):
        from hatline.sources.files import open_files

        paths = table if isinstance(table, list | tuple) else [table]
        return open_files(paths, files or FileOptions())
    refuse_file_options(files)
    if library_of(table) == "dask" and is_frame(table):
        return table_beside(table, {})
    if library_of(table) == "polars" and hasattr(table, "collect"):
        from hatline.sources.lazy import LazySource

        return LazySource(table)
    if not is_frame(table):
        raise HatlineError(
            f"A table is a path, a frame or a dict of columns, not a {type(table).__name__}. "
            "For arrays, write fit(X, y)."
        )
    return frame_source(table)


def is_path(table: object) -> bool:
    if isinstance(table, (list, tuple)):
        return bool(table) and all(isinstance(path, str | os.PathLike) for path in table)
    return isinstance(table, str) or hasattr(type(table), "__fspath__")


def is_frame(table: Any) -> bool:
    if type(table) is np.ndarray:
        return table.dtype.names is not None
    if library_of(table) == "scipy":  # one sparse format is a dict
        return False
    is_columns = isinstance(table, Mapping) or hasattr(type(table), "columns")
    return is_columns or _is_records(table) or _is_stream(table)


def _is_stream(table: Any) -> bool:
    """Whether its rows are to be fetched through Arrow. A series has that method too."""
    if not hasattr(type(table), "__arrow_c_stream__"):
        return False
    return hasattr(table, "read_next_batch") or not library_of(table)


def _is_records(table: Any) -> bool:
    return isinstance(table, list) and bool(table) and all(isinstance(r, Mapping) for r in table)


def refuse_file_options(files: FileOptions | None) -> None:
    if files:
        given = [name for name in FileOptions.__slots__ if getattr(files, name) is not None]
        raise HatlineError(f"{listed(given)} can only be given with a file. Leave it out.")


def table_beside(table: Any, more: Mapping[str, Any]) -> Source:
    """The source for a frame of any kind, with `more` columns beside its own."""
    if library_of(table) != "dask":
        return frame_source(table, more)
    require_extra("dask", "A Dask frame")
    from hatline.sources.dask_tables import dask_frame_source

    return dask_frame_source(table, more, frame_source)


def frame_source(table: Any, more: Mapping[str, Any] | None = None) -> MemorySource:
    """The source for a frame or a dict, with `more` columns beside its own."""
    if _is_stream(table):
        from hatline.sources.arrow_columns import table_of

        table = table_of(table)
    library = library_of(table)
    if library == "polars" and hasattr(table, "collect"):
        raise HatlineError('With a lazy frame, give a formula: fit("y ~ a + b", frame).')
    if _is_records(table):
        keys = list(dict.fromkeys(key for record in table for key in record))
        table = {key: [record.get(key) for record in table] for key in keys}
    if isinstance(table, Mapping):
        keys = list(table)
        size = len(sliceable(table[keys[0]], str(keys[0]))) if keys else 0
    else:
        heading = table.dtype.names if library == "numpy" else table.columns
        keys = list(table.column_names if library == "pyarrow" else heading)
        size = len(table)
    names = {str(key): key for key in keys}
    if len(names) < len(keys):
        texts = [str(key) for key in keys]
        twice = next(name for name in names if texts.count(name) > 1)
        raise HatlineError(f"The table has two columns named {quoted(twice)}. Rename one.")
    index = table.index if library == "pandas" else None
    if more:
        names |= {name: name for name in more}
        table = ChainMap(dict(more), table)
    return MemorySource(table, names, size, index)


def matrix_source(X: Any, more: Mapping[str, Any]) -> Source:
    """The source for an array X, under the key "X", with `more` columns beside it."""
    library = library_of(X)
    if library == "dask":
        require_extra("dask", "A Dask array")
        from hatline.sources.dask_tables import dask_matrix_source

        return dask_matrix_source(X, more, matrix_source)
    if library == "scipy":
        from hatline.sources.sparse import SparseSource

        return SparseSource(X, more)
    if not library and is_tensor(X):
        from hatline.sources.device import DeviceSource, view_on_host

        if (view := view_on_host(X := untracked(X, "X"))) is None:
            return DeviceSource(X, more)
        X = view
    matrix = X if type(X) is np.ndarray else np.asarray(sliceable(X, "X"))
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2:
        raise HatlineError(f"X has the shape {matrix.shape}. Give it one row for each example.")
    columns = {"X": matrix, **more}
    index = X.index if library == "pandas" else None
    source = MemorySource(columns, {name: name for name in columns}, len(matrix), index)
    source.matrix, source.matrix_width = "X", matrix.shape[1]
    return source


def check_same_index(columns: Sequence[Any]) -> None:
    """Rows are matched by position, which is a mistake where pandas labels say otherwise."""
    indexes = [
        column.index
        for column in columns
        if type(column) is not np.ndarray
        and library_of(column) == "pandas"
        and hasattr(column, "index")
    ]
    for index in indexes[1:]:
        if (
            len(index) == len(indexes[0])
            and not index.equals(indexes[0])
            and index.isin(indexes[0]).all()
        ):
            raise HatlineError(
                "The pandas objects given have the same index in different orders, so their rows "
                "do not line up. Sort them alike, or pass .to_numpy() to match them by position."
            )
