"""The options of a fit, checked once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FileOptions:
    """How to read a file, where the file does not settle it."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    na_values: Sequence[str] | None = None
    sheet: str | int | None = None
