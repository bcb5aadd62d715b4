"""A second opinion on a fit, from a loss that a group of outliers cannot sway."""

from hatline.errors import HatlineError
from hatline.methods.table import method_named
from hatline.options import Options
from hatline.results.model import Model

MOST_COEFFICIENTS, MOST_CELLS = 50, 10**7  # beyond these it would take more than a few seconds
FEWEST_ROWS = 5  # for each coefficient; with fewer, almost any row can look like an outlier


def resistant_fit(model: Model) -> Model | None:
    """The same model by MM-estimation, if that aims at the same slopes and is quick to find."""
    options, design, count = model.options, model.design, len(model.coef)
    if options.is_restrained or options.loss == "mm" or options.quantile not in (None, 0.5):
        return None
    if design.absorbed or design.endogenous or count == design.intercept:
        return None
    if count > MOST_COEFFICIENTS or not FEWEST_ROWS * count <= model.nobs <= MOST_CELLS / count:
        return None
    try:
        (resistant,) = method_named("mm").model_class().fit(model.rows(), Options(loss="mm"))
    except HatlineError:
        return None
    return resistant if resistant.sigma > 0 else None
