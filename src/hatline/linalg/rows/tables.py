"""The table that tells a kernel where the columns are, and the checksums that it leaves there.

To read a block once more for its checksum would add half to the time of a narrow fit. So the
kernels take it as they read, and only a column that none of them has read whole is read again.
"""

import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from hatline.linalg import kernels
from hatline.linalg.double import Double, Floats, Integers, Numbers, rounded

T = TypeVar("T")

MOST_PACKED = 1024  # columns, past which a chunk of packed rows no longer stays in cache
HASHES, COPIED_CELLS = 512, 2**16  # both stay in cache
_NOWHERE = 0, 0, 0


class _Watched(threading.local):
    """The arrays that this thread wants checksums of."""

    def __init__(self) -> None:
        self.start = 0  # the number of their first row
        self.lines: dict[int, list[Integers]] = {}  # by an array's id, its lines in each table


_watched = _Watched()


def table_of(pieces: Sequence[Numbers]) -> Integers:
    from hatline.linalg.kernels.tables import lines_for

    outlines, spans, at = [], [], 0
    for piece in pieces:
        high, low = rounded(piece), _place(piece.low) if isinstance(piece, Double) else _NOWHERE
        width = 1 if high.ndim == 1 else high.shape[1]
        outlines.append((width, len(high), high.itemsize, *_place(high), *low))
        spans.append((id(high), slice(at, at := at + width)))
    table, lines = lines_for(np.array(outlines, np.int64), _watched.start), _watched.lines
    for key, span in spans:
        if key in lines:
            lines[key].append(table[span])
    return table


def with_checksum(work: Callable[[], T], arrays: Sequence[Any], start: int) -> tuple[T, int]:
    """The result of the work, and a checksum of the arrays, whose rows are numbered from `start`.

    Added over the blocks of a table, it depends on every bit and on its place. Where the arrays
    pass `adds_up`, it does not depend on where the blocks were cut.
    """
    outer, lines = (_watched.start, _watched.lines), {id(each): list[Any]() for each in arrays}
    _watched.start, _watched.lines = start, lines
    try:
        result = work()
        checksums = [_checksum(array, start, lines[id(array)]) for array in arrays]
    finally:
        _watched.start, _watched.lines = outer
    return result, sum(each * (2 * j + 1) for j, each in enumerate(checksums)) % 2**64


def adds_up(array: Any) -> bool:
    is_packed = array.ndim == 1 or array.shape[1] < MOST_PACKED
    return bool(is_packed and array.dtype in (np.float64, np.float32) and kernels.usable())


def _checksum(array: Any, start: int, candidates: Sequence[Integers]) -> int:
    if not array.size:
        return 0
    if not adds_up(array):
        bits = _in_memory_order(array) if kernels.usable() else array.tobytes("A")
        return zlib.crc32(bits, start % 2**32)
    from hatline.linalg.kernels.checksums import checksum_in, read_through

    for lines in candidates:
        if lines[0, kernels.ROWS_READ] == len(array):
            return checksum_in(lines)
    read_through(lines := table_of([array]), len(array))
    return checksum_in(lines)


def _in_memory_order(array: Any) -> bytes:
    """Hashes of the bits of an array that is not packed."""
    from hatline.linalg.kernels.checksums import stir_in

    hashes = np.zeros(HASHES, np.uint64)
    array = array.T if abs(array.strides[0]) < abs(array.strides[-1]) else array
    step = len(array) if array.flags.c_contiguous else COPIED_CELLS * len(array) // array.size + 1
    for start in range(0, len(array), step):
        words = np.ascontiguousarray(array[start : start + step]).ravel().view(f"u{array.itemsize}")
        words.flags.writeable = False  # so that one compiled kernel serves
        stir_in(hashes, words)
    return hashes.tobytes()


def _place(array: Floats) -> tuple[int, int, int]:
    """Its address, and the strides between its rows and between its columns."""
    return array.ctypes.data, array.strides[0], array.strides[-1]
