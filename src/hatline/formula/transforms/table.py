"""The transforms, by the names of their functions."""

from importlib import import_module

from hatline.formula.transforms.transform import Transform

# The module and class of each, which are imported only when a formula calls for them.
TRANSFORMS = {
    "center": "centring.Centring",
    "scale": "centring.Centring",
    "poly": "polynomials.Polynomials",
    "ns": "splines.Spline",
    "bs": "splines.Spline",
}


def transform_class(function: str) -> type[Transform]:
    module, name = TRANSFORMS[function].split(".")
    found: type[Transform] = getattr(import_module(f"hatline.formula.transforms.{module}"), name)
    return found
