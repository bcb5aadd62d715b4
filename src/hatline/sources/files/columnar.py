"""Parquet and Arrow files, which know their own types."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import polars as pl

from hatline.errors import HatlineError, quoted
from hatline.sources.columns import Labels
from hatline.sources.files.base import FileSource
from hatline.sources.files.cells import tidied
from hatline.sources.files.stored import StoredFile, damaged
from hatline.sources.lazy import BLOCK_CELLS, POLARS_ERRORS, batches, block_of, first_line
from hatline.sources.source import Block, Request

_BYTES_A_CELL = 9
_CELLS_A_SCAN = 8 * BLOCK_CELLS


class ColumnarFile:
    def __init__(self, file: StoredFile) -> None:
        self.file, self.title = file, file.name
        with self._scan() as frame:
            self.schema = frame.collect_schema()
            self._count: int = frame.select(pl.len()).collect().item()
        self.names: Sequence[str] = self.schema.names()
        self.expected_rows = self._count
        self.size = self._count * len(self.names) * _BYTES_A_CELL

    def count(self) -> int:
        return self._count

    def locate(self, row: int) -> str:
        return f"{self.title}, row {row + 1}"

    def batches(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """The columns that the mapping's values name, under its keys."""
        chosen = [pl.nth(self.names.index(own)).alias(name) for name, own in columns.items()]
        # Polars maps an Arrow file, and the pages that it has read stay until the scan ends.
        mapped = self.file.format == "Arrow" and not self.file.compressed
        rows = max(_CELLS_A_SCAN // max(len(chosen), 1) if mapped else self._count, 1)
        for start in range(0, max(self._count, 1), rows):
            with self._scan() as frame:
                yield from batches(frame.slice(start, rows).select(chosen))

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        with self.file.open() as stream:
            data = io.BytesIO(stream.read()) if self.file.compressed else stream
            try:
                yield pl.scan_parquet(data) if self.file.format == "Parquet" else pl.scan_ipc(data)
            except POLARS_ERRORS as error:
                raise damaged(self.title, first_line(error)) from None


class ColumnarSource(FileSource[ColumnarFile]):
    def __init__(self, files: Sequence[ColumnarFile]) -> None:
        super().__init__(files)
        self._types: dict[str, pl.DataType] = {}

    def settle(self, request: Request) -> None:
        for name in set(map(self.resolve, request)) - self._types.keys():
            self._types[name] = self._shared_type(name)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        own = {name: self.resolve(name) for name in request}
        self.settle(request)
        types = {name: self._types[name] for name in own.values()}
        start = 0
        for batch in self._batches(list(types) or self.names[:1]):
            untyped = [batch[n].cast(types[n]) for n in types if batch[n].dtype == pl.Null]
            yield partial(_block, batch.with_columns(untyped), own, start, self.large)
            start += batch.height

    def frames(self) -> Iterator[pl.DataFrame]:
        return self._batches(self.names)

    def _batches(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        for file, spelling in zip(self.files, self.spellings, strict=True):
            yield from file.batches({name: spelling[name] for name in names})

    def _shared_type(self, name: str) -> pl.DataType:
        """The column's type in the first file that gives it one. The others must be like it."""
        types = [
            (file.title, file.schema[spelling[name]])
            for file, spelling in zip(self.files, self.spellings, strict=True)
            if file.schema[spelling[name]] != pl.Null
        ]
        for title, dtype in types:
            if _family(dtype) != _family(types[0][1]):
                raise HatlineError(
                    f"Column {quoted(name)} holds {dtype} in {title}, but {types[0][1]} in "
                    f"{types[0][0]}. Write the files with the same types."
                )
        return types[0][1] if types else pl.Null()


def _family(dtype: pl.DataType) -> object:
    if dtype.is_numeric():
        return "numbers"
    if dtype in (pl.Date, pl.Datetime):
        return "dates"
    if dtype in (pl.String, pl.Categorical):
        return "text"
    return dtype if dtype == pl.Enum else dtype.base_type()


def _block(batch: pl.DataFrame, own: Mapping[str, str], start: int, large: bool) -> Block:
    block = block_of(batch, own, start, large)
    for name, column in block.columns.items():
        if isinstance(column, Labels) and _family(batch[own[name]].dtype) == "text":
            block.columns[name] = tidied(column)
    return block
