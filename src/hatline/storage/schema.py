"""Format 2: what a model needs, as plain records. docs/saved-models.md describes every key.

The keys are part of the format, and owe nothing to the names in the code.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, TypeAlias

import numpy as np

from hatline.design.columns import INPUTS, RESPONSE
from hatline.design.ranges import Ranges
from hatline.design.saved import design_from
from hatline.errors import HatlineError, Quoting
from hatline.inference.covariance import Covariance
from hatline.linalg.double import exponent_above, rounded
from hatline.linalg.moments import Moments
from hatline.methods.table import method_named, method_of
from hatline.options import Options
from hatline.passes.freedom import Freedom
from hatline.passes.passes import Passes
from hatline.passes.tally import Tally
from hatline.results.model import Model
from hatline.solvers.basis import Basis
from hatline.solvers.estimate import Estimate
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane

Record: TypeAlias = dict[str, Any]

# The saved key, and the field that holds it.
ROWS = {
    "read": "read",
    "used": "used",
    "weight_zero": "weightless",
    "log_weights": "log_weights",
    "outside_subset": "excluded",
    "repeats": "repeats",
    "singletons": "singletons",
}
MOMENTS = {
    "count": "count",
    "centre": "shift",
    "products": "gram",
    "rounding_scale": "rounding_scale",
    "exponents": "exponents",
    "float64_error": "plain_error",
}
PLANE = {"centre": "shift", "direction": "direction"}
LEAST_SQUARES = {
    "response": "response",
    "effects": "effects",
    "residual_length": "residual_length",
    "residual_squares": "squares",
    "cancelled_length": "cancelled_length",
    "refined": "refined",
}
COVARIANCE = {key: key for key in ("name", "df", "scale", "middle", "noise", "term_df")}


def record_of(models: Sequence[Model], is_strict: bool) -> Record:
    """Moments and bases that the models share are stored once.

    If the rows have changed, what still needs them is refused: now if `is_strict`, else on request.
    """
    models = [model.as_saved() for model in models]
    first_stages, effects = models[0].first_stages, models[0].passes.effects
    fits = [model.base_fit for model in (*models, *first_stages) if model.base_fit]
    joints = {id(fit.joint): fit.joint for fit in fits}
    bases = {id(fit.basis.whitener): fit for fit in fits}
    places = {key: place for pool in (joints, bases) for place, key in enumerate(pool)}
    record = {
        "moments": [_moments_record(joint) for joint in joints.values()],
        "bases": [_basis_record(fit) for fit in bases.values()],
        "ranges": list(models[0].passes.ranges().rounded_outward().items()),
        "fits": [_fit_record(model, places, is_strict) for model in models],
        "first_stages": [_fit_record(model, places, is_strict) for model in first_stages],
    }
    if effects:
        from hatline.storage.effects import effects_record

        return record | {"fixed_effects": effects_record(effects)}
    return record


def models_in(record: Record) -> list[Model]:
    joints = [Moments(**_fields(each, MOMENTS), grain=each["grain"]) for each in record["moments"]]
    bases = [(_basis(each), each["relations"]) for each in record["bases"]]
    ranges = Ranges(dict(record["ranges"]), is_rounded=True)
    models, first_stages = (
        [_model(each, joints, bases, ranges) for each in record.get(key, ())]
        for key in ("fits", "first_stages")
    )
    for model in models:
        model.first_stages = first_stages
    if "fixed_effects" in record:
        from hatline.storage.effects import effects_from

        effects = effects_from(record["fixed_effects"])
        for model in (*models, *first_stages):
            model.passes.effects = effects
    return models


def _fit_record(model: Model, places: dict[int, int], is_strict: bool) -> Record:
    estimate, fit, defaults = model.estimate, model.base_fit, Options()
    options = replace(model.options, start=None)
    chosen = [
        o.name for o in fields(Options) if getattr(options, o.name) != getattr(defaults, o.name)
    ]
    record: Record = {
        "method": method_of(model).name,
        "design": model.design.as_data(),
        "options": {name: getattr(options, name) for name in chosen},
        "rows": _keys(model.tally, ROWS) | {"missing": list(model.tally.gaps.items())},
        "absorbed": model.passes.absorbed,
        "notes": [n.without_values if isinstance(n, Quoting) else n for n in model.remarks],
        "method_notes": estimate.notes,
        "coefficients": estimate.coefficients,
        "plane": None if fit and estimate.plane is fit.plane else _keys(estimate.plane, PLANE),
        "objective": estimate.objective,
        "figures": list(estimate.figures.items()),
        "table": list(estimate.table.items()),
        "least_squares": None,
        "from_rows": {},
        "own": model.own_parts(),
    }
    if fit:
        is_same = np.array_equal(fit.basis.everywhere(fit.coefficients), model.coef, equal_nan=True)
        record["least_squares"] = _keys(fit, LEAST_SQUARES) | {
            "moments": places[id(fit.joint)],
            "basis": places[id(fit.basis.whitener)],
            "direction": fit.plane.direction,
            "response_centre": fit.plane.shift[RESPONSE],
            "coefficients": None if is_same else fit.coefficients,
            "observations": fit.freedom.observations,
        }
    for name in model.deferred:
        with suppress(*() if is_strict else [HatlineError]):
            value = getattr(model, name)
            is_covariance = name == "covariance"
            record["from_rows"][name] = (
                _keys(value, COVARIANCE) | {"notes": value.notes} if is_covariance else value
            )
    return record


def _model(
    record: Record, joints: list[Moments], bases: list[tuple[Basis, Any]], ranges: Ranges
) -> Model:
    design, coefficients, fit = design_from(record["design"], ranges), record["coefficients"], None
    tally = Tally(**_fields(record["rows"], ROWS), gaps=dict(record["rows"]["missing"]))
    if saved := record["least_squares"]:
        basis, relations = bases[saved["basis"]]
        shift, own = np.append(basis.shift[INPUTS], saved["response_centre"]), saved["coefficients"]
        fit = LeastSquares(
            joint=joints[saved["moments"]],
            freedom=Freedom(saved["observations"], basis.rank, record["absorbed"]),
            basis=replace(basis, shift=shift),
            plane=Plane(shift, saved["direction"]),
            coefficients=coefficients[basis.kept] if own is None else own,
            relations=relations,
            **_fields(saved, LEAST_SQUARES),
        )
    plane = fit.plane if fit and not record["plane"] else Plane(**_fields(record["plane"], PLANE))
    if {len(plane.shift), len(plane.direction)} != {design.width}:
        raise ValueError("the parts differ in size")
    figures, table = dict(record["figures"]), dict(record["table"])
    estimate = Estimate(
        plane, coefficients, record["objective"], (*record["method_notes"],), (), figures, table
    )
    options: Record = {k: tuple(v) if k == "cluster" else v for k, v in record["options"].items()}
    passes = Passes(None, design, tally, absorbed=record["absorbed"])
    kind = method_named(record["method"]).model_class()
    model = kind(passes, Options(**options), estimate, fit, (*record["notes"],))
    for name in record["from_rows"].keys() & kind.deferred:
        value = record["from_rows"][name]
        if name == "covariance":
            value = Covariance(**_fields(value, COVARIANCE), notes=(*value["notes"],))
        setattr(model, name, value)
    model.restore(record["own"])
    return model


def _moments_record(moments: Moments) -> Record:
    grain = moments.grain
    if grain is not None:  # a difference of two values, so only its power of two is given away
        grain = np.where(np.isinf(grain), grain, np.ldexp(0.5, exponent_above(grain)))
    return _keys(moments, MOMENTS) | {"grain": grain}


def _basis_record(fit: LeastSquares) -> Record:
    """Most rows of the map to the coefficients are rows of the whitener, and are not repeated."""
    basis = fit.basis
    differ = np.flatnonzero(
        (_whitener_rows(basis.whitener, basis.kept) != basis.to_coefficients).any(axis=1)
    )
    return {
        "centre": basis.shift,
        "whitener": basis.whitener,
        "kept": basis.kept,
        "own_rows": differ,
        "own_values": basis.to_coefficients[differ],
        "row_lengths": basis.per_sigma,
        "relations": fit.relations,
    }


def _basis(record: Record) -> Basis:
    to_coefficients = _whitener_rows(record["whitener"], record["kept"])
    to_coefficients[record["own_rows"]] = record["own_values"]
    return Basis(
        record["centre"], record["whitener"], record["kept"], to_coefficients, record["row_lengths"]
    )


def _whitener_rows(whitener: Any, kept: Any) -> Any:
    return np.ascontiguousarray(rounded(whitener)[INPUTS][-len(kept) :][kept])


def _keys(holder: Any, names: dict[str, str]) -> Record:
    return {key: getattr(holder, field) for key, field in names.items()}


def _fields(record: Record, names: dict[str, str]) -> Record:
    return {field: record[key] for key, field in names.items()}
