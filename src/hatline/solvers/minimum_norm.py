"""Of all the coefficients that give the same fitted values, those with the shortest slopes."""

import numpy as np

from hatline.design.columns import PREDICTORS
from hatline.linalg.double import exponent_above, rounded, scaled, widened
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane


def shortest(plane: Plane, fit: LeastSquares) -> Plane:
    """Adding a relation among the columns changes no fitted value, so project them all out.

    The plane moves in double-double, and so keeps its fit however ill-conditioned the relations.
    """
    peaks = abs(rounded(fit.relations)[PREDICTORS]).max(axis=0)
    relations = scaled(fit.relations, -exponent_above(peaks))
    Q, R = np.linalg.qr(rounded(relations)[PREDICTORS])
    direction = widened(plane.direction)
    for _ in range(3):  # each round removes what the rounding of the last one left
        direction = direction - widened(relations) @ np.linalg.solve(
            R, direction.high[PREDICTORS] @ Q
        )
    return Plane(plane.shift, direction)
