"""The options of a fit: declared once, for Python and the command line, and checked once."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from hatline.errors import HatlineError, listed, quoted, suggestion


@dataclass(frozen=True)
class Kind:
    """The values that an option takes."""

    description: str
    accepts: Callable[[Any], bool]
    from_text: Callable[[str], Any] = str
    repeats: bool = False  # whether its flag may be given more than once


def one_of(*choices: str) -> Kind:
    phrase = listed([quoted(choice) for choice in choices], word="or")
    return Kind(phrase, lambda value: isinstance(value, str) and value in choices)


def whole_from(least: int) -> Kind:
    return Kind(
        f"a whole number from {least} up",
        lambda value: isinstance(value, Integral) and is_number(value) and int(value) >= least,
        int,
    )


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_penalty(value: Any) -> bool:
    if isinstance(value, str):
        return value == "cv"
    values = list(value) if isinstance(value, list | tuple) or np.ndim(value) == 1 else [value]
    return bool(values) and all(is_number(each) and each >= 0 for each in values)


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


FRACTION = Kind("a number between 0 and 1", lambda value: is_number(value) and 0 < value < 1, float)
POSITIVE = Kind("a number above 0", lambda value: is_number(value) and value > 0, float)
COEFFICIENTS = Kind("a number for each term", lambda value: hasattr(value, "__len__"), _numbers)
TEXT = Kind("text", lambda value: isinstance(value, str))
TEXTS = Kind(
    "a list of texts",
    lambda value: isinstance(value, str | list | tuple) and all(isinstance(v, str) for v in value),
    repeats=True,
)
TRUTH = Kind("True or False", lambda value: isinstance(value, bool | np.bool_))
COLUMN = Kind("a column's name, or an array", lambda value: hasattr(value, "__len__"))
COLUMNS = replace(COLUMN, description="one or two names of columns, or arrays", repeats=True)
COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3", "HAC")
PENALTY = Kind(
    'a number from 0 up, a list of them, or "cv"',
    _is_penalty,
    lambda text: text if text == "cv" else _numbers(text) if "," in text else float(text),
)
FOLDS = Kind(
    "a count from 2 up, or a column of labels",
    lambda value: COLUMN.accepts(value) or whole_from(2).accepts(value),
    lambda text: int(text) if text.isdecimal() else text,
)
SHEET = Kind("a name or a number", lambda value: isinstance(value, str | int))


def option(kind: Kind, meaning: str, default: Any = None) -> Any:
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


@dataclass(frozen=True, slots=True)
class FileOptions:
    """How to read a file, where the file does not settle it."""

    sep: str | None = option(TEXT, "the separator between cells")
    decimal: str | None = option(one_of(".", ","), "the decimal mark")
    encoding: str | None = option(TEXT, "the text encoding, if not UTF-8, such as cp1252")
    date_format: str | None = option(TEXT, "how dates are written, such as %d/%m/%Y")
    na_values: Sequence[str] | None = option(TEXTS, "the cells that mean a missing value")
    sheet: str | int | None = option(SHEET, "the sheet of a workbook")
    scheduler: str | None = option(TEXT, "the address of a Dask scheduler, whose workers read them")


@dataclass(frozen=True, slots=True)
class Options:
    """What to fit, and how."""

    weights: Any = option(COLUMN, "the column of precision weights; 0 leaves a row out")
    intercept: bool = option(TRUTH, "whether to fit an intercept, with X only", True)
    missing: Literal["drop", "error"] = option(
        one_of("drop", "error"), "what to do with rows that have missing values", "drop"
    )
    loss: str = option(one_of("squared", "absolute", "huber"), "the error to minimise", "squared")
    quantile: float | None = option(FRACTION, "fit this quantile, such as 0.9, not the mean")
    cov: str = option(one_of(*COVARIANCES), "the kind of standard errors", "classical")
    lags: int | None = option(whole_from(0), "how many rows apart errors may be related, for HAC")
    cluster: Any = option(COLUMNS, "a column of clusters, or two for two-way clusters")
    ridge: Any = option(PENALTY, 'the penalty on squared slopes; several, as 0.1,1,10; or "cv"')
    lasso: Any = option(PENALTY, 'the penalty on absolute slopes; several; or "cv"')
    standardize: bool = option(TRUTH, "whether penalties act on unit-variance columns", True)
    folds: Any = option(FOLDS, "how many folds to cross-validate on (5), or a column of labels")
    nonnegative: bool = option(TRUTH, "whether to keep every slope at 0 or above", False)
    solver: str = option(one_of("auto", "descent"), "how to find the least squares", "auto")
    learning_rate: float | None = option(POSITIVE, "descend by plain steps of this rate")
    steps: int | None = option(whole_from(0), "the most steps of descent")
    batch_size: int | None = option(whole_from(1), "descend on so many random rows at a time")
    start: Any = option(COEFFICIENTS, "the coefficients that descent starts from, such as 6,0.6")
    seed: int | None = option(whole_from(0), "the seed that draws the batches")

    @property
    def method(self) -> str:
        """Which kind of model these options ask for."""
        if self.quantile is not None or self.loss == "absolute":
            return "quantile"
        is_penalised = self.ridge is not None or self.lasso is not None or self.nonnegative
        return "penalised" if is_penalised else self.loss

    @property
    def columns(self) -> dict[str, Any]:
        """The options that are columns of the data, as names or as arrays, by their role."""
        columns = {} if self.weights is None else {"weights": self.weights}
        if COLUMN.accepts(self.folds):
            columns["folds"] = self.folds
        return columns | dict(zip(("cluster", "second cluster"), self.cluster or (), strict=False))

    @property
    def labels(self) -> tuple[str, ...]:
        """Those of them that sort the rows into groups."""
        return tuple(key for role, key in self.columns.items() if role != "weights")

    def with_columns(self, keys: Mapping[str, str]) -> Options:
        if not keys:
            return self
        cluster = tuple(key for role, key in keys.items() if role.endswith("cluster"))
        folds = keys.get("folds", self.folds)
        return replace(self, weights=keys.get("weights"), cluster=cluster or None, folds=folds)


_DEFAULTS = Options()
DECLARED = fields(Options) + fields(FileOptions)
_KINDS: dict[str, Kind] = {declared.name: declared.metadata["kind"] for declared in DECLARED}


def checked(given: Mapping[str, Any]) -> tuple[Options, FileOptions | None]:
    """Keyword arguments as options. None stands for an option that was not given."""
    if not given:
        return _DEFAULTS, None
    model: dict[str, Any] = {}
    files: dict[str, Any] = {}
    for name, value in given.items():
        if name not in _KINDS:
            raise HatlineError(f"There is no option {quoted(name)}. {suggestion(name, _KINDS)}")
        if value is not None:
            require(name, value, _KINDS[name])
            (files if name in FileOptions.__slots__ else model)[name] = value
    if isinstance(files.get("na_values"), str):
        files["na_values"] = [files["na_values"]]
    _refuse_conflicts(model)
    for name in model.keys() & {"ridge", "lasso"}:  # as plain values, which can be saved
        model[name] = (
            "cv" if isinstance(model[name], str) else np.array(model[name], float).tolist()
        )
    if "cluster" in model:
        model["cluster"] = _one_or_two(model["cluster"])
    return Options(**model), FileOptions(**files) if files else None


def _one_or_two(cluster: Any) -> tuple[Any, ...]:
    """A name or an array; a list of them; or a matrix or frame of them."""
    shape: Any = getattr(cluster, "shape", ())
    if len(shape) == 2:
        is_frame = hasattr(cluster, "columns")
        cluster = [
            cluster[cluster.columns[j]] if is_frame else cluster[:, j] for j in range(shape[1])
        ]
    elif not (isinstance(cluster, list | tuple) and all(map(COLUMN.accepts, cluster))) or (
        len(cluster) > 2 and isinstance(cluster[0], str)
    ):
        return (cluster,)
    if len(cluster) not in (1, 2):
        raise HatlineError(f"cluster takes one or two columns, not {len(cluster)}.")
    return tuple(cluster)


def _refuse_conflicts(given: Mapping[str, Any]) -> None:
    """No option may be given where it would have no effect."""
    loss = given.get("loss", "absolute" if "quantile" in given else "squared")
    descends = given.get("solver") == "descent"
    penalties = [name for name in ("ridge", "lasso") if name in given]
    restraints = penalties + ["nonnegative"] * bool(given.get("nonnegative"))
    needs = [
        (restraints, loss == "squared" and not descends, 'squared error and solver="auto"'),
        (["cov", "cluster"], not restraints, "an unpenalised fit, which has standard errors"),
        (["standardize"], bool(penalties), "ridge or lasso"),
        (
            ["folds"],
            not all(is_number(given[name]) for name in penalties),
            'a list of penalties, or ridge="cv" or lasso="cv"',
        ),
        (["quantile"], loss == "absolute", 'loss="absolute"'),
        (["learning_rate", "steps", "batch_size", "start", "seed"], descends, 'solver="descent"'),
        (["seed"], "batch_size" in given, "batch_size, as nothing else is random"),
        (["solver"] * descends, loss == "squared", "squared error; the others are solved exactly"),
        (
            ["cov", "cluster"],
            loss == "squared",
            "squared error; other losses have their own errors",
        ),
        (["lags"], given.get("cov") == "HAC", 'cov="HAC"'),
        (["cluster"], given.get("cov", "HC1") == "HC1", 'cov="HC1", which it implies'),
    ]
    for names, is_met, companion in needs:
        for name in () if is_met else filter(given.__contains__, names):
            raise HatlineError(
                f"{name}={_shown(given[name])} goes only with {companion}. Change or remove it."
            )


def _shown(value: Any) -> str:
    return quoted(value) if isinstance(value, str) else " ".join(repr(value).split())[:60]


def described_options() -> str:
    return "\n".join(f"    {o.name}: {o.metadata['meaning']}" for o in DECLARED)


def file_options(given: Mapping[str, Any]) -> FileOptions | None:
    """Keyword arguments that may only say how to read a file."""
    for name in given:
        if name not in FileOptions.__slots__:
            raise HatlineError(
                f"There is no option {quoted(name)} here. {suggestion(name, FileOptions.__slots__)}"
            )
    return checked(given)[1]


def require(name: str, value: Any, kind: Kind) -> None:
    if not kind.accepts(value):
        raise HatlineError(f"{name} must be {kind.description}, not {_shown(value)}.")
