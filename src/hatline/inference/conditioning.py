"""How close the columns are to dependent."""

import math

import numpy as np

from hatline.design.columns import RESPONSE
from hatline.design.design import Design
from hatline.linalg.double import ROUNDING, Floats
from hatline.solvers.least_squares import LeastSquares


@np.errstate(all="ignore")
def condition_number(fit: LeastSquares, design: Design) -> float:
    """Of the kept columns, scaled to unit length, and centred if there is an intercept."""
    moments, first = fit.moments, int(design.intercept)
    columns = design.columns_of(fit.basis.kept)[first:]
    if not len(columns):
        return 1.0
    spans = moments.lengths()[0 if design.intercept else 1][columns]
    inverse_root = fit.basis.to_coefficients[first:, first:] * spans[:, None]
    return math.sqrt(_norm(moments.correlations(columns, design.intercept))) * _norm(inverse_root)


@np.errstate(all="ignore")
def digits_in_float64(fit: LeastSquares, design: Design, coefficients: Floats) -> float:
    """Those that X times the coefficients keeps of the response, once its terms have cancelled."""
    _, sizes = fit.moments.lengths()
    terms = np.nansum(abs(coefficients) * sizes[design.coefficients])
    return float(-np.log10(ROUNDING * terms / sizes[RESPONSE]))


def _norm(matrix: Floats) -> float:
    """The largest singular value, to about two digits, by power iteration."""
    vector = np.cos(np.arange(matrix.shape[1]) * 2.0 + 1)
    for _ in range(40):
        vector = (matrix @ vector) @ matrix
        vector /= np.linalg.norm(vector)
    return float(np.linalg.norm(matrix @ vector))
