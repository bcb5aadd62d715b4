"""What every solver hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Numbers, rounded, widened
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane

MOST_SHOWN = 50  # coefficients in the summary of a wide model


@dataclass(slots=True)
class Estimate:
    plane: Plane
    coefficients: Floats  # NaN for those that cannot be estimated
    objective: float
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    figures: Mapping[str, float] = field(default_factory=dict)  # particular to the method
    table: Mapping[str, Any] = field(default_factory=dict)  # of how it was reached


def squares_at(fit: LeastSquares, directions: Numbers) -> Floats:
    """For each column, a plane's direction: the least squares plus δᵀAδ, where δ leads to it."""
    moments = fit.moments.about(fit.plane.shift)
    with np.errstate(all="ignore"):
        steps = moments.scale(widened(directions) - fit.plane.direction[:, None])
        steps = steps if moments.exact else rounded(steps)
        excess = rounded(np.ones(len(steps)) @ (steps * (moments.gram @ steps)))
        return fit.squares + np.where(excess < 0, 0.0, excess)
