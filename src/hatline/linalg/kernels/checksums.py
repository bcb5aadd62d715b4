"""Compiled checksums, for columns that no other kernel has read."""

from typing import Any

import numpy as np

from hatline.linalg.double import Integers
from hatline.linalg.kernels.packing import CHUNK, buffer, kernel, pack


@kernel
def read_through(table: Integers, size: int) -> None:
    """Packing leaves each column's checksum in the table."""
    shift = np.zeros(len(table) + 1)
    z, spare = buffer(len(shift), CHUNK), buffer(len(shift), CHUNK)
    for start in range(0, size, CHUNK):
        pack(table, shift, start, min(CHUNK, size - start), z, spare, False)


@kernel
def stir(hashes: Any, words: Any, multiplier: np.uint64) -> None:
    """What `linalg.hashing.stir` does, in one sweep."""
    for i in range(len(hashes)):
        product = (hashes[i] + words[i]) * multiplier
        hashes[i] = product ^ (product >> np.uint64(32))
