import os

import polars as pl
import pytest

from hatline.errors import HatlineError
from hatline.options import FileOptions
from hatline.sources import lazy
from hatline.sources.files import open_files
from hatline.sources.lazy import LazySource


def blocks(frame, *names):
    return list(LazySource(frame).map(lambda block: block, dict.fromkeys(names, "any")))


def test_blocks_are_cut_at_the_same_rows_however_the_frame_is_stored(monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_CELLS", 4)
    parts = [pl.LazyFrame({"x": rows}) for rows in (range(3), range(3, 9), range(9, 10))]
    found = [(block.start, list(block.columns["X"])) for block in blocks(pl.concat(parts), "X")]
    assert found == [(0, [0, 1, 2, 3]), (4, [4, 5, 6, 7]), (8, [8, 9])]


def test_only_the_columns_requested_are_computed():
    frame = pl.LazyFrame({"x": [1.5], "text": ["a"]}).with_columns(pl.col("text").cast(int))
    assert list(blocks(frame, "x")[0].columns["x"]) == [1.5]
    with pytest.raises(HatlineError, match="could not run the LazyFrame"):
        blocks(frame, "text")


def test_a_name_is_never_a_pattern():
    frame = pl.LazyFrame({"^x$": [1], "x": [2], "*": [3]})
    (block,) = blocks(frame, "^x$", "*")
    assert {name: list(column) for name, column in block.columns.items()} == {"^x$": [1], "*": [3]}


def test_a_frame_without_rows_gives_one_empty_block():
    assert [block.size for block in blocks(pl.LazyFrame(schema={"x": pl.Float64}), "x")] == [0]


def test_rows_are_counted_when_no_column_is_requested():
    assert [block.size for block in blocks(pl.LazyFrame({"x": [1, 2]}))] == [2]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("from_file", [False, True])
def test_a_forked_child_is_refused_before_it_can_hang(tmp_path, from_file):
    import signal

    path = tmp_path / "t.csv"
    path.write_text("x\n1\n")
    source = open_files([path], FileOptions()) if from_file else LazySource(pl.scan_csv(path))
    list(source.map(id, {"x": "any"}))
    if not (child := os.fork()):
        signal.alarm(5)
        try:
            list(source.map(id, {"x": "any"}))
        except HatlineError as error:
            os._exit(0 if "spawn" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
