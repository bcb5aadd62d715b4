"""Files as a source of rows: delimited text, workbooks, Parquet and Arrow."""

import os
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from hatline.errors import HatlineError
from hatline.extras import require_extra
from hatline.options import FileOptions
from hatline.sources.files.base import FileSource
from hatline.sources.files.columnar import ColumnarFile, ColumnarSource
from hatline.sources.files.delimited import DelimitedFile
from hatline.sources.files.paths import expanded
from hatline.sources.files.stored import StoredFile
from hatline.sources.files.text import Text
from hatline.sources.files.textual import TextSource
from hatline.sources.lazy import claim_polars

__all__ = ["FileSource", "open_files"]

_CELL_OPTIONS = ("decimal", "date_format", "na_values")
_OPTIONS = {"text": ("sep", "encoding", *_CELL_OPTIONS), "Excel": ("sheet", *_CELL_OPTIONS)}


def open_files(paths: Sequence[str | os.PathLike[str]], options: FileOptions) -> FileSource[Any]:
    """One table from paths, globs, folders, or "-" for standard input."""
    claim_polars()
    if options.sep in ("\\t", "tab"):  # a tab is hard to type in a shell
        options = replace(options, sep="\t")
    files = [StoredFile(path) for path in expanded(paths)]
    _check_options_apply(options, files)
    textual = [file for file in files if file.format in _OPTIONS]
    columnar = [file for file in files if file.format not in _OPTIONS]
    if textual and columnar:
        raise HatlineError(
            f"{textual[0].name} is {textual[0].format} but {columnar[0].name} is "
            f"{columnar[0].format}, so they cannot be one table. Give files of one format."
        )
    source: FileSource[Any]
    if columnar:
        source = ColumnarSource([ColumnarFile(file) for file in files])
    else:
        source = TextSource([_delimited(file, options) for file in files], options)
    if options.scheduler is not None:
        require_extra("dask", "A scheduler")
        from hatline.sources.scattered import Scattered

        for file in (file for file in files if file.is_spooled):
            raise HatlineError(
                f"Workers cannot read {file.name}. Save it to a file that they share."
            )
        source.scattered = Scattered(options.scheduler)
    return source


def _delimited(file: StoredFile, options: FileOptions) -> DelimitedFile:
    if file.format == "text":
        return DelimitedFile(Text(file, options.encoding), options.sep)
    from hatline.sources.files.workbook import SheetText

    return DelimitedFile(SheetText(file, options), ",")


def _check_options_apply(options: FileOptions, files: Sequence[StoredFile]) -> None:
    usable = {name for file in files for name in _OPTIONS.get(file.format, ())} | {"scheduler"}
    for option in fields(options):
        if getattr(options, option.name) is not None and option.name not in usable:
            raise HatlineError(
                f"The option {option.name} does not apply to {files[0].format} files such as "
                f"{files[0].name}. Leave it out."
            )
