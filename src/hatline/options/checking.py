"""Keyword arguments as options: checked once, alone and together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted, setting, suggestion
from hatline.options.declared import FileOptions, Options
from hatline.options.foreign import foreign_options
from hatline.options.kinds import (
    COLUMN,
    Kind,
    is_number,
    require,
)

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
            hint = suggestion(name, _KINDS, foreign_options())
            raise HatlineError(f"There is no option {quoted(name)}. {hint}")
        if value is not None:
            require(name, value, _KINDS[name])
            (files if name in FileOptions.__slots__ else model)[name] = value
    for name in files.keys() & {"na_values", "names", "text"}:
        files[name] = [files[name]] if isinstance(files[name], str) else files[name]
    if len(files.get("names", ())) == 1:  # as typed after a flag
        files["names"] = [name.strip() for name in files["names"][0].split(",")]
    _refuse_conflicts(model)
    for name in model.keys() & {"ridge", "lasso"}:  # as plain values, which can be saved
        model[name] = (
            "cv" if isinstance(model[name], str) else np.array(model[name], float).tolist()
        )
    if "quantile" in model and np.ndim(model["quantile"]):
        model["quantile"] = tuple(map(float, model["quantile"]))
    if "cluster" in model:
        model["cluster"] = _one_or_two(model["cluster"])
        if len(model["cluster"]) > 1 and model.get("cov") == "CR2":
            raise HatlineError("CR2 is for one kind of cluster. Give one column, or leave out cov.")
        if len(model["cluster"]) > 1 and model.get("cov") == "bootstrap":
            raise HatlineError(
                "The bootstrap resamples one kind of cluster. Give one column, or leave out cov."
            )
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
    resamples = given.get("cov") == "bootstrap"
    penalties = [name for name in ("ridge", "lasso") if name in given]
    restraints = penalties + ["nonnegative"] * bool(given.get("nonnegative"))
    bootstrap = setting("cov", "bootstrap")
    # The options, whether they have what they need, and that in words, which are made on demand.
    needs: list[tuple[list[str], bool, Callable[[], str]]] = [
        (
            restraints,
            loss == "squared" and not descends,
            lambda: f"squared error and {setting('solver', 'auto')}",
        ),
        (
            ["cov", "cluster"],
            not restraints,
            lambda: "an unpenalised fit, which has standard errors",
        ),
        (["standardize"], bool(penalties), lambda: f"{setting('ridge')} or {setting('lasso')}"),
        (
            ["folds"],
            not all(is_number(given[name]) for name in penalties),
            lambda: f"a list of penalties, or {setting('ridge', 'cv')} or {setting('lasso', 'cv')}",
        ),
        (["quantile"], loss == "absolute", lambda: setting("loss", "absolute")),
        (
            ["learning_rate", "steps", "batch_size", "start"],
            descends,
            lambda: setting("solver", "descent"),
        ),
        (
            ["seed"],
            "batch_size" in given or loss == "mm" or resamples,
            lambda: (
                f"{bootstrap}, {setting('batch_size')} or {setting('loss', 'mm')}, "
                "as nothing else is random"
            ),
        ),
        (
            ["solver"] * descends,
            loss == "squared",
            lambda: "squared error; the others are solved exactly",
        ),
        (
            ["cov", "cluster"],
            loss == "squared" or resamples,
            lambda: f"squared error; other losses have their own errors, or take {bootstrap}",
        ),
        (["draws"], resamples, lambda: bootstrap),
        (["lags"], given.get("cov") == "HAC", lambda: setting("cov", "HAC")),
        (
            ["cluster"],
            given.get("cov", "HC1") in ("HC1", "CR2", "bootstrap"),
            lambda: (
                f"{setting('cov', 'HC1')}, which it implies, {setting('cov', 'CR2')} or {bootstrap}"
            ),
        ),
        (["cov"] * (given.get("cov") == "CR2"), "cluster" in given, lambda: "a column of clusters"),
    ]
    for names, is_met, companion in needs:
        for name in () if is_met else filter(given.__contains__, names):
            is_plain = np.isscalar(given[name])  # an array is not spelled out
            option = setting(name, given[name] if is_plain else None)
            raise HatlineError(f"{option} goes only with {companion()}. Change or remove it.")


def refuse_all_but(allowed: Sequence[str], options: Options, why: str) -> None:
    for name in (field.name for field in fields(options) if field.name not in allowed):
        if repr(getattr(options, name)) != repr(getattr(_DEFAULTS, name)):  # it may be an array
            raise HatlineError(
                f"{why}, so {setting(name)} does not apply. Leave it out, or make a single fit."
            )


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
