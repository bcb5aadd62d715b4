"""Threads, forks, interrupts and the progress bar."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import hatline as hl
from hatline.sources import progress
from hatline.threads import thread_count

X = np.random.default_rng(0).normal(size=(200_000, 4))

FORK = """
import os, sys, numpy as np, hatline as hl
X = np.random.default_rng(0).normal(size=(200_000, 4))
expected = list(hl.fit(X[:, 1:], X[:, 0]).coef)
hl.fit("y ~ x", sys.argv[1])
if os.fork() == 0:
    print(list(hl.fit(X[:, 1:], X[:, 0]).coef) == expected)
    try:
        hl.fit("y ~ x", sys.argv[1])
    except hl.HatlineError as refusal:
        print("spawn" in str(refusal))
else:
    os.wait()
"""


def is_writing(process, folder):
    """Linux shows a file that has no name yet as # and a number."""
    with suppress(FileNotFoundError):
        files = [os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        return any(file.startswith((f"{folder}/#", f"{folder}/.hatline")) for file in files)
    return False


def limits():
    return {library["filepath"]: library["num_threads"] for library in threadpool_info()}


def coefficients(loss):
    return list(hl.fit(X[:, 1:], X[:, 0], loss=loss).coef)


def test_fits_on_several_threads_give_the_same_bits_and_leave_the_limits_alone():
    losses = ["squared", "absolute"]
    expected, before = [coefficients(loss) for loss in losses], limits()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(coefficients, losses * 6)) == expected * 6
    assert limits() == before


def test_the_callers_thread_limit_is_respected():
    with threadpool_limits(1):
        coefficients("squared")
        assert thread_count() == 1


def test_after_a_fork_arrays_work_and_files_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,1\n2,3\n3,4\n")
    command = [sys.executable, "-c", FORK, tmp_path / "t.csv"]
    assert subprocess.run(command, capture_output=True, timeout=100).stdout.split() == [b"True"] * 2


@pytest.mark.parametrize(
    ("stop", "output"), [(signal.SIGINT, "out.csv"), (signal.SIGTERM, "out.parquet")]
)
def test_a_signal_leaves_no_file_behind(tmp_path, stop, output):
    hl.fit("y ~ x", {"x": [1, 2, 3], "y": [1, 3, 4]}).save(tmp_path / "model.json")
    command = [sys.executable, "-m", "hatline", "predict", "model.json", "-", "-o", output]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A job in the background inherits an order to ignore the signal.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, preexec_fn=heed, **pipes
    ) as process:
        process.stdin.write(b"x\n" + b"1.5\n" * 4_000_000)
        process.stdin.close()
        while process.poll() is None and not is_writing(process, tmp_path):
            time.sleep(0.002)
        process.send_signal(stop)
        assert (process.wait(), process.stderr.read()) == (128 + stop, b"")
    assert os.listdir(tmp_path) == ["model.json"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_a_bar_only_on_a_terminal(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0.0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    coefficients("squared")
    assert ("200k" in capsys.readouterr().err) == is_terminal
