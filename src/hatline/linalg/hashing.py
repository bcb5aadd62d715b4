"""A hash for each row, from 64-bit words. NumPy and the kernel give the same bits."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hatline.linalg import kernels

Words: TypeAlias = NDArray[np.uint64]

_MULTIPLIER = np.uint64(kernels.GOLDEN % 2**64)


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
