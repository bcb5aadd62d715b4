"""Tables for other programs, in which users' text stays text."""

import csv
import io
import json
import re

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
