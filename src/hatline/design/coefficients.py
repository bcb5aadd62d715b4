"""Coefficients that a caller gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.linalg.double import Floats, Mask


def coefficient_vector(given: Any, design: Design, what: str, may_be_nan: Mask) -> Floats:
    """A caller's coefficients, in order or by name, with 0 for the NaN of an aliased column."""
    count = len(may_be_nan)
    try:
        if isinstance(given, Mapping) and len(given) == count:
            given = [given[name] for name in design.names]
        values = np.array(given, dtype=float)
    except (KeyError, TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (count,) or not (np.isfinite(values) | np.isnan(values) & may_be_nan).all():
        raise HatlineError(
            f"{what} must be {counted(count, 'finite number')}, "
            f"for {listed([quoted(name) for name in design.names])}."
        )
    return np.where(np.isnan(values), 0.0, values)
