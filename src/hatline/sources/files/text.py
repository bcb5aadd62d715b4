"""A file as UTF-8 text with plain line ends, in pieces that end where a record ends."""

import codecs
from collections.abc import Iterator
from functools import partial
from typing import IO

from hatline.errors import HatlineError, quoted, setting
from hatline.sources.files.stored import StoredFile

LONGEST_RECORD = 32 << 20
_PIECES_A_QUOTE = 32
_END_OF_FILE = b"\x1a"  # as DOS marked it


class Text:
    def __init__(self, file: StoredFile, encoding: str | None) -> None:
        self.file, self.encoding = file, encoding or "utf-8"

    def pieces(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """The lines from `start` to `stop`, in at least one piece of about `size` bytes.

        The last piece is never tiny, so it holds the whole end of the table.
        """
        piece, longest = b"", min(_PIECES_A_QUOTE * size, LONGEST_RECORD)
        for chunk in self._lines(size, start, stop):
            # A quote left open may be a stray one, so the wait for its end is bounded.
            if b'"' in piece and piece.count(b'"') % 2 and len(piece) < longest:
                end = _end_of_quote(chunk)
                piece, chunk = piece + chunk[:end], chunk[end:]
            if 4 * min(len(piece), len(chunk)) < size:
                piece += chunk
            else:
                yield piece
                piece = chunk
        yield piece

    def decoded(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeError:
            raise self._undecodable() from None

    def _lines(self, size: int, start: int, stop: int | None) -> Iterator[bytes]:
        """Runs of whole lines."""
        line, rest = 0, bytearray()
        for chunk, is_last in self._chunks(size, start):
            begin, end = 0, len(chunk) if is_last else chunk.rfind(b"\n") + 1
            while line < start and (found := chunk.find(b"\n", begin) + 1):
                line, begin, rest = line + 1, found, bytearray()
            if end > begin or (is_last and rest):
                lines = bytes(rest) + chunk[begin:end] if line >= start else b""
                if stop is not None:
                    wanted, line = stop - line, line + lines.count(b"\n")
                    if line >= stop:
                        yield lines[: len(lines) - len(lines.split(b"\n", max(wanted, 0))[-1])]
                        return
                yield lines
                rest.clear()
            rest += chunk[end:]
            if len(rest) > LONGEST_RECORD:
                raise HatlineError(
                    f"{self.file.name} has a line of more than {LONGEST_RECORD >> 20} MB, so it "
                    "is not a table with a line for each row."
                )

    def _chunks(self, size: int, skipped: int) -> Iterator[tuple[bytes, bool]]:
        """The bytes, and whether they are the last. Polars checks UTF-8 as it parses."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        with self.file.open() as stream:
            number, is_last, held = 0, False, b""
            while not is_last:
                # A chunk that starts and ends with a line is passed on without being copied.
                chunk = stream.readline(size) if number < skipped else self._read(stream, size)
                is_last = not stream.peek(1)  # type: ignore[attr-defined]
                try:
                    if self.encoding != "utf-8":
                        chunk = decoder.decode(chunk, is_last).encode()
                except UnicodeError:
                    raise self._undecodable() from None
                if held or b"\r" in chunk:  # half of a line end waits for the other half
                    chunk = held + chunk
                    held = b"\r" * (chunk.endswith(b"\r") and not is_last)
                    chunk = chunk.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                chunk = chunk if number else chunk.removeprefix(codecs.BOM_UTF8)
                yield chunk.removesuffix(_END_OF_FILE) if is_last else chunk, is_last
                number += 1

    def _read(self, stream: IO[bytes], size: int) -> bytes:
        if not self.file.compressed and size < self.file.size:
            start = stream.tell()
            stream.seek(start + size)
            size += len(stream.readline(size))
            stream.seek(start)
        return stream.read(size)

    def _undecodable(self) -> HatlineError:
        line, decoder = 1, codecs.getincrementaldecoder(self.encoding)("replace")
        with self.file.open() as stream:
            try:
                for chunk in iter(partial(stream.read, 1 << 20), b""):
                    sound, fault, _ = decoder.decode(chunk).partition("\ufffd")
                    line += sound.count("\n")
                    if fault:
                        break
            except UnicodeError:
                line = 1
        return HatlineError(
            f"{self.file.name}, line {line}: this is not text in the encoding "
            f"{quoted(self.encoding)}. Give the file's own, such as "
            f"{setting('encoding', 'cp1252')} or {setting('encoding', 'utf-16')}."
        )


def _end_of_quote(lines: bytes) -> int:
    """The end of the first line that leaves no quote open, given that one is open before them."""
    end = quotes = 0
    while not quotes % 2 and (found := lines.find(b'"', end)) >= 0:
        start, end = end, lines.find(b"\n", found) + 1 or len(lines)
        quotes += lines.count(b'"', start, end)
    return end if quotes % 2 else len(lines)
