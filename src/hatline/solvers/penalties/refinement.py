"""More digits for a solution: its gradient is found more exactly, and the solver corrects it.

A fill value in the response, matched by one in a predictor, needs this. The other slopes are then
far below the rounding of the first, and show only in the residuals.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, PREDICTORS, RESPONSE
from hatline.errors import HatlineError, listed, quoted
from hatline.linalg.double import Double, Floats, Integers, Mask, rounded, scaled, widened
from hatline.linalg.typical import grain_of
from hatline.passes.passes import Passes
from hatline.solvers.penalties.active_set import OPTIMAL, Curvature, change_to_minimum
from hatline.solvers.penalties.problem import Minimum, PenalisedProblem
from hatline.solvers.penalties.scaling import SWAMPED, Penalty
from hatline.solvers.plane import Plane

MOST_ROUNDS = 30  # enough for a working set to double up to any size
LOST_RIDGE = 1e-20  # an l₂ that even double-double moments cannot show
FEW_COLUMNS = 50

# For a plane: b - A u, the mean residual and the mean squared one, all in the units of u.
Gradient: TypeAlias = Callable[[Plane], tuple[Floats, float, float]]
Near: TypeAlias = Callable[[Floats, Floats, Penalty], tuple[Any, Curvature]]


def refined(problem: PenalisedProblem, start: Minimum, gradient: Gradient, near: Near) -> Minimum:
    penalty, scaling = start.penalty, problem.scaling
    own = scaling.columns.with_response(penalty.response)
    sizes, restraint = scaling.sizes[own], scaling.restraint(penalty)
    per_unit = sizes[RESPONSE] / sizes[PREDICTORS]
    means = scaling.unscaled_means[own][PREDICTORS]
    direction, before = widened(start.plane.direction).copy(), np.inf
    for _ in range(MOST_ROUNDS):
        u = -direction.high[PREDICTORS] / per_unit
        pulls, mean, squares = gradient(Plane(start.plane.shift, direction))
        chosen, curvature = near(u, pulls, penalty)
        left, change = (pulls - restraint.l2 * u)[chosen], np.zeros(len(u))
        tolerance = OPTIMAL * squares**0.5
        change[chosen], fault = change_to_minimum(
            curvature,
            left,
            scaling.restraint(penalty, chosen),
            u[chosen],
            change[chosen],
            tolerance,
        )
        slopes = direction[PREDICTORS] - change * per_unit
        slopes[u + change == 0] = 0.0
        if scaling.columns.intercept:
            direction[ONES] -= (slopes - direction[PREDICTORS]) @ means + mean * sizes[RESPONSE]
        direction[PREDICTORS] = slopes
        size, keeps_signs = abs(change).max(initial=0.0), (np.sign(u + change) == np.sign(u)).all()
        if size <= OPTIMAL * squares**0.5 or (keeps_signs and size > before / 2):
            break
        before = size if keeps_signs else np.inf
    squares -= mean**2 + float(
        change @ pulls * 2 - change[chosen] @ curvature.times(change[chosen])
    )
    fault *= fault > OPTIMAL
    return Minimum(penalty, Plane(start.plane.shift, direction), fault, max(squares, 0.0))


def gradient_of_rows(problem: PenalisedProblem, passes: Passes, response: int) -> Gradient:
    """By a pass, with the residuals in double-double. `passes` has this response alone."""
    scaling = problem.scaling
    own = scaling.columns.with_response(response)
    sizes, usable = scaling.sizes[own], scaling.usable[own]
    means = scaling.unscaled_means[own]
    fraction, unit = np.frexp(sizes[RESPONSE])

    def gradient(plane: Plane) -> tuple[Floats, float, float]:
        on_batch = partial(_residual_sums, Plane(plane.shift, scaled(plane.direction, -unit)))
        sums = passes.sum(on_batch, exact=True)
        (weight, squares), sums = sums[:2], sums[2:] / sums[0] / fraction
        pulls = ((sums - sums[ONES] * means) / sizes * usable)[PREDICTORS]
        return pulls, sums[ONES] * scaling.columns.intercept, squares / weight / fraction**2

    return gradient


def _residual_sums(plane: Plane, batch: Batch) -> Floats:
    """Σ w, rᵀWr, then ZᵀWr."""
    rows, residuals = batch.rows, plane.residuals(batch)
    weights = rows.all_weights()
    overlaps = rows.transposed_times(plane.shift, weights * residuals)
    return np.hstack([weights.sum(), weights * residuals @ residuals, overlaps])


def swamped(problem: PenalisedProblem, passes: Passes, response: int) -> Mask:
    """The columns of [1, X, y] whose spread comes from a few huge rows, or a few huge weights."""
    grain = passes.reduce(_grain, lambda a, b: np.minimum(a, b))
    sizes = problem.scaling.sizes[problem.scaling.columns.with_response(response)]
    is_swamped: Mask = sizes * problem.mean_weight**0.5 > SWAMPED * grain
    return is_swamped


def _grain(batch: Batch) -> Floats:
    """A sparse column has too few entries for a sample, so they all get their median size."""
    rows, grain = batch.rows, grain_of(batch.rows)
    if rows.sparse and isinstance(rows.sparse.values, np.ndarray | Double):
        sizes = abs(rounded(rows.sparse.values)[:: len(rows.sparse.values) // 1000 + 1])
        is_sparse = np.ones(rows.width, bool)
        is_sparse[rows.places] = False
        grain[is_sparse] = np.median(sizes[sizes > 0]) if sizes.any() else np.inf
    return grain


def check_penalty_shows(problem: PenalisedProblem, passes: Passes, penalty: Penalty) -> None:
    """Refuse where huge rows make columns all but equal, and the penalty cannot tell them apart.

    The ordinary rows then decide the minimum, and they are lost in the rounding of the huge ones.
    """
    restraint = problem.scaling.restraint(penalty)
    is_free = (restraint.l2 < LOST_RIDGE) & (restraint.l1 < LOST_RIDGE**0.5)
    is_free &= problem.scaling.usable[problem.scaling.columns.predictors]
    if passes.source is None or not (penalty.ridge or penalty.lasso) or is_free.sum() < 2:
        return
    suspects: Integers = np.flatnonzero(
        is_free & swamped(problem, passes, penalty.response)[PREDICTORS]
    )
    if len(suspects := suspects[:FEW_COLUMNS]) > 1:
        values, vectors = np.linalg.eigh(problem.correlations(suspects))
        if values[0] < OPTIMAL:
            involved = suspects[abs(vectors[:, 0]) > 0.1 / FEW_COLUMNS] + passes.design.intercept
            names = listed([quoted(name) for name in passes.design.names_of(involved)])
            raise HatlineError(
                f"A few huge rows or weights make {names} dependent to within rounding, so that "
                "the other rows cannot be fitted. Look for a fill value, such as 9.96921e36, and "
                "make it missing."
            )
