"""Compiled checksums, for columns that no other kernel has read."""

from typing import Any

import numpy as np

from hatline.linalg.double import Integers
from hatline.linalg.kernels import CHECKSUM, GOLDEN, TABLE_WIDTH
from hatline.linalg.kernels.packing import CHUNK, brief, buffer, kernel, pack


@kernel
def read_through(table: Integers, size: int) -> None:
    """Packing leaves each column's checksum in the table."""
    shift = np.zeros(len(table) + 1)
    z, spare = buffer(len(shift), CHUNK), buffer(len(shift), CHUNK)
    for start in range(0, size, CHUNK):
        pack(table, shift, start, min(CHUNK, size - start), z, spare, False)


@brief
def checksum_in(table: Integers) -> int:
    """Each column's is multiplied by an odd number of its own, so that no two can trade places."""
    total, key = 0, GOLDEN
    for j in range(len(table)):
        for place in range(CHECKSUM, TABLE_WIDTH):
            total += table[j, place] * key
        key *= GOLDEN
    return total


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
