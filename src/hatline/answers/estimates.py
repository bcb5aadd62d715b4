"""Tables of estimates that are linear in the coefficients, or are taken to be near them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted, warn
from hatline.formula.derivatives import gradient
from hatline.inference.distributions import range_multiplier, range_p_value, t_values
from hatline.inference.hypotheses import in_basis
from hatline.linalg.double import Floats, rounded
from hatline.results.model import Model


def estimate_table(
    model: Model, values: Floats, gradients: Floats, level: float, means: int = 2
) -> dict[str, Any]:
    """`gradients` has a row for each value: how it moves with θ.

    For all the differences among more than two `means`, p and the intervals are Tukey's.
    """
    covariance, is_known = model.covariance, np.isfinite(values)
    se = np.full(len(values), np.nan)
    se[is_known] = covariance.standard_errors(gradients[is_known])
    t, df = t_values(values, se), covariance.df_of(gradients)
    margin = se * range_multiplier(level, means, df)
    table = {"coef": values, "se": se, "t": t, "p": range_p_value(t, means, df)}
    return table | {"ci_low": values - margin, "ci_high": values + margin}


def delta_method(model: Model, expressions: Sequence[str], level: float) -> dict[str, Any]:
    """Each function's variance is that of its tangent at the estimates."""
    if not expressions or not all(isinstance(text, str) for text in expressions):
        raise HatlineError('Give one or more expressions as text: estimate("-b / (2 * c)").')
    model.required_covariance("An estimate")
    names, coef = model.design.names, model.coef
    pairs = [gradient(text, dict(zip(names, coef, strict=True))) for text in expressions]
    values, slopes = (np.array(part) for part in zip(*pairs, strict=True))
    for k in np.flatnonzero(~np.isfinite(values + slopes.sum(axis=1))).tolist():
        values[k], slopes[k] = np.nan, 0.0
        warn(
            f"{quoted(expressions[k])} is NaN: it uses a coefficient that could not be estimated, "
            "or has no value or no derivative at the estimates."
        )
    gradients = rounded(in_basis(slopes, model.design, model.basis)[1])
    return {"term": list(expressions)} | estimate_table(model, values, gradients, level)
