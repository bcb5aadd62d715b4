"""The one error and the one warning, and the phrases that their messages share."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self
from unicodedata import category

from hatline.hints import advice_for, slips_for


class HatlineError(ValueError):
    """A refusal: says what is wrong, where, and what to do about it."""


class HatlineWarning(UserWarning):
    """A result stands, but something about it needs attention."""


class BadRow(HatlineError):
    """A fault in one row. The source that the row came from puts its place before the message."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem


class Quoting(str):
    """A note that quotes values from the rows. What is saved or pickled is `without_values`."""

    without_values: str

    def __new__(cls, note: str, without_values: str) -> Self:
        self = super().__new__(cls, note)
        self.without_values = without_values
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self.without_values,)


def warn(message: str) -> None:
    """Issue a warning that points at the caller's line, not at ours."""
    import inspect

    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HatlineWarning, stacklevel=level)


def setting(name: str, value: object = None) -> str:
    """An option as the reader would type it: cov="HC3" in Python, --cov HC3 in a terminal."""
    return _spellings[-1](name, value)


@contextmanager
def settings_spelled(spelling: Callable[[str, object], str]) -> Iterator[None]:
    """For a front end other than Python. It holds on every thread."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()


def _as_keyword(name: str, value: object) -> str:
    return f"{name}={'' if value is None else _literal(value)}"


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    return quoted(value, _LONGEST_SETTING) if isinstance(value, str) else str(value)


_LONGEST_SETTING = 1000  # characters; a remedy that is cut short cannot be typed in
_spellings: list[Callable[[str, object], str]] = [_as_keyword]


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive a terminal."""
    if text.isprintable():
        return text
    # Python counts every space but the plain one as unprintable, such as the no-break space (Zs).
    return "".join(
        c if c.isprintable() or category(c) == "Zs" else c.encode("unicode_escape").decode()
        for c in text
    )


def quoted(text: object, most: int = 60) -> str:
    shown = str(text)
    return '"' + printable(shown if len(shown) <= most else shown[:most] + "…") + '"'


def as_term(name: str) -> str:
    """A column's name as a formula would have it."""
    return printable(name if name.isidentifier() else f"`{name}`")


def listed(items: Sequence[str], most: int = 8, word: str = "and") -> str:
    """The items as a phrase: a, b and c."""
    if len(items) > most:
        return f"{', '.join(items[:most])} {word} {len(items) - most:,} more"
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str], foreign: Mapping[str, str] | None = None) -> str:
    """A sentence: what serves for a `foreign` name, what a slip was for, or else the choices."""
    from difflib import get_close_matches

    names, most = list(known), 12
    if advice := advice_for(name, foreign or {}):
        return advice
    if meant := slips_for(name, names):
        return f"Did you mean {listed([quoted(each) for each in meant], word='or')}?"
    if len(names) > most:  # the nearest come first, so as not to be among those left unsaid
        names = list(dict.fromkeys(get_close_matches(name, names, most) + names))
    return f"Choose from {listed([quoted(each) for each in names], most, 'or')}."
