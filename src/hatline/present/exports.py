"""Fits and tables in the formats that other programs read."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hatline.present.document import Document
from hatline.present.family import overview_of
from hatline.present.grid import Grid
from hatline.present.markup import spreadsheet_text
from hatline.present.numbers import figure
from hatline.present.summary import summary_of
from hatline.results.family import Family
from hatline.results.model import Model

FORMATS = ("text", "json", "csv", "markdown", "latex", "html", "sql")


def model_as(model: Model, format: str) -> str:
    if format == "json":
        terms, figures = _records(model.tidy()), _strict(model.glance())
        document = {"formula": model.design.description, "terms": terms, "model": figures}
        return json.dumps(document | {"notes": model.notes}, indent=2, allow_nan=False)
    if format == "csv":
        return table_as(model.tidy(), format)
    summary = summary_of(model)
    return summary.text() if format == "text" else document_as(summary.document(), format)


def family_as(family: Family, format: str) -> str:
    if format == "json":
        fits = (json.loads(model_as(model, format)) for model in family.models)
        return json.dumps(dict(zip(family.names, fits, strict=True)), indent=2)
    if format == "csv":
        return table_as(family.tidy(), format)
    return document_as(overview_of(family), format)


def table_as(columns: Mapping[str, Any], format: str) -> str:
    """JSON and CSV keep every digit. The others are for reading."""
    if format == "json":
        return json.dumps(_records(columns), indent=2, allow_nan=False, default=str)
    rows = [list(record.values()) for record in _records(columns)]
    if format == "csv":
        return _csv([list(columns), *rows])
    cells = [
        ["" if v is None else figure(v, 6) if isinstance(v, float) else str(v) for v in row]
        for row in rows
    ]
    grid = Grid(list(columns), cells)
    return grid.text() if format == "text" else document_as(Document([grid]), format)


def document_as(document: Document, format: str) -> str:
    if format not in ("json", "csv"):
        return str(getattr(document, format)())
    grid = [block for block in document.blocks if isinstance(block, Grid)][-1]
    return table_as(dict(zip(grid.header, zip(*grid.rows, strict=True), strict=True)), format)


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    stream = io.StringIO()
    safe = ([spreadsheet_text(v) if isinstance(v, str) else v for v in row] for row in rows)
    csv.writer(stream, lineterminator="\n").writerows(safe)
    return stream.getvalue().removesuffix("\n")


def _records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    lists = [
        column.tolist() if hasattr(column, "tolist") else column for column in columns.values()
    ]
    return [_strict(dict(zip(columns, row, strict=True))) for row in zip(*lists, strict=True)]


def _strict(record: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no NaN or infinity."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in record.items()
    }
