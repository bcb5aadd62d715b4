"""Compiled checksums, for columns that no other kernel has read."""

from typing import Any

import numpy as np

from hatline.linalg.double import Integers
from hatline.linalg.kernels import CHECKSUM, GOLDEN, TABLE_WIDTH
from hatline.linalg.kernels.hashing import MULTIPLIER, stirred
from hatline.linalg.kernels.packing import CHUNK, brief, buffer, kernel, pack, step

_stirred = step(stirred)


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
def stir_in(hashes: Any, words: Any) -> None:
    """A long run of words, as many at a time as there are hashes."""
    for start in range(0, len(words), len(hashes)):
        part = words[start : start + len(hashes)]
        for i in range(len(part)):
            hashes[i] = _stirred(hashes[i] + part[i])


@kernel
def sum_row_hashes(table: Integers, keys: Any, size: int) -> tuple[int, int]:
    """What `linalg.checksums.row_checksums` does with NumPy."""
    shift, hashes = np.zeros(len(table) + 1), np.empty(CHUNK, np.uint64)
    z, spare = buffer(len(shift), CHUNK), buffer(len(shift), CHUNK)
    words, unordered, ordered = z.view(np.uint64), np.uint64(0), np.uint64(0)
    for start in range(0, size, CHUNK):
        count = min(CHUNK, size - start)
        pack(table, shift, start, count, z, spare, False)
        for i in range(count):
            hashes[i] = MULTIPLIER
        for j in range(len(keys)):
            column, key = words[j + 1], keys[j]
            for i in range(count):
                hashes[i] += _stirred(column[i]) * key
        for i in range(count):
            whole = _stirred(_stirred(hashes[i]))
            unordered += whole
            ordered += _stirred(_stirred(whole + np.uint64(start + i)))
    return unordered, ordered  # type: ignore[return-value]
