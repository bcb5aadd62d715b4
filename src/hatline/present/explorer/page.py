"""One self-contained HTML file, from the template, the modules, a fit's data and a lesson."""

import html
import json
import os
import posixpath
import re
import sys
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path as FilePath
from string import Template
from typing import Any

import numpy as np

from hatline.errors import HatlineError, printable
from hatline.present.explorer.lessons import Lesson, lesson_from
from hatline.present.explorer.scenes import dataset_of
from hatline.present.explorer.staging import staged
from hatline.results.model import Model
from hatline.terminal import encodable
from hatline.writing import Path, checked_suffix, protect, write_text

TITLE = "Find the best line"
MOST_LESSON_BYTES = 5_000_000
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\.[\w./]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|function|class) (\w+))", re.MULTILINE)


@dataclass(frozen=True, repr=False)
class Page:
    """The explorer. A notebook shows it in place."""

    html: str
    path: str | None  # where it was written

    def __repr__(self) -> str:
        return encodable(f"The explorer is at {self.path}") if self.path else "The explorer"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="hatline explorer" sandbox="allow-scripts" style="width:100%;'
            f'height:900px;border:0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def explorer(model: Model | None, path: Path | None, lesson_file: Path | None = None) -> Page:
    """With neither a model nor a lesson, the built-in lesson.

    Without a path, the page is opened: in the notebook, or a browser.
    """
    lesson = None if lesson_file is None else _read_lesson(lesson_file)
    if not (model or lesson):
        lesson = lesson_from(built_in_lesson(), "The built-in lesson")
    with np.errstate(all="ignore"):
        own = dataset_of(model) if model else None
        data = staged(lesson, own) if lesson else {"datasets": {"own": own}, "steps": []}
    text = _filled(data, lesson)
    if path is not None:
        checked_suffix(path, "page")
        write_text(path, text)
        return Page(text, str(path))
    if "ipykernel" in sys.modules:
        return Page(text, None)
    import tempfile
    import webbrowser

    page = FilePath(tempfile.mkdtemp(prefix="hatline-"), "explorer.html")
    write_text(page, text)
    webbrowser.open(page.as_uri())
    return Page(text, str(page))


def built_in_lesson() -> str:
    return _read("lesson.md")


def _read_lesson(path: Path) -> Lesson:
    if not isinstance(path, str | os.PathLike):
        raise HatlineError(
            f"Give the lesson as a Markdown file's path, not a {type(path).__name__}."
        )
    name, place = printable(os.fspath(path)), os.path.expanduser(path)
    try:
        with open(place, "rb") as file:
            content = file.read(MOST_LESSON_BYTES + 1)
        if len(content) > MOST_LESSON_BYTES:
            raise HatlineError(f"{name} is over 5 MB, which is too long for a lesson. Shorten it.")
        lesson = lesson_from(content.decode("utf-8-sig"), name)
    except UnicodeDecodeError:
        raise HatlineError(f"The lesson {name} is not UTF-8 text. Save it as that.") from None
    except OSError as error:
        raise HatlineError(
            f"Cannot read the lesson {name}: {error.strerror}. "
            "For one to start from, run: hatline lesson -o lesson.md"
        ) from None
    protect(lesson, name, place)
    return lesson


def _filled(data: dict[str, Any], lesson: Lesson | None) -> str:
    text = json.dumps(data, allow_nan=False, separators=(",", ":"), default=lambda v: v.tolist())
    steps = lesson.steps if lesson else []
    return Template(_read("web/page.html")).substitute(
        title=html.escape((lesson and lesson.title) or TITLE),
        style=_read("web/page.css"),
        lesson="\n".join(f'<article tabindex="0" hidden>{step.html}</article>' for step in steps),
        data=text.replace("<", r"\u003c"),  # so that no name can end the script element
        script="const modules = {};\n" + "".join(inlined("web/main.js", {}).values()),
    )


def inlined(path: str, done: dict[str, str]) -> dict[str, str]:
    """Each module, after those it imports, as a function that puts its exports in `modules`."""

    def imported(match: re.Match[str]) -> str:
        needed = posixpath.normpath(posixpath.join(posixpath.dirname(path), match[2]))
        if needed not in done:
            inlined(needed, done)
        return f'const {match[1]} = modules["{needed}"];'

    source = _read(path)
    body, exports = _EXPORT.sub("", _IMPORT.sub(imported, source)), _EXPORT.findall(source)
    done[path] = (
        f'modules["{path}"] = (() => {{\n{body}return {{ {", ".join(exports)} }};\n}})();\n'
    )
    return done


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
