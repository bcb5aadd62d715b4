"""The two kinds of column, numbers and labels, and the exact conversion of values to them."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from hatline.errors import BadRow, quoted
from hatline.linalg.double import Double, Integers, Numbers

TRUTH_LEVELS = ("False", "True")
_TICKS_A_NANOSECOND = {"ps": 1e3, "fs": 1e6, "as": 1e9}  # a day of these overflows NumPy's units


@dataclass(frozen=True, slots=True)
class Labels:
    """A column of categories: row i holds levels[codes[i]], or is missing if its code is -1."""

    codes: Integers
    levels: Sequence[str]  # distinct, and some may have no rows
    ranks: Sequence[float] | None = None  # what to sort the levels by, if not by their text

    def __getitem__(self, rows: Any) -> Labels:
        return Labels(self.codes[rows], self.levels, self.ranks)

    @property
    def role(self) -> Literal["category", "text"]:
        """How to read these labels from another file. Truth values have many spellings."""
        return "category" if tuple(self.levels[:3]) == TRUTH_LEVELS else "text"


class SharedLevels(list[str]):
    """Those of a whole column, so that a code means the same in every block and every pass."""


class Coded(NamedTuple):
    """A column of a result that repeats few values: values[codes]."""

    values: Any
    codes: Integers


# Numbers are float64 or float32 with NaN for missing, or Double where float64 would round them.
Column: TypeAlias = Numbers | Labels


class Typed(NamedTuple):
    """A column, and what its numbers stand for if they count days."""

    column: Column
    times: Literal["", "dates", "durations"] = ""
    zone: dt.tzinfo | None = None


def from_array(values: np.ndarray[Any, Any]) -> Typed:
    """A column from an array of numbers, truth values, dates or durations."""
    kind = values.dtype.kind
    if kind == "b":
        return Typed(Labels(values.astype(np.int8), TRUTH_LEVELS))
    if kind in "Mm":
        return Typed(days(values), "dates" if kind == "M" else "durations")
    return Typed(numbers(values))


def numbers(values: np.ndarray[Any, Any]) -> Numbers:
    """Real numbers of any dtype and shape, without loss, and if possible without a copy."""
    if values.dtype.char in "df" and values.dtype.isnative:
        return values
    high = values.astype(np.float64)
    if values.dtype.char == "g":
        with np.errstate(invalid="ignore"):
            return Double(high, np.nan_to_num((values - high).astype(np.float64)))
    if values.dtype.kind in "iu" and values.itemsize == 8 and _reaches(high, 2.0**53):
        last_bits = values % 2048
        exact: Double = Double(values - last_bits) + last_bits
        return exact
    return high


def days(times: np.ndarray[Any, Any]) -> Numbers:
    """Dates as days since 1970-01-01, or durations as days."""
    unit = np.datetime_data(times.dtype)[0]
    unit = "D" if unit in ("Y", "M", "W", "generic") else unit
    times = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False)  # single ticks, native bytes
    if unit in _TICKS_A_NANOSECOND:
        finer: Numbers = days(times.view("m8[ns]")) / _TICKS_A_NANOSECOND[unit]
        return finer
    ticks_a_day = int(np.timedelta64(1, "D") // np.timedelta64(1, unit))  # type: ignore[call-overload]
    absent = np.isnat(times)
    whole, ticks = np.divmod(np.where(absent, 0, times.view(np.int64)), ticks_a_day)
    result: Numbers = whole.astype(np.float64)
    if ticks.any():
        result = Double(ticks / ticks_a_day) + result
    result[absent] = np.nan
    return result


def from_distinct(codes: Integers, values: Sequence[Any], name: str, start: int) -> Typed:
    """A column of Python objects, given as codes into its distinct values."""
    if set(map(type, values)) == {str}:
        return Typed(Labels(codes, values))
    kinds = [_kind(value) for value in values]
    present = [kind for kind in kinds if kind != "missing"]
    usual = max(dict.fromkeys(present), key=present.count, default="numbers")
    for code, kind in enumerate(kinds):
        if kind not in (usual, "missing") or kind == "other":
            others = "neither a number, a date nor text" if kind == "other" else None
            raise BadRow(
                start + int(np.argmax(codes == code)),
                f"column {quoted(name)} holds {quoted(values[code])}, "
                + (f"which is {others}." if others else f"but its other cells are {usual}.")
                + " Correct the cell, or convert the column to one type.",
            )
    known = [None if kind == "missing" else v for v, kind in zip(values, kinds, strict=True)]
    if usual == "truth values":
        truths = np.array([-1 if value is None else int(value) for value in [*known, None]])
        return Typed(Labels(truths[codes], TRUTH_LEVELS))
    if usual == "text":
        return Typed(relabelled(codes, known))
    if usual == "dates":
        zone = next(filter(None, (getattr(moment, "tzinfo", None) for moment in known)), None)
        moments = np.array([*map(_in_utc, known), None], dtype="M8[us]")
        return Typed(days(moments)[codes], "dates", zone)
    if usual == "durations":
        return Typed(days(np.array([*known, None], dtype="m8[us]"))[codes], "durations")
    return Typed(from_reals([*known, None])[codes])


def from_reals(values: Sequence[Any]) -> Numbers:
    """Python numbers, with None for missing. Those too long for float64 keep 32 digits."""
    try:
        high = np.array(values, dtype=np.float64)
    except OverflowError:  # a decimal overflows to infinity, which is then refused with its row
        high = np.array([Decimal(v) if isinstance(v, int) else v for v in values], dtype=np.float64)
    long = np.flatnonzero(np.isfinite(high) & (np.abs(high) >= 2.0**53))
    if not len(long):
        return high
    low = np.zeros(len(high))
    low[long] = [np.asarray(values[row]).item() - int(high[row]) for row in long.tolist()]
    return Double(high, low)


def relabelled(codes: Integers, texts: Sequence[str | None]) -> Labels:
    """Labels from codes into texts that may repeat, or be None for missing."""
    levels = {text: code for code, text in enumerate(dict.fromkeys(texts).keys() - {None})}
    recoded = np.array([*(levels.get(text, -1) for text in texts), -1], dtype=np.int32)
    return Labels(recoded[codes], [str(level) for level in levels])


def as_labels(column: Column, are_dates: bool = False) -> Labels:
    """Any column as categories. Numbers keep their order."""
    if isinstance(column, Labels):
        return column
    if are_dates:
        return date_labels(column)
    # Complex numbers sort by one part and then the other, as double-doubles do.
    keys = column.high + 1j * column.low if isinstance(column, Double) else column
    distinct, codes = distinct_with_codes(keys)
    values = [int(v.real) + int(v.imag) if 2**53 <= abs(v) < np.inf else v.real for v in distinct]
    finite = np.isfinite(distinct)
    if not finite.all():
        codes = np.where(finite, np.cumsum(finite) - 1, -1)[codes]
        values = [value for value, keep in zip(values, finite, strict=True) if keep]
    return Labels(codes, [number_label(value) for value in values], values)


def date_labels(column: Numbers) -> Labels:
    """Days since 1970-01-01 as categories, in their order, with names such as 2024-03-25."""
    high, low = (column.high, column.low) if isinstance(column, Double) else (column, 0.0)
    distinct, codes = distinct_with_codes(high + 1j * low if np.any(low) else high)
    names = np.datetime_as_string(as_times(distinct), unit="auto")
    levels, firsts, merged = np.unique(names, return_index=True, return_inverse=True)
    return Labels(merged[codes], levels.tolist(), distinct.real[firsts].tolist())


def as_times(day_counts: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The inverse of `days`, to the microsecond. An imaginary part holds the further digits."""
    high, low = day_counts.real.astype(float), day_counts.imag.astype(float)
    ticks = np.round((high - np.floor(high) + low) * 86_400e6).astype("m8[us]")
    whole = np.floor(high).astype(np.int64).astype("M8[D]")
    times: np.ndarray[Any, Any] = whole + ticks if ticks.any() else whole
    return times


def distinct_with_codes(values: np.ndarray[Any, Any]) -> tuple[np.ndarray[Any, Any], Integers]:
    """np.unique with the inverse, but without sorting whole numbers of a narrow range."""
    if values.dtype.kind in "fiu" and len(values) > 1000:
        least = values.min()
        if abs(least) < 2**23 and float(values.max()) - float(least) < 4 * len(values):
            steps = values.astype(np.intp)
            if (steps == values).all():
                steps -= int(least)
                present = np.bincount(steps) > 0
                return np.flatnonzero(present) + int(least), (np.cumsum(present) - 1)[steps]
    if values.dtype.kind == "T":
        # NumPy 2.4's quicksort crashes on long sorted runs of text. This asks for a merge sort.
        distinct, _, codes = np.unique(values, return_index=True, return_inverse=True)
        return distinct, codes
    return np.unique(values, return_inverse=True)


def number_label(value: float | Decimal) -> str:
    """A number as the name of a level, the same whatever type held it."""
    return str(int(value)) if -1e21 < value < 1e21 and value == int(value) else str(value)


def _reaches(values: np.ndarray[Any, Any], size: float) -> bool:
    return values.size > 0 and bool(values.max() >= size or values.min() <= -size)


def _kind(value: object) -> str:
    if isinstance(value, str):
        return "text"
    if isinstance(value, bool | np.bool_):
        return "truth values"
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return "missing"
    if isinstance(value, dt.timedelta | np.timedelta64):
        return "durations"
    if isinstance(value, Real | Decimal):
        return "numbers" if value == value else "missing"
    return "dates" if isinstance(value, dt.date | np.datetime64) else "other"


def _in_utc(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None):
        return moment.astimezone(dt.UTC).replace(tzinfo=None)
    return moment
