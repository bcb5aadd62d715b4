"""The products of rows, compiled by Numba for large jobs."""

import platform
from functools import cache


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
