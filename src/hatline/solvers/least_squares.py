"""Least squares to the promised digits, by the cheapest route that the error estimate allows.

1. Plain moments: one pass, and enough for most data.
2. Double-double moments, where the columns are close to dependent or of extreme size.
3. A pass that makes the basis orthonormal again, where even those lose digits.
4. Passes over the residuals, where the fit is so close that the moments cannot resolve them.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from hatline.design.design import Batch, Design
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, exponent_above, lengths, rounded, scaled, widened
from hatline.linalg.elimination import orthogonalise
from hatline.linalg.moments import Moments, in_range
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.normal_equations import EXACT_ERROR, FEW_ROUNDINGS, LeastSquares, solved
from hatline.solvers.plane import Plane, unshifted

PROMISED = 1e-10
# A fit that is small, or has stepped up anyway, aims higher: the extra digits then cost little.
AIM = 1e-13
SMALL_CELLS = 2**14
# The share of a response that may be rounding, if it was made from terms up to 100 times its size.
LAST_DIGITS = 1e-14


def least_squares(passes: Passes) -> list[tuple[Passes, LeastSquares]]:
    """For each response, its own rows and its fit."""
    fit = _least_squares(passes.design, passes.moments(), passes if passes.source else None)
    return [(passes, replace(fit, absorbed=passes.absorbed))]


def _least_squares(design: Design, moments: Moments, passes: Passes | None) -> LeastSquares:
    with np.errstate(all="ignore"):
        if not moments.exact and in_range(moments.rounding_scale):
            fit, error = solved(moments, design), _plain_error(moments, design)
            is_small = moments.count * design.width < SMALL_CELLS
            if error * fit.design_growth <= (10 * AIM if is_small else PROMISED):
                if error * fit.response_growth <= PROMISED or passes is None:
                    return fit
                return finalise_fit(
                    refined_by_residuals(fit, passes, error * fit.design_growth), design
                )
        if passes and not moments.exact:
            moments = passes.moments(exact=True)
        fit = solved(moments, design)
        error = EXACT_ERROR * fit.design_growth
        if passes and error > AIM:
            fit, error = _whitened_again(fit, design, passes), 0.0
        benign = _plain_error(moments, design) * fit.design_growth <= PROMISED
        if benign and in_range(
            np.ldexp(moments.rounding_scale + (moments.rounding_scale == 0), 2 * moments.units)
        ):
            fit.basis.whitener = rounded(fit.basis.whitener)
            error = moments.plain_error * fit.design_growth
        if passes and not (error and EXACT_ERROR * fit.response_growth <= AIM):
            fit = refined_by_residuals(fit, passes, error)
        return finalise_fit(fit, design)


def unmet_promise(fit: LeastSquares) -> str | None:
    """For a fit from exact moments alone: a warning if further passes would have been needed."""
    growth = max(fit.design_growth, fit.response_growth if fit.residual_length else 0.0)
    if EXACT_ERROR * growth <= PROMISED:
        return None
    return (
        "The columns are so close to dependent, or the fit so close to perfect, that the moments "
        "alone may give fewer than 10 digits. Use fit() on the rows, or centre the predictors."
    )


def _plain_error(moments: Moments, design: Design) -> float:
    """A computed column adds rounding relative to its size, which may far exceed its spread."""
    if (computed := design.computed()) is None:
        return moments.plain_error
    rough = computed[0] & (moments.rounding_scale > 0)
    excess = (moments.raw_squares()[rough] / moments.rounding_scale[rough]).max(initial=0.0)
    return moments.plain_error + FEW_ROUNDINGS * math.sqrt(excess)


def _whitened_again(fit: LeastSquares, design: Design, passes: Passes) -> LeastSquares:
    """Q is nearly orthonormal, so its own moments are well conditioned, and correct it."""
    basis = fit.basis
    gram = passes.sum(lambda b: basis.view(b.rows).gram(b.rows.weights), exact=True)
    result = orthogonalise(gram)
    correction = rounded(result.recipes).T / np.sqrt(result.squares)
    whitener = basis.whitener @ correction
    to_coefficients = unshifted(whitener, basis.shift)[design.coefficients][basis.kept]
    basis = Basis(basis.shift, whitener, basis.kept, to_coefficients)
    return replace(fit, basis=basis, effects=correction.T @ gram @ fit.effects)


def refined_by_residuals(fit: LeastSquares, passes: Passes, basis_error: float) -> LeastSquares:
    """Fit the residuals, in double-double if they are tiny, until what is left is orthogonal."""
    unit = int(exponent_above(fit.cancelled_length))
    direction, effects = widened(fit.plane.direction), fit.effects
    is_loose = not fit.moments.exact and fit.cancelled_length <= 1e3 * fit.residual_length
    for _ in range(4):
        plane = Plane(fit.plane.shift, scaled(direction.high if is_loose else direction, -unit))
        direction = widened(scaled(plane.direction, unit))
        sums = passes.sum(partial(_residual_sums, fit.basis, plane), exact=True)
        step, explained = np.ldexp(sums[1:], unit), float(sums[1:] @ sums[1:])
        direction, effects = direction - fit.basis.whitener @ step, effects + step
        left = max(sums[0] - explained, 0.0)
        growth = max(explained, math.sqrt(explained * left * fit.moments.count))
        if max(basis_error, FEW_ROUNDINGS) * growth <= 10 * AIM * left or sums[0] < 1e-58:
            break
    fit = replace(
        fit,
        plane=Plane(fit.plane.shift, direction),
        effects=effects,
        residual_length=float(np.ldexp(math.sqrt(left), unit)),
        squares=float(np.ldexp(left, 2 * unit)),
        refined=not is_loose,
    )
    noise, rounding = _negligible_lengths(fit)
    if noise < fit.residual_length <= rounding:
        # If errors e in the response made the residuals, then rᵀWr = rᵀWe ≤ |r|ᵀW|e|. So the
        # rounding of a huge row cannot excuse the residuals of others.
        plane = Plane(fit.plane.shift, scaled(direction, -unit))
        if left <= LAST_DIGITS * passes.sum(partial(_overlap_with_response, plane), exact=True):
            return replace(fit, residual_length=0.0, squares=0.0)
    return fit


def _residual_sums(basis: Basis, plane: Plane, batch: Batch) -> Floats:
    """rᵀWr, then QᵀWr."""
    residuals, weights = plane.residuals(batch), batch.rows.weights
    weighted = residuals if weights is None else weights * residuals
    return np.hstack([weighted @ residuals, basis.view(batch.rows).transposed_times(weighted)])


def _overlap_with_response(plane: Plane, batch: Batch) -> float:
    """|r|ᵀW|y|, with both in the units of the plane's residuals."""
    zeros, weights = np.zeros(len(plane.shift)), batch.rows.weights
    unit = rounded(plane.direction)[-1]
    response = batch.rows.times(zeros, np.append(zeros[1:], unit)) + unit * batch.offset
    sizes = np.abs(plane.residuals(batch))
    return float(np.abs(response) @ (sizes if weights is None else weights * sizes))


def _negligible_lengths(fit: LeastSquares) -> tuple[float, float]:
    """The longest residuals that double-double may leave, and that the data's rounding may."""
    squares = [fit.moments.raw_squares()[-1], fit.moments.centred_squares()[-1]]
    size, spread = np.ldexp(np.sqrt(squares), fit.moments.units[-1])
    terms = size + fit.cancelled_length
    return 1e-27 * terms, min(FEW_ROUNDINGS * terms, PROMISED * spread)


def finalise_fit(fit: LeastSquares, design: Design) -> LeastSquares:
    """Recognise a perfect fit, and drop the extra precision where residuals do not need it."""
    moments, coefficients = fit.moments, fit.plane.coefficients(design)
    if not _within_range(fit, coefficients):
        raise HatlineError(
            "The results are beyond the range of float64, because the columns' sizes are "
            "too extreme. Rescale the response, the predictors or the weights."
        )
    noise, rounding = _negligible_lengths(fit)
    # A pass over the residuals has already ruled out rounding.
    negligible = noise if fit.refined else max(noise, rounding)
    if fit.residual_length <= negligible or fit.basis.rank >= moments.count:
        errors = fit.basis.everywhere(noise * np.abs(fit.basis.to_coefficients).sum(axis=1))
        coefficients[abs(coefficients) <= errors] = 0.0
        fit = replace(fit, residual_length=0.0, squares=0.0)
    elif not fit.basis.exact and fit.cancelled_length <= 1e3 * fit.residual_length:
        fit = replace(fit, plane=Plane(fit.plane.shift, rounded(fit.plane.direction)))
    return replace(fit, coefficients=coefficients[fit.basis.kept])


def _within_range(fit: LeastSquares, coefficients: Floats) -> bool:
    """Whether nothing has overflowed, or come so near to 0 that float64 holds few of its digits."""
    columns = np.ldexp(np.sqrt(fit.moments.raw_squares()), fit.moments.units)
    per_sigma = lengths(fit.basis.to_coefficients)  # the standard errors, if sigma were 1
    natural = (columns[-1] or 1.0) * per_sigma  # coefficients that would explain all of y
    sizes = np.hstack([columns[columns != 0], per_sigma, natural])
    results = np.hstack([sizes, coefficients, fit.cancelled_length + columns[-1]])
    return bool(sizes.min() > 1e-300 and np.isfinite(results).all())
