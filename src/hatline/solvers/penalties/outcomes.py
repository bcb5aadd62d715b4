"""A solution as an estimate, with the figures that a model then needs no moments for."""

import math
from dataclasses import dataclass

import numpy as np

from hatline.design.columns import ONES, PREDICTORS, RESPONSE
from hatline.linalg.double import Floats, Integers, rounded
from hatline.passes.passes import Passes
from hatline.solvers.estimate import MOST_SHOWN, Estimate
from hatline.solvers.penalties.problem import Minimum, PenalisedProblem, ScaledMinimum
from hatline.solvers.penalties.refinement import check_penalty_shows
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.validation import Table

ALL_SHOWN = 30  # with more slopes than this, a summary leaves out those that are 0


@dataclass(frozen=True)
class Figures:
    r2: float
    rank: int
    shown: Integers  # the coefficients that a summary lists
    precision: str


def outcome_of(
    problem: PenalisedProblem, passes: Passes, solution: ScaledMinimum, table: Table
) -> tuple[Estimate, Figures]:
    """`passes` has the solution's response alone, and `table` the penalties that were tried."""
    penalty, scaling, design = solution.penalty, problem.scaling, passes.design
    fit = problem.fits[penalty.response] if problem.fits else None
    size, notes = scaling.size_of(penalty.response), _choice(table, penalty)
    if fit and not (penalty.ridge or penalty.is_signed):
        unexplained = (fit.residual_length / fit.joint.lengths()[1][ONES] / size) ** 2
        found = Minimum(penalty, fit.plane, 0.0, unexplained)
        plane, coefficients = fit.plane, fit.basis.everywhere(fit.coefficients)
    else:
        check_penalty_shows(problem, passes, penalty)
        found = problem.finished(solution, passes)
        plane = scaling.stiffened(found.plane, penalty.ridge)
        coefficients = plane.coefficients(design)
    usable = scaling.usable[scaling.columns.with_response(penalty.response)]
    count = int(usable[PREDICTORS].sum()) + design.intercept
    rank = fit.basis.rank if fit else min(count, passes.tally.used)
    if not penalty.ridge and rank < len(coefficients):
        if penalty.is_signed and (fit or not penalty.lasso):
            notes.append("Some columns are dependent, so other slopes may do equally well.")
        elif not (fit or penalty.is_signed):
            notes.append("Of all the slopes that fit equally well, these are the shortest.")
    cost = scaling.cost(-rounded(plane.direction)[PREDICTORS], penalty)
    objective = found.unexplained * size * size / 2 + cost
    stopped = f"The solver stopped with a gradient of {found.fault:.2g}, not 0."
    warnings, sizes = (
        (stopped,) * bool(found.fault),
        {"ridge": penalty.ridge, "lasso": penalty.lasso},
    )
    is_exact = plane.exact or (fit and (fit.joint.exact or fit.refined))
    return Estimate(plane, coefficients, objective, (*notes,), warnings, sizes, table), Figures(
        1 - found.unexplained if usable[RESPONSE] else math.nan,
        rank,
        strongest(solution.u, design.intercept),
        "double-double" if is_exact else "float64",
    )


def strongest(u: Floats, intercept: bool) -> Integers:
    """The places of the intercept, and of the slopes that move the fit most."""
    places = np.arange(len(u)) if len(u) <= ALL_SHOWN else np.flatnonzero(u)
    if len(places) > MOST_SHOWN:
        places = np.sort(places[np.argpartition(-abs(u[places]), MOST_SHOWN)[:MOST_SHOWN]])
    return np.append(0, places + 1) if intercept else places


def _choice(table: Table, penalty: Penalty) -> list[str]:
    if not table:
        return []
    best = int(np.argmax((table["ridge"] == penalty.ridge) & (table["lasso"] == penalty.lasso)))
    return [
        f"Cross-validation chose among {len(table['error'])} penalties, with a mean "
        f"squared error of {table['error'][best]:.6g}"
        + {0: " at the strongest.", len(table["error"]) - 1: " at the weakest."}.get(best, ".")
    ]
