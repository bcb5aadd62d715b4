"""Preconditioned conjugate gradients, for many right-hand sides at once."""

from collections.abc import Callable, Iterator

import numpy as np

from hatline.linalg.double import Floats

# In a singular system, steps past the rounding of the right-hand side grow without bound.
DIVERGED = 1e8


def conjugate_gradients(
    times: Callable[[Floats], Floats],
    inverse: Callable[[Floats], Floats],
    right: Floats,
    enough: Floats,
) -> Iterator[tuple[Floats, Floats]]:
    """Steps towards S x = right, where `inverse` is roughly S⁻¹.

    Yields the best x so far, and for each column rᵀ inverse(r), which estimates how much further
    the squares can fall. A column stops once that is `enough`.
    """
    x, residuals, direction = np.zeros_like(right), right.copy(), inverse(right)
    left = _dots(residuals, direction)
    best, least, moving = x.copy(), left, left > enough
    yield best, least
    while moving.any():
        product = times(direction)
        curvature = _dots(direction, product)
        moving &= curvature > 0
        length = np.divide(left, curvature, out=np.zeros_like(left), where=moving)
        x += length * direction
        residuals -= length * product
        steepest, before = inverse(residuals), left
        left = abs(_dots(residuals, steepest))
        best, least = np.where(left < least, x, best), np.minimum(left, least)
        moving &= (left > enough) & (left < DIVERGED * least)
        direction *= np.divide(left, before, out=np.zeros_like(left), where=moving)
        direction += steepest
        yield best, least


def _dots(first: Floats, second: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", first, second)
    return dots
