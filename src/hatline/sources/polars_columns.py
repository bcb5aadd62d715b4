"""Polars series as columns, and the care that running Polars needs."""

import os
from zoneinfo import ZoneInfo

import polars as pl

from hatline.errors import HatlineError, printable, quoted
from hatline.sources.columns import Labels, Typed, from_array, numbers

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)

_first_user: int | None = None  # the process in which Polars started its threads


def from_polars(series: pl.Series, name: str) -> Typed:
    """Starts none of Polars' threads, so a caller's frame can be fitted before and after a fork."""
    dtype = series.dtype
    if dtype.is_float() or (dtype.is_integer() and _is_plain(series)):
        return Typed(numbers(series.to_numpy()))
    if isinstance(dtype, pl.Datetime):
        zone = ZoneInfo(dtype.time_zone) if dtype.time_zone else None
        return from_array(series.to_numpy())._replace(zone=zone)
    if dtype == pl.Object:
        raise HatlineError(f"Column {quoted(name)} holds Python objects. Give it a type.")
    from hatline.sources.arrow_columns import from_arrow

    if dtype in (pl.Int128, pl.UInt128):  # Arrow has no such type
        series = series.cast(pl.Decimal(38, 0))
    return from_arrow(series.to_arrow(compat_level=pl.CompatLevel.newest()), name)


def text_labels(series: pl.Series) -> Labels:
    """For text that Polars has just read, and whose threads are running anyway."""
    series = series.cast(pl.Categorical(pl.Categories.random()))  # freed with the series
    levels = series.dtype.categories.to_series().to_list()  # type: ignore[attr-defined]
    codes = series.to_physical()
    codes = codes.cast(pl.Int32).fill_null(-1) if codes.has_nulls() else codes
    return Labels(codes.to_numpy().view("int32"), levels)


def claim_polars() -> None:
    """Refuse in a forked child, where Polars would wait for ever on its parent's threads."""
    global _first_user
    _first_user = _first_user or os.getpid()
    if _first_user != os.getpid():
        raise HatlineError(
            "This process was forked from one that has read data with Polars, which would hang "
            'here. Start the workers with multiprocessing.get_context("spawn").'
        )


def first_line(error: BaseException) -> str:
    return printable(str(error).strip().partition("\n")[0].rstrip("."))


def _is_plain(whole: pl.Series) -> bool:
    """Whether NumPy can hold these integers exactly: with gaps, they become floats."""
    return whole.dtype not in (pl.Int128, pl.UInt128) and not whole.has_nulls()
