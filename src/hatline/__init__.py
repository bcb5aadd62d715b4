"""Linear regression that is right on any input, fast, and shows its working."""

from hatline.accumulator import Accumulator
from hatline.api import compare, export, fit, fit_by, fit_rolling, load
from hatline.errors import HatlineError, HatlineWarning
from hatline.fits import Fits
from hatline.result import Fit

__all__ = [
    "Accumulator",
    "Fit",
    "Fits",
    "HatlineError",
    "HatlineWarning",
    "compare",
    "export",
    "fit",
    "fit_by",
    "fit_rolling",
    "load",
]
