"""hatline predict: a row out for each row in."""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hatline as hl
from hatline.cli.main import main
from hatline.present.row_files import beside, write_rows

# price = 1 + 2 size + 10 in Paris
HOUSES = {"size": [1, 2, 3, 4], "city": ["Lyon", "Paris"] * 2, "price": [3, 15, 7, 19]}
NEW = 'id,size,city\n007,1.5,Lyon\n008,,Lyon\n009,2,Nice\n"a, ""b""",2.5,Paris\n'
COMMAND = [sys.executable, "-m", "hatline", "predict", "model.json"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hl.fit("price ~ size + city", HOUSES).save("model.json")


@pytest.fixture
def run(capsys):
    def command(text, *arguments, name="new.csv"):
        if text is not None:
            Path(name).write_text(text)
        return main(["predict", "model.json", name, *arguments]), *capsys.readouterr()

    return command


def read(text):
    return pl.read_csv(io.StringIO(text), schema_overrides={"id": pl.String})


@pytest.mark.parametrize(
    "text",
    [NEW, 'Sales\nid; Size ;city\n007;1,5;Lyon\n008;NA;Lyon\n\n009;2;Nice\n"a, ""b""";2,5;Paris\n'],
)
def test_each_row_keeps_its_cells_and_gains_a_prediction(run, text):
    status, output, errors = run(text)
    assert status == 0
    assert read(output)["id"].to_list() == ["007", "008", "009", 'a, "b"']
    assert read(output)["fit"].to_list() == pytest.approx([4, None, None, 16])
    assert "2 rows" in errors and "Nice" in errors


def test_rows_stay_in_step_where_the_only_column_has_gaps(run):
    hl.fit("y ~ size", {"size": [1, 2], "y": [2, 4]}).save("model.json")
    table = read(run("size\n1\nNA\n\n3\n")[1])
    assert table.drop_nulls().cast(pl.Float64, strict=False).rows() == [(1, 2), (3, 6)]


@pytest.mark.parametrize("name", ["out.parquet", "out.arrow", "out.csv.gz", "out.tsv"])
def test_parquet_goes_in_and_each_format_comes_out(run, name):
    read(NEW).write_parquet("new.parquet")
    assert run(None, "-o", name, name="new.parquet")[:2] == (0, "")
    table = {
        "out.parquet": lambda: pl.read_parquet(name),
        "out.arrow": lambda: pl.read_ipc(name),
        "out.csv.gz": lambda: read(gzip.decompress(Path(name).read_bytes()).decode()),
        "out.tsv": lambda: pl.read_csv(name, separator="\t"),
    }[name]()
    assert table.drop("fit").equals(read(NEW))
    assert table["fit"].to_list() == pytest.approx([4, None, None, 16])


def test_standard_input_gives_what_a_file_gives(run):
    piped = subprocess.run([*COMMAND, "-"], input=NEW, capture_output=True, text=True, check=True)
    assert piped.stdout == run(NEW)[1]


def test_intervals_are_those_of_the_library_and_name_their_scale(run):
    fit = hl.fit("log(price) ~ size", HOUSES)
    fit.save("model.json")
    _, output, errors = run("size\n2\n5\n", "--interval", "prediction", "--level", "0.8")
    table = read(output).drop("size")
    assert table.columns == ["fit log(price)", "low log(price)", "high log(price)"]
    assert table.rows() == fit.interval({"size": [2, 5]}, level=0.8).rows()
    assert 'scale of "log(price)"' in errors


def test_cells_and_names_that_look_like_formulas_stay_text(run):
    output = run("=name,fit,size,city\n=1+1,-2.5,1,Lyon\n@x,+3,1,Lyon\n")[1]
    assert [line.split(",")[:2] for line in output.splitlines()] == [
        ["'=name", "fit"],
        ["'=1+1", "-2.5"],
        ["'@x", "+3"],
    ]
    assert read(output)["fit_"].to_list() == pytest.approx([3, 3])


def test_a_file_of_no_rows_gives_only_a_header(run):
    assert run("size,city\n")[:2] == (0, "size,city,fit\n")


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("size\n1\n", ["-o", "out.csv"], '"city"'),
        ("size,city\n1,Lyon\n2 m2,Lyon\n", ["-o", "out.csv"], "line 3"),
        (NEW, ["-o", "out.ods"], "Cannot write"),
        (NEW, ["-o", "model.json"], "overwritten"),
        (NEW, ["-o", "new.csv"], "overwritten"),
        (NEW, ["--level", "0.9"], "--interval"),
    ],
)
def test_a_refusal_writes_nothing(run, text, arguments, message):
    status, output, errors = run(text, *arguments)
    assert (status, output) == (2, "") and message in errors
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "new.csv"]


def test_a_file_of_many_blocks_keeps_its_rows_in_step(run):
    size = np.arange(400_000.0)
    table = pl.DataFrame({"size": size, "city": "Lyon", "note": "a long remark " * 3})
    table.with_columns(pl.col("size").replace(123_456, None)).write_csv("new.csv")
    assert run(None, "-o", "out.parquet")[0] == 0
    expected = np.where(size == 123_456, np.nan, 1 + 2 * size)
    np.testing.assert_allclose(pl.read_parquet("out.parquet")["fit"], expected, rtol=1e-12)


def test_each_block_is_written_before_the_next_is_read(capsys):
    def blocks():
        for number in range(5):
            assert capsys.readouterr().out.endswith(f"{number - 1}.0\n" if number else "")
            yield np.full(2, float(number))

    write_rows(beside([pl.DataFrame({"x": [1, 2]})] * 5, blocks(), ["fit"]), None)
    assert capsys.readouterr().out == "1,4.0\n2,4.0\n"
