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
from hatline.linalg.hashing import checksum_of
from hatline.linalg.kernels import (
    ADDRESS,
    ADJACENT,
    CHECKSUM,
    ITEM_SIZE,
    LOW_ADDRESS,
    ROWS,
    ROWS_READ,
    TABLE_WIDTH,
)

T = TypeVar("T")

MOST_PACKED = 1024  # columns, past which a chunk of packed rows no longer stays in cache


class _Watched(threading.local):
    """For each array that this thread wants a checksum of, by its id: its lines in each table."""

    def __init__(self) -> None:
        self.lines: dict[int, list[Integers]] = {}


_watched = _Watched()


def table_of(pieces: Sequence[Numbers]) -> Integers:
    widths = [1 if piece.ndim == 1 else piece.shape[1] for piece in pieces]
    table, at = np.zeros((sum(widths), TABLE_WIDTH), np.int64), 0
    for piece, width in zip(pieces, widths, strict=True):
        lines, high = table[at : at + width], rounded(piece)
        at += width
        _locate(high, lines, ADDRESS)
        lines[:, ITEM_SIZE], lines[:, ROWS] = high.itemsize, len(high)
        if (
            width > 1
            and high.strides[1] == high.itemsize
            and high.strides[0] >= width * high.itemsize
        ):
            lines[:, ADJACENT] = range(width, 0, -1)
        if isinstance(piece, Double):
            _locate(piece.low, lines, LOW_ADDRESS)
        if id(high) in _watched.lines:
            _watched.lines[id(high)].append(lines)
    return table


def with_checksums(work: Callable[[], T], arrays: Sequence[Any]) -> tuple[T, list[bytes]]:
    """The result of the work, and a checksum of each array's bits in their order."""
    if not kernels.usable():
        return work(), [zlib.crc32(each.tobytes("A")).to_bytes(4) for each in arrays]
    outer, own = _watched.lines, {id(array): list[Integers]() for array in arrays}
    _watched.lines = own
    try:
        result = work()
    finally:
        _watched.lines = outer
    return result, [_checksum(array, own[id(array)]) for array in arrays]


def _checksum(array: Floats, candidates: Sequence[Integers]) -> bytes:
    if not array.size:
        return b""
    if array.dtype.kind != "f" or (array.ndim == 2 and array.shape[1] >= MOST_PACKED):
        return checksum_of(array)
    whole = next((lines for lines in candidates if lines[0, ROWS_READ] == len(array)), None)
    if whole is None:
        from hatline.linalg.kernels.checksums import read_through

        read_through(whole := table_of([array]), len(array))
    sums: Integers = whole[:, CHECKSUM:].sum(axis=1)
    return sums.tobytes()


def _locate(array: Floats, lines: Integers, place: int) -> None:
    """Each column's address, and after it the stride."""
    lines[:, place] = array.ctypes.data + np.arange(len(lines)) * array.strides[-1]
    lines[:, place + 1] = array.strides[0]
