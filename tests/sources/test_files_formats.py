"""Paths, shards, options, and the formats other than plain text."""

import datetime as dt
import gzip
import io
import operator
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import hatline as hl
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
    "t.arrows": TABLE.write_ipc_stream,
    "t.xlsx": TABLE.write_excel,
    "t.csv.zip": lambda name: write_zip(name, {"a/t.csv": TABLE.write_csv(), "__MACOSX/._t": ""}),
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


def write_zip(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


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


@pytest.mark.parametrize("name", ["t.tsv.gz", "t.parquet", "t.arrow", "t.xlsx", "t.csv.zip"])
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
        ("t.csv", "range", "5:2"),
        ("t.csv", "range", "9:"),
        ("t.xlsx", "range", "9:"),
        ("t.csv", "names", ["a", "b"]),
        ("t.csv", "names", ["a", "a", "b"]),
        ("t.csv", "first_year", 50),
        ("t.parquet", "range", "1:"),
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
        (["c", "None"], 'column "y" holds "None"'),
        (["c", "ask"], 'column "y" holds "ask"'),
        (["Total", 3], '"Total" looks like a totals row'),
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


def test_a_file_that_is_matched_twice_counts_once():
    Path("a.csv").write_text("x\n1\n2\n")
    os.symlink("a.csv", "link.csv")
    assert read(opened("a.csv", "./a.c*", ".")) == {"x": [1, 2]}


@pytest.mark.parametrize("write", ["write_csv", "write_parquet"])
@pytest.mark.parametrize("path", ["sales", "sales/**/*.*"])
def test_folders_named_for_partitions_are_columns(write, path):
    for year, city in [(9, "Le%20Mans"), (10, "Lyon")]:
        os.makedirs(folder := f"sales/year={year}/city={city}")
        getattr(pl.DataFrame({"x": [year / 2]}), write)(f"{folder}/0.{write[6:]}")
    assert read(opened(path)) == {"x": [5, 4.5], "year": [10, 9], "city": ["Lyon", "Le Mans"]}


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_stored_frame_is_fitted_like_the_frame(write, ordered):
    frame = pd.DataFrame({"y": [1, 4, 2, 8, 5, 7.5]}, index=pd.Index([3, 1, 4, 9, 5, 2], name="id"))
    frame["g"] = pd.Categorical(["low", "high", "mid"] * 2, ["low", "mid", "high"], ordered)
    frame["at"] = pd.to_datetime([f"2024-01-0{day}T02:00+05:30" for day in (1, 2, 4, 8, 5, 3)])
    getattr(frame, write)("t")
    fit, expected = hl.fit("y ~ .", "t"), hl.fit("y ~ .", frame)
    assert fit.terms == expected.terms
    np.testing.assert_allclose(fit.coef, expected.coef)
    assert hl.fit("y ~ at", pa.table(frame)).coef == pytest.approx(hl.fit("y ~ at", frame).coef)
    assert hl.fit("y ~ id", "t").nobs == 6


def test_old_timestamps_past_2262_keep_their_dates():
    times = pa.table({"t": [dt.datetime(2500, 1, 1), dt.datetime(1970, 1, 2)]})
    pq.write_table(times, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(opened("t.parquet")) == {"t": [193579, 1]}


def test_nanoseconds_are_kept():
    pq.write_table(pa.table({"t": pa.array([1, 2], "timestamp[ns]")}), "t.parquet")
    (block,) = opened("t.parquet").map(lambda block: block, {"t": "any"})
    assert block.columns["t"].high * 86_400e9 == pytest.approx([1, 2])


@pytest.mark.parametrize("title", [[], [["Times"]]])
@pytest.mark.parametrize(("style", "days"), [("[h]:mm", [0.25, 400.5]), ("h:mm", [0.25, 0.5])])
def test_durations_in_a_sheet_are_days(title, style, days):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([*title, ["y", "x"], [1], [2]]):
            sheet.write_row(number, 0, row)
        sheet.write_column(len(title) + 1, 1, days, book.add_format({"num_format": style}))
    (block,) = opened("t.xlsx").map(lambda block: block, {"x": "any"})
    assert (list(block.columns["x"]), block.dates, block.durations) == (days, set(), {"x"})


def test_numbers_among_words_in_a_sheet_keep_their_digits():
    write_book(Data=[["x", "y"], [1e-12, 1], ["?", 2], [0.1234567890123, 3]])
    x = read(opened("t.xlsx", na_values="?"))["x"]
    np.testing.assert_equal(x, [1e-12, np.nan, 0.1234567890123])


def test_typed_frames_hold_values_but_keep_codes_as_text():
    Path("t.csv").write_text("id;x;day\n007;1,5;25.03.2024\n12;2;NA\n")
    (frame,) = opened("t.csv").frames(typed=True)
    assert frame.rows() == [("007", 1.5, dt.datetime(2024, 3, 25)), ("12", 2, None)]


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("t.dta", b"\x72\x02\x01\x00", "Stata.*read_stata"),
        ("t.xls", b"<table border=1>", "web page.*read_html"),
        ("t.tar", b"t.csv", "tar archive"),
        ("t.sav", b"$FL2@(#)", "SPSS.*read_spss"),
        ("t.db", b"SQLite format 3\0", "SQLite.*read_sql"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_the_way_in(name, start, words):
    Path(name).write_bytes(start + bytes(range(256)))
    with pytest.raises(HatlineError, match=words):
        opened(name)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_small_files_that_stand_for_huge_ones_are_refused_within_a_memory_cap():
    with xlsxwriter.Workbook("stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["x", "y"])
        sheet.write("XFD1048576", 1)
    Path("endless.csv.gz").write_bytes(gzip.compress(b"1," * 2**22) * 2000)
    program = """if True:
        import resource, hatline
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        for name in ("stray.xlsx", "endless.csv.gz"):
            try:
                hatline.fit("y ~ x", name)
            except hatline.HatlineError as error:
                print(error)
    """
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "XFD1048576" in output and "a line of more than" in output


def test_an_open_document_sheet_is_read():
    cell = '<table:table-cell office:value-type="{0}" office:{1}="{2}"/>'.format
    rows = [cell("string", "string-value", "x"), cell("float", "value", 1.5)]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="Data">{body}</table:table>',
    }
    write_zip("t.ods", members)
    assert read(opened("t.ods")) == {"x": [1.5]}
