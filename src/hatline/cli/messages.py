"""What goes to standard error."""

import re
import sys

from hatline.errors import printable
from hatline.options import DECLARED

_QUOTED = r'"[^"]*"'
_NAMES = "|".join(option.name for option in DECLARED)
_VALUE = rf"\[({_QUOTED})\]|({_QUOTED}|\d+(?:\.\d+)?(?:e[-+]\d+)?|True)"
# Quoted text is matched first, so that users' own text is passed over.
_KEYWORD = re.compile(rf"{_QUOTED}|(?<!\S)({_NAMES})=(?:{_VALUE})")


def say(kind: str, message: str) -> None:
    message = _KEYWORD.sub(_as_flag, message)
    print(f"{kind}:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def _as_flag(match: re.Match[str]) -> str:
    """date_format="%d/%m/%Y" as it is typed here: --date-format "%d/%m/%Y"."""
    name, value = match[1], match[2] or match[3]
    return f"--{name.replace('_', '-')} {value}".removesuffix(" True") if name else match[0]
