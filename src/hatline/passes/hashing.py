"""Randomness that belongs to a row, and so is the same in any pass and any block."""

import numpy as np

from hatline.linalg.double import Floats, Integers


def hashed(numbers: Integers, seed: int = 0) -> Floats:
    """Noise between -1 and 1 that depends on the row's number alone."""
    return scrambled(numbers, seed).view(np.int64) * 2.0**-63


def scrambled(numbers: Integers, seed: int = 0) -> Integers:
    """64 random bits for each number (SplitMix64). Each seed starts far from any other."""
    start = int(scrambled(np.array([seed % 2**63]))[0]) if seed else 1
    bits = (numbers.astype(np.uint64) + np.uint64(start)) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    result: Integers = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return result
