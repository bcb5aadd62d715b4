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
def stir_all(hashes: Any, words: Any, multiplier: np.uint64) -> None:
    """Stir in a long run of words, as many at a time as there are hashes."""
    for start in range(0, len(words), len(hashes)):
        part = words[start : start + len(hashes)]
        stir(hashes[: len(part)], part, multiplier)


@kernel
def stir(hashes: Any, words: Any, multiplier: np.uint64) -> None:
    """What `linalg.hashing.stir` does, in one sweep."""
    for i in range(len(hashes)):
        product = (hashes[i] + words[i]) * multiplier
        hashes[i] = product ^ (product >> np.uint64(32))
