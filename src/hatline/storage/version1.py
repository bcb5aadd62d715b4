"""The models that hatline 0.1 saved, as records of format 2."""

from typing import Any

import numpy as np

from hatline.design.holdings import EITHER
from hatline.linalg.double import Double, lengths
from hatline.storage.encoding import TYPES


def migrated(body: Any) -> dict[str, Any]:
    old = _decoded(body)
    options, tally, solution, fit = (
        old[key] for key in ("options", "tally", "solution", "least_squares")
    )
    moments, basis, plane = fit["moments"], fit["basis"], solution["plane"]
    method = options["loss"].replace("squared", "squares")
    if options["quantile"] is not None or options["loss"] == "absolute":
        method = "quantile"
    elif options["ridge"] is not None or options["lasso"] is not None or options["nonnegative"]:
        method = "penalised"
    old["deferred"]["covariance"]["noise"] = 0.0
    old["deferred"]["covariance"]["term_df"] = None
    return {
        "pandas": old["pandas"],
        "many": False,
        "ranges": [],
        "moments": [
            _renamed(moments, count="count", centre="shift", products="gram", exponents="exponents")
            | _renamed(moments, rounding_scale="bulk", float64_error="plain_error")
            | {"grain": None}
        ],
        "bases": [
            _renamed(
                basis,
                centre="shift",
                whitener="whitener",
                kept="kept",
                own_values="to_coefficients",
            )
            | {
                "own_rows": np.arange(len(basis["to_coefficients"])),
                "row_lengths": lengths(basis["to_coefficients"]),
                "relations": fit["relations"],
            }
        ],
        "fits": [
            {
                "method": method,
                "design": _design(old["design"]),
                "options": {name: value for name, value in options.items() if value is not None},
                "rows": _renamed(tally, read="read", used="used", weight_zero="weightless")
                | {"log_weights": tally["log_weights"], "missing": tally["gaps"].items()}
                | {"outside_subset": 0, "repeats": 0, "singletons": 0},
                "absorbed": 0,
                "notes": old["remarks"],
                "method_notes": solution["notes"],
                "coefficients": solution["coefficients"],
                "plane": plane and _renamed(plane, centre="shift", direction="direction"),
                "objective": solution["objective"],
                "figures": solution["figures"].items(),
                "table": solution["table"].items(),
                "least_squares": fit
                | {"response": 0, "moments": 0, "basis": 0, "residual_squares": fit["squares"]}
                | {"direction": fit["plane"]["direction"], "observations": tally["used"]}
                | {"response_centre": fit["plane"]["shift"][-1]},
                "from_rows": old["deferred"],
                "own": {},
            }
        ],
    }


def _design(old: dict[str, Any]) -> dict[str, Any]:
    roles = {name: EITHER if r == "number" else r for name, r in old.get("roles", {}).items()}
    design = old | {"roles": roles, "selection": {"constants": []}, "responses": ["y"]}
    return design | (
        {"formula": old["text"], "constants": [], "bases": {}} if "text" in old else {}
    )


def _renamed(old: dict[str, Any], **keys: str) -> dict[str, Any]:
    return {key: old[old_key] for key, old_key in keys.items()}


def _decoded(value: Any) -> Any:
    """Anything that JSON lacks was an object whose one key said what it was."""
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "float":
        return float(content)
    if kind == "array":
        dtype, shape, order, cells = content
        return np.array(_decoded(cells), TYPES[TYPES.index(dtype)]).reshape(shape, order=order)
    if kind == "Double":
        return Double(*_decoded(content))
    if kind == "map":
        return dict(_decoded(content))
    return {name: _decoded(part) for name, part in content.items()}
