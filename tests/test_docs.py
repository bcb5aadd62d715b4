"""The examples in the README and the manual run as written."""

import re
import runpy
import shlex
import webbrowser
from pathlib import Path

import pytest

from hatline.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a page's blocks in order beside a houses.csv, and gives the names that they define."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(webbrowser, "open", lambda *_, **__: True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    runpy.run_path(str(ROOT / "examples/houses.py"))["houses"]().write_csv("houses.csv")

    def page_of(path):
        text, names = path.read_text(encoding="utf-8"), {"__name__": "__main__"}
        for block in BLOCK.finditer(text):
            left_out, language, code = block.groups()
            if language == "python" and not left_out:
                lines_above = "\n" * text.count("\n", 0, block.start(3))
                exec(compile(lines_above + code, str(path), "exec"), names)
            elif language == "sh" and not left_out:
                for arguments in re.findall(r"^hatline (.*)", code.replace("\\\n", ""), re.M):
                    assert main(shlex.split(arguments, comments=True)) == 0, arguments
        return names

    return page_of


@pytest.mark.parametrize("page", [p for p in PAGES if p.stem != "tutorial"], ids=lambda p: p.name)
def test_the_examples_run(run, page):
    run(page)


def test_the_tutorial_finds_what_it_says(run):
    names = run(ROOT / "docs/tutorial.md")
    first, fit = names["first"], names["fit"]
    assert first.nobs < 240 and first.checks()["p"][0] < 0.01 < fit.checks()["p"].min()
    assert fit.coef["log(size)"] == pytest.approx(0.9, abs=0.05)
    factors, slopes = names["hl"].compare(names["smaller"], fit, names["larger"]).tests
    assert factors.p < 0.001 and slopes.p > 0.05
    assert len(Path("valued.csv").read_text().splitlines()) == 1 + 240
    assert "What the checks found" in Path("report.html").read_text(encoding="utf-8")
