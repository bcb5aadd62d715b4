"""A fit of several passes parses its text once, and leaves nothing behind."""

import io
import os
import shutil
import tempfile

import numpy as np
import polars as pl
import pytest

import hatline as hl
from hatline.sources.files import base, delimited, spool


@pytest.fixture
def parses(tmp_path, monkeypatch):
    """Writes t.csv, which counts as large, and lists the passes that parse it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(base, "LARGE_BYTES", 0)
    monkeypatch.setattr(delimited, "BLOCK_CELLS", 600)
    monkeypatch.setattr(spool, "_SPARE_DISK", 0)
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    pl.DataFrame({"x": x, "g": ["a", "b"] * 500, "y": x + noise}).write_csv("t.csv")
    passes, raw_batches = [], delimited.DelimitedFile.raw_batches

    def counted(file, numeric):
        passes.append(numeric)
        return raw_batches(file, numeric)

    monkeypatch.setattr(delimited.DelimitedFile, "raw_batches", counted)
    return passes


def assert_fits_like_the_frame(**options):
    fit = hl.fit("y ~ x + g", "t.csv", **options)
    expected = hl.fit("y ~ x + g", pl.read_csv("t.csv"), **options)
    np.testing.assert_allclose(fit.se, expected.se, rtol=1e-10)
    np.testing.assert_allclose(fit.residuals, expected.residuals, atol=1e-12)
    assert os.listdir() == ["t.csv"]


@pytest.mark.parametrize("options", [{"cov": "HC3"}, {"loss": "absolute"}])
def test_text_is_parsed_once_into_a_file_without_a_name(parses, options):
    assert_fits_like_the_frame(**options)
    assert len(parses) == 1


def test_a_fit_of_one_pass_writes_nothing(parses, monkeypatch):
    monkeypatch.delattr(tempfile, "TemporaryFile")
    assert hl.fit("y ~ x + g", "t.csv").nobs == 1000


class FullDisk(io.BytesIO):
    def write(self, data):
        return super().write(data) if self.tell() < 10_000 else 0


@pytest.mark.parametrize("fault", ["fills", "is nearly full"])
def test_without_room_on_the_disk_the_text_is_parsed_again(parses, monkeypatch, fault):
    if fault == "fills":
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: FullDisk())
    else:
        monkeypatch.setattr(spool, "_SPARE_DISK", shutil.disk_usage(".").total)
    assert_fits_like_the_frame(cov="HC3")
    assert len(parses) > 1


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ poly(x, 2) + g", {}),
        ("y ~ ns(x, df=3)", {}),
        ("y ~ x + g", {"lasso": "cv"}),
        ("y ~ x + g", {"ridge": [1, 2]}),
    ],
)
def test_transforms_and_cross_validation_parse_the_text_once(parses, formula, options):
    expected = hl.fit(formula, pl.read_csv("t.csv"), **options).coef
    np.testing.assert_allclose(hl.fit(formula, "t.csv", **options).coef, expected, rtol=1e-9)
    assert len(parses) == 1
