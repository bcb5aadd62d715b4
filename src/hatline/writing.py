"""Files that are written whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeAlias

from hatline.errors import HatlineError, printable

Path: TypeAlias = str | os.PathLike[str]


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """Writes beside the file, and takes its place only if all went well."""
    if not isinstance(path, str | os.PathLike):
        raise HatlineError(f"Give the path of the file to write, not a {type(path).__name__}.")
    target = os.path.realpath(os.path.expanduser(path))
    draft = os.path.join(os.path.dirname(target), f".hatline-{os.urandom(6).hex()}")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device cannot be replaced
            with open(path, "wb") as stream:
                yield stream
            return
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield stream
        os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = error.strerror or error
        raise HatlineError(
            f"Cannot write {printable(os.fspath(path))}: {reason}. Choose another place."
        ) from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))
