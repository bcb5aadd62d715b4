"""The normal equations of many small problems at once, with the same kind of error estimate."""

from dataclasses import dataclass

import numpy as np

from hatline.linalg.double import ROUNDING, Floats, Mask
from hatline.linalg.group_moments import GroupMoments
from hatline.linalg.moments import SAFE_SQUARES
from hatline.solvers.least_squares import PROMISED


@dataclass(slots=True)
class Many:
    """Each has a column for each group."""

    coefficients: Floats
    per_sigma: Floats  # the standard errors, if sigma were 1
    residual_length: Floats
    flat: Mask  # columns that are 0 in every row, or that are constant beside an intercept
    is_accurate: Mask


def solved_together(moments: GroupMoments, intercept: bool, rough: Mask) -> Many:
    """`rough` marks the columns of Z that were rounded when they were made."""
    width, shifts = len(rough), moments.shifts
    cells = np.zeros((width, width), int)
    cells[np.tril_indices(width)] = np.arange(len(moments.grams))
    gram = moments.grams[np.maximum(cells, cells.T)]
    first, inner = int(not intercept), np.einsum("jjg->jg", gram).copy()
    if not intercept:
        half = gram[0] + shifts * gram[0, 0] / 2
        gram += shifts[:, None] * half + half[:, None] * shifts
    raw = inner + shifts**2 * gram[0, 0]
    rounding_scale, gram = (inner if intercept else raw)[first:], gram[first:, first:]
    # Squares alone may have underflowed, so a flat column must show no other sign of life.
    flat = ~gram.any(axis=0) & ((shifts == 0) | (abs(shifts) > 1e-100))[first:]

    # Sweeping leaves -A⁻¹, with the coefficients beside it and the sum of squares in the corner.
    for j in range(len(gram) - 1):
        inverse = np.where(flat[j], 0.0, 1 / gram[j, j])
        row = gram[j] * inverse
        gram -= gram[j].copy()[:, None] * row
        gram[j], gram[:, j], gram[j, j] = row, row, -inverse
    inverse, slopes, squares = -gram[:-1, :-1], gram[-1, :-1], np.maximum(gram[-1, -1], 0.0)
    coefficients, variances = slopes.copy(), np.einsum("jjg->jg", inverse).copy()
    if intercept:  # of the columns as they are, not shifted
        coefficients[0] += shifts[-1] - np.einsum("jg,jg->g", shifts[:-1], slopes)
        inverse[0] -= np.einsum("jg,jkg->kg", shifts[:-1], inverse)
        variances[0] = inverse[0, 0] - np.einsum("kg,kg->g", shifts[:-1], inverse[0])

    # As in normal_equations.py, but with errors that grow with the length of each running sum.
    df = moments.counts - (~flat[:-1]).sum(axis=0)
    reach = np.einsum("jkg,jkg,kg->jg", inverse, inverse, rounding_scale[:-1])
    cancelled = rounding_scale[-1] + np.einsum("jg,jg,jg->g", slopes, slopes, rounding_scale[:-1])
    sizes = np.maximum(coefficients**2, variances * squares / np.maximum(df, 1))
    growths = np.maximum(reach / abs(variances), np.sqrt(reach * cancelled / sizes))
    growth = np.maximum(
        np.where(flat[:-1], 1.0, growths).max(axis=0), np.where(df > 0, cancelled / squares, 0)
    )
    excess = np.where(flat, 0.0, raw[first:] / rounding_scale)
    roundings = 5 + moments.counts / 5 + 4 * np.sqrt(excess[rough[first:]].max(axis=0, initial=0.0))
    in_range = (
        flat | ((SAFE_SQUARES[0] < rounding_scale) & (rounding_scale < SAFE_SQUARES[1]))
    ).all(axis=0)
    is_accurate = (ROUNDING * roundings * growth <= PROMISED) & in_range
    is_accurate &= excess[:-1].max(axis=0) < 1e20  # or a column may be the rounding of its offset
    return Many(coefficients, np.sqrt(variances), np.sqrt(squares), flat[:-1], is_accurate)
