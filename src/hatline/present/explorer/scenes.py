"""A fit as the plain data that the page draws. main.js and arithmetic.js describe their shape."""

from dataclasses import replace
from typing import Any

import numpy as np

from hatline.design.formula_design import FormulaDesign
from hatline.errors import HatlineError, quoted
from hatline.linalg.double import Floats, rounded, scaled
from hatline.passes.passes import Passes
from hatline.results.model import Model
from hatline.results.sample import Sample, sample_of
from hatline.solvers.basis import Basis
from hatline.solvers.quantile.search import minimum

MOST_POINTS, MOST_NUMBERS = 1000, 30_000
MOST_ABSOLUTE_TERMS = 12  # each takes a few passes over the rows
LARGEST_POWER = 60  # of ten; the page squares products and ratios of two columns


def scenes_of(model: Model) -> dict[str, Any]:
    design, options, terms = model.design, model.options, model.df_model
    if not (design.intercept and terms):
        raise HatlineError(
            "The explorer's line has an intercept and a slope. Fit a model with an intercept and "
            "at least one predictor that varies."
        )
    if options.method != "squared" and model.objective_name != "sum of absolute residuals":
        raise HatlineError(
            f"The explorer shows squared and absolute error, but this fit is by {model.method}. "
            "Fit it again with one of those."
        )
    passes = model.rows()  # which may cost a pass, so only once
    sample = sample_of(
        model.least_squares, passes, max(min(MOST_POINTS, MOST_NUMBERS // terms), 50)
    )
    moments, columns = _Moments(model), np.flatnonzero(model.basis.kept)[1:]
    _check_sizes(
        sample.Z[:, [*columns, -1]], [*(design.names[j] for j in columns), design.response]
    )
    return {
        "formula": design.description,
        "response": design.response + " less its offset" * ("offset(" in design.description),
        "count": model.nobs,
        "notes": [note for note in model.remarks if note not in model.estimate.notes],
        "loss": "squared" if options.method == "squared" else "absolute",
        "terms": [_term(model, passes, moments, sample, k) for k in range(1, terms + 1)],
        "residuals": sample.residuals.tolist(),
        "weights": sample.weights.tolist() if design.weights else [],
        "space": None
        if terms != 2
        else {
            "names": [*(design.names[j] for j in columns), design.response],
            "dates": [_is_date(model, j) for j in columns],
            "points": sample.Z[:, [*columns, -1]].tolist(),
            "sums": moments.sums(columns, model.least_squares.coefficients[1:]),
        },
        "start": None,
    }


def _check_sizes(values: Floats, names: list[str]) -> None:
    for name, size in zip(names, np.abs(values).max(axis=0), strict=True):
        if size and abs(np.log10(size)) > LARGEST_POWER:
            raise HatlineError(
                f"{quoted(name)} has values of about {size:.0e}, which is too far from 1 for the "
                "page to square. Rescale the column."
            )


class _Moments:
    def __init__(self, model: Model) -> None:
        moments = model.least_squares.moments
        self.gram = scaled(moments.gram, moments.units + moments.units[:, None])
        self.weight, self.floor = float(rounded(self.gram)[0, 0]), model.least_squares.squares
        self.means = moments.shift + rounded(self.gram)[0] / self.weight

    def sums(self, columns: Any, slopes: Floats) -> dict[str, Any]:
        totals = self.gram[0, columns]
        spread = self.gram[np.ix_(columns, columns)] - totals[:, None] * totals / self.gram[0, 0]
        return {
            "weight": self.weight,
            "centre": self.means[columns].tolist(),
            "mean": self.means[-1],
            "spread": rounded(spread).tolist(),
            "slopes": slopes.tolist(),
            "floor": self.floor,
        }


def _term(
    model: Model, passes: Passes, moments: _Moments, sample: Sample, k: int
) -> dict[str, Any]:
    """The k-th kept column, as it is if it is the only one, or else what the others leave of it.

    That is Q s / ‖s‖², where s is the row of S that gives its coefficient (Frisch and Waugh).
    """
    fit, column = model.least_squares, int(np.flatnonzero(model.basis.kept)[k])
    sums, s = moments.sums([column], fit.coefficients[k : k + 1]), fit.basis.to_coefficients[k]
    x, is_alone = sample.Z[:, column], model.df_model == 1
    if not is_alone:
        x = sample.Q @ (s / (s @ s))
        sums |= {"centre": [0.0], "mean": 0.0, "spread": [[1 / (s @ s)]]}
    is_affordable = model.df_model <= MOST_ABSOLUTE_TERMS or len(x) == model.nobs
    return {
        "name": model.design.names[column],
        "isDate": is_alone and _is_date(model, column),
        "x": x.tolist(),
        "sums": sums,
        "absolute": _least_absolute(model, passes, moments, sums, k) if is_affordable else None,
    }


def _least_absolute(
    model: Model, passes: Passes, moments: _Moments, sums: Any, k: int
) -> dict[str, Any]:
    """From all the rows: the best move from least squares within the plot's own two directions."""
    fit, (slope,), (centre,) = model.least_squares, sums["slopes"], sums["centre"]
    loss, rise = 0.0, 0.0
    if fit.residual_length:
        s = fit.basis.to_coefficients[k]
        axes = np.column_stack([np.arange(len(s)) == 0, s / np.linalg.norm(s)])
        basis = Basis(fit.basis.shift, fit.basis.whitener @ axes, fit.basis.kept, np.eye(2))
        best = minimum(passes, replace(fit, basis=basis, effects=np.zeros(2)), basis, 0.5)
        direction, loss = rounded(best.plane.direction), 2 * best.objective
        slope = -direction[np.flatnonzero(fit.basis.kept)[k]]
        rise = -direction @ (moments.means - best.plane.shift)  # the mean residual, negated
    return {"line": {"w": slope, "b": sums["mean"] + rise - slope * centre}, "floor": loss}


def _is_date(model: Model, column: int) -> bool:
    design = model.design
    return isinstance(design, FormulaDesign) and design.roles.get(design.names[column]) == "date"
