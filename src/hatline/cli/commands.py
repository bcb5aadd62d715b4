"""What each command does. The docstrings are its help."""

import os
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import Field, fields
from typing import Any

from hatline import api
from hatline.api import export, fit_groups, fit_problem, fit_windows
from hatline.cli.messages import say
from hatline.design.binding import formula_problem
from hatline.design.option_columns import columns_taken, selection_for
from hatline.errors import HatlineError, printable, quoted, setting, warn
from hatline.extras import require_extra
from hatline.fits import Fits
from hatline.formula.syntax import as_name
from hatline.options import DECLARED, FileOptions, Options, checked, file_options
from hatline.result import Fit
from hatline.results.family import Family
from hatline.results.prediction import interval_of, predictions
from hatline.sources.source import Source, plain_name
from hatline.sources.tables import open_table
from hatline.writing import check_outputs, checked_suffix, protect, write_text

_OUTPUTS = {"save": "model", "report": "report", "plot": "plot", "output": "page"}  # by flag


def fit(command: Namespace) -> None:
    """Fit a model to a table and print its summary."""
    for flag in ("plot_what", "plot_by"):
        if getattr(command, flag) is not None and not command.plot:
            raise HatlineError(f"{setting(flag)} needs a file to draw in. Add --plot plot.png.")
    if command.by or command.window is not None or command.min_rows is not None:
        _fit_groups(command)
        return
    if command.report or command.plot:
        require_extra("plot", "--report" if command.report else "--plot")
    result = _all_fitted(command)
    text = export(result, command.format, command.table)
    if command.plot:
        from hatline.present.plots.canvas import save_figure

        save_figure(result.plot(command.plot_what, command.plot_by), command.plot)
    if command.report:
        result.report(command.report)
    if command.save:
        result.save(command.save)
    print(text)
    for note in result.notes if command.format in ("csv", "sql") else ():
        say("note", note)


def predict(command: Namespace) -> None:
    """Write a table's rows with a saved model's predictions beside them."""
    from hatline.present.row_files import beside, write_rows
    from hatline.sources.files import open_files
    from hatline.storage.files import load_models

    protect(command, printable(command.model), os.path.expanduser(command.model))
    models, _, is_many = load_models(command.model)
    model, files = models[0], file_options(_options(command, fields(FileOptions)))
    table = open_files([command.data], files or FileOptions())
    check_outputs([command.output] if command.output not in (None, "-") else [])
    design, interval, names = model.design, None, ["fit"]
    source = design.from_table(table)
    if command.interval and is_many:
        raise HatlineError("--interval is for one fit, and this file holds many. Leave it out.")
    if command.interval:
        level = 0.95 if command.level is None else command.level
        interval = interval_of(model, source, command.interval, level, command.weights)
        names += ["low", "high"]
    elif command.level is not None or command.weights is not None:
        raise HatlineError("--level and --weights shape an interval. Add --interval prediction.")
    values = predictions(model, source, interval)
    if is_many:
        family = Family(models)
        names, values = [f"fit {name}" for name in family.names], family.predictions(source)
    elif design.transforms_response:
        names = [f"{name} {design.response}" for name in names]
        say("note", f"The predictions are on the scale of {quoted(design.response)}.")
    is_typed = str(command.output).lower().endswith(".xlsx")
    write_rows(beside(table.frames(typed=is_typed), values, names), command.output)
    for note in table.notes():
        say("note", note)
    for doubt in table.warnings():
        warn(doubt)


def compare(command: Namespace) -> None:
    """Put saved models side by side, as a table for a paper."""
    labels = {}
    for pair in command.labels or ():
        # A term may hold "=" between brackets, as C(city, base="Lyon") does.
        signs = [i for i, sign in enumerate(pair) if sign == "="]
        signs = [i for i in signs if pair.count("(", 0, i) == pair.count(")", 0, i)]
        if not signs:
            raise HatlineError(f"Write --labels as TERM=LABEL, not {quoted(pair)}.")
        labels[pair[: signs[0]]] = pair[signs[0] + 1 :]
    style = {name: getattr(command, name) for name in ("names", "keep", "stars", "digits")}
    table = api.compare(*map(api.load, command.model), labels=labels, **style)
    print(export(table, command.format))


def explain(command: Namespace) -> None:
    """Work out the best line step by step, on your own numbers."""
    print(getattr(one_fit(command).explain(command.at, command.notation), command.format)())


def explore(command: Namespace) -> None:
    """Drag the line and watch the squares, in your browser. With no data, take a short lesson."""
    from hatline.present.explorer.page import explorer

    if command.data is None and (
        given := [k for k, v in _options(command).items() if v is not None]
    ):
        raise HatlineError(f"--{given[0]} needs data to apply to. Name a file, or leave it out.")
    model = None if command.data is None else one_fit(command)._model
    page = explorer(model, command.output, command.lesson)
    if command.output is None:
        print(page)


def lesson(command: Namespace) -> None:
    """Write out the built-in lesson as Markdown, to edit and give to explore --lesson."""
    from hatline.present.explorer.page import built_in_lesson

    if command.output is None:
        print(built_in_lesson(), end="")
    elif os.path.isfile(os.path.expanduser(command.output)):
        raise HatlineError(
            f"{printable(command.output)} exists, and may hold your edits. Give another name."
        )
    else:
        checked_suffix(command.output, "lesson")
        write_text(command.output, built_in_lesson())


def _check_outputs(command: Namespace) -> None:
    """Once the inputs are open, and before a long fit is spent on a file that is then refused."""
    paths = {
        kind: path for flag, kind in _OUTPUTS.items() if (path := getattr(command, flag, None))
    }
    check_outputs(paths.values())
    for kind, path in paths.items():
        checked_suffix(path, kind)


def _options(command: Namespace, declared: Iterable[Field[Any]] = DECLARED) -> dict[str, Any]:
    return {option.name: getattr(command, option.name, None) for option in declared}


def one_fit(command: Namespace) -> Fit:
    if not isinstance(result := _all_fitted(command), Fit):
        raise HatlineError("This shows one fit at a time. Give one response and one quantile.")
    return result


def _all_fitted(command: Namespace) -> Fit | Fits:
    return fit_problem(formula_problem(*_stated(command)))


def _columns(given: Iterable[str] | None, source: Source) -> list[str]:
    """The columns of a repeated flag. "a,b" is two of them, unless a column has that name."""
    own = set(map(plain_name, source.names)) if given else ()
    return [name for v in given or () for name in ([v] if plain_name(v) in own else v.split(","))]


def _stated(command: Namespace) -> tuple[str, Source, Options]:
    """With no formula, the last column is fitted on all the others."""
    source = open_table(command.data, checked(_options(command))[1])
    _check_outputs(command)
    options = checked(_options(command) | {"cluster": _columns(command.cluster, source) or None})[0]
    formula = command.formula
    if formula is None:
        by = _columns(getattr(command, "by", None), source)
        reserved = columns_taken(source, options, selection_for(source, options))
        reserved.update(map(source.resolve, by))
        response = ([name for name in source.names if name not in reserved] or source.names)[-1]
        formula = f"{as_name(response)} ~ ."
    return formula, source, options


def _fit_groups(command: Namespace) -> None:
    for flag in ("save", "report", "plot"):
        if getattr(command, flag):
            many = "--by" if command.by else "--window"
            raise HatlineError(f"--{flag} is for one model, and {many} fits many. Leave one out.")
    formula, source, options = _stated(command)
    by = _columns(command.by, source)
    if command.window is not None:
        table = fit_windows(formula, source, command.window, by or None, command.min_rows, options)
    elif command.min_rows is not None:
        raise HatlineError("--min-rows goes only with --window. Add that, or leave it out.")
    else:
        table = fit_groups(formula, source, by, options)
    print(export(table, command.format, command.table))
    for note in [f"The formula is {formula}"] * (command.formula is None) + source.notes():
        say("note", note)
