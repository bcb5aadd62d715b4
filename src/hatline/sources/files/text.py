"""A file as text, in pieces that end where a record ends."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from hatline.errors import HatlineError, quoted
from hatline.sources.files.stored import StoredFile

_LONGEST_CELL = 1 << 24
_USUAL_COMPRESSION = 3


class Text:
    def __init__(self, file: StoredFile, encoding: str | None) -> None:
        self.file, self.encoding, self.title = file, encoding or "utf-8", file.name
        self.size = file.size * (_USUAL_COMPRESSION if file.compressed else 1)

    def place(self, line: int) -> str:
        return f"{self.title}, line {line}"

    def notes(self) -> list[str]:
        return []

    def pieces(self, size: int, skip: int = 0) -> Iterator[str]:
        """The text after `skip` lines, about `size` characters at a time, with plain line ends."""
        try:
            with self.open() as stream:
                for _ in range(skip):
                    stream.readline()
                while piece := stream.read(size):
                    yield _to_end_of_record(piece + stream.readline(), stream)
        except UnicodeError:
            raise self.undecodable() from None

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        with self.file.open() as data, io.TextIOWrapper(data, self.encoding, errors) as stream:
            yield stream

    def undecodable(self) -> HatlineError:
        try:
            with self.open(errors="replace") as stream:
                line = next((n for n, text in enumerate(stream, 1) if "\ufffd" in text), 1)
        except UnicodeError:
            line = 1
        return HatlineError(
            f"{self.place(line)}: this is not text in the encoding {quoted(self.encoding)}. Give "
            'the file\'s own, such as encoding="cp1252" or encoding="utf-16", or save it as UTF-8.'
        )


def _to_end_of_record(piece: str, stream: TextIO) -> str:
    """Reads on while a quote is open, but not for ever: it may be a stray one."""
    parts, length = [piece], 0
    quotes = piece.count('"') if '"' in piece else 0
    while quotes % 2 and length < _LONGEST_CELL and (line := stream.readline()):
        parts.append(line)
        quotes, length = quotes + line.count('"'), length + len(line)
    return "".join(parts)
