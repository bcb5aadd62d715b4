"""A file's bytes: readable again and again, and the same each time."""

import os
import sys
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from hatline.errors import HatlineError, printable, quoted
from hatline.sources.files.paths import format_of
from hatline.writing import protect

_GZIP, _ZIP = b"\x1f\x8b", b"PK\3\4"
_DESCRIPTORS = "/proc/self/fd"
_USUAL_COMPRESSION = 3


class StoredFile:
    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == "-" else printable(path)
        self.member: str | None = None  # the one file inside a zip
        with self._refusing_faults():
            self.is_spooled = path == "-" or not os.path.isfile(path)
            self.path = self._spooled(path) if self.is_spooled else os.path.abspath(path)
            self._stamp = self._current_stamp()
            protect(self, self.name, 0 if path == "-" else path)
            with open(self.path, "rb", buffering=0) as stream:
                start = stream.read(16)
            if start.startswith(_ZIP) and not path.lower().endswith(".xlsx"):
                self.member = self._only_member()
        self.compressed = start.startswith(_GZIP) or bool(self.member)
        if self.compressed:
            with self.open() as unpacked:
                start = unpacked.read(16)
        if not start:
            raise HatlineError(f"{self.name} is empty.")
        self.format = format_of(self.member or path, start, self.name)
        self.size = self._stamp[0] * (_USUAL_COMPRESSION if self.compressed else 1)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed. Fails if they change before or while they are read."""
        self.check_unchanged()
        try:
            with self._refusing_faults(), open(self.path, "rb") as stream:
                if self.member:
                    with _archive(stream) as archive:
                        yield archive.open(self.member)
                elif self.compressed:
                    from gzip import GzipFile

                    yield cast(IO[bytes], GzipFile(fileobj=stream))
                else:
                    yield stream
        except Exception:
            self.check_unchanged()
            raise
        self.check_unchanged()

    def check_unchanged(self) -> None:
        try:
            if self._current_stamp() == self._stamp:
                return
        except OSError:
            pass
        raise HatlineError(
            f"{self.name} has changed or gone since it was first read. Fit the model again."
        )

    def _only_member(self) -> str | None:
        """None for a workbook, which is a zip too."""
        with _archive(self.path) as archive:
            names = archive.namelist()
        if {"[Content_Types].xml", "mimetype"}.intersection(names):
            return None
        # macOS adds hidden files of its own.
        names = [name for name in names if name.rpartition("/")[2][:1] not in ("", ".")]
        if len(names) != 1:
            raise HatlineError(
                f"{self.name} holds {len(names)} files ({quoted(', '.join(names))}), and only a "
                "zip of one is read. Unpack it, and name those to read."
            )
        return str(names[0])

    def _spooled(self, path: str) -> str:
        import shutil
        import tempfile

        # A file without a name vanishes even if the process is killed, but only Linux reopens one.
        nameless = os.path.isdir(_DESCRIPTORS)
        descriptor, spool_path = tempfile.mkstemp(prefix="hatline-")
        weakref.finalize(self, _discard, descriptor, None if nameless else spool_path, os.getpid())
        if nameless:
            os.remove(spool_path)
        with open(descriptor, "wb", closefd=False) as spool:
            if path == "-":
                shutil.copyfileobj(sys.stdin.buffer, spool)
            else:
                with open(path, "rb") as pipe:
                    shutil.copyfileobj(pipe, spool)
        return f"{_DESCRIPTORS}/{descriptor}" if nameless else spool_path

    def _current_stamp(self) -> tuple[int, int, int]:
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns, status.st_ino

    @contextmanager
    def _refusing_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error) as error:
            if reason := getattr(error, "strerror", None):
                raise HatlineError(f"{self.name} cannot be read: {reason}.") from None
            raise damaged(self.name, str(error)) from None


def damaged(name: str, reason: str) -> HatlineError:
    return HatlineError(
        f"{name} is damaged or cut short ({printable(reason)}). Copy or export it again."
    )


@contextmanager
def _archive(file: str | IO[bytes]) -> Iterator[Any]:
    import zipfile

    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, RuntimeError) as error:  # the latter for a password or a method
        raise OSError(str(error)) from None


def _discard(descriptor: int, path: str | None, owner: int) -> None:
    os.close(descriptor)
    if path and os.getpid() == owner:
        os.remove(path)
