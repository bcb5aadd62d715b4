"""Randomness that belongs to a row, and so is the same in any pass and any block."""

import numpy as np

from hatline.linalg.double import Floats, Integers


def hashed(numbers: Integers) -> Floats:
    """Noise between -1 and 1 that depends on the row's number alone (SplitMix64's finaliser)."""
    bits = (numbers.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits.view(np.int64) * 2.0**-63
