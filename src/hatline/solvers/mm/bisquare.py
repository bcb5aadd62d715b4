"""Tukey's bisquare loss: ρ(u) = 1 - (1 - t)³, where t = (u / cutoff)², and 1 beyond the cutoff.

Everything follows from the closeness 1 - t. A row's weight is its square.
"""

from typing import Any

import numpy as np

from hatline.linalg.double import Floats

RESISTANT = 1.54764  # the cutoff at which a mean loss of 1/2 gives the deviation of normal errors
EFFICIENT = 4.685061  # the cutoff that has 95% of the efficiency of least squares for them
TINY = 1e-300  # stands in for a divisor of 0


def closeness(residuals: Floats, cutoff: Any) -> Floats:
    """1 - t: 1 on the plane, and 0 from the cutoff on."""
    result: Floats = residuals / cutoff
    result *= result
    np.subtract(1.0, result, out=result)
    return np.maximum(result, 0.0, out=result)


def loss_and_slope(close: Floats) -> tuple[Floats, Floats]:
    """For each row, ρ and u ρ'(u), which is how fast ρ falls with the logarithm of the scale."""
    weights = close * close
    cubes = weights * close
    return 1 - cubes, 6 * (weights - cubes)


def rescaled(scale: Any, excess: Any, slope: Any) -> Any:
    """Newton's step in the logarithm of the scale towards no excess of loss, kept short."""
    return scale * np.exp(np.clip(excess / (slope + TINY), -1.0, 1.0))
