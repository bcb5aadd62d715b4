"""The options that are columns, bound to a table: as names, expressions or arrays."""

from collections.abc import Container, Iterable
from contextlib import suppress

from hatline.design.selection import EVERY_ROW, Selection
from hatline.errors import HatlineError, quoted, setting
from hatline.formula.syntax import CONSTANTS, as_name
from hatline.formula.variables import expression_of
from hatline.options import Options
from hatline.options.declared import AMOUNTS
from hatline.sources.conversion import one_column
from hatline.sources.source import Source
from hatline.sources.tables import check_same_index
from hatline.sources.wrappers import Beside

_SYMBOLS = frozenset("`()+-*/^<>=!&|%")  # a name without these is not tried as an expression


def with_arrays(source: Source, options: Options) -> tuple[Source, Options]:
    """The table with any arrays beside it, and the options with those arrays' keys."""
    keys, arrays = {}, {}
    for role, column in options.columns.items():
        keys[role] = column if isinstance(column, str) else unused_key(role, source.names)
        if not isinstance(column, str):
            if source.index is not None:
                check_same_index([source.index.to_series(), column])
            arrays[keys[role]] = values = one_column(column, role)
            if getattr(values, "ndim", 1) != 1:
                raise HatlineError(
                    f"{setting(role)} has the shape {values.shape}. Give one column."
                )
    return (Beside(source, arrays), options.with_columns(keys)) if arrays else (source, options)


def unused_key(key: str, names: Container[str]) -> str:
    while key in names:
        key += "_"
    return key


def selection_for(source: Source, options: Options) -> Selection:
    """A column of that very name wins over an expression."""
    if not options.columns:
        return EVERY_ROW
    expressions, crossings, names = [], {}, []
    for role, key in options.columns.items():
        if _has(source, key):
            continue
        if role in AMOUNTS and _SYMBOLS.intersection(key) and as_name(key) != key:
            expressions.append(key)
            try:
                names += expression_of(key).columns
            except HatlineError as fault:
                lead = (
                    ""
                    if role == "subset"
                    else f"{quoted(key)} is not a column, and fails as an expression. "
                )
                raise HatlineError(f"{lead}{fault}") from None
        elif role not in AMOUNTS and len(parts := key.replace("^", ":").split(":")) > 1:
            crossings[key] = [part.strip(" `") for part in parts]
    constants = constants_among(names, source)
    return Selection(options.subset, options.frequencies, expressions, constants, crossings)


def columns_taken(source: Source, options: Options, selection: Selection) -> set[str]:
    """The columns that the options keep from being predictors. A subset's condition keeps none."""
    keys = [
        key
        for role, key in options.columns.items()
        if role != "subset" or key not in selection.expressions
    ]
    return {source.resolve(name) for key in keys for name, _ in selection.uses(key, "any")}


def constants_among(names: Iterable[str], source: Source) -> tuple[str, ...]:
    """Names such as pi stand for numbers, unless the table has such a column."""
    return tuple(name for name in sorted(CONSTANTS.keys() & names) if not _has(source, name))


def _has(source: Source, name: str) -> bool:
    with suppress(HatlineError):
        return source.resolve(name) is not None
    return False
