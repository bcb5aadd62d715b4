"""Runs a command, and turns what it raises into a message and an exit status."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from hatline.cli.arguments import parsed
from hatline.cli.messages import as_flag, say
from hatline.errors import HatlineError, HatlineWarning, settings_spelled

INTERRUPTED = 130


def run() -> int:
    """The whole process. Most of a small job is imports, which leave no garbage to collect."""
    gc.set_threshold(100_000)
    if (status := main()) == INTERRUPTED:  # do not wait for threads; unfinished files are gone
        os._exit(status)
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings(), settings_spelled(as_flag):
            warnings.simplefilter("always", HatlineWarning)
            warnings.showwarning = _show_warning
            command = parsed(arguments)
            command.run(command)
            sys.stdout.flush()
    except HatlineError as refusal:
        say("error", str(refusal))
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say("warning", str(message))
