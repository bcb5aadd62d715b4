"""Large fits work whatever state the compiler and its cache are in."""

import importlib.util
import os
import subprocess
import sys

import pytest

from hatline.linalg.kernels import caching

FIT = """
import numpy as np, hatline as hl
from hatline.linalg import kernels
X = np.random.default_rng(0).normal(size=(100_000, 4))
expected = np.linalg.lstsq(np.c_[np.ones(len(X)), X[:, 1:]], X[:, 0])[0]
np.testing.assert_allclose(hl.fit(X[:, 1:], X[:, 0], cov="HC3").coef, expected, 1e-10)
assert not kernels.usable()
"""
OUTER = """
from hatline.linalg.kernels.packing import kernel
from hatline.linalg.kernels.inner import STEP

@kernel
def stepped(x):
    return x + STEP
"""


@pytest.mark.parametrize(
    "setting",
    [
        {"NUMBA_DISABLE_JIT": "1"},
        pytest.param(
            {"NUMBA_CPU_NAME": "generic"},
            marks=pytest.mark.skipif(os.uname().machine != "x86_64", reason="it always has FMA"),
        ),
    ],
    ids=["no compiler", "no FMA"],
)
def test_blas_serves_where_kernels_cannot(setting):
    subprocess.run([sys.executable, "-c", FIT], env=os.environ | setting, check=True)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A function that writes a kernel which imports STEP, and loads it as a new process would."""

    def install(step):
        caching._stamp.cache_clear()
        (tmp_path / "packing.py").touch()
        files = {"hatline.linalg.kernels.inner": f"STEP = {step}", "outer": OUTER}
        for name, text in files.items():
            (path := tmp_path / f"{name.rpartition('.')[2]}.py").write_text(text)
            module = importlib.util.module_from_spec(
                importlib.util.spec_from_file_location(name, path)
            )
            monkeypatch.setitem(sys.modules, name, module)
            exec(compile(text, str(path), "exec"), vars(module))
        return module.stepped

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    assert install(1)(0) == 1
    return install


def test_a_kernel_is_compiled_again_only_when_a_file_that_it_imports_changes(installed):
    assert ((same := installed(1))(0), len(same.stats.cache_hits)) == (1, 1)
    assert installed(2)(0) == 2


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_replaced(installed, tmp_path, suffix):
    next(tmp_path.rglob(f"*.{suffix}")).write_bytes(b"")
    assert installed(1)(0) == 1
    assert ((mended := installed(1))(0), len(mended.stats.cache_hits)) == (1, 1)


def test_a_cache_that_cannot_be_read_or_written_is_passed_over(installed, tmp_path):
    (index := next(tmp_path.rglob("*.nbi"))).unlink()
    index.mkdir()
    assert installed(1)(0) == 1
