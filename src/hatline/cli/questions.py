"""The command that puts one question to a fit, and prints the table that answers it."""

import argparse
from collections.abc import Callable
from dataclasses import asdict, fields
from itertools import chain
from typing import Any

from hatline.api import export
from hatline.cli.commands import one_fit
from hatline.cli.messages import say
from hatline.errors import HatlineError, listed, quoted, setting
from hatline.options import FileOptions
from hatline.options.kinds import FOLDS
from hatline.present.frames import frame
from hatline.result import Fit

EXAMPLES = """
  hatline ask wages.csv "wage ~ sex * poly(years, 2)" --slopes years --by sex
  hatline ask trial.csv "gain ~ diet + age" --means diet --pairwise
  hatline ask wages.csv "wage ~ years + I(years^2)" --estimate='-years / (2 * I(years^2))'
  hatline ask standards.csv "reading ~ dose" --invert 0.4 0.55 --replicates 3
  hatline ask houses.csv "price ~ size + city" --cv
"""
# The flags that shape each question.
_SHAPES = {
    "slopes": ("by", "at", "level"),
    "means": ("by", "at", "balanced", "pairwise", "level"),
    "estimate": ("level",),
    "invert": ("replicates", "reading_weight", "level"),
}
_QUESTIONS: dict[str, Callable[..., Any]] = {
    "slopes": Fit.slopes,
    "means": Fit.means,
    "estimate": lambda fit, texts, **shape: fit.estimate(*texts, **shape),
    "invert": lambda fit, lists, reading_weight=None, **shape: fit.invert(
        list(chain(*lists)), weights=reading_weight, **shape
    ),
    "score": Fit.score,
    "cv": lambda fit, folds: fit.cv(None if folds is True else folds),
    "anova": Fit.anova,
    "test": lambda fit, texts: frame({k: [v] for k, v in asdict(fit.test(*texts)).items()}, False),
    "vcov": lambda fit, _: fit.vcov_table(),
    "checks": lambda fit, _: fit.checks(),
    "fixed_effects": lambda fit, _: fit.fixed_effects,
    "first_stage": lambda fit, _: fit.first_stage,
}


def add_questions(parser: argparse.ArgumentParser) -> None:
    add = (
        parser.add_argument_group("the question")
        .add_mutually_exclusive_group(required=True)
        .add_argument
    )
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    add("--slopes", metavar="COLUMN", help="its average effect, through every term that uses it")
    add("--means", metavar="COLUMN", help="the average prediction at each of its levels")
    add("--estimate", metavar="EXPRESSION", action="append", help="a function of the coefficients")
    add("--invert", metavar="Y", nargs="+", type=_readings, help="the x that gives each reading")
    add("--score", metavar="FILE", help="how well it predicts the rows of another file")
    add(
        "--cv",
        metavar="FOLDS",
        nargs="?",
        const=True,
        type=FOLDS.from_text,
        help="the same for rows left out",
    )
    add("--anova", metavar="TYPE", nargs="?", const=1, type=int, help="sums of squares: 1, 2 or 3")
    add("--test", metavar="HYPOTHESIS", action="append", help='such as "a = b", or a whole term')
    add("--vcov", help="the covariance of the coefficients", **switch)
    add("--checks", help="tests of what the fit assumes", **switch)
    add("--fixed-effects", help="the effect of each absorbed level", **switch)
    add("--first-stage", help="the fits of the endogenous terms on the instruments", **switch)
    add = parser.add_argument_group("its details").add_argument
    add("--by", metavar="COLUMN", action="append", help="answer within each group")
    add("--at", metavar="COLUMN=A,B", action="append", help="hold a column at each of these values")
    add("--balanced", help="count other factors' levels equally", **switch)
    add("--pairwise", help="compare each pair of levels, by Tukey's method", **switch)
    add("--replicates", type=int, help="how many readings each Y is the mean of (default: 1)")
    add("--reading-weight", metavar="W", type=float, help="of each Y, if the fit is weighted")
    add("--level", type=float, help="of the intervals (default: 0.95)")


def _readings(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"give numbers, as 0.4,0.55, not {quoted(text)}") from None


def ask(command: argparse.Namespace) -> None:
    """Fit a model and answer one question: effects, means, calibration, scores or tests."""
    question = next(name for name in _QUESTIONS if getattr(command, name) is not None)
    details = {name for names in _SHAPES.values() for name in names}
    shape = {
        name: value
        for name, value in vars(command).items()
        if name in details and value is not None
    }
    for name in shape.keys() - _SHAPES.get(question, ()):
        suited = [setting(other) for other, names in _SHAPES.items() if name in names]
        raise HatlineError(
            f"{setting(name)} goes only with {listed(suited, word='or')}. Leave it out."
        )
    fit = one_fit(argparse.Namespace(**vars(command) | {"by": None}))
    if "at" in shape:
        shape["at"] = {}
        for name, values in (_held(text, fit) for text in command.at):
            shape["at"].setdefault(name, []).extend(values)
    if question == "score":
        shape = {o.name: getattr(command, o.name, None) for o in fields(FileOptions)}
        shape |= {"range": None, "sheet": None}  # those are places in the first file
    print(export(_QUESTIONS[question](fit, getattr(command, question), **shape), command.format))
    for note in fit.notes:
        say("note", note)


def _held(text: str, fit: Fit) -> tuple[str, list[Any]]:
    """A column's values are numbers if it holds numbers, and otherwise text."""
    name, sign, values = text.partition("=")
    design = fit._model.design
    if set(design.levels_of(name)) == {"False", "True"}:  # however the file spells them
        values = values.title()
    try:
        is_number = design.roles.get(name) == "number"
        if sign:
            return name, [float(value) if is_number else value for value in values.split(",")]
    except ValueError:
        pass
    raise HatlineError(f"Write --at as age=20,40 or city=Lyon, not {quoted(text)}.")
