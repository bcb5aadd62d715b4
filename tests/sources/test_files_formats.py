"""Paths, shards, options, and the formats other than plain text."""

import datetime as dt
import gzip
import io
import operator
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from hatline.errors import HatlineError
from hatline.options import FileOptions, file_options
from hatline.sources.columns import Labels
from hatline.sources.files import columnar, open_files

DAYS = [dt.date(1970, 1, 2), dt.date(2024, 3, 4)]
TABLE = pl.DataFrame({"x": [0.1234567890123, 1e-12], "g": ["a", " b"], "day": DAYS})
VALUES = {"x": [0.1234567890123, 1e-12], "g": ["a", "b"], "day": [1, 19786]}
WRITERS = {
    "t.csv": TABLE.write_csv,
    "t[1].csv": TABLE.write_csv,
    "t.tsv.gz": lambda name: Path(name).write_bytes(
        gzip.compress(TABLE.write_csv(separator="\t").encode())
    ),
    "t.parquet": TABLE.write_parquet,
    "t.arrow": TABLE.write_ipc,
    "t.xlsx": TABLE.write_excel,
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(*paths, **options):
    return open_files(paths, file_options(options) or FileOptions())


def read(source):
    def cells(column):
        return np.array(column.levels)[column.codes] if isinstance(column, Labels) else column

    request = dict.fromkeys(source.names, "any")
    blocks = source.reduce(lambda block: [block.columns], operator.add, request)
    return {name: [c for block in blocks for c in cells(block[name])] for name in request}


def write_book(**sheets):
    with xlsxwriter.Workbook("t.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row, 1):
                    if cell in ("#DIV/0!", "#N/A"):
                        sheet.write_formula(number, column, "=1/0", None, cell)
                    else:
                        sheet.write(number, column, cell)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_values(name):
    WRITERS[name](name)
    source = opened(name)
    assert read(source) == VALUES
    assert (source.title, source.large) == (name, False)
    assert pl.concat(source.frames()).shape == (2, 3)


@pytest.mark.parametrize("name", WRITERS)
def test_standard_input_can_be_read_twice_and_leaves_no_file(name, monkeypatch):
    WRITERS[name](name)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(name).read_bytes())))
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    source = opened("-")
    assert read(source) == read(source) == VALUES
    del source
    assert os.listdir() == [name]


@pytest.mark.parametrize("name", WRITERS)
def test_a_changed_file_is_refused(name):
    WRITERS[name](name)
    source = opened(name)
    read(source)
    os.utime(name, ns=(0, 0))
    with pytest.raises(HatlineError, match="has changed"):
        read(source)


@pytest.mark.parametrize("name", ["t.tsv.gz", "t.parquet", "t.arrow", "t.xlsx"])
def test_a_file_cut_short_is_refused_by_name(name):
    WRITERS[name](name)
    Path(name).write_bytes(Path(name).read_bytes()[:-30])
    with pytest.raises(HatlineError, match=f"{name} is damaged or cut short"):
        read(opened(name))


@pytest.mark.parametrize("paths", [["."], ["*.csv"], ["a.csv", "b.csv", Path("c.csv")]])
def test_shards_are_one_table_matched_by_name(paths):
    Path("c.csv").write_text("Title\nY;X\n6;5\n")
    Path("b.csv").write_text("x,y\n")
    Path("a.csv").write_text("x,y\n1,2\n3,4\n")
    Path("README.txt").write_text("Not data")
    source = opened(*paths)
    assert read(source) == {"x": [1, 3, 5], "y": [2, 4, 6]}
    assert list(source.map(lambda block: block.start, {"x": "any"})) == [0, 2, 2]
    assert source.locate(2).endswith("c.csv, line 3")


def test_shards_whose_columns_differ_are_refused():
    Path("a.csv").write_text("x,y\n1,2\n")
    Path("b.csv").write_text("x,z\n1,2\n")
    with pytest.raises(HatlineError, match=r'b\.csv differ .* a\.csv: it lacks "y" and adds "z"'):
        opened("*.csv")


def test_parquet_shards_may_differ_in_width_of_number_but_not_in_kind():
    for name, values in {"a": [1], "b": [2.5], "c": ["3"]}.items():
        pl.DataFrame({"x": values}).write_parquet(f"{name}.parquet")
    source = opened("a.parquet", "b.parquet")
    assert read(source) == {"x": [1, 2.5]}
    assert source.locate(1) == "b.parquet, row 1"
    with pytest.raises(HatlineError, match=r"String in c\.parquet"):
        read(opened("*.parquet"))


def test_a_missing_file_is_refused_with_the_nearest_name():
    TABLE.write_csv("houses.csv")
    with pytest.raises(HatlineError, match=r'no file house\.csv\. Did you mean "houses\.csv"'):
        opened("house.csv")


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("t.parquet", "sep", ";"),
        ("t.arrow", "na_values", []),
        ("t.xlsx", "encoding", "utf-8"),
        ("t.xlsx", "sheet", 0),
        ("t.xlsx", "sheet", 2),
        ("t.csv", "sheet", "Data"),
        ("t.csv", "sep", ";;"),
        ("t.csv", "decimal", ";"),
        ("t.csv", "encoding", "hex"),
        ("t.csv", "date_format", "dd/mm/yyyy"),
        ("t.csv", "date_format", "%Q"),
        ("t.csv", "na_values", [9]),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(name, option, value):
    WRITERS[name](name)
    with pytest.raises(HatlineError, match=option):
        read(opened(name, **{option: value}))


def test_a_sheet_may_have_a_title_and_empty_rows():
    write_book(Data=[[], ["Houses"], [], ["x", "y"], [1, "2.5"], [], [3, "#N/A"]])
    np.testing.assert_equal(read(opened("t.xlsx")), {"x": [1, 3], "y": [2.5, np.nan]})


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (["c", "#DIV/0!"], 'column "y" holds "#DIV/0!"'),
        (["c", "ask"], 'column "y" holds "ask"'),
        (["Total", 3], "this looks like a totals row"),
    ],
)
def test_a_fault_in_a_sheet_is_refused_with_its_row(last, message):
    write_book(Data=[[], ["g", "y"], ["two\nlines", 1], ["b", 2], last])
    with pytest.raises(HatlineError, match=f"t.xlsx, row 5: {message}"):
        read(opened("t.xlsx"))


@pytest.mark.parametrize(("sheet", "x"), [(None, [1, 3]), ("later", [5]), (3, [5]), ("3", [5])])
def test_the_sheet_is_the_one_given_or_the_first_that_holds_a_table(sheet, x):
    write_book(Cover=[["Report"]], Data=[["x", "y"], [1, 2], [3, 4]], Later=[["x", "y"], [5, 6]])
    source = opened("t.xlsx", sheet=sheet)
    assert read(source)["x"] == x
    assert any("one of 3 sheets" in note for note in source.notes()) == (sheet is None)


def test_an_arrow_file_read_in_several_scans_keeps_its_rows_in_order(monkeypatch):
    monkeypatch.setattr(columnar, "_CELLS_A_SCAN", 4)
    pl.DataFrame({"x": range(10)}).write_ipc("t.arrow")
    assert read(opened("t.arrow")) == {"x": list(range(10))}
