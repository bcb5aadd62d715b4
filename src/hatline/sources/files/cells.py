"""Turns cells of text into a column, or says which cell is in the way."""

import re
from unicodedata import normalize

import numpy as np
import polars as pl

from hatline.errors import BadRow, printable, quoted
from hatline.sources.columns import Column, Labels, relabelled
from hatline.sources.files.dates import needs_order, ordered, parsed_dates
from hatline.sources.files.reading import Reading
from hatline.sources.files.shapes import GAPS, shape
from hatline.sources.polars_columns import from_polars, text_labels


def converted(
    cells: pl.Series, name: str, reading: Reading, missing: frozenset[str], start: int
) -> Column:
    if cells.dtype != pl.String:
        return from_polars(cells, name)[0]
    if reading.kind == "labels":
        return _labels(cells, name, reading, missing, start)
    cells = cells.str.strip_chars()
    cells = cells.set(cells.is_in(list(missing)), None)
    values = _values(cells, reading)
    if values.null_count() > cells.null_count():
        row = int((values.is_null() & cells.is_not_null()).arg_true()[0])
        problem = _problem(cells[row], name, reading)
        if start + row == 0 and shape(cells[row]) in ("word", "code"):
            problem += " If this is a row of units, delete it."
        raise BadRow(start + row, f"column {quoted(name)} holds {quoted(cells[row])}, {problem}")
    if reading.kind == "numbers":  # so that -999 in na_values covers -999.0
        codes = _numbers(pl.Series(list(missing)), reading).drop_nulls().drop_nans()
        if len(codes):
            values = values.set(values.cast(pl.Float64).is_in(codes.cast(float).to_list()), None)
    return from_polars(values, name)[0]


def tidied(labels: Labels, missing: frozenset[str] = frozenset()) -> Labels:
    """The labels without surrounding spaces, and with their accents composed."""
    texts = [normalize("NFC", level.strip()) for level in labels.levels]
    return relabelled(labels.codes, [None if text in missing else text for text in texts])


def _labels(
    cells: pl.Series, name: str, reading: Reading, missing: frozenset[str], start: int
) -> Labels:
    labels = text_labels(cells)
    for code, level in enumerate(labels.levels if reading.codes or reading.wordy else ()):
        if reading.codes and "NA" in missing and level.strip() == "NA":
            problem = (
                "among other codes of two letters, so it may be Namibia or North America. Give "
                'na_values=[""] if it is a code, or na_values=["NA"] if it is a missing value.'
            )
        elif reading.wordy and re.fullmatch(r"\s*[-+]?[.,]?\d[\d.,]*\s*", level):
            problem = "but its first cells are words."
        else:
            continue
        row = start + int(np.argmax(labels.codes == code))
        raise BadRow(row, f"column {quoted(name)} holds {quoted(level)}, {problem}")
    return tidied(labels, missing)


def _values(cells: pl.Series, reading: Reading) -> pl.Series:
    """The cells' values, and null where there is none."""
    if reading.kind == "numbers":
        return _numbers(cells, reading)
    if reading.kind == "truth values":
        truths = {"true": True, "false": False}
        return cells.str.to_lowercase().replace_strict(
            truths, default=None, return_dtype=pl.Boolean
        )
    dtype = pl.Datetime("us") if reading.kind == "dates" else pl.Float64
    values = pl.Series(dtype=dtype).extend_constant(None, len(cells))
    for pattern in reading.patterns:
        values = values.zip_with(values.is_not_null(), parsed_dates(cells, pattern))
    return values


def _numbers(cells: pl.Series, reading: Reading) -> pl.Series:
    plain = _with_point(cells, reading)
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        plain = _with_point(_ungrouped(cells.str.replace("−", "-", literal=True), reading), reading)
        values = plain.cast(pl.Float64, strict=False)
    if (values.abs() >= 2.0**53).any():
        whole = plain.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == values.null_count() else values
    return values


def _with_point(cells: pl.Series, reading: Reading) -> pl.Series:
    """Swaps the marks, so that a point in a column of decimal commas fails to parse."""
    return cells if reading.decimal == "." else cells.str.replace_many([",", "."], [".", ","])


def _ungrouped(cells: pl.Series, reading: Reading) -> pl.Series:
    other = "," if reading.decimal == "." else "."
    gap = f"[{GAPS}{other if reading.grouped else ''}]"
    pattern = rf"^[-+]?[1-9]\d{{0,2}}({gap}\d\d)*({gap}\d{{3}})+([{reading.decimal}]\d*)?$"
    return cells.str.replace_all(gap, "").zip_with(cells.str.contains(pattern), cells)


def _problem(cell: str, name: str, reading: Reading) -> str:
    form = shape(cell)
    as_categories = f"write C({printable(name if name.isidentifier() else f'`{name}`')})"
    as_categories += " to treat the column as categories"
    if re.match(r"(?i)(grand |sub)?totals?\b|sum\b", cell):
        return "so this looks like a totals row. Delete the row."
    if reading.kind == "dates" and needs_order(form) and not reading.patterns:
        return (
            "and no cell shows whether the day or the month comes first. Give "
            f'date_format="{ordered(form, True)}" or date_format="{ordered(form, False)}".'
        )
    if reading.kind == "dates":
        like = f" like {quoted(reading.patterns[0])}" if reading.patterns else ""
        return (
            f"which is not a date{like}. Correct the cell, give the spelling with date_format, "
            f"or {as_categories}."
        )
    if reading.kind == "numbers" and form.endswith("or thousands") and not reading.grouped:
        return (
            f"which may be {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. "
            'Give the decimal mark, as decimal="," or decimal=".".'
        )
    if reading.kind == "numbers" and form.endswith(("point", "comma")):
        return (
            f"but the decimal mark of its other cells is {quoted(reading.decimal)}. "
            "Correct the cell, or give the mark with the option decimal."
        )
    if form in ("amount", "measure"):
        return f"which is not a plain number. Remove the unit or symbol, or {as_categories}."
    return (
        f"but its other cells are {reading.kind}. Correct the cell, list it in na_values if it "
        f"means a missing value, or {as_categories}."
    )
