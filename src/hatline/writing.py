"""Files that are written whole or not at all, and never over the data."""

import os
import re
import stat
import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeAlias

from hatline.errors import HatlineError, listed, printable

Path: TypeAlias = str | os.PathLike[str]

# What each kind of file may end in. A name without a suffix gets the first.
SUFFIXES = {
    "model": (".json",),
    "report": (".html", ".htm", ".xlsx"),
    "page": (".html", ".htm"),
    "lesson": (".md", ".markdown", ".txt"),
    "plot": (".png", ".svg", ".pdf", ".jpg", ".jpeg"),
}
_OWN_DESCRIPTORS = "/proc/self/fd"
_MOST_LINKS = 40  # as many as Linux follows

_inputs: dict[int, tuple[str, tuple[int, ...]]] = {}  # a name and an identity, by reader


def protect(reader: object, name: str, file: Path | int) -> None:
    """Refuse to write over this file, by any of its names, for as long as `reader` exists."""
    if identity := _identity(file):
        _inputs[id(reader)] = name, identity
        weakref.finalize(reader, _inputs.pop, id(reader), None)


def checked_suffix(path: Path, kind: str) -> str:
    """The suffix that says which format to write."""
    offered, suffix = SUFFIXES[kind], os.path.splitext(_expanded(path))[1].lower()
    if not suffix[1:2].isalpha():  # none, or part of a number, as in "lasso-0.5"
        return offered[0]
    if suffix not in offered:
        raise HatlineError(
            f"Cannot write {printable(os.fspath(path))}: a {kind} is not written as "
            f"{printable(suffix)}. End the name in {listed(offered, word='or')}."
        )
    return suffix


def check_outputs(paths: Iterable[Path]) -> None:
    """Refuse files that would take the place of an input, or of each other."""
    taken = {identity: name for name, identity in list(_inputs.values())}
    places: set[object] = set()
    for path in map(_expanded, paths):
        identity, shown = _identity(path), printable(path)
        if identity in taken:
            raise HatlineError(
                f"{taken[identity]} is an input, and would be overwritten. "
                f"Give the output a name other than {shown}."
            )
        if not _is_stream(path):
            if (place := identity or os.path.realpath(path)) in places:
                raise HatlineError(f"{shown} would be written twice. Give each file its own name.")
            places.add(place)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A regular file is replaced only if all went well. A pipe or device is written through."""
    name = _expanded(path)
    try:
        check_outputs([name])
        with _through(name) if _is_stream(name) else _replacing(name) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HatlineError(
            f"Cannot write {printable(os.fspath(path))}: {error.strerror or error}. "
            "Choose another place."
        ) from None


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))


def _expanded(path: Path) -> str:
    if not isinstance(path, str | os.PathLike):
        raise HatlineError(f"Give the path of the file to write, not a {type(path).__name__}.")
    if "\0" in (name := os.path.expanduser(os.fsdecode(path))) or not name:
        raise HatlineError(f'"{printable(name)}" cannot be the name of a file. Give another.')
    return name


def _identity(file: Path | int) -> tuple[int, ...] | None:
    """Of a regular file. Its size and time tell it from a later one that reuses its inode."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(file)).st_mode):
            return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _is_stream(path: str) -> bool:
    return _descriptor(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def _descriptor(path: str) -> int | None:
    """The open descriptor that the path stands for, as /dev/stdout and /dev/fd/3 do.

    To open such a path anew would empty a file that the shell opened for appending.
    """
    if identity := _identity(path):
        for standard in (1, 2):
            if _identity(standard) == identity:
                return standard
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and re.fullmatch(
            rf"/dev/fd|/proc/{os.getpid()}(/task/\d+)?/fd", os.path.realpath(folder)
        ):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _through(path: str) -> IO[bytes]:
    if sys.stdout:
        sys.stdout.flush()  # what was printed before comes first
    descriptor = _descriptor(path)
    return open(path if descriptor is None else os.dup(descriptor), "wb")


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """Where it can, the draft has no name until it is whole, so even a kill leaves nothing."""
    target = os.path.realpath(path)
    folder, exists = os.path.dirname(target), os.path.exists(target)
    if exists and not os.access(target, os.W_OK):  # to replace it would need no such permission
        raise PermissionError("it is read-only")
    draft, nameless = os.path.join(folder, f".hatline-{os.urandom(6).hex()}"), _nameless(folder)
    try:
        with open(draft, "xb") if nameless is None else open(nameless, "wb") as stream:
            if exists:
                os.chmod(nameless or draft, stat.S_IMODE(os.stat(target).st_mode))
            yield stream
            if nameless is not None:
                stream.flush()
                # Only with a descriptor for a folder does Python follow the link, as it must here.
                os.link(f"{_OWN_DESCRIPTORS}/{nameless}", draft, src_dir_fd=nameless)
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)


def _nameless(folder: str) -> int | None:
    """A new file in the folder, if the system can name it later. Linux mostly can."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OWN_DESCRIPTORS):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
