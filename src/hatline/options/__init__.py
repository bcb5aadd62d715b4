"""The options of a fit."""

from hatline.options.checking import (
    DECLARED,
    checked,
    described_options,
    file_options,
    refuse_all_but,
)
from hatline.options.declared import FileOptions, Options
from hatline.options.kinds import FRACTION, NAMES, TEXT, TRUTH, Kind, is_number, one_of, require

__all__ = [
    "DECLARED",
    "FRACTION",
    "NAMES",
    "TEXT",
    "TRUTH",
    "FileOptions",
    "Kind",
    "Options",
    "checked",
    "described_options",
    "file_options",
    "is_number",
    "one_of",
    "refuse_all_but",
    "require",
]
