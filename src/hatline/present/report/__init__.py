"""The report on a fit: its slopes in words, its plots, its figures, and what the checks found."""

from collections.abc import Mapping

from hatline.errors import HatlineError
from hatline.present.report.contents import chapter_of, overview_of
from hatline.present.report.page import page_of
from hatline.results.model import Model
from hatline.writing import Path, checked_suffix, whole_file, write_text

MOST_FITS = 20  # each takes a second or two, and half a megabyte


def write_report(models: Mapping[str, Model], path: Path) -> None:
    suffix = checked_suffix(path, "report")
    if len(models) > MOST_FITS:
        raise HatlineError(
            f"There are {len(models):,} fits, and a report has room for {MOST_FITS}. "
            "Report on them one at a time."
        )
    overview = overview_of(list(models.values()))
    chapters = {name: chapter_of(model) for name, model in models.items()}
    if suffix == ".xlsx":
        from hatline.present.report.sheets import write_sheets

        with whole_file(path) as stream:
            write_sheets(stream, overview.pictures, chapters)
    else:
        write_text(path, page_of(overview, list(chapters.values())))
