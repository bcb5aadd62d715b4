"""The report as a workbook."""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from hatline.present.dependence import MARK
from hatline.present.report.contents import Chapter, Picture
from hatline.present.spreadsheet import workbook
from hatline.present.summary import summary_of


def write_sheets(
    stream: IO[bytes], overview: Sequence[Picture], chapters: Mapping[str, Chapter]
) -> None:
    """With several fits, each table begins with a column that names the fit."""
    tables = {
        "Summary": _summary,
        "Coefficients": _coefficients,
        "Figures": _figures,
        "Checks": _checks,
    }
    is_many = len(chapters) > 1
    with workbook(stream) as book:
        for name, table in tables.items():
            records = [
                {"fit": label} | record if is_many else record
                for label, chapter in chapters.items()
                for record in table(chapter)
            ]
            header = list(dict.fromkeys(key for record in records for key in record))
            rows = ([record.get(key) for key in header] for record in records)
            book.add_table(name, header, rows, is_prose=name in ("Summary", "Checks"))
        pictures = [p for each in chapters.values() for p in (*each.leading, *each.diagnostics)]
        book.add_pictures("Plots", [(each.title, each.png) for each in (*overview, *pictures)])


def _summary(chapter: Chapter) -> Iterator[dict[str, Any]]:
    summary = summary_of(chapter.model)
    lines = [("Data", chapter.origin), ("Equation", " ".join(summary.equation)), *summary.facts]
    if chapter.sentences:
        lines += [("Reading", sentence) for sentence in (*chapter.sentences, chapter.proviso)]
    lines += [("Note", note) for note in summary.notes]
    lines += [("Plots", chapter.caption)] if chapter.caption else []
    return ({"item": item, "text": text} for item, text in lines)


def _coefficients(chapter: Chapter) -> Iterator[dict[str, Any]]:
    table, is_marked = chapter.model.tidy(), chapter.model.entangled
    if is_marked.any():
        table["mark"] = [MARK if each else None for each in is_marked]
    return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))


def _figures(chapter: Chapter) -> Iterator[dict[str, Any]]:
    for name, value in chapter.model.glance().items():
        yield {"figure": name, "value": value.item() if isinstance(value, np.generic) else value}


def _checks(chapter: Chapter) -> Iterator[dict[str, Any]]:
    yield from map(vars, chapter.findings)
    yield {"verdict": chapter.rules}
