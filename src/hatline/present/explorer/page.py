"""One self-contained HTML file, from the template, the modules and a fit's data."""

import html
import json
import re
import sys
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path as FilePath
from string import Template
from typing import Any

import numpy as np

from hatline.design.binding import formula_problem
from hatline.fitting.models import fitted_models
from hatline.options import Options
from hatline.present.explorer.scenes import scenes_of
from hatline.results.model import Model
from hatline.sources.tables import frame_source
from hatline.writing import Path, checked_suffix, write_text

HOUSES = {
    "size": [1, 2, 3, 4, 5, 6, 7, 8],
    "age": [30, 10, 20, 40, 50, 10, 30, 40],
    "price": [4, 8, 10, 10, 12, 16, 18, 18],
}
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|function|class) (\w+))", re.MULTILINE)


@dataclass(frozen=True, repr=False)
class Page:
    """The explorer. A notebook shows it in place."""

    html: str
    path: str | None  # where it was written

    def __repr__(self) -> str:
        return f"The explorer is at {self.path}" if self.path else "The explorer"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="hatline explorer" sandbox="allow-scripts" style="width:100%;'
            f'height:900px;border:0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def explorer(model: Model | None, path: Path | None) -> Page:
    """Without a model, the lesson. Without a path, it is opened: in the notebook, or a browser."""
    with np.errstate(all="ignore"):
        text = _filled(scenes_of(model) if model else _lesson())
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


def _lesson() -> dict[str, Any]:
    line, plane = (
        scenes_of(fitted_models(formula_problem(formula, frame_source(HOUSES), Options()))[0])
        for formula in ("price ~ size", "price ~ size + age")
    )
    return line | {"space": plane["space"], "start": {"w": 0.6, "b": 6}}


def _filled(scenes: dict[str, Any]) -> str:
    data = json.dumps(scenes, allow_nan=False, separators=(",", ":"))
    return Template(_read("page.html")).substitute(
        style=_read("page.css"),
        lesson=_read("lesson.html") if scenes["start"] else "",
        data=data.replace("<", r"\u003c"),  # so that no name can end the script element
        script="".join(_inlined("main", {}).values()),
    )


def _inlined(name: str, done: dict[str, str]) -> dict[str, str]:
    """Each module, after those it imports, as a function that returns its exports."""
    source = _read(f"{name}.js")
    for _, needed in _IMPORT.findall(source):
        if needed not in done:
            _inlined(needed, done)
    body = _EXPORT.sub("", _IMPORT.sub(r"const \1 = \2Module;", source))
    exports = ", ".join(_EXPORT.findall(source))
    done[name] = f"const {name}Module = (() => {{\n{body}return {{ {exports} }};\n}})();\n"
    return done


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
