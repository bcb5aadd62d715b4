"""Every option, declared once for Python and the command line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from hatline.options.kinds import (
    COEFFICIENTS,
    COLUMN,
    COLUMNS,
    COVARIANCES,
    DATE_FORMAT,
    ENCODING,
    FOLDS,
    HEADER,
    PENALTY,
    POSITIVE,
    QUANTILES,
    RANGE,
    SEPARATOR,
    SHEET,
    TEXT,
    TEXTS,
    TRUTH,
    YEAR,
    Kind,
    is_number,
    one_of,
    whole_from,
)

AMOUNTS = ("weights", "frequencies", "subset")  # the options that give each row a number


def option(kind: Kind, meaning: str, default: Any = None) -> Any:
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


@dataclass(frozen=True, slots=True)
class FileOptions:
    """How to read a file, where the file does not settle it."""

    sep: str | None = option(SEPARATOR, "the separator between cells: a character, tab or space")
    decimal: str | None = option(one_of(".", ","), "the decimal mark")
    encoding: str | None = option(ENCODING, "the text encoding, if not UTF-8, such as cp1252")
    date_format: str | None = option(
        DATE_FORMAT, "how dates are written, such as %d/%m/%Y or serial"
    )
    na_values: Sequence[str] | None = option(TEXTS, "the cells that mean a missing value")
    sheet: str | int | None = option(SHEET, "the sheet of a workbook")
    range: str | None = option(RANGE, "the table's place, header first, as 4:18, 4: or A4:E18")
    names: Sequence[str] | None = option(HEADER, "the columns' names, if there is no header")
    text: Sequence[str] | None = option(TEXTS, "the columns to read as written, as labels")
    first_year: int | None = option(YEAR, "the earliest year that two digits may mean")
    scheduler: str | None = option(TEXT, "the address of a Dask scheduler, whose workers read them")


@dataclass(frozen=True)
class Options:
    """What to fit, and how."""

    weights: Any = option(COLUMN, "precision weights: a column, or arithmetic as in 1 / x^2")
    frequencies: Any = option(COLUMN, "a column of counts: as if each row stood that many times")
    subset: Any = option(COLUMN, "a condition that the rows must meet, such as age >= 18")
    intercept: bool = option(TRUTH, "whether to fit an intercept, with X only", True)
    missing: Literal["drop", "error"] = option(
        one_of("drop", "error"), "what to do with rows that have missing values", "drop"
    )
    loss: str = option(TEXT, "the error to minimise", "squared")  # one of the table of methods
    quantile: Any = option(QUANTILES, "fit this quantile, not the mean: 0.9; or several: 0.1,0.9")
    cov: str = option(one_of(*COVARIANCES), "the kind of standard errors", "classical")
    lags: int | None = option(whole_from(0), "how many rows apart errors may be related, for HAC")
    draws: int | None = option(
        whole_from(2, 100_000), "how many times the bootstrap resamples (500)"
    )
    cluster: Any = option(
        COLUMNS, "a column of clusters, a:b for pairs, or two for two-way clusters"
    )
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
    seed: int | None = option(whole_from(0), "the seed of the bootstrap, batches or MM's starts")

    @cached_property
    def is_quantile(self) -> bool:
        return self.quantile is not None or self.loss == "absolute"

    @cached_property
    def is_restrained(self) -> bool:
        """Whether the slopes are penalised or kept from being negative."""
        return self.ridge is not None or self.lasso is not None or self.nonnegative

    @cached_property
    def chooses_penalty(self) -> bool:
        """Whether cross-validation is to choose among penalties."""
        return not (is_number(self.ridge or 0) and is_number(self.lasso or 0))

    @cached_property
    def method(self) -> str:
        """The family of the objective: "quantile", "penalised", or else the loss."""
        return "quantile" if self.is_quantile else "penalised" if self.is_restrained else self.loss

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The options that are columns of the data, as names or as arrays, by their role."""
        columns = {role: v for role in AMOUNTS if (v := getattr(self, role)) is not None}
        if self.folds is not None and COLUMN.accepts(self.folds):
            columns["folds"] = self.folds
        if self.cluster:
            columns.update(zip(("cluster", "second cluster"), self.cluster, strict=False))
        return columns

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Those of them that sort the rows into groups."""
        return tuple(key for role, key in self.columns.items() if role not in AMOUNTS)

    def with_columns(self, keys: Mapping[str, str]) -> Options:
        if not keys:
            return self
        cluster = tuple(key for role, key in keys.items() if role.endswith("cluster"))
        folds = keys.get("folds", self.folds)
        amounts: dict[str, Any] = {role: keys.get(role) for role in AMOUNTS}
        return replace(self, cluster=cluster or None, folds=folds, **amounts)
