"""The products of rows, compiled by Numba for large jobs.

A kernel finds the dense columns in a `table`, which has a line for each. Raw addresses let one
compiled kernel serve every layout and mix of columns.
"""

import platform
from functools import cache

# The places in a line:
ADDRESS, STRIDE, ITEM_SIZE, ROWS = range(4)
FIRST_ROW = 4  # its number in the source
ADJACENT = 5  # how many columns, from this one on, lie side by side in memory
LOW_ADDRESS, LOW_STRIDE = 6, 7  # of the low parts of double-doubles, or 0
ROWS_READ, CHECKSUM = 8, 9  # filled in by the kernel. The checksum is the sum of the last 8 places
TABLE_WIDTH = CHECKSUM + 8

GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio, whose multiples spread evenly


@cache
def usable() -> bool:
    """Whether the kernels can run at speed here. Where they cannot, NumPy and BLAS serve.

    They need the compiler, and a fused multiply-add in hardware: in software it is a thousand
    times slower. Only x86 processors may lack one. Asking loads Numba, so only large jobs ask.
    """
    import numba

    from hatline.linalg.kernels.simd import FEATURES

    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return not numba.config.DISABLE_JIT and ("+fma" in FEATURES or not is_x86)
