"""How close the columns are to dependent."""

import math

import numpy as np

from hatline.design.design import Design
from hatline.linalg.double import Floats, rounded
from hatline.solvers.normal_equations import LeastSquares


@np.errstate(all="ignore")
def condition_number(fit: LeastSquares, design: Design) -> float:
    """Of the kept columns, scaled to unit length, and centred if there is an intercept."""
    moments, first = fit.moments, int(design.intercept)
    columns = design.columns_of(fit.basis.kept)[first:]
    if not len(columns):
        return 1.0
    gram = moments.gram if design.intercept else moments.about(np.zeros(design.width)).gram
    block = gram[np.ix_(columns, columns)]
    if design.intercept:  # before rounding, since one heavy row makes this cancel
        sums = gram[0][columns]
        block = block - sums[:, None] * (sums / gram[0, 0])
    products = rounded(block)
    lengths = np.sqrt(products.diagonal())
    inverse_root = np.ldexp(fit.basis.to_coefficients[first:, first:], moments.units[columns, None])
    inverse_root *= lengths[:, None]
    correlations = products / lengths / lengths[:, None]
    return math.sqrt(_norm(correlations)) * _norm(inverse_root)


def _norm(matrix: Floats) -> float:
    """The largest singular value, to about two digits, by power iteration."""
    vector = np.cos(np.arange(matrix.shape[1]) * 2.0 + 1)
    for _ in range(40):
        vector = (matrix @ vector) @ matrix
        vector /= np.linalg.norm(vector)
    return float(np.linalg.norm(matrix @ vector))
