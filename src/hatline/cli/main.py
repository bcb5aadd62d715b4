"""Runs a command, and turns what it raises into a message and an exit status."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hatline.cli.arguments import parsed
from hatline.cli.messages import as_flag, say
from hatline.errors import HatlineError, HatlineWarning, printable, settings_spelled

REFUSED = 2
SIGNALLED = 128  # a shell's status for a process that a signal ended is this plus its number
SIGPIPE = 13  # Windows has no name for it


class _Terminated(KeyboardInterrupt):
    """Unwinds as Ctrl-C does, so that unfinished files are removed. It holds the signal."""


def run() -> int:
    """The whole process. Most of a small job is imports, which leave no garbage to collect."""
    gc.set_threshold(100_000)
    _replace_closed_streams()
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has asked to ignore one
            signal.signal(number, _terminate)
    status = main()
    if status > SIGNALLED:  # do not wait for threads
        os._exit(status)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try once more at exit, and print a traceback
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings(), settings_spelled(as_flag):
            warnings.simplefilter("always", HatlineWarning)
            warnings.showwarning = _show_warning
            try:
                command = parsed(arguments)
            except SystemExit:  # after --help or --version
                sys.stdout.flush()
                raise
            command.run(command)
            sys.stdout.flush()
    except KeyboardInterrupt as stop:
        return SIGNALLED + int(stop.args[0] if isinstance(stop, _Terminated) else signal.SIGINT)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        return SIGNALLED + SIGPIPE
    except (HatlineError, OSError, MemoryError) as error:
        with suppress(OSError):
            say("error", _reason(error))
        return REFUSED
    return 0


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer columns or levels, or a larger machine."
    if isinstance(error, OSError):  # the files that the user named have errors of their own
        what = printable(str(error.filename or "the output"))
        return f"Cannot write {what}: {error.strerror or error}. Choose another place."
    return str(error)


def _replace_closed_streams() -> None:
    """By ones that refuse to read the data or take the result, and that discard messages.

    Otherwise the next file opened would take their descriptors, and what is sent to them.
    """
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY), "r")
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _terminate(number: int, _: Any) -> None:
    signal.signal(number, signal.SIG_DFL)
    raise _Terminated(number)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say("warning", str(message))
