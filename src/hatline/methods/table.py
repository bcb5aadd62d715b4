"""Every method of fitting, and when it is used."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from hatline.design.widths import ALL_FORMED, MOST_NAMED, Room, most_tall
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.results.model import Model


class Method(NamedTuple):
    name: str  # in saved models, so it never changes
    home: str  # the module and class, which are imported only when wanted
    suits: Callable[[Options, Passes], bool]

    def model_class(self) -> type[Model]:
        module, name = self.home.split(".")
        found: type[Model] = getattr(import_module(f"hatline.methods.{module}"), name)
        return found


# The first that suits is used.
METHODS = (
    Method("quantile", "quantile.QuantileModel", lambda options, _: options.is_quantile),
    Method("huber", "huber.HuberModel", lambda options, _: options.loss == "huber"),
    Method("mm", "mm.MMModel", lambda options, _: options.loss == "mm"),
    Method("penalised", "penalised.PenalisedModel", lambda options, _: options.is_restrained),
    Method("instruments", "instruments.InstrumentsModel", lambda _, p: bool(p.design.endogenous)),
    Method("squares", "squares.SquaresModel", lambda *_: True),
)


def room_for(options: Options, rows: int | None) -> Room:
    """What the method will want of the first pass, given the number of rows if that is known."""
    return Room(most_tall(rows), MOST_NAMED) if options.is_restrained else ALL_FORMED


def method_for(options: Options, passes: Passes) -> Method:
    return next(method for method in METHODS if method.suits(options, passes))


def method_named(name: str) -> Method:
    return {method.name: method for method in METHODS}[name]


def method_of(model: Model) -> Method:
    return next(method for method in METHODS if method.home.endswith(f".{type(model).__name__}"))
