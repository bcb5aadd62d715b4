"""Every method of fitting, and when it is used."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from hatline.design.widths import (
    ALL_FORMED,
    MOST_FORMED,
    MOST_NAMED,
    MOST_TALL,
    Room,
    most_for_squares,
    most_tall,
)
from hatline.options import Options, one_of
from hatline.passes.passes import Passes
from hatline.results.model import Model


class Method(NamedTuple):
    name: str  # in saved models, so it never changes
    home: str  # the module and class, which are imported only when wanted
    suits: Callable[[Options, Passes], bool] | None = None  # by default, where loss is its name

    @cache  # noqa: B019  # the methods last as long as the process
    def model_class(self) -> type[Model]:
        module, name = self.home.split(".")
        found: type[Model] = getattr(import_module(f"hatline.methods.{module}"), name)
        return found


def _has_few_rows(options: Options, passes: Passes) -> bool:
    count, design = passes.tally.used - passes.tally.repeats, passes.design
    is_wide = design.width - len(design.responses) - 1 > most_for_squares(count)
    return is_wide and _is_plain(options) and passes.source is not None and not design.absorbed


def _is_plain(options: Options) -> bool:
    return options.method == "squared" and options.solver == "auto" and options.cov != "bootstrap"


# The first that suits is used.
METHODS = (
    Method("quantile", "quantile.QuantileModel", lambda options, _: options.is_quantile),
    Method("huber", "huber.HuberModel"),
    Method("mm", "mm.MMModel"),
    Method("penalised", "penalised.PenalisedModel", lambda options, _: options.is_restrained),
    Method("instruments", "instruments.InstrumentsModel", lambda _, p: bool(p.design.endogenous)),
    Method("wide squares", "wide_squares.WideSquaresModel", _has_few_rows),
    Method("squares", "squares.SquaresModel", lambda *_: True),
)
LOSS = one_of("squared", "absolute", *(method.name for method in METHODS if not method.suits))


def room_for(options: Options, rows: int | None) -> Room:
    """What the method will want of the first pass, given the number of rows if that is known."""
    if options.is_restrained:
        return Room(most_tall(rows), MOST_NAMED)
    if _is_plain(options):  # if it guesses too few, a second pass forms the moments
        return Room(min(most_for_squares(rows or MOST_TALL), MOST_FORMED - 1))
    return ALL_FORMED


def method_for(options: Options, passes: Passes) -> Method:
    for method in METHODS:
        if method.suits(options, passes) if method.suits else options.loss == method.name:
            break
    return method


def method_named(name: str) -> Method:
    return {method.name: method for method in METHODS}[name]


def method_of(model: Model) -> Method:
    return next(method for method in METHODS if method.home.endswith(f".{type(model).__name__}"))
