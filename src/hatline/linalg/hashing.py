"""A hash for each row, from 64-bit words. NumPy and the kernel give the same bits."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hatline.linalg import kernels

Words: TypeAlias = NDArray[np.uint64]

LANES, COPIED_CELLS = 512, 2**16  # both stay in cache
_MULTIPLIER = np.uint64(kernels.GOLDEN % 2**64)


def checksum_of(array: NDArray[Any]) -> bytes:
    """Of an array's bits in the order of its memory, by the kernel."""
    from hatline.linalg.kernels import checksums

    hashes, is_by_columns = (
        np.zeros(LANES, np.uint64),
        abs(array.strides[0]) < abs(array.strides[-1]),
    )
    array = array.T if is_by_columns else array
    step = len(array) if array.flags.c_contiguous else COPIED_CELLS * len(array) // array.size + 1
    for start in range(0, len(array), step):
        words = np.ascontiguousarray(array[start : start + step]).ravel().view(f"u{array.itemsize}")
        words.flags.writeable = False
        checksums.stir_all(hashes, words, _MULTIPLIER)
    return hashes.tobytes()


def stir(hashes: Words, words: Words, large: bool) -> None:
    """Add the words, carry low bits up by a product, and high bits down by a shift.

    Each step can be undone, so a change to one word always changes its hash.
    """
    if large and kernels.usable():
        from hatline.linalg.kernels import checksums

        words = np.ascontiguousarray(words).view()
        words.flags.writeable = False  # so that one compiled kernel serves
        checksums.stir(hashes, words, _MULTIPLIER)
    else:
        hashes += words
        hashes *= _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
