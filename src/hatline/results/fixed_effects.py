"""The effect of each level of the absorbed factors."""

from typing import Any

import numpy as np

from hatline.errors import HatlineError
from hatline.results.model import Model


def fixed_effects(model: Model) -> dict[str, Any]:
    """A row's fitted value is its predictors' terms plus the effects of its levels.

    The first factor carries the constant. Each later one is 0 at its first level, or where the
    panel falls into unconnected parts, at its first level in each part.
    """
    if (effects := model.absorbed) is None:
        raise HatlineError(
            'This fit has no fixed effects. Absorb factors after a "|": "y ~ x | firm + year".'
        )
    values = effects.on(model.estimate.plane.direction)
    orders = [levels.order() for levels in effects.levels]
    orders = [order[used[order]] for order, used in zip(orders, effects.links.used, strict=True)]
    values = effects.links.grounded(values, range(len(values)), orders)
    names = [
        np.array(levels.names(are_dates), "T")[order]
        for levels, are_dates, order in zip(
            effects.levels, model.design.absorbed_dates, orders, strict=True
        )
    ]
    return {
        "factor": np.repeat(np.array(model.design.absorbed, "T"), effects.links.sizes).tolist(),
        "level": np.concatenate(names).tolist(),
        "effect": np.concatenate([own[order] for own, order in zip(values, orders, strict=True)]),
    }
