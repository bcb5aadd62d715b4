"""Polars series as columns. Arrow tables and files are read through Polars, so they end here."""

from typing import Any

import numpy as np
import polars as pl

from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Double
from hatline.sources.columns import (
    TRUTH_LEVELS,
    Column,
    Labels,
    days,
    from_reals,
    number_label,
    numbers,
)


def from_polars(series: pl.Series, name: str) -> tuple[Column, bool]:
    """The series as a column, and whether it holds dates."""
    dtype = series.dtype
    if dtype.is_integer() and series.has_nulls() and dtype in (pl.Int64, pl.UInt64):
        exact = numbers(series.fill_null(0).to_numpy(writable=False))
        absent = np.where(series.is_null().to_numpy(), np.nan, 0.0)
        return (
            Double(exact.high + absent, exact.low) if isinstance(exact, Double) else exact + absent
        ), False
    if dtype in (pl.Null, pl.Int128, pl.UInt128) or dtype.is_decimal():
        floats = series.cast(pl.Float64)
        rounds = (floats.abs() >= 2.0**53).any()
        return from_reals(series.to_list()) if rounds else floats.to_numpy(), False
    if dtype.is_numeric():
        return numbers(series.to_numpy()), False
    if dtype.is_temporal():
        ticks = series.cast(pl.Duration("ns")) if dtype == pl.Time else series
        return days(ticks.to_numpy()), dtype in (pl.Date, pl.Datetime)
    if dtype == pl.Boolean:
        return Labels(_codes(series), TRUTH_LEVELS), False
    if isinstance(dtype, pl.Enum):
        levels = dtype.categories.to_list()
        return Labels(_codes(series), levels, range(len(levels))), False
    if dtype in (pl.String, pl.Categorical):
        return text_labels(series), False
    raise HatlineError(
        f"Column {quoted(name)} holds {dtype}, which is neither numbers, dates nor text. "
        "Convert it, or leave it out of the formula."
    )


def text_labels(series: pl.Series) -> Labels:
    if series.dtype == pl.String:  # categories of its own, which are freed with the series
        series = series.cast(pl.Categorical(pl.Categories.random()))
    distinct = series.unique().drop_nulls()
    used, codes = _codes(distinct), _codes(series)
    renumbered = np.full(used.max(initial=0) + 2, -1, dtype=np.int32)
    renumbered[used] = np.arange(len(used))
    return Labels(renumbered[codes], distinct.to_list())


def _codes(series: pl.Series) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
    return series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def from_arrow(array: Any) -> pl.Series:
    """A PyArrow array as a series. Only a dictionary that is marked as ordered has an order."""
    try:
        series = pl.Series(array.cast("float64") if "decimal256" in str(array.type) else array)
    except pl.exceptions.PolarsError:
        raise HatlineError(
            f"A column holds the Arrow type {quoted(array.type)}. "
            "Cast it to numbers, dates or text, or leave it out of the formula."
        ) from None
    is_text = series.dtype == pl.Categorical
    if not hasattr(array.type, "ordered") or (is_text and not array.type.ordered):
        return series
    chunks = getattr(array, "chunks", [array])
    found = (level for chunk in chunks for level in chunk.dictionary.to_pylist())
    levels = [level for level in dict.fromkeys(found) if level is not None and level == level]
    if is_text:
        return series.cast(pl.String).cast(pl.Enum(levels))
    if not series.dtype.is_numeric():
        return series
    levels = levels if array.type.ordered else sorted(levels)
    names = [number_label(level) for level in levels]
    return series.replace_strict(levels, names, default=None, return_dtype=pl.Enum(names))
