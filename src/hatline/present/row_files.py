"""A table's own columns with predictions beside them, written as they stream."""

import gzip
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl

from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Floats
from hatline.present.markup import FORMULA_START, NUMBER, spreadsheet_text
from hatline.sources.polars_columns import first_line
from hatline.writing import whole_file

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}
_COLUMNAR = {".parquet": "sink_parquet", ".arrow": "sink_ipc", ".feather": "sink_ipc"}


def beside(
    frames: Iterable[pl.DataFrame], blocks: Iterator[Floats], names: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """The two streams have the same rows, though they may be cut differently."""
    held = np.empty((0, len(names)))
    for frame in frames:
        while len(held) < frame.height:
            held = np.vstack([held, next(blocks).reshape(-1, len(names))])
        for name, values in zip(names, held[: frame.height].T, strict=True):
            while name in frame.columns:
                name += "_"
            frame = frame.with_columns(pl.Series(name, values, nan_to_null=True))
        held = held[frame.height :]
        yield frame
    for _ in blocks:  # to its end, where it warns
        pass


def write_rows(frames: Iterable[pl.DataFrame], path: str | None) -> None:
    """In the format of the path's suffix, or as CSV to standard output."""
    if path is None or path == "-":
        _delimited(frames, sys.stdout.buffer, ",")
        return
    suffix, zipped = (
        os.path.splitext(path.lower().removesuffix(".gz"))[1],
        path.lower().endswith(".gz"),
    )
    if suffix not in _SEPARATORS and (suffix not in (*_COLUMNAR, ".xlsx") or zipped):
        raise HatlineError(
            f"Cannot write {quoted(path)}. End its name in .csv, .tsv, .csv.gz, .xlsx, "
            ".parquet or .arrow."
        )
    with whole_file(path) as stream:
        if suffix in _COLUMNAR:
            _columnar(frames, stream, _COLUMNAR[suffix])
        elif suffix == ".xlsx":
            _workbook(iter(frames), stream)
        elif zipped:
            with gzip.GzipFile("", "wb", 4, stream) as packed:
                _delimited(frames, packed, _SEPARATORS[suffix])
        else:
            _delimited(frames, stream, _SEPARATORS[suffix])


def _delimited(frames: Iterable[pl.DataFrame], stream: Any, separator: str) -> None:
    for number, frame in enumerate(frames):
        safe = pl.DataFrame([_as_cells(column) for column in frame])
        stream.write(safe.write_csv(separator=separator, include_header=not number).encode())


def _as_cells(column: pl.Series) -> pl.Series:
    _refuse_unwritable(column, "CSV", pl.Duration)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
        if (risky := column.str.contains(FORMULA_START)).any():
            column = (
                ("'" + column)
                .zip_with(risky & ~column.str.contains(NUMBER), column)
                .alias(column.name)
            )
    return column.alias(spreadsheet_text(column.name))


def _workbook(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
    from hatline.present.spreadsheet import workbook

    first = next(frames)
    for column in first:
        _refuse_unwritable(column, "a sheet")
    rows = (row for frame in chain([first], frames) for row in _as_shown(frame).iter_rows())
    with workbook(stream) as book:
        book.add_table("Predictions", first.columns, rows)


def _as_shown(frame: pl.DataFrame) -> pl.DataFrame:
    """Midnights are plain dates, and a float32 of 0.1 does not become 0.100000001."""
    times = (column for column in frame if column.dtype == pl.Datetime)
    frame = frame.with_columns(c.dt.date() for c in times if (c == c.dt.truncate("1d")).all())
    return frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))


def _refuse_unwritable(column: pl.Series, where: str, *others: Any) -> None:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, *others):
        raise HatlineError(
            f"Column {quoted(column.name)} holds {column.dtype}, which {where} cannot. "
            "Write to a .parquet file."
        )


def _columnar(frames: Iterable[pl.DataFrame], stream: IO[bytes], sink: str) -> None:
    """Polars writes these formats only from a query, so the parts wait on disk."""
    with tempfile.TemporaryDirectory(prefix="hatline-") as folder:
        parts = []
        try:
            for number, frame in enumerate(frames):
                frame.write_parquet(path := os.path.join(folder, str(number)), compression="lz4")
                parts.append(pl.scan_parquet(path, glob=False))
            getattr(pl.concat(parts, how="vertical_relaxed", parallel=False), sink)(stream)
        except pl.exceptions.ComputeError as error:  # which is how it reports a full disk
            raise OSError(first_line(error)) from None
