"""Outputs never replace inputs, are of the format that their names say, and are whole or absent."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import hatline as hl
from hatline import writing
from hatline.cli.main import main

DATA = "x,y\n1,1\n2,3\n3,4\n4,8\n"
FIT = hl.fit([1, 2, 3, 4], [1, 3, 4, 8])


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("data").write_text(DATA)


def shell(line):
    command = f"'{sys.executable}' -m hatline {line}"
    return subprocess.run(command, shell=True, capture_output=True, text=True)


@pytest.mark.parametrize("data", ["data", "~/data", "dat?", "link"])
@pytest.mark.parametrize("output", ["~/data", "./data", "link", "twin"])
def test_no_spelling_lets_an_output_replace_the_data(data, output, capsys):
    os.symlink("data", "link")
    os.link("data", "twin")
    assert main(["fit", data, f"--save={output}"]) == 2
    assert "overwritten" in capsys.readouterr().err
    assert Path("data").read_text() == Path("twin").read_text() == DATA


def test_standard_input_is_an_input_too():
    assert "overwritten" in shell("fit - --save data < data").stderr
    assert Path("data").read_text() == DATA


def test_python_does_not_write_over_a_file_that_a_fit_reads():
    fit = hl.fit("y ~ x", "data")
    with pytest.raises(hl.HatlineError, match="overwritten"):
        fit.save("data")
    os.remove("data")
    for _ in range(2):  # a new file of that name is another file
        fit.save("data")


def test_two_outputs_need_two_names(capsys):
    assert main(["fit", "data", "--save", "out", "--report", "~/out"]) == 2
    assert "twice" in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize(
    ("method", "name"), [("save", "s.xlsx"), ("report", "r.pdf"), ("explore", "e.png")]
)
def test_a_suffix_that_names_another_format_is_refused(method, name):
    with pytest.raises(hl.HatlineError, match="End the name in"):
        getattr(FIT, method)(name)
    assert not os.path.exists(name)


@pytest.mark.parametrize("name", ["m.JSON", "m", "lasso-0.5"])
def test_a_name_needs_no_suffix(name):
    FIT.save(name)
    assert list(hl.load(name).coef) == list(FIT.coef)


def test_a_descriptor_is_written_where_it_stands():
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "link")
        writing.write_text("link", "later\n")
    assert Path("log").read_text() == "earlier\nlater\n"


def test_standard_output_is_appended_to():
    hl.fit("y ~ x", "data").save("model.json")
    Path("log").write_text("x,y,fit\n")
    shell("predict model.json data -o /dev/stdout >> log")
    assert pl.read_csv("log")["x"].to_list() == ["x", "1", "2", "3", "4"]


@pytest.mark.parametrize("rest", ["> /dev/full", ">&-", "--save /dev/full", "--help >&-"])
def test_a_full_disk_or_a_closed_output_is_one_message(rest):
    done = shell(f"fit data {rest}")
    assert done.returncode == 2
    assert done.stderr.startswith("error: Cannot write") and done.stderr.count("\n") == 1


@pytest.mark.parametrize("name", ["full.csv", "full.parquet", "full.arrow"])
def test_a_full_disk_is_named_whichever_library_writes(name, capsys):
    hl.fit("y ~ x", "data").save("model.json")
    os.symlink("/dev/full", name)
    assert main(["predict", "model.json", "data", "-o", name]) == 2
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize("nameless", [True, False])
def test_a_file_is_replaced_only_when_whole_and_keeps_its_permissions(nameless, monkeypatch):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE")
    os.chmod("data", 0o640)
    with pytest.raises(KeyError), writing.whole_file("data") as stream:
        stream.write(b"half")
        assert len(os.listdir()) == 1 + (not nameless)
        raise KeyError
    assert (os.listdir(), Path("data").read_text()) == (["data"], DATA)
    writing.write_text("data", "new")
    assert (os.listdir(), Path("data").read_text()) == (["data"], "new")
    assert os.stat("data").st_mode & 0o777 == 0o640
