"""The mixing of bits that NumPy and the kernels share, so that both give the same hashes."""

from typing import Any

import numpy as np

from hatline.linalg.kernels import GOLDEN

MULTIPLIER, HALF = np.uint64(GOLDEN % 2**64), np.uint64(32)


def stirred(words: Any) -> Any:
    """A product carries low bits up, and a shift carries high ones down. It can be undone, so
    different words stay different; and 0 stays 0. For an array of words, or compiled for one.
    """
    product = words * MULTIPLIER
    return product ^ (product >> HALF)
