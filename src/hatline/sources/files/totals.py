"""Notices a last row that sums up the others."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from hatline.errors import BadRow, quoted
from hatline.linalg.double import Floats

_LABEL = r"(?i)\W*(grand |sub)?(totals?|totale?|totaal|sum|summe|somme|gesamt|mean|average)\b"
# Fewer rows than this add up to the last one too often by chance.
_ROWS_FOR_TWO_SUMS, _ROWS_FOR_ONE_SUM = 4, 10
_ROUNDING_OF_PRINTED_SUMS = 1e-3


class Totals:
    """Running sums of one file's numeric columns."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = {}
        self._counts: dict[str, int] = {}
        self._last: dict[str, float] = {}
        self._last_cells: tuple[object, ...] = ()

    def add(self, batch: pl.DataFrame, columns: Mapping[str, Floats]) -> None:
        if batch.is_empty():
            return
        self._last_cells = batch.row(-1)
        for name, values in columns.items():
            with np.errstate(all="ignore"):
                total, count = float(values.sum()), len(values)
                if total != total:
                    total, count = float(np.nansum(values)), int((values == values).sum())
            self._sums[name] = self._sums.get(name, 0.0) + total
            self._counts[name] = self._counts.get(name, 0) + count
            self._last[name] = float(values[-1])

    def check(self, last_row: int) -> None:
        texts = [cell.strip() for cell in self._last_cells if isinstance(cell, str)]
        labelled = any(re.match(_LABEL, text) for text in texts)
        filled = [name for name, last in self._last.items() if 0 < abs(last) < np.inf]
        sums = [name for name in filled if self._is_sum(name, labelled)]
        if labelled:
            found = sums or [name for name in filled if self._is_mean(name)]
        else:
            # A column of zeros and two ones also ends with the sum of the rest.
            sums = [name for name in sums if abs(self._last[name]) != 1]
            unlabelled = None in self._last_cells or "" in texts
            needed = _ROWS_FOR_TWO_SUMS - unlabelled if len(sums) > 1 else _ROWS_FOR_ONE_SUM
            convincing = len(sums) > 1 or (unlabelled and sums == filled)
            found = [name for name in sums if convincing and self._counts[name] > needed]
        if found:
            raise BadRow(
                last_row,
                f"this looks like a totals row: in column {quoted(found[0])} it holds the "
                f"{'sum' if sums else 'mean'} of the rows above. Delete the row, or if it is an "
                "observation, move it up.",
            )

    def _is_sum(self, name: str, labelled: bool) -> bool:
        last = self._last[name]
        tolerance = _ROUNDING_OF_PRINTED_SUMS if labelled else 1e-9
        return abs(self._sums[name] - 2 * last) <= tolerance * abs(last)

    def _is_mean(self, name: str) -> bool:
        last, count = self._last[name], self._counts[name]
        return count > 2 and abs(self._sums[name] / count - last) <= 1e-3 * abs(last)
