"""What goes to standard error."""

import shlex
import sys

from hatline.errors import printable

_EXPANDED = set('"$`\\!')  # what a shell still reads between double quotes


def say(kind: str, message: str) -> None:
    print(f"{kind}:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def as_flag(name: str, value: object) -> str:
    """An option as it is typed in a terminal: --date-format "%d/%m/%Y"."""
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag[2:]}" if value is False else flag
    values = value if isinstance(value, list) else [value]
    if all(isinstance(each, str) for each in values):
        return " ".join(_with_text(flag, str(each)) for each in values)
    return f"{flag} {','.join(f'{each:g}' for each in values)}"


def _with_text(flag: str, text: str) -> str:
    """Double quotes serve on Windows too. A value that looks like a flag is joined to its own."""
    joint = "=" if text.startswith("-") else " "
    if not text.isalnum():
        text = shlex.quote(text) if _EXPANDED & set(text) else f'"{text}"'
    return flag + joint + printable(text)
