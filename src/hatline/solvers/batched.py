"""Least squares for many groups or windows at once, with classical errors."""

from dataclasses import dataclass

import numpy as np

from hatline.design.columns import Columns
from hatline.linalg.double import Floats, Integers, Mask, rounded
from hatline.linalg.moments import SAFE_SQUARES, Moments
from hatline.passes.freedom import Freedom
from hatline.solvers import digits
from hatline.solvers.normal_equations import solve


@dataclass(slots=True)
class BatchFits:
    """Each has a column for each problem."""

    coefficients: Floats  # NaN where aliased
    errors: Floats
    df: Integers
    is_settled: Mask  # whether these have the promised digits; if not, the rows must be fitted

    def __setitem__(self, problems: Integers, other: "BatchFits") -> None:
        for name in self.__slots__:
            getattr(self, name)[..., problems] = getattr(other, name)


@np.errstate(all="ignore")
def solve_batch(moments: Moments, columns: Columns) -> BatchFits:
    solution = solve(moments, columns)
    freedom, scale = Freedom(moments.count, solution.kept.sum(axis=0)), moments.rounding_scale
    if moments.exact:
        verdict = digits.verdict_on_moments(solution, freedom)
        digits.apply(verdict, solution)
        is_settled = ~(verdict.lacks_sigma[0] | verdict.lacks_coefficients.any(axis=(0, 1)))
    elif digits.is_clearly_accurate(
        solution, moments.count, error := digits.plain_error(moments, columns)
    ):
        is_settled = np.ones(len(moments.count), bool)
    else:
        (growth,) = digits.response_growth(solution, freedom)
        is_settled = error * np.maximum(growth, solution.design_growth) <= digits.PROMISED
    smallest, largest = SAFE_SQUARES
    if (is_absent := scale == 0).any():
        is_absent &= ~rounded(moments.gram).any(axis=0)
    is_settled &= ((scale < largest) & ((scale > smallest) | is_absent)).all(axis=0)
    df, gaps = freedom.residual, np.where(solution.kept, 0.0, np.nan)[columns.coefficients]
    sigma = solution.residual_lengths[0] / np.sqrt(np.where(df > 0, df, np.nan))
    coefficients = solution.coefficients[columns.coefficients, 0] + gaps
    return BatchFits(
        coefficients, solution.per_sigma[columns.coefficients] * sigma + gaps, df, is_settled
    )
