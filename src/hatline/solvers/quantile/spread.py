"""Where some rows scatter far more than others, the plane's next move is far longer among them.

A pull p moves θ by about H⁻¹ p, where H = Σ f w q qᵀ and f is the density of a row's residual at 0.
So a row's distance from the plane is better measured against ‖H⁻¹ q‖ than against ‖q‖.
"""

import numpy as np

from hatline.linalg.double import Floats, lengths
from hatline.solvers.quantile.program import INFINITESIMAL, Program

# The least ratio of densities that is worth allowing for, and that chance seldom gives.
UNEVEN = 8.0
MOST_UNEVEN = 1e13  # the most that float64 can show
DISTINCT = 0.9  # the least share of the residuals that must differ from each other and from 0
TIED = 1e4 * INFINITESIMAL  # a residual this small is the noise that stands in for 0
WIDTHS = (0.02, 0.0, 0.2, 0.2)  # of the window for the density, in each round, by the row's spread


def mobility(program: Program, residuals: Floats) -> Floats | None:
    """H⁻¹, roughly, from a sample. None if it is about the same in all directions, or unknown."""
    Q, sizes = program.Q, np.abs(residuals)
    is_apart = sizes > TIED
    if len(np.unique(sizes[is_apart])) < DISTINCT * len(sizes):  # there is no density to estimate
        return None
    spreads: Floats | float = 1.0
    for width in WIDTHS:
        weights = np.where(is_apart, program.weights / (sizes + width * spreads), 0.0)
        if not np.isfinite(H := (Q.T * weights) @ Q).all():
            return None
        densities, axes = np.linalg.eigh(H)
        if width and not densities[-1] > UNEVEN * densities[0]:
            return None
        inverse: Floats = axes / np.maximum(densities, densities[-1] / MOST_UNEVEN)
        spreads = lengths(Q @ inverse) / program.lengths
    return inverse
