"""What goes to standard error."""

import re
import shlex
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


def as_flag(name: str, value: object) -> str:
    """An option as it is typed in a terminal: --date-format %d/%m/%Y."""
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    values = value if isinstance(value, list) else [value]
    if all(isinstance(each, str) for each in values):
        return " ".join(f"--{flag} {printable(shlex.quote(str(each)))}" for each in values)
    return f"--{flag} {','.join(f'{each:g}' for each in values)}"


def _as_flag(match: re.Match[str]) -> str:
    """date_format="%d/%m/%Y" as it is typed here: --date-format "%d/%m/%Y"."""
    name, value = match[1], match[2] or match[3]
    return f"--{name.replace('_', '-')} {value}".removesuffix(" True") if name else match[0]
