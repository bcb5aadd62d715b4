"""Arrays and other values that JSON lacks, as objects whose one key says what they are."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hatline.linalg.double import Double

TYPES = ("float64", "int64", "int32", "bool")
LEAST_PATTERNED = 64  # a smaller array is written whole


def encoded(value: Any, as_text: bool) -> Any:
    """For a pickle, which needs no text, an array's cells stay an array."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if isinstance(value, np.ndarray):
        return {"$array": _array(value, as_text)}
    if isinstance(value, Double):
        return {"$double": encoded([value.high, value.low], as_text)}
    if isinstance(value, Mapping):
        return {key: encoded(item, as_text) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else encoded(item, as_text) for item in value]
    return value


def decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    parts = {key: decoded(item) for key, item in value.items()}
    if "$float" in parts:
        return float(parts["$float"])
    if "$double" in parts:
        return Double(*parts["$double"])
    return _restored(**parts["$array"]) if "$array" in parts else parts


def _array(array: np.ndarray[Any, Any], as_text: bool) -> dict[str, Any]:
    # The layout in memory decides the order of a product's sums, and so its last bits.
    order = (
        "F"
        if array.ndim == 2 and min(array.shape) > 1 and array.strides[0] < array.strides[1]
        else "C"
    )
    pattern, cells, places = "all", array.ravel(), None
    if array.size >= LEAST_PATTERNED:
        if np.count_nonzero(array) < array.size / 4:
            pattern, places = "nonzero", np.flatnonzero(array)
            cells = cells[places]
        elif array.ndim == 2:
            is_upper = _upper(array.shape)
            if np.array_equal(array, array.T):
                pattern, cells = "symmetric", array[is_upper]
            elif not array[~is_upper].any():
                pattern, cells = "upper", array[is_upper]
    kind = array.dtype.name if array.dtype.name in TYPES else TYPES[array.dtype.kind in "iu"]
    parts: dict[str, Any] = {"cells": cells} | ({} if places is None else {"places": places})
    if as_text:
        is_plain = bool(np.isfinite(cells).all())
        parts = {k: v.tolist() if is_plain else encoded(v.tolist(), True) for k, v in parts.items()}
    return {"type": kind, "shape": list(array.shape), "order": order, "pattern": pattern} | parts


def _restored(
    type: str, shape: list[int], order: Any, pattern: str, cells: Any, places: Any = None
) -> Any:
    cells = np.array(cells, TYPES[TYPES.index(type)])
    if pattern == "all":
        return np.asarray(cells.reshape(shape), order=order)
    array = np.zeros(shape, cells.dtype, order)
    if pattern == "nonzero":
        array.flat[np.array(places, int)] = cells
    else:
        for side in {"upper": [array], "symmetric": [array, array.T]}[pattern]:
            side[_upper(shape)] = cells
    return array


def _upper(shape: Any) -> Any:
    return np.arange(shape[0])[:, None] <= np.arange(shape[1])
