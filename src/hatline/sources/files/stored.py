"""A file's bytes: readable again and again, and the same each time."""

import os
import sys
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from hatline.errors import HatlineError, printable
from hatline.sources.files.paths import FORMATS, suffix
from hatline.writing import protect

_SIGNATURES = {b"PAR1\x15": "Parquet", b"ARROW1\0": "Arrow", b"PK\3\4": "Excel"}
_GZIP = b"\x1f\x8b"
_DESCRIPTORS = "/proc/self/fd"


class StoredFile:
    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == "-" else printable(path)
        with self._refusing_faults():
            self.is_spooled = path == "-" or not os.path.isfile(path)
            self._path = self._spooled(path) if self.is_spooled else os.path.abspath(path)
            self._stamp = self._current_stamp()
            protect(self, self.name, 0 if path == "-" else path)
            with open(self._path, "rb") as stream:
                start = stream.read(8)
        if not start:
            raise HatlineError(f"{self.name} is empty.")
        self.compressed = start.startswith(_GZIP)
        signed = (
            format for signature, format in _SIGNATURES.items() if start.startswith(signature)
        )
        self.format = next(signed, FORMATS.get(suffix(path), "text"))
        self.size = self._stamp[0]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed. Fails if they change before or while they are read."""
        self._check_unchanged()
        try:
            with self._refusing_faults(), open(self._path, "rb") as stream:
                if self.compressed:
                    from gzip import GzipFile

                    yield cast(IO[bytes], GzipFile(fileobj=stream))
                else:
                    yield stream
        except Exception:
            self._check_unchanged()
            raise
        self._check_unchanged()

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

    def _current_stamp(self) -> tuple[int, int]:
        status = os.stat(self._path)
        return status.st_size, status.st_mtime_ns

    def _check_unchanged(self) -> None:
        if not os.path.exists(self._path) or self._current_stamp() != self._stamp:
            raise HatlineError(
                f"{self.name} has changed or gone since it was first read. Fit the model again."
            )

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


def _discard(descriptor: int, path: str | None, owner: int) -> None:
    os.close(descriptor)
    if path and os.getpid() == owner:
        os.remove(path)
