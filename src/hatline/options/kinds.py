"""The kinds of value that an option or an argument takes."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from hatline.errors import HatlineError, listed, quoted


@dataclass(frozen=True)
class Kind:
    """The values that an option takes."""

    description: str
    accepts: Callable[[Any], bool]
    from_text: Callable[[str], Any] = str
    repeats: bool = False  # whether its flag may be given more than once


def one_of(*choices: str) -> Kind:
    phrase = listed([quoted(choice) for choice in choices], word="or")
    return Kind(phrase, lambda value: isinstance(value, str) and value in choices)


def whole_from(least: int, most: float = math.inf) -> Kind:
    return Kind(
        f"a whole number from {least} " + ("up" if most == math.inf else f"to {most:,}"),
        lambda n: isinstance(n, Integral) and is_number(n) and least <= int(n) <= most,
        int,
    )


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_penalty(value: Any) -> bool:
    if isinstance(value, str):
        return value == "cv"
    values = list(value) if isinstance(value, list | tuple) or np.ndim(value) == 1 else [value]
    return bool(values) and all(is_number(each) and each >= 0 for each in values)


def _are_quantiles(value: Any) -> bool:
    values = list(value) if isinstance(value, list | tuple) or np.ndim(value) == 1 else [value]
    return all(map(FRACTION.accepts, values)) and 0 < len(values) == len(set(values))


def _is_encoding(name: Any) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, TypeError, ValueError):
        return False
    return True


def _is_range(value: Any) -> bool:
    lines = r"()([1-9]\d*):()(\d*)|([A-Z]{1,3})([1-9]\d*):([A-Z]{1,3})(\d*)"
    if not (match := isinstance(value, str) and re.fullmatch(lines, value.upper())):
        return False
    left, top, right, bottom = (part for part in match.groups() if part is not None)
    return int(top) <= int(bottom or top) and left.rjust(3) <= right.rjust(3)


def _matching(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value))


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


FRACTION = Kind("a number between 0 and 1", lambda value: is_number(value) and 0 < value < 1, float)
POSITIVE = Kind("a number above 0", lambda value: is_number(value) and value > 0, float)
COEFFICIENTS = Kind(
    "a number for each term",
    lambda value: hasattr(value, "__len__") or hasattr(value, "__dlpack__"),
    _numbers,
)
TEXT = Kind("text", lambda value: isinstance(value, str))
TEXTS = Kind(
    "a list of texts",
    lambda value: isinstance(value, str | list | tuple) and all(isinstance(v, str) for v in value),
    repeats=True,
)
NAMES = Kind("a column's name, or a list of names", lambda v: TEXTS.accepts(v) and len(v) > 0)
TRUTH = Kind("True or False", lambda value: isinstance(value, bool | np.bool_))
COLUMN = Kind(
    "a column's name, or an array",
    lambda value: hasattr(value, "__len__") or hasattr(value, "__dlpack__"),
)
COLUMNS = replace(COLUMN, description="one or two names of columns, or arrays", repeats=True)
COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3", "HAC", "CR2", "bootstrap")
PENALTY = Kind(
    'a number from 0 up, a list of them, or "cv"',
    _is_penalty,
    lambda text: text if text == "cv" else _numbers(text) if "," in text else float(text),
)
QUANTILES = Kind(
    "a number between 0 and 1, or a list of different ones",
    _are_quantiles,
    lambda text: _numbers(text) if "," in text else float(text),
)
WINDOW = Kind(
    'a count of rows, or "all"',
    lambda value: one_of("all").accepts(value) or whole_from(1).accepts(value),
    lambda text: text if text == "all" else int(text),
)
FOLDS = Kind(
    "a count from 2 up, or a column of labels",
    lambda value: COLUMN.accepts(value) or whole_from(2).accepts(value),
    lambda text: int(text) if text.isdecimal() else text,
)
SHEET = Kind(
    "a sheet's name, or its number counting from 1",
    lambda value: isinstance(value, str) or whole_from(1).accepts(value),
)
SEPARATOR = Kind(
    'one character, "tab", or "space" for runs of blanks',
    _matching(r"tab|space|\\t|[\x01-\t\x0b\x0c\x0e-!#-~]"),
)
RANGE = Kind('lines such as "4:18" or "4:", or cells such as "A4:E18"', _is_range)
HEADER = Kind(
    "a list of different names",
    lambda value: NAMES.accepts(value) and (isinstance(value, str) or len({*value}) == len(value)),
    repeats=True,
)
YEAR = Kind(
    "a year of four digits", lambda value: whole_from(1000).accepts(value) and value < 9900, int
)
DATE_FORMAT = Kind(
    'a pattern with a year, such as "%d/%m/%Y", or "serial"', _matching(".*%[YyFDsG+c].*|serial")
)
ENCODING = Kind('an encoding, such as "cp1252" or "utf-16"', _is_encoding)


def shown(value: Any) -> str:
    return quoted(value) if isinstance(value, str) else " ".join(repr(value).split())[:60]


def require(name: str, value: Any, kind: Kind) -> None:
    if not kind.accepts(value):
        raise HatlineError(f"{name} must be {kind.description}, not {shown(value)}.")
