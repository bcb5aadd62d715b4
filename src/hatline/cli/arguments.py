"""The command line's grammar. Each Python option becomes a flag of the same name."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import Field, fields, replace
from functools import partial
from typing import Any, NoReturn

from hatline.cli import commands, questions
from hatline.errors import HatlineError, quoted, suggestion
from hatline.methods.table import LOSS
from hatline.options import TRUTH, FileOptions, Kind, Options
from hatline.options.foreign import foreign_options
from hatline.options.kinds import COEFFICIENTS, WINDOW

FIT_EXAMPLES = """
  hatline fit houses.csv                       the last column on all the others
  hatline fit houses.csv "price ~ size + city"
  hatline fit houses.csv "log(price) ~ poly(size, 2) * city" --weights sales
  hatline fit "sales/*.parquet" "units ~ ." --format json
  gunzip -c houses.csv.gz | hatline fit - "price ~ size"
"""
PREDICT_EXAMPLES = """
  hatline fit houses.csv "price ~ size + city" --save model.json
  hatline predict model.json new.csv
  hatline predict model.json "new/*.parquet" --interval prediction -o priced.parquet
"""
COMPARE_EXAMPLES = """
  hatline compare small.json large.json
  hatline compare small.json large.json --keep size --labels "size=Floor area" --stars
  hatline compare small.json large.json --names Simple --names Full --digits 2 --format latex
"""
EXPLAIN_EXAMPLES = """
  hatline explain homework.csv "y ~ x"
  hatline explain homework.csv "y ~ x" --at 6,0.6 --notation ml
  hatline explain homework.csv "y ~ x" --loss absolute
  hatline explain homework.csv --solver descent --learning-rate 0.002 --steps 3
  hatline explain homework.csv --format latex
"""
EXPLORE_EXAMPLES = """
  hatline explore                              a guided lesson on eight houses
  hatline explore houses.csv "price ~ size"
  hatline explore houses.csv "price ~ size + age" -o plane.html
  hatline explore houses.csv "price ~ size" --lesson lesson.md
"""
LESSON_EXAMPLES = """
  hatline lesson -o lesson.md
  hatline explore houses.csv "price ~ size" --lesson lesson.md -o class.html
"""
DATA_HELP = "a file, a folder, a glob, or - for standard input"
SEVERAL_FILES = 'For several files, give their folder or a glob in quotes, as "sales/*.parquet"'
UNFLAGGED = ("run", "data", "formula", "model", "version")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("expected one argument"):
            message += '. Join a value that begins with "-" to its flag, as --estimate=-a/b'
        raise HatlineError(f"{message}. See {self.prog} --help.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("hatline", version("hatline"))
        parser.exit()


def parsed(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser("Linear regression: the best line or plane, and why it is.", FIT_EXAMPLES)
    top = _Parser(prog="hatline", **parser)
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    top.set_defaults(run=lambda _: top.print_help())
    add = top.add_subparsers(title="commands", metavar="COMMAND").add_parser

    def command(run: Callable[..., None], examples: str) -> argparse.ArgumentParser:
        new = add(run.__name__, help=run.__doc__, **_parser(str(run.__doc__), examples))
        new.set_defaults(run=run)
        return new

    fit = command(commands.fit, FIT_EXAMPLES)
    _add_problem(fit)
    _add_format(fit, "json", "csv", "markdown", "latex", "html", "sql")
    fit.add_argument("--table", help="the table that --format sql predicts for (default: data)")
    fit.add_argument(
        "--by", metavar="COLUMN", action="append", help="fit each group on its own; several as a,b"
    )
    fit.add_argument(
        "--window",
        type=partial(_value, WINDOW),
        help='fit the so many rows up to each row, or "all"',
    )
    fit.add_argument("--min-rows", type=int, help="the fewest usable rows that a window needs")
    fit.add_argument("--save", metavar="MODEL", help="save the model as JSON, for predict")
    fit.add_argument("--report", metavar="FILE", help="write a report, as .html or .xlsx")
    fit.add_argument("--plot", metavar="IMAGE", help="write the plots, as .png, .svg or .pdf")
    fit.add_argument(
        "--plot-what", metavar="WHAT", help="coefficients, path or a column (default: diagnostics)"
    )
    fit.add_argument("--plot-by", metavar="COLUMN", help="along a column, a curve for each group")

    predict = command(commands.predict, PREDICT_EXAMPLES)
    predict.add_argument("model", metavar="MODEL", help="a file that fit --save wrote")
    predict.add_argument("data", metavar="DATA", help=DATA_HELP)
    predict.add_argument(
        "--interval", choices=["confidence", "prediction"], help="add low and high"
    )
    predict.add_argument("--level", type=float, help="of the interval (default: 0.95)")
    predict.add_argument(
        "--weights", type=_number_or_name, help="of the new rows: a column or a number"
    )
    predict.add_argument(
        "-o", "--output", metavar="FILE", help="a .csv, .tsv, .xlsx, .parquet or .arrow file"
    )
    _add_options(predict, "reading files", fields(FileOptions))

    _add_comparison(command(commands.compare, COMPARE_EXAMPLES))

    ask = command(questions.ask, questions.EXAMPLES)
    questions.add_questions(ask)
    _add_problem(ask)
    _add_format(ask, "json", "csv", "markdown", "latex", "html")

    explain = command(commands.explain, EXPLAIN_EXAMPLES)
    _add_problem(explain)
    explain.add_argument(
        "--at",
        type=partial(_value, COEFFICIENTS),
        help="work and mark your own coefficients, the intercept first, such as 6,0.6",
    )
    explain.add_argument(
        "--notation",
        choices=["algebra", "ml"],
        default="algebra",
        help="A w = b (the default), or machine learning's weight w, bias b and cost J",
    )
    _add_format(explain, "markdown", "latex")

    explore = command(commands.explore, EXPLORE_EXAMPLES)
    _add_problem(explore, data_count="?")
    explore.add_argument("-o", "--output", metavar="PAGE", help="only write the page, to this file")
    explore.add_argument("--lesson", metavar="FILE", help="steps and questions, in Markdown")

    lesson = command(commands.lesson, LESSON_EXAMPLES)
    lesson.add_argument("-o", "--output", metavar="FILE", help="a new file (default: print it)")

    result, extra = top.parse_known_args(_joined(sys.argv[1:] if arguments is None else arguments))
    # argparse settles an optional positional before it meets one that follows a flag.
    if len(extra) == 1 and getattr(result, "formula", "") is None and not extra[0].startswith("-"):
        result.formula = extra.pop()
    formula = getattr(result, "formula", None)
    if formula and "~" not in formula and os.path.exists(formula):
        swapped = "~" in result.data[1:]
        top.error("DATA comes first, then FORMULA" if swapped else SEVERAL_FILES)
    if extra and all(map(os.path.exists, extra)):
        top.error(SEVERAL_FILES)
    if flags := [word for word in extra if word.startswith("--")]:
        known = (f"--{name.replace('_', '-')}" for name in vars(result) if name not in UNFLAGGED)
        hint = suggestion(flags[0].partition("=")[0], known, foreign_options())
        raise HatlineError(f"unknown arguments: {' '.join(flags)}. {hint}")
    if extra:
        top.error(f"unknown arguments: {' '.join(extra)}. Put a formula or a glob in quotes")
    return result


def _joined(words: Sequence[str]) -> list[str]:
    """--at -1,2 as --at=-1,2, since argparse takes a list that starts with a minus for a flag."""
    joined: list[str] = []
    for word in words:
        if (
            re.match(r"-[\d.]+(e[-+]?\d+)?,", word)
            and joined
            and re.fullmatch(r"--[\w-]+", joined[-1])
        ):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _parser(description: str, examples: str) -> dict[str, Any]:
    return {
        "description": description,
        "epilog": "examples:" + examples,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _add_problem(parser: argparse.ArgumentParser, data_count: str | None = None) -> None:
    parser.add_argument("data", metavar="DATA", nargs=data_count, help=DATA_HELP)
    parser.add_argument(
        "formula", metavar="FORMULA", nargs="?", help='such as "price ~ size + city", in quotes'
    )
    _add_options(parser, "the model", (o for o in fields(Options) if o.name != "intercept"))
    _add_options(parser, "reading files", fields(FileOptions))


def _add_comparison(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", nargs="+", help="files that fit --save wrote")
    add("--names", action="append", metavar="NAME", help="a column's heading; one for each model")
    add("--keep", action="append", metavar="TERM", help="show this term; repeat it for others")
    add("--labels", action="append", metavar="TERM=LABEL", help="rename a term or a response")
    add(
        "--stars",
        nargs="?",
        const=True,
        type=partial(_value, replace(COEFFICIENTS, description="p-values, as 0.1,0.05,0.01")),
        metavar="LEVELS",
        help="star the small p-values (default levels: 0.05,0.01,0.001)",
    )
    add("--digits", type=int, help="the number of decimals")
    _add_format(parser, "json", "csv", "markdown", "latex", "html")


def _value(kind: Kind, text: str) -> Any:
    try:
        return kind.from_text(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give {kind.description}, not {quoted(text)}") from None


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _add_format(parser: argparse.ArgumentParser, *others: str) -> None:
    parser.add_argument("--format", choices=["text", *others], default="text", help="default: text")


def _add_options(
    parser: argparse.ArgumentParser, title: str, options: Iterable[Field[Any]]
) -> None:
    group = parser.add_argument_group(title)
    for option in options:
        kind, meaning = option.metadata["kind"], option.metadata["meaning"]
        kind = LOSS if option.name == "loss" else kind
        flags = dict.fromkeys([f"--{option.name.replace('_', '-')}", f"--{option.name}"])
        how: dict[str, Any] = {
            "type": partial(_value, kind),
            "action": "append" if kind.repeats else "store",
        }
        if kind is TRUTH:
            how = {"action": argparse.BooleanOptionalAction}
        if kind.description.startswith('"'):
            meaning += f": {kind.description}"
        for flag, text in zip(flags, [meaning.replace("%", "%%"), argparse.SUPPRESS], strict=False):
            group.add_argument(flag, dest=option.name, help=text, **how)
