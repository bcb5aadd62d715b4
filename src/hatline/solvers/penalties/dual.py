"""A start for an elastic net that keeps far more slopes than there are rows.

With a ridge, the residuals r settle every slope: u(r) = (Xᵀr shrunk by l₁) / l₂. The right r is the
minimum of ½‖r‖² - rᵀy + ½ Σ l₂ u(r)², and Newton's method finds it with matrices of rows × rows.
"""

import numpy as np

from hatline.linalg.double import Floats
from hatline.linalg.panels import TILE_CELLS
from hatline.solvers.penalties.scaling import Restraint
from hatline.solvers.penalties.standardised import Standardised

MOST_STEPS = 100
HALVINGS = 40
LEAST_RIDGE = 1e-12  # a smaller l₂ would hide the identity in the Newton matrix


def through_residuals(data: Standardised, restraint: Restraint, u: Floats, response: int) -> Floats:
    """Slopes near the minimum, starting from the residuals of u."""
    l2, responses = np.maximum(restraint.l2, LEAST_RIDGE), np.array([response])
    y, r = data.residuals(np.array([0 * u, u]), np.repeat(responses, 2))

    def slopes_at(pulls: Floats) -> Floats:
        least = -np.inf if restraint.nonnegative else -restraint.l1
        slopes: Floats = (pulls - pulls.clip(least, restraint.l1)) / l2
        return slopes

    def objective(r: Floats, pulls: Floats) -> float:
        return float(r @ (r / 2 - y) + l2 @ slopes_at(pulls) ** 2 / 2)

    pulls = data.overlaps(r[None])[0]
    # The residuals of a poor u are far too large. Their best multiple is a better start.
    share = min(0.5 ** np.arange(HALVINGS), key=lambda t: objective(t * r, t * pulls))
    r, pulls = share * r, share * pulls
    for _ in range(MOST_STEPS):
        u, newton = slopes_at(pulls), np.eye(len(r))
        active = np.flatnonzero(u)
        for tile in np.array_split(active, len(active) * len(r) // TILE_CELLS + 1):
            scaled = data.matrix(tile, 1 / np.sqrt(l2[tile]))
            newton += scaled.T @ scaled
        step = np.linalg.solve(newton, data.residuals(u[None], responses)[0] - r)
        change, before = data.overlaps(step[None])[0], objective(r, pulls)
        shares = (
            t
            for t in 0.5 ** np.arange(HALVINGS)
            if objective(r + t * step, pulls + t * change) < before
        )
        share = next(shares, 0.0)
        r, pulls = r + share * step, pulls + share * change
        if not share or (share == 1 and (np.sign(slopes_at(pulls)) == np.sign(u)).all()):
            break
    return slopes_at(pulls)
