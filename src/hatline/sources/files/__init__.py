"""Files as a source of rows: delimited text, workbooks, Parquet and Arrow."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hatline.errors import HatlineError
from hatline.extras import require_extra
from hatline.options import FileOptions
from hatline.sources.files.base import FileSource
from hatline.sources.files.delimited import DelimitedFile
from hatline.sources.files.grid import CellGrid
from hatline.sources.files.paths import expanded
from hatline.sources.files.stored import StoredFile
from hatline.sources.files.textual import TextSource
from hatline.sources.polars_columns import claim_polars

__all__ = ["FileSource", "open_files"]

_CELL_OPTIONS = ("range", "names", "decimal", "date_format", "first_year", "na_values")
_OPTIONS = {"text": ("sep", "encoding", *_CELL_OPTIONS), "workbook": ("sheet", *_CELL_OPTIONS)}


def open_files(paths: Sequence[str | os.PathLike[str]], options: FileOptions) -> FileSource[Any]:
    """One table from paths, globs, folders, or "-" for standard input."""
    claim_polars()
    if options.sep in ("\\t", "tab"):  # a tab is hard to type in a shell
        options = replace(options, sep="\t")
    files = {StoredFile(path): partitions for path, partitions in expanded(paths).items()}
    _check_options_apply(options, list(files))
    textual = [file for file in files if file.format in _OPTIONS]
    columnar = [file for file in files if file.format not in _OPTIONS]
    if textual and columnar:
        raise HatlineError(
            f"{textual[0].name} is {textual[0].format} but {columnar[0].name} is "
            f"{columnar[0].format}, so they cannot be one table. Give files of one format."
        )
    source: FileSource[Any]
    if columnar:
        from hatline.sources.files.columnar import ColumnarSource

        source = ColumnarSource(files, options)
    else:
        source = TextSource([_grid(file, files[file], options) for file in files], options)
    if options.scheduler is not None:
        require_extra("dask", "A scheduler")
        from hatline.sources.scattered import Scattered

        for file in (file for file in files if file.is_spooled):
            raise HatlineError(
                f"Workers cannot read {file.name}. Save it to a file that they share."
            )
        source.scattered = Scattered(options.scheduler)
    return source


def _grid(file: StoredFile, partitions: Mapping[str, str | None], options: FileOptions) -> CellGrid:
    grid: CellGrid
    if file.format == "text":
        grid = DelimitedFile(file, options)
    else:
        from hatline.sources.files.workbook import Sheet

        grid = Sheet(file, options)
    grid.add_partitions(partitions)
    return grid


def _check_options_apply(options: FileOptions, files: Sequence[StoredFile]) -> None:
    usable = {name for file in files for name in _OPTIONS.get(file.format, ())}
    for name in FileOptions.__slots__:
        if getattr(options, name) is not None and name not in {*usable, "text", "scheduler"}:
            raise HatlineError(
                f"The option {name} does not apply to {files[0].format} files such as "
                f"{files[0].name}. Leave it out."
            )
