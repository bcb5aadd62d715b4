"""Checksums that the products of rows do not take on their way."""

from collections.abc import Mapping

import numpy as np

from hatline.linalg import kernels
from hatline.linalg.double import Floats
from hatline.linalg.kernels.hashing import MULTIPLIER, stirred
from hatline.linalg.rows.tables import table_of


def row_checksums(columns: Mapping[int, Floats], size: int, large: bool) -> tuple[int, int]:
    """Two sums of hashes of whole rows: one that ignores the rows' order, and one that does not.

    Each column has a number of its own. One that is all zeros may be left out.
    """
    keys = stirred(np.array(list(columns), np.uint64) + MULTIPLIER) | np.uint64(1)
    if large and columns and kernels.usable():
        from hatline.linalg.kernels.checksums import sum_row_hashes

        return sum_row_hashes(table_of(list(columns.values())), keys, size)
    hashes = np.full(size, MULTIPLIER)
    for key, column in zip(keys, columns.values(), strict=True):
        hashes += stirred(column.astype(float, copy=False).view(np.uint64)) * key
    hashes = stirred(stirred(hashes))
    return int(hashes.sum()), int(stirred(stirred(hashes + np.arange(size, dtype=np.uint64))).sum())
