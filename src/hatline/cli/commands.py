"""What each command does. The docstrings are its help."""

from argparse import Namespace
from typing import Any

from hatline.design.binding import formula_problem
from hatline.design.syntax import as_name
from hatline.errors import HatlineError
from hatline.model.fitting import fitted_model
from hatline.options import DECLARED, checked
from hatline.present.exports import as_json
from hatline.result import Fit
from hatline.sources.tables import open_table


def fit(command: Namespace) -> None:
    """Fit a model to a table and print its summary."""
    result = _fitted(command)
    print(as_json(result._model) if command.format == "json" else result)


def explain(command: Namespace) -> None:
    """Work out the best line step by step, on your own numbers."""
    print(getattr(_fitted(command).explain(), command.format)())


def explore(command: Namespace) -> None:
    """Drag the line and watch the squares, in your browser. With no data, take a short lesson."""
    from hatline.present.explorer.page import explorer

    if command.data is None and (
        given := [k for k, v in _options(command).items() if v is not None]
    ):
        raise HatlineError(f"--{given[0]} needs data to apply to. Name a file, or leave it out.")
    page = explorer(None if command.data is None else _fitted(command)._model, command.output)
    if command.output is None:
        print(page)


def _options(command: Namespace) -> dict[str, Any]:
    return {option.name: getattr(command, option.name, None) for option in DECLARED}


def _fitted(command: Namespace) -> Fit:
    options, files = checked(_options(command))
    source = open_table(command.data, files)
    formula = command.formula
    if formula is None:
        reserved = {source.resolve(name) for name in options.columns.values()}
        response = ([name for name in source.names if name not in reserved] or source.names)[-1]
        formula = f"{as_name(response)} ~ ."
    return Fit(fitted_model(formula_problem(formula, source, options)), False)
