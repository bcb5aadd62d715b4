"""The lines of a table of columns. Made in Python, they would keep other threads waiting."""

import numpy as np

from hatline.linalg.double import Integers
from hatline.linalg.kernels import (
    ADDRESS,
    ADJACENT,
    FIRST_ROW,
    ITEM_SIZE,
    LOW_ADDRESS,
    LOW_STRIDE,
    ROWS,
    STRIDE,
    TABLE_WIDTH,
)
from hatline.linalg.kernels.packing import brief


@brief
def lines_for(outlines: Integers, first_row: int) -> Integers:
    """From the outline of each vector or matrix."""
    table, at = np.zeros((outlines[:, 0].sum(), TABLE_WIDTH), np.int64), 0
    for k in range(len(outlines)):
        width, rows, size, address, stride, across, low, low_stride, low_across = outlines[k]
        are_adjacent = across == size and stride >= width * size
        for j in range(width):
            line = table[at + j]
            line[ADDRESS], line[STRIDE], line[ITEM_SIZE] = address + j * across, stride, size
            line[LOW_ADDRESS], line[LOW_STRIDE] = low + j * low_across, low_stride
            line[FIRST_ROW], line[ROWS] = first_row, rows
            line[ADJACENT] = width - j if are_adjacent else 1
        at += width
    return table
