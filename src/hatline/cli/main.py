"""Runs a command, and turns what it raises into a message and an exit status."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from hatline.cli.arguments import parsed
from hatline.cli.messages import say
from hatline.errors import HatlineError, HatlineWarning


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", HatlineWarning)
            warnings.showwarning = _show_warning
            command = parsed(arguments)
            command.run(command)
            sys.stdout.flush()
    except HatlineError as refusal:
        say("error", str(refusal))
        return 2
    except KeyboardInterrupt:
        if arguments is None:  # do not wait for threads; unfinished files are already gone
            os._exit(130)
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say("warning", str(message))
