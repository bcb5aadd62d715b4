"""The report as one offline page."""

import base64
from collections.abc import Iterable, Sequence
from importlib.resources import files

from hatline.present.markup import html_text
from hatline.present.report.contents import Chapter, Overview, Picture
from hatline.present.report.findings.finding import Finding
from hatline.present.summary import summary_of

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><link rel="icon" href="data:,">
<style>
{style}</style></head><body><main>
{body}
</main></body></html>
"""


def page_of(overview: Overview, chapters: Sequence[Chapter]) -> str:
    opening = (
        [_tagged("h1", overview.title), _pictures(overview.pictures)] if len(chapters) > 1 else []
    )
    body = [*opening, *(part for chapter in chapters for part in _chapter(chapter))]
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return _PAGE.format(
        title=html_text(overview.title), style=style, body="\n".join(filter(None, body))
    )


def _chapter(chapter: Chapter) -> Iterable[str]:
    yield _tagged("h1", chapter.title)
    yield _aside(chapter.origin)
    if chapter.sentences:
        yield f"<ul>{''.join(_tagged('li', each) for each in chapter.sentences)}</ul>"
        yield _aside(chapter.proviso)
    yield _pictures(chapter.leading)
    yield _aside(chapter.caption and f"The plots show {chapter.caption}.")
    yield _tagged("h2", "The fit in figures")
    yield summary_of(chapter.model).html()
    yield _tagged("h2", "What the checks found")
    yield from map(_finding, chapter.findings)
    yield _aside(chapter.rules)
    yield _pictures(chapter.diagnostics)


def _finding(finding: Finding) -> str:
    evidence = finding.evidence and f'<span class="evidence">({html_text(finding.evidence)})</span>'
    words = " ".join(
        filter(None, [_tagged("b", finding.verdict), html_text(finding.advice), evidence])
    )
    return f'<p class="finding {finding.tone}">{words}</p>'


def _pictures(pictures: Sequence[Picture]) -> str:
    images = (
        f'<img class="{"wide" if each.is_wide else "half"}" alt="{html_text(each.title)}" '
        f'src="data:image/png;base64,{base64.b64encode(each.png).decode()}">'
        for each in pictures
    )
    return f'<div class="pictures">{"".join(images)}</div>'


def _aside(text: str) -> str:
    return text and f'<p class="aside">{html_text(text)}</p>'


def _tagged(tag: str, text: str) -> str:
    return f"<{tag}>{html_text(text)}</{tag}>"
