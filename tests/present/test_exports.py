"""Tables for other programs, in which users' text stays text."""

import csv
import html
import io
import json
import re
import subprocess

import numpy as np
import pytest

import hatline as hl

NAME = r"=a|b<i>$x$ 5% \input{f}_*"
TABLE = {NAME: [1, 2, 3, 4, 6], "y": [2, 3, 7, 8, 11]}
FIT = hl.fit("y ~ .", TABLE)
RESULTS = {
    "fit": FIT,
    "tidy": FIT.tidy(),
    "anova": FIT.anova(),
    "vif": FIT.vif(),
    "comparison": hl.compare(hl.fit("y ~ 1", TABLE), FIT),
}
each_result = pytest.mark.parametrize("result", RESULTS.values(), ids=RESULTS)


def test_csv_and_json_keep_every_digit():
    rows = list(csv.DictReader(io.StringIO(hl.export(FIT, "csv"))))
    assert [float(row["coef"]) for row in rows] == [FIT.coef[0], FIT.coef[1]]
    table = json.loads(hl.export(FIT.anova(), "json"), parse_constant=pytest.fail)
    assert [row["f"] for row in table] == [FIT.anova()["f"][0], None]


@each_result
def test_a_spreadsheet_runs_no_cell(result):
    cells = [cell for row in csv.reader(io.StringIO(hl.export(result, "csv"))) for cell in row]
    assert any(NAME in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


@each_result
def test_markdown_escapes_every_sign(result):
    text = hl.export(result, "markdown")
    assert NAME in re.sub(r"\\(.)", r"\1", text)
    bare = re.sub(r"\\.", "", text)
    assert not set("<$*_") & set(bare)
    assert len({line.count("|") for line in bare.splitlines() if line.startswith("|")}) == 1


@each_result
def test_latex_escapes_every_sign(result):
    text = hl.export(result, "latex")
    assert r"\textbar{}b\textless{}i\textgreater{}\$x\$ 5\% \textbackslash{}input\{f\}\_" in text
    assert r"\input" not in text


def test_other_formats_and_objects_are_refused():
    with pytest.raises(hl.HatlineError, match="format must be"):
        hl.export(FIT, "xlsx")
    with pytest.raises(hl.HatlineError, match="not a list"):
        hl.export([1], "csv")


@each_result
def test_html_shows_names_as_text_and_needs_no_stylesheet_or_encoding(result):
    text = hl.export(result, "html")
    assert text.isascii() and "<i>" not in text and "class=" not in text
    assert NAME in html.unescape(text)


def test_a_notebook_typesets_no_name():
    assert "tex2jax_ignore" in RESULTS["comparison"]._repr_html_()
    shown = hl.fit("y ~ .", {"price ($) or ($)": [1, 2, 4], "y": [2, 3, 7]}).explain()
    prose = re.sub(r"\$\$.*?\$\$", "", shown._repr_markdown_(), flags=re.DOTALL)
    assert "$" in prose and "$" not in re.sub(r"<span [^>]*tex2jax_ignore.*?</span>", "", prose)


def test_the_latex_compiles_and_no_table_is_taller_than_the_page(tmp_path, program):
    table = TABLE | {"β ≥ 5 µg -- é": [3e9, 1e9, 4e9, 1e9, 5e9]}
    fits = hl.fit("y ~ 1", table), hl.fit("y ~ .", table)
    results = [*RESULTS.values(), fits[1], hl.compare(*fits, stars=[0.9], names=["[a]", "50%"])]
    wide = np.random.default_rng(0).normal(size=(70, 61))
    results.append(hl.compare(*[hl.fit(wide[:, 1:], wide[:, 0])] * 2))
    body = "\n\n".join(hl.export(result, "latex") for result in results)
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + body + r"\end{document}", encoding="utf-8")
    command = [program("pdflatex"), "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-1000:]
    assert rb"Overfull \vbox" not in done.stdout
