"""Parquet and Arrow files, which know their own types.

Polars scans them. PyArrow reads those that say more than Polars can take in: the order of
categories, a zone such as +05:30, Spark's timestamps, which it would end in 2262, or
batches without an index.
"""

import base64
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from functools import partial
from typing import IO, Any

import polars as pl

from hatline.errors import HatlineError, quoted
from hatline.options import FileOptions
from hatline.sources.columns import Labels
from hatline.sources.files.base import FileSource
from hatline.sources.files.cells import tidied
from hatline.sources.files.stored import StoredFile, damaged
from hatline.sources.lazy import BLOCK_CELLS, batches, block_of
from hatline.sources.polars_columns import POLARS_ERRORS, first_line
from hatline.sources.source import Block, Request

_BYTES_A_CELL = 9
_CELLS_A_SCAN = 8 * BLOCK_CELLS
_has_offset = re.compile(rb"\0[-+]\d\d:?\d\d\0").search  # in a schema, as Arrow stores it


class ColumnarFile:
    def __init__(self, file: StoredFile, partitions: Mapping[str, pl.Series]) -> None:
        self.file, self.title = file, file.name
        self.zones: dict[str, tzinfo] = {}
        with self._opened() as data:
            stored, about = self._metadata(data)
            self.by_polars = stored is not None and not _has_offset(stored)
            if self.by_polars:
                self.schema = self._scan(data).collect_schema()
                types = self.schema.dtypes()
                self.by_polars = pl.Categorical not in types
                if file.format == "Parquet" and pl.Datetime("ns") in types:
                    physical = [column.physical_type for column in self._reader(data).schema]
                    self.by_polars &= "INT96" not in physical
            # A data frame's categories have an order, whether or not they are marked as ordered.
            self._keeps_order = "pandas" in about or "r" in about
            if self.by_polars:
                self._count: int = self._scan(data).select(pl.len()).collect().item()
        if not self.by_polars:
            with self._opened() as data:
                self._count, empty = self._outline(data)
                self.schema = self._frame(empty).schema
        index = json.loads(about.get("pandas", "{}")).get("index_columns", ())
        self.index = [name for name in index if isinstance(name, str)]
        self._partitions = {n: value for n, value in partitions.items() if n not in self.schema}
        self.schema.update({name: value.dtype for name, value in self._partitions.items()})
        self.names: Sequence[str] = self.schema.names()
        self.expected_rows = self._count
        self.size = self._count * len(self.names) * _BYTES_A_CELL

    def count(self) -> int:
        return self._count

    def locate(self, row: int) -> str:
        return f"{self.title}, row {row + 1}"

    def notes(self) -> list[str]:
        return []

    def batches(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """The columns that the mapping's values name, under its keys."""
        stored = [own for own in columns.values() if own not in self._partitions] or self.names[:1]
        for batch in self._scanned(stored) if self.by_polars else self._read(stored):
            if batch.columns == list(columns) == list(columns.values()):
                yield batch  # taking it apart would be most of the time for a wide file
                continue
            added = {n: v.new_from_index(0, batch.height) for n, v in self._partitions.items()}
            yield pl.DataFrame({n: (added if o in added else batch)[o] for n, o in columns.items()})

    def _scanned(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        places = {name: place for place, name in enumerate(self.names)}
        chosen = pl.nth([places[name] for name in names])
        # Polars maps an Arrow file, and the pages that it has read stay until the scan ends.
        mapped = self.file.format == "Arrow" and not self.file.compressed
        rows = max(_CELLS_A_SCAN // len(names) if mapped else self._count, 1)
        for start in range(0, max(self._count, 1), rows):
            with self._opened() as data:
                yield from batches(self._scan(data).slice(start, rows).select(chosen))

    def _scan(self, data: IO[bytes]) -> pl.LazyFrame:
        data.seek(0)
        return pl.scan_parquet(data) if self.file.format == "Parquet" else pl.scan_ipc(data)

    def _read(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        with self._opened() as data:
            reader = self._reader(data)
            if not self._count:
                yield pl.DataFrame(schema=self.schema)
            elif self.file.format == "Parquet":
                rows = max(BLOCK_CELLS // len(names), 1)
                for group in range(reader.num_row_groups):  # each has its own categories
                    yield from map(self._frame, reader.iter_batches(rows, [group], list(names)))
            else:
                yield from (self._frame(batch.select(names)) for batch in _record_batches(reader))

    def _reader(self, data: IO[bytes]) -> Any:
        import pyarrow as pa
        import pyarrow.parquet

        if self.file.format == "Parquet":
            return pa.parquet.ParquetFile(data, coerce_int96_timestamp_unit="us")
        is_file = data.read(6) == b"ARROW1"
        data.seek(0)
        return pa.ipc.open_file(data) if is_file else pa.ipc.open_stream(data)

    def _outline(self, data: IO[bytes]) -> tuple[int, Any]:
        """The number of rows, and a table of none."""
        reader = self._reader(data)
        if self.file.format == "Parquet":
            return reader.metadata.num_rows, reader.schema_arrow.empty_table()
        return sum(map(len, _record_batches(reader))), reader.schema.empty_table()

    def _frame(self, batch: Any) -> pl.DataFrame:
        import pyarrow as pa

        columns = {}
        for name, array in zip(batch.schema.names, batch.columns, strict=True):
            if zone := getattr(array.type, "tz", None):
                self.zones[name] = pa.lib.string_to_tzinfo(zone)
                array = array.cast(pa.timestamp(array.type.unit, "UTC"))
            columns[name] = series = pl.Series(array)
            if series.dtype in (pl.Categorical, pl.Enum):
                is_ordered = len(array) and (array.type.ordered or self._keeps_order)
                levels = array.dictionary.drop_null().to_pylist() if is_ordered else []
                kind = pl.Categorical() if levels == sorted(levels) else pl.Enum(levels)
                columns[name] = series.cast(pl.String).cast(kind)
        return pl.DataFrame(columns)

    def _metadata(self, data: IO[bytes]) -> tuple[bytes | None, Mapping[str, str]]:
        """The Arrow schema as it is stored, or None for a stream; and what the writer added."""
        if self.file.format == "Parquet":
            about = pl.read_parquet_metadata(data)
            return base64.b64decode(about.get("ARROW:schema", "")), about
        stored = None
        if data.read(6) == b"ARROW1":  # the file ends with the schema, its length and that word
            end = data.seek(max(data.seek(0, io.SEEK_END) - 10, 0))
            length = min(int.from_bytes(data.read(4), "little"), end)
            data.seek(end - length)
            stored = data.read(length)
        if stored and not re.search(b"\0(pandas|r)\0", stored):
            return stored, {}
        data.seek(0)
        found = self._reader(data).schema.metadata or {}
        return stored, {key.decode(): text.decode(errors="replace") for key, text in found.items()}

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self.file.open() as stream:
            try:
                yield io.BytesIO(stream.read()) if self.file.compressed else stream
            except (*POLARS_ERRORS, ValueError, NotImplementedError) as error:  # PyArrow's too
                if isinstance(error, HatlineError):
                    raise
                raise damaged(self.title, first_line(error)) from None


class ColumnarSource(FileSource[ColumnarFile]):
    def __init__(
        self, files: Mapping[StoredFile, Mapping[str, str | None]], options: FileOptions
    ) -> None:
        typed = _typed_partitions(list(files.values()), options.text or ())
        super().__init__([ColumnarFile(file, row) for file, row in zip(files, typed, strict=True)])
        # The index that pandas stored can be named, but is no part of ".".
        self.names = [name for name in self.names if name not in self.files[0].index] or self.names
        self._text = self.resolved(options.text)
        self._types: dict[str, pl.DataType] = {}

    def resolve(self, name: str) -> str:
        return name if name in self.files[0].index else super().resolve(name)

    def settle(self, request: Request) -> None:
        for name in set(map(self.resolve, request)) - self._types.keys():
            self._types[name] = self._shared_type(name)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        own = {name: self.resolve(name) for name in request}
        self.settle(request)
        types = {name: self._types[name] for name in own.values()}
        start = 0
        for batch in self._batches(list(types) or self.names[:1]):
            found = zip(batch.columns, batch.dtypes, strict=True)
            recast = {n: types[n] for n, dtype in found if n in types and dtype == pl.Null}
            recast |= dict.fromkeys(self._text & types.keys(), pl.String())
            yield partial(self._block, batch.cast(recast) if recast else batch, own, start)  # type: ignore[arg-type]
            start += batch.height

    def frames(self, typed: bool = False) -> Iterator[pl.DataFrame]:
        return self._batches(self.files[0].names)

    def _block(self, batch: pl.DataFrame, own: Mapping[str, str], start: int) -> Block:
        block, zones = block_of(batch, own, start, self.large), self.files[0].zones
        for name, column in block.columns.items():
            if isinstance(column, Labels) and batch[own[name]].dtype in (pl.String, pl.Categorical):
                block.columns[name] = tidied(column)
        block.zones = {name: zones.get(own[name], zone) for name, zone in block.zones.items()}
        return block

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
            if _family(dtype) != _family(types[0][1]) and name not in self._text:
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


def _record_batches(reader: Any) -> Iterator[Any]:
    is_file = hasattr(reader, "get_batch")
    return map(reader.get_batch, range(reader.num_record_batches)) if is_file else iter(reader)


def _typed_partitions(
    rows: Sequence[Mapping[str, str | None]], text: Sequence[str]
) -> list[dict[str, pl.Series]]:
    """Each file's partitions, as numbers or dates if that keeps the spelling of all of them."""
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        written = pl.Series([row.get(name) for row in rows], dtype=pl.String)
        dates = written.str.to_date("%F", strict=False)
        tries = [written.cast(kind, strict=False) for kind in (pl.Int64, pl.Float64)] + [dates]
        fitting = (
            t for t in tries if t.count() == written.count() and t.n_unique() == written.n_unique()
        )
        columns[name] = written if name in text else next(fitting, written)
    return [{name: columns[name][at : at + 1] for name in row} for at, row in enumerate(rows)]
