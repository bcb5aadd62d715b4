"""What a lesson's steps and buttons may set, and the figures that its text may quote.

web/lesson/settings.js carries the settings out, and web/lesson/figures.js gives the figures.
"""

import math
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from hatline.errors import quoted, suggestion
from hatline.present.explorer.examples import EXAMPLES

Settings: TypeAlias = dict[str, Any]

PARTS = (
    *("residuals", "squares", "floor", "best", "loss", "editing", "working", "surface", "descent"),
    *("plane", "fit", "curve", "held-out", "ridge", "samples", "paste", "everything", "nothing"),
)
HOMES = {"descent": "surface", "held-out": "curve", "ridge": "curve"}  # parts inside other parts
FIGURES = (
    *("x", "y", "x1", "x2", "example", "examples", "count", "w", "b", "line", "cost", "floor"),
    *("residual sum", "best w", "best b", "squared w", "squared b", "absolute w"),
    *("mean x", "mean y", "sum xy", "sum xx", "rate", "stable rate", "degree", "best degree"),
    *("ridge", "training count", "held-out count", "training error", "held-out error"),
    *("samples", "spread", "standard error"),
)


def known(word: str, words: Collection[str], kind: str) -> str:
    if word not in words:
        raise ValueError(f"there is no {kind} {quoted(word)}. {suggestion(word, words)}")
    return word


def _number(text: str, low: float, high: float, is_whole: bool = False) -> float:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        value = math.nan
    if not low <= value <= high or (is_whole and not value.is_integer()):
        kind = "whole number" if is_whole else "number"
        raise ValueError(f"{quoted(text)} is not a {kind} from {low:g} to {high:g}.")
    return value


def _words(text: str, words: Collection[str], kind: str) -> list[str]:
    return [known(word.strip(), words, kind) for word in text.split(",")]


def _parts(text: str) -> list[str]:
    parts = _words(text, PARTS, "part")
    return [*parts, *(HOMES[part] for part in parts if part in HOMES)]


def _line(text: str) -> str | list[float]:
    if text.count(",") == 1:
        return [_number(part.strip(), -1e60, 1e60) for part in text.split(",")]
    if text not in ("start", "flat", "best"):
        raise ValueError(f'the line is "start", "flat", "best" or w, b; not {quoted(text)}.')
    return text


def _rate(text: str) -> str | float:
    if text[:1].isalpha():
        return known(text, ("slow", "steady", "unstable"), "rate")
    return _number(text, 1e-200, 1e200)


_READERS: dict[str, Callable[[str], Any]] = {
    "chapter": str,
    "data": lambda text: _words(text, ["own", *EXAMPLES], "data"),
    "show": _parts,
    "loss": lambda text: known(text, ("squared", "absolute"), "loss"),
    "reveal": lambda text: known(text, ("yes", "no"), "answer"),
    "outliers": lambda text: _number(text, 0, 10, is_whole=True),
    "line": _line,
    "rate": _rate,
    "descent": lambda text: known(text, ("play",), "action"),
    "degree": lambda text: _number(text, 1, 9, is_whole=True),
    "ridge": lambda text: _number(text, 0, 100),
    "samples": lambda text: _number(text, 0, 10_000, is_whole=True),
}


def setting_in(line: str) -> tuple[str, Any]:
    """Reads "name: value". A ValueError says what is wrong."""
    name, colon, text = line.partition(":")
    if not colon:
        raise ValueError(f'write a setting as "name: value", not {quoted(line)}.')
    name = known(name.strip(), _READERS, "setting")
    return name, _READERS[name](text.strip())
