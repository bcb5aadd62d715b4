"""Which of a solution's figures have the promised digits, and whether the fit is perfect.

Everything here is by response, and may end in a batch axis.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.design.columns import Columns
from hatline.linalg.double import Floats, Mask
from hatline.linalg.moments import EXACT_ERROR, Moments
from hatline.passes.freedom import Freedom
from hatline.solvers.normal_equations import FEW_ROUNDINGS, Solution

PROMISED = 1e-10
# What double-double arithmetic may leave of residuals that are 0, by the terms that make them.
EXACT_NOISE = 1e-27
# What it usually leaves in one residual, by the same measure.
EXACT_ROUNDING = 1e-31
# Residuals are taken for 0 only if they must be below this share of the response's grain.
UNSEEN = 1e-9
# A term is a main one if it makes this share of all those that cancel in the residuals.
MAIN_TERM = 0.1


@dataclass(slots=True)
class Verdict:
    is_perfect: Mask
    lacks_sigma: Mask  # the residuals' length does not have the promised digits
    lacks_coefficients: Mask  # inputs × responses


def plain_error(moments: Moments, columns: Columns) -> Any:
    """A computed column adds rounding relative to its size, which may far exceed its spread."""
    if columns.computed is None or not columns.computed.any():
        return moments.plain_error
    scale = moments.rounding_scale[columns.computed]
    excess = np.where(scale > 0, moments.raw_squares()[columns.computed] / scale, 0.0)
    return moments.plain_error + FEW_ROUNDINGS * np.sqrt(excess.max(axis=0))


def is_clearly_accurate(solution: Solution, df: Any, error: Any, aim: float = PROMISED) -> bool:
    """A quick test that settles most plain moments. If it fails, the finer ones decide."""
    bound = solution.growth_bound()
    ratios: Any = solution.cancelled_lengths / solution.residual_lengths
    if ratios.size == 1:  # arithmetic is several times quicker on a number than on an array
        ratios = ratios.item()
    most = PROMISED / error
    is_accurate = (ratios * ratios <= most) & (ratios * (bound * df) ** 0.5 <= most)
    is_accurate &= error * bound <= aim
    return is_accurate if isinstance(is_accurate, bool) else bool(is_accurate.all())


def response_growth(solution: Solution, freedom: Freedom) -> Floats:
    """By how much the coefficients and the sum of squares magnify an error in the moments."""
    residuals = solution.residual_lengths
    growths = _coefficient_growth(solution, residuals / np.sqrt(np.maximum(freedom.residual, 1)))
    in_squares = np.where(residuals > 0, (solution.cancelled_lengths / residuals) ** 2, np.inf)
    if residuals.ndim > 1:  # in a batch, a fit with no residual freedom needs no sum of squares
        in_squares = np.where(freedom.residual > 0, in_squares, 0.0)
    growth: Floats = np.maximum(np.fmax.reduce(growths, axis=0, initial=0.0), in_squares)
    return growth


def negligible_lengths(solution: Solution) -> tuple[Floats, Floats, Floats]:
    """Of the terms that make the residuals; and of what double-double, or rounded data, leave."""
    spreads, sizes = (each[len(solution.kept) :] for each in solution.lengths)
    terms = sizes + solution.cancelled_lengths
    return terms, EXACT_NOISE * terms, np.minimum(FEW_ROUNDINGS * terms, PROMISED * spreads)


def is_unseen(lengths: Floats, solution: Solution, grain: Floats) -> Mask:
    """Whether residuals this long are nothing beside the differences among ordinary rows.

    Without this, one huge row would make any scatter of the others pass for rounding. The
    response may differ in that row alone, so the grain of each of its main terms counts too.
    """
    moments, inputs, slopes = solution.moments, len(solution.kept), abs(solution.coefficients)
    is_main = slopes * moments.lengths()[0][:inputs, None] > MAIN_TERM * solution.cancelled_lengths
    of_terms = np.where(is_main, slopes * grain[:inputs, None], np.inf).min(axis=0)
    finest = np.minimum(grain[inputs:], of_terms)
    result: Mask = lengths <= UNSEEN * finest * np.sqrt(moments.count)
    return result


def verdict_on_moments(solution: Solution, freedom: Freedom) -> Verdict:
    """For exact moments, where no pass over the residuals has been made."""
    moments, residuals = solution.moments, solution.residual_lengths
    _, noise, rounding = negligible_lengths(solution)
    blur = np.sqrt(EXACT_ERROR) * solution.cancelled_lengths  # the moments cannot tell it from 0
    grain = np.full_like(moments.shift, np.inf) if moments.grain is None else moments.grain
    is_perfect = residuals <= np.maximum(np.maximum(noise, rounding), blur)
    is_perfect = (is_perfect & is_unseen(blur, solution, grain)) | (freedom.residual <= 0)
    lacks_basis = ~(EXACT_ERROR * solution.design_growth <= PROMISED)
    lacks_sigma = (~is_perfect & ~(blur <= np.sqrt(PROMISED) * residuals)) | lacks_basis
    sigma = np.where(lacks_sigma, 0.0, residuals / np.sqrt(np.maximum(freedom.residual, 1)))
    is_vague = EXACT_ERROR * _coefficient_growth(solution, sigma) > PROMISED
    return Verdict(is_perfect & ~lacks_sigma, lacks_sigma, is_vague & (lacks_sigma | ~is_perfect))


def verdict_on_residuals(solution: Solution, is_perfect: Mask) -> Verdict:
    """After passes in double-double, whose own rounding still grows with the largest row."""
    blur = EXACT_ROUNDING * negligible_lengths(solution)[0]
    lacks_sigma = ~is_perfect & ~(blur <= PROMISED * solution.residual_lengths)
    is_vague = solution.per_sigma[:, None] * blur > PROMISED * abs(solution.coefficients)
    return Verdict(is_perfect, lacks_sigma, is_vague & lacks_sigma)


def apply(verdict: Verdict, solution: Solution) -> None:
    """Write 0 for what is only rounding in a perfect fit, and NaN for what lacks its digits."""
    noise = negligible_lengths(solution)[1] * abs(solution.to_coefficients).sum(axis=1)[:, None]
    solution.coefficients[verdict.is_perfect & (abs(solution.coefficients) <= noise)] = 0.0
    solution.coefficients[verdict.lacks_coefficients] = np.nan
    for figure in (solution.residual_lengths, solution.squares):
        figure[verdict.is_perfect], figure[verdict.lacks_sigma] = 0.0, np.nan


def _coefficient_growth(solution: Solution, sigma: Floats) -> Floats:
    """Relative to the larger of each coefficient and its standard error. NaN if it is not kept."""
    sizes = np.maximum(abs(solution.coefficients), solution.per_sigma[:, None] * sigma)
    growths: Floats = solution.reach[:, None] * solution.cancelled_lengths / sizes
    return growths
