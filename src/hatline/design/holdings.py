"""What each column holds, and the check that new rows hold what the fitted ones did."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.formula.dates import as_dates
from hatline.linalg.double import Double, rounded
from hatline.sources.columns import Column, Labels
from hatline.sources.source import Block, Role

EITHER = "number or duration"  # a model of saved format 1 does not say which
_READ_AS: dict[str, Role] = {"date": "date", "text": "text", "category": "category"}
_REMEDIES = {
    "date": "Give dates, or text such as 2024-03-31.",
    "duration": "Give durations, such as datetime.timedelta(days=2).",
    "number": "Give numbers in the units that were fitted.",
}


def holdings(columns: Mapping[str, Column], block: Block) -> dict[str, str]:
    """Each holds "number", "date" or "duration"; or for labels, "text" or else "category"."""
    return {name: _held(name, column, block) for name, column in columns.items()}


def role_for(held: str) -> Role:
    """How to read, from a file, a column that should hold this."""
    return _READ_AS.get(held, "number")


def conformed(block: Block, fitted: Mapping[str, str]) -> Block:
    """The block with dates in place of any text for them. Dates, durations and numbers differ."""
    for name, column in block.columns.items():
        wanted, held = fitted.get(name), _held(name, column, block)
        if wanted == held or (wanted == EITHER and held != "date"):
            continue
        wanted = "number" if wanted == EITHER else wanted
        if wanted == "date" and isinstance(column, Labels):
            columns = block.columns | {name: as_dates(column, name)}
            block = replace(block, columns=columns, dates=block.dates | {name})
        elif wanted in _REMEDIES and held in _REMEDIES and not _is_empty(column):
            raise HatlineError(
                f"The model takes {quoted(name)} as {wanted}s, but the new rows hold {held}s. "
                + _REMEDIES[wanted]
            )
    return block


def _held(name: str, column: Column, block: Block) -> str:
    if isinstance(column, Labels):
        return column.role
    return "date" if name in block.dates else "duration" if name in block.durations else "number"


def _is_empty(column: Column) -> bool:
    return isinstance(column, np.ndarray | Double) and bool(np.isnan(rounded(column)).all())
