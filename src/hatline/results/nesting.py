"""Why two models cannot be tested against each other, in words."""

import math

from hatline.results.model import Model
from hatline.results.testing import are_comparable, same_response


def differences(first: Model, second: Model) -> str:
    """What differs in the data that they were fitted to, or "" if nothing does."""
    if first.nobs != second.nobs:
        return f"they use different rows, {first.nobs:,} and {second.nobs:,}"
    is_comparable = are_comparable(first, second)
    if is_comparable and same_response(first, second):
        return ""
    if first.design.response != second.design.response:
        return "their responses differ"
    if first.design.weights != second.design.weights:
        return "their weights differ"
    if not math.isclose(first.tally.log_weights, second.tally.log_weights):
        return "their weights or their rows differ"
    return "their rows, or the values of their responses, differ" if is_comparable else ""


def why_not_nested(first: Model, second: Model) -> str:
    if difference := differences(first, second):
        return difference
    if first.design.absorbed != second.design.absorbed:
        return "they absorb different effects"
    if first.design.endogenous or second.design.endogenous:
        return "it is not defined here for instruments. Test the added terms in the larger fit"
    losses = {(model.options.method, model.options.quantile) for model in (first, second)}
    if len(losses) > 1 or not (first.has_errors and second.has_errors):
        return "it needs one loss for both, with standard errors"
    if not (first.passes.source and second.passes.source):
        return "neither adds columns to the other, and a saved model has no rows to show more"
    return "neither extends the other on the same rows"
