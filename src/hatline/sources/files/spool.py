"""Blocks kept from one pass for the next, so that text is parsed once."""

import mmap
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from hatline.sources.source import Block

Reader = Callable[[], Block]

_ALIGNMENT = 64  # bytes, as vector instructions like
_SPARE_DISK = 1 << 30  # what is left free for others


class Spool:
    """A small table's blocks stay in memory. A large one's go to a file that has no name, which
    the system removes however the process ends. If the disk fills, passes parse the text again.
    """

    def __init__(self) -> None:
        self.readers: list[Reader] | None = None  # once a whole pass has been kept
        self.has_passed = False
        self.has_room = True

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, ()

    def keeping(
        self, readers: Iterator[Reader], is_wanted: bool, on_disk: bool
    ) -> Iterator[Reader]:
        kept: list[Reader] = []
        file = None
        for read in readers:
            yield read
            try:
                if on_disk and is_wanted and self.has_room:
                    file = file or _NamelessFile()
                    read = file.store(read())
            except OSError:
                self.has_room, file, kept = False, None, []
            kept += [read] * (is_wanted and self.has_room)
        self.readers, self.has_passed = kept or None, True


class _NamelessFile:
    def __init__(self) -> None:
        self.file: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.end = 0

    def store(self, block: Block) -> Reader:
        """Writes the block so that its arrays can be mapped back without a copy."""
        if shutil.disk_usage(tempfile.gettempdir()).free < _SPARE_DISK:
            raise OSError("the disk is nearly full")
        buffers: list[pickle.PickleBuffer] = []
        frame = pickle.dumps(block, protocol=5, buffer_callback=buffers.append)
        start = self.end + -self.end % mmap.ALLOCATIONGRANULARITY
        self.end, places = start, []
        for data in (memoryview(frame), *(buffer.raw() for buffer in buffers)):
            self.end = self.file.seek(self.end + -self.end % _ALIGNMENT) + len(data)
            if self.file.write(data) != len(data):
                raise OSError("the disk is full")
            places.append(slice(self.end - len(data) - start, self.end - start))
        return partial(self._load, start, max(p.stop for p in places if p.stop > p.start), places)

    def _load(self, start: int, size: int, places: list[slice]) -> Block:
        view = memoryview(
            mmap.mmap(self.file.fileno(), size, access=mmap.ACCESS_COPY, offset=start)
        )
        block: Block = pickle.loads(view[places[0]], buffers=[view[at] for at in places[1:]])
        return block
