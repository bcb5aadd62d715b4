"""A fit in the formats that other programs read."""

import json
import math
from collections.abc import Mapping
from typing import Any

from hatline.model.model import Model


def as_json(model: Model) -> str:
    document = {
        "formula": model.design.description,
        "terms": records(model.tidy()),
        "model": {name: _strict(value) for name, value in model.glance().items()},
        "notes": model.notes,
    }
    return json.dumps(document, indent=2, allow_nan=False)


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, map(_strict, row), strict=True)) for row in rows]


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
