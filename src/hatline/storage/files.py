"""A model as JSON: numbers and names, with no rows and no code.

The keys are the fields of the classes below. To rename or add one, raise VERSION and bring older
documents up to date in `load_model`; a file of each released version is kept among the tests.
"""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.design.formula_design import FormulaDesign
from hatline.design.matrix_design import MatrixDesign
from hatline.errors import HatlineError, printable
from hatline.formula.terms import formula_of
from hatline.formula.transforms.polynomials import Polynomials
from hatline.inference.covariance import Covariance
from hatline.linalg.double import Double
from hatline.linalg.moments import Moments
from hatline.methods.table import method_for
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.passes.survey import Tally
from hatline.results.model import Model
from hatline.solvers.basis import Basis
from hatline.solvers.estimate import Estimate
from hatline.solvers.normal_equations import LeastSquares
from hatline.solvers.plane import Plane
from hatline.writing import Path, write_text

FORMAT, VERSION = "hatline model", 1
_RECORDS = (Options, Tally, LeastSquares, Moments, Basis, Plane, Estimate, Covariance, Polynomials)
_DTYPES = ("float64", "int64", "int32", "bool")


def save(model: Model, pandas: bool, path: Path) -> None:
    solution: Any = model.estimate
    if solution.plane is model.least_squares.plane:
        solution = replace(solution, plane=None)
    body = _encoded(
        {
            "design": _design_as_data(model.design),
            "options": replace(model.options, start=None),
            "tally": model.tally,
            "least_squares": model.least_squares,
            "solution": solution,
            "remarks": model.remarks,
            "deferred": {name: getattr(model, name) for name in model.deferred},
            "pandas": pandas,
        }
    )
    document = {"format": FORMAT, "version": VERSION, "formula": model.design.description}
    document |= {"sha256": _digest(body), "model": body}
    write_text(path, json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n")


def load_model(path: Path) -> tuple[Model, bool]:
    """The model, and whether its tables are pandas frames."""
    name = printable(str(path))
    try:
        with open(os.path.expanduser(path), "rb") as stream:
            document = json.load(stream)
    except (OSError, TypeError) as error:
        reason = getattr(error, "strerror", "it is not a path")
        raise HatlineError(f"The model {name} cannot be read: {reason}.") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise HatlineError(
            f"{name} is not a hatline model, or is damaged or cut short. Give a file that save() "
            "or --save wrote."
        )
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise HatlineError(
            f"{name} has format version {version}, and this hatline reads up to {VERSION}. "
            "Upgrade hatline to open it."
        )
    try:
        if version == VERSION and document["sha256"] == _digest(document["model"]):
            return _model_of(**_decoded(document["model"]))
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        pass
    raise HatlineError(f"{name} is damaged, or was edited. Restore it, or save the model again.")


def _model_of(
    design: Any, solution: Estimate, deferred: Any, pandas: bool, **parts: Any
) -> tuple[Model, bool]:
    solution.plane = solution.plane or parts["least_squares"].plane
    fit = parts["least_squares"]
    passes = Passes(None, _design_of(**design), parts["tally"], fit.moments)
    kind = method_for(parts["options"], passes).model_class()
    model = kind(passes, parts["options"], solution, fit, parts["remarks"])
    vars(model).update({name: deferred[name] for name in kind.deferred})
    widths = {len(solution.plane.shift), len(solution.plane.direction), len(model.basis.whitener)}
    if widths != {model.design.width} or len(model.se) != len(model.design.names):
        raise ValueError("the parts differ in size")
    return model, pandas


def _design_as_data(design: Design) -> dict[str, Any]:
    shared = {"weights": design.weights, "labels": design.labels}
    if not isinstance(design, FormulaDesign):
        return shared | {"width": design.width, "intercept": design.intercept}
    learnt = {"levels": design.levels, "learnt": design.learnt, "roles": design.roles}
    return shared | learnt | {"text": design.formula.text, "dot": design.formula.dot}


def _design_of(text: str | None = None, dot: tuple[str, ...] = (), **parts: Any) -> Design:
    return MatrixDesign(**parts) if text is None else FormulaDesign(formula_of(text, dot), **parts)


def _digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _encoded(value: Any) -> Any:
    """Anything that JSON lacks becomes an object whose one key says what it is."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if isinstance(value, np.ndarray):
        # The layout in memory decides the order of a product's sums, and so its last bits.
        order = "F" if value.ndim == 2 and value.strides[0] < value.strides[1] else "C"
        cells = value.ravel(order).tolist()  # type: ignore[arg-type]
        cells = cells if np.isfinite(value).all() else _encoded(cells)
        return {"array": [value.dtype.name, value.shape, order, cells]}
    if isinstance(value, Double):
        return {"Double": _encoded([value.high, value.low])}
    if is_dataclass(value):
        parts = {field.name: _encoded(getattr(value, field.name)) for field in fields(value)}
        return {type(value).__name__: parts}
    if isinstance(value, Mapping):
        return {"map": [[key, _encoded(item)] for key, item in value.items()]}
    return [_encoded(item) for item in value] if isinstance(value, list | tuple) else value


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "float":
        return float(content)
    if kind == "array":
        dtype, shape, order, cells = content
        flat = np.array(_decoded(cells), _DTYPES[_DTYPES.index(dtype)])
        return flat.reshape(shape, order=order)
    if kind == "Double":
        return Double(*_decoded(content))
    if kind == "map":
        return dict(_decoded(content))
    record = ({record.__name__: record for record in _RECORDS} | {"Solution": Estimate})[kind]
    content = {name.replace("bulk", "rounding_scale"): part for name, part in content.items()}
    return record(**{name: _decoded(part) for name, part in content.items()})
