"""The report as its readers get it: on a screen, on paper, and in a spreadsheet."""

import datetime as dt
import re
import subprocess

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import sync_playwright

import hatline as hl
from hatline.cli.main import main
from hatline.present import spreadsheet

random = np.random.default_rng(8)
SCRIPT = "<script>x</script>"
LONG = {f"household_income_before_tax_{j:02}" * 3: random.normal(size=200) for j in range(59)}
LONG[SCRIPT] = random.normal(size=200) * 1e13
LONG["y"] = random.normal(size=200) + 40 * next(iter(LONG.values()))


@pytest.fixture(scope="module")
def long_report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    hl.fit("y ~ .", LONG).report(path)
    return path


@pytest.fixture(scope="module")
def page(program, long_report):
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        tab.goto(long_report.as_uri())
        yield tab


def test_the_page_is_offline_and_text_stays_text(long_report):
    text = long_report.read_text()
    assert "<script" not in text and "&lt;script&gt;x" in text
    assert set(re.findall(r'(?:src|href)="(\w+)', text)) == {"data"}


def test_every_cell_is_printed_on_a4(page, program):
    paper = page.pdf(format="A4")
    printed = subprocess.check_output([program("pdftotext"), "-raw", "-", "-"], input=paper)
    text = "".join(printed.decode().split())
    rows = page.locator("tbody tr").all_inner_texts()
    assert len(rows) == 61 and all(len(row.split()) == 7 for row in rows)
    assert not [row for row in rows if "".join(row.split()) not in text]


@pytest.mark.parametrize("width", [340, 720, 1280])
def test_no_cell_is_cut_on_any_screen(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    is_cut = "c => c.getBoundingClientRect().right > innerWidth || c.scrollWidth > c.clientWidth"
    assert (
        page.evaluate(f"[...document.querySelectorAll('td, th, li')].filter({is_cut}).length") == 0
    )


def test_a_dark_screen_gets_a_dark_page_but_paper_stays_white(page):
    def ground(media):
        page.emulate_media(media=media, color_scheme="dark")
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert (ground("screen"), ground("print")) == ("rgb(20, 20, 20)", "rgb(255, 255, 255)")


def test_the_command_names_the_data_and_the_rules_and_advises_in_flags(tmp_path):
    x = random.uniform(1, 9, 200)
    rows = zip(x, "ab" * 100, x * random.normal(size=200), strict=True)
    (tmp_path / "d.csv").write_text("x,g,y\n" + "".join(f"{x},{g},{y}\n" for x, g, y in rows))
    assert main(["fit", str(tmp_path / "d.csv"), "--report", str(tmp_path / "r.html")]) == 0
    text = (tmp_path / "r.html").read_text()
    phrases = ["d.csv", "Base level", "p &lt; 0.01", "counted from 1", "--cov HC3"]
    assert [phrase for phrase in phrases if phrase not in text] == [] and "cov=" not in text


def test_a_workbook_has_the_numbers_of_each_fit_as_numbers_and_names_as_text(tmp_path):
    table = {"=1+1": [1, 2, 3, 4, 6], "a": [2, 3, 7, 8, 11], "b": [5, 1, 2, 2, 0]}
    fits = hl.fit("cbind(a, b) ~ .", table)
    fits.report(tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    header, *rows = book["Coefficients"].values
    assert header[:4] == ("fit", "term", "coef", "se") and rows[1][:2] == ("a", "=1+1")
    assert [row[2] for row in rows] == pytest.approx(fits.coef.T.ravel(), rel=1e-15)
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}


@pytest.fixture
def predict(tmp_path):
    def run(text):
        hl.fit("y ~ x", {"x": [0, 1, 2], "y": [1, 3, 5]}).save(tmp_path / "m.json")
        (tmp_path / "new.csv").write_text(text)
        model, new, output = (str(tmp_path / name) for name in ("m.json", "new.csv", "p.xlsx"))
        return main(["predict", model, new, "-o", output])

    return run


def test_predictions_in_a_workbook_keep_the_kind_of_each_cell(predict, tmp_path):
    lines = ["x;zip;id;day;name", "1,5;007;1234567890123456789;2024-03-31;=A1"]
    assert predict("\n".join([*lines, ";010;5;1850-01-01;<r><t>a</t></r>"])) == 0
    sheet = openpyxl.load_workbook(tmp_path / "p.xlsx").active
    assert list(sheet.values)[1:] == [
        (1.5, "007", "1234567890123456789", dt.datetime(2024, 3, 31), "=A1", 4),
        (None, "010", "5", "1850-01-01", "<r><t>a</t></r>", None),
    ]
    assert sheet["E2"].data_type == "s"


def test_more_rows_than_a_sheet_holds_are_refused_and_leave_no_file(predict, tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "MOST_ROWS", 3)
    assert predict("x\n1\n2\n3\n") == 2 and not (tmp_path / "p.xlsx").exists()
