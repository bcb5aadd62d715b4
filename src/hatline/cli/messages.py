"""What goes to standard error."""

import sys

from hatline.errors import printable


def say(kind: str, message: str) -> None:
    print(f"{kind}:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
