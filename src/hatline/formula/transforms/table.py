"""The transforms, by the names of their functions."""

from hatline.formula.transforms.centring import Centring
from hatline.formula.transforms.polynomials import Polynomials
from hatline.formula.transforms.splines import Spline
from hatline.formula.transforms.transform import Transform

TRANSFORMS: dict[str, type[Transform]] = {
    "center": Centring,
    "scale": Centring,
    "poly": Polynomials,
    "ns": Spline,
    "bs": Spline,
}
