"""What to tell someone who gave a name that is not known.

A hint that is taken must not change the model: "lag" is near "log", but is not a slip for it.
So a name is offered only for a slip of the keys, and other programs' names are looked up.
"""

import operator
import re
from collections.abc import Iterable, Mapping
from itertools import takewhile

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_SHORT = 3  # among names this short, one changed letter often gives another name
_LONG = 7  # and among names this long, hardly ever


def slips_for(name: str, known: Iterable[str]) -> list[str]:
    """The known names that differ only in case and separators, or else by one slip."""
    typed, bare = _bare(name), {candidate: _bare(candidate) for candidate in known}
    same = [candidate for candidate, meant in bare.items() if meant == typed]
    return same or [candidate for candidate, meant in bare.items() if _is_slip(typed, meant)]


def advice_for(name: str, advice: Mapping[str, str]) -> str | None:
    """From a table whose keys are lists of names, parted by spaces."""
    found = (text for names, text in advice.items() if _bare(name) in map(_bare, names.split()))
    return next(found, None)


def _bare(name: str) -> str:
    """In lower case, without NumPy's prefix, and with no separators but a number's, as in -1.5."""
    return re.sub(r"^np\.|[\s_]|[-.](?!\d)", "", name.casefold())


def _is_slip(typed: str, meant: str) -> bool:
    """Two letters swapped, or one doubled, left out, added, or hit in place of its neighbour."""
    start = _letters_shared(typed, meant)
    end = _letters_shared(typed[start:][::-1], meant[start:][::-1])
    wrong, right = typed[start : len(typed) - end], meant[start : len(meant) - end]
    if not (wrong + right).isalpha():  # x1 is not x2
        return False
    if len(wrong) == 2 and wrong == right[::-1]:
        return len(meant) >= _SHORT
    if not start or max(len(wrong), len(right)) > 1:  # a first letter is meant: wage is not age
        return False
    if wrong and right:
        return len(meant) >= _LONG or (len(meant) > _SHORT and _are_neighbours(wrong, right))
    return len(meant) > _SHORT or (len(meant) == _SHORT and wrong == typed[start - 1])


def _letters_shared(first: str, second: str) -> int:
    """How many at their start."""
    return sum(takewhile(bool, map(operator.eq, first, second)))


def _are_neighbours(first: str, second: str) -> bool:
    """Each row of keys is set half a key further right than the one above."""
    places = [
        (row, keys.index(letter) + row / 2)
        for row, keys in enumerate(_KEYBOARD)
        for letter in (first, second)
        if letter in keys
    ]
    return len(places) == 2 and all(abs(a - b) <= 1 for a, b in zip(*places, strict=True))
