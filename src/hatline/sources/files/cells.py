"""Turns cells of text into a column, or says which cell is in the way."""

import re
from unicodedata import normalize

import numpy as np
import polars as pl

from hatline.errors import BadRow, HatlineError, as_term, quoted, setting
from hatline.options import FileOptions
from hatline.sources.columns import Column, Labels, relabelled
from hatline.sources.describing.dates import (
    SERIAL,
    SERIAL_OF_1970,
    USUAL_YEARS,
    needs_order,
    ordered,
)
from hatline.sources.describing.kinds import Reading
from hatline.sources.describing.shapes import GAPS, missing_words, shape, unit_of
from hatline.sources.polars_columns import POLARS_ERRORS, first_line, from_polars, text_labels


def converted(cells: pl.Series, name: str, reading: Reading, options: FileOptions) -> Column:
    """A BadRow counts from the first of these cells."""
    if reading.kind == "labels":
        return _labels(cells, name, reading, missing_words(options))
    return from_polars(typed(cells, name, reading, options), name).column


def typed(cells: pl.Series, name: str, reading: Reading, options: FileOptions) -> pl.Series:
    """The values of cells that are not labels."""
    values = cells
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars()
        cells = cells.set(cells.is_in(list(missing_words(options))), None)
        values = _values(cells, reading, options)
        if values.null_count() > cells.null_count():
            row = int((values.is_null() & cells.is_not_null()).arg_true()[0])
            problem = _problem(cells[row], name, reading)
            raise BadRow(row, f"column {quoted(name)} holds {quoted(cells[row])}, {problem}")
    if options.na_values and reading.kind == "numbers":  # so that -999 covers -999.0
        codes = numbers(pl.Series(options.na_values), reading).drop_nulls().drop_nans()
        values = values.set(values.cast(float).is_in(codes.cast(float).to_list()), None)
    return values


def tidied(labels: Labels, missing: frozenset[str] = frozenset()) -> Labels:
    """The labels with plain spaces and none around them, and with their accents composed."""
    texts = [normalize("NFC", level.strip().replace("\u00a0", " ")) for level in labels.levels]
    if texts == labels.levels and missing.isdisjoint(texts):
        return labels
    return relabelled(labels.codes, [None if text in missing else text for text in texts])


def numbers(cells: pl.Series, reading: Reading) -> pl.Series:
    """The values of stripped cells, and null where there is none."""
    if reading.unit:
        bare = cells.str.replace(rf"\s?{pl.escape_regex(reading.unit)}\s?", "")
        # Accountants put a negative sum in brackets.
        cells = bare.str.replace(r"^\((.*)\)$", "-$1").set(bare == cells, None)
    plain = _with_point(cells, reading)
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        plain = _with_point(_ungrouped(cells.str.replace("−", "-", literal=True), reading), reading)
        values = plain.cast(pl.Float64, strict=False)
    if reading.unit == "%":  # moving the point rounds once, and dividing would round twice
        return (plain + "e-2").cast(pl.Float64, strict=False)
    if (values.abs() >= 2.0**53).any():
        whole = plain.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == values.null_count() else values
    return values


def dates(cells: pl.Series, pattern: str) -> pl.Series:
    """The cells as times in UTC, and null where they do not fit the pattern."""
    if pattern == SERIAL:
        days = cells.str.replace(",", ".").cast(pl.Float64, strict=False) - SERIAL_OF_1970
        milliseconds = (days * 86_400_000).round().cast(pl.Int64, strict=False)
        return milliseconds.cast(pl.Datetime("ms")).cast(pl.Datetime("us"))
    if not re.search("%[dejFDsc+uwa]", pattern):  # a month stands for its first day
        cells, pattern = "01 " + cells, "%d " + pattern
    try:
        times = cells.str.to_datetime(pattern, time_unit="us", strict=False)
    except POLARS_ERRORS as error:
        raise HatlineError(
            f"{setting('date_format', pattern)} cannot be used: {first_line(error)}. "
            'Give a pattern such as "%d/%m/%Y".'
        ) from None
    times = times.dt.replace_time_zone(None)
    # %Y also takes two digits, and would put 24 in the first century.
    return times.set(times.dt.year() < 100, None) if "%Y" in pattern else times


def _labels(cells: pl.Series, name: str, reading: Reading, missing: frozenset[str]) -> Labels:
    labels = text_labels(cells)
    for code, level in enumerate(labels.levels if reading.codes or reading.wordy else ()):
        if reading.codes and "NA" in missing and level.strip() == "NA":
            problem = (
                "among other codes of two letters, so it may be Namibia or North America. Give "
                f"{setting('na_values', [''])} if it is a code, or "
                f"{setting('na_values', ['NA'])} if it is a missing value."
            )
        elif reading.wordy and re.fullmatch(r"\s*[-+]?[.,]?\d[\d.,]*\s*", level):
            problem = "but its first cells are words."
        else:
            continue
        row = int(np.argmax(labels.codes == code))
        raise BadRow(row, f"column {quoted(name)} holds {quoted(level)}, {problem}")
    return tidied(labels, missing)


def _values(cells: pl.Series, reading: Reading, options: FileOptions) -> pl.Series:
    if reading.kind == "numbers":
        return numbers(cells, reading)
    if reading.kind == "truth values":
        truths = {"true": True, "false": False}
        return cells.str.to_lowercase().replace_strict(
            truths, default=None, return_dtype=pl.Boolean
        )
    dtype = pl.Datetime("us") if reading.kind == "dates" else pl.Float64
    values = pl.Series(dtype=dtype).extend_constant(None, len(cells))
    for pattern in reading.patterns:
        times = dates(cells, pattern)
        if re.search("%[yD]", pattern):
            first, years = options.first_year or USUAL_YEARS.start, times.dt.year()
            meant = first + (years - first) % 100
            times = times.dt.offset_by((meant - years).cast(pl.String) + "y")
            times = times if options.first_year else times.set(meant >= USUAL_YEARS.stop, None)
        values = values.zip_with(values.is_not_null(), times)
    return values


def _with_point(cells: pl.Series, reading: Reading) -> pl.Series:
    """Changes the marks, so that one which is not the column's own fails to parse."""
    if reading.decimal == ".":
        return cells
    return cells.str.replace_many([",", "."], ["." if reading.decimal else ",", ","])


def _ungrouped(cells: pl.Series, reading: Reading) -> pl.Series:
    mark, other = ",." if reading.decimal == "," else ".,"
    gap = f"[{GAPS}{other if reading.grouped else ''}]"
    pattern = rf"^[-+]?[1-9]\d{{0,2}}({gap}\d\d)*({gap}\d{{3}})+([{mark}]\d*)?$"
    return cells.str.replace_all(gap, "").zip_with(cells.str.contains(pattern), cells)


def _problem(cell: str, name: str, reading: Reading) -> str:
    form, unit = shape(cell), unit_of(cell)
    term = as_term(name)
    as_categories = f"write C({term}) or give {setting('text', [name])} for categories"
    if reading.bare:
        return (
            f"which may be a date. Give {setting('date_format', SERIAL)} for a spreadsheet's count "
            f"of days, a pattern such as {setting('date_format', '%d%m%Y')} for digits run "
            f"together, or {setting('decimal', '.')} for a plain number."
        )
    if reading.kind == "dates":
        if any(dates(pl.Series([cell]), pattern).count() for pattern in reading.patterns):
            return (
                "and two digits do not show its century. Give the earliest year that they may "
                f"mean, such as {setting('first_year', 1930)}."
            )
        if needs_order(form) and not reading.patterns:
            return (
                "and no cell shows whether the day or the month comes first. Give "
                f"{setting('date_format', ordered(form, True))} or "
                f"{setting('date_format', ordered(form, False))}."
            )
        like = f" like {quoted(reading.patterns[0])}" if reading.patterns else ""
        return (
            f"which is not a date{like}. Give the spelling with {setting('date_format')}, list "
            f"the cell in {setting('na_values')} if it means a missing value, or {as_categories}."
        )
    if reading.kind == "numbers" and unit == reading.unit:
        number = cell.replace(unit, "").strip()
        if shape(number).endswith("or thousands") and not reading.grouped:
            return (
                f"which may be {number.replace(',', '.')} or {re.sub('[.,]', '', number)}. "
                f"Give the decimal mark, as {setting('decimal', ',')} or {setting('decimal', '.')}."
            )
        if shape(number).endswith(("point", "comma")) and reading.decimal:
            return (
                f"but the decimal mark of its other cells is {quoted(reading.decimal)}. "
                f"Give the right mark with {setting('decimal')}, or list the cell in "
                f"{setting('na_values')}."
            )
    if reading.wordy:
        return (
            "so it is text, where the model needs numbers. A text column can only be a "
            "predictor of its own, as a factor."
        )
    if reading.shared_unit:
        return f"which may be a quantity or a label. For numbers write I({term}); {as_categories}."
    unit = f" in {quoted(reading.unit)}" * bool(reading.unit)
    return (
        f"but its other cells are {reading.kind}{unit}. List it in {setting('na_values')} if it "
        f"means a missing value, {as_categories}, or give {setting('range')} if the table ends "
        "above it."
    )
