"""What limits a fit on many cores, and fits to tensors."""

import os
import signal
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from harness import duration, heading, problem, race, shape

import hatline as hl

RATE = 200  # samples a second. More would disturb the threads that are watched
CPU_SECONDS = 5


def lock_share(run):
    """The share of the CPU time for which the interpreter's lock is held, and that time a run."""
    with tempfile.NamedTemporaryFile("r") as samples:
        command = [os.path.join(os.path.dirname(sys.executable), "py-spy"), "record", "--gil"]
        command += ["--nonblocking", f"--rate={RATE}", "--format=raw", f"--pid={os.getpid()}"]
        with subprocess.Popen([*command, "-o", samples.name], stdout=subprocess.PIPE) as spy:
            spy.stdout.readline()  # it has begun
            start, runs = time.process_time(), 0
            while (seconds := time.process_time() - start) < CPU_SECONDS:
                run()
                runs += 1
            spy.send_signal(signal.SIGINT)
            report = spy.communicate()[0].decode()
    # A sample that it failed to read was of a thread that held the lock, and so was changing.
    held, failed = map(int, report.rpartition("Samples: ")[2].split()[0:3:2])
    return (held + failed) / RATE / seconds, seconds / runs


def cores(rows=20_000_000):
    """py-spy needs the right to trace a process: root's, or ptrace_scope 0."""
    X, y = problem(rows, 10, "F")
    random = np.random.default_rng(1)
    columns = {f"x{j}": X[:, j] for j in range(10)}
    plane = f"y ~ {' + '.join(columns)}"
    columns |= {"firm": random.integers(5000, size=rows), "year": random.integers(20, size=rows)}
    columns |= {"y": y, "g": pd.Categorical.from_codes(columns["year"], [*"abcdefghijklmnopqrst"])}
    cases = {
        "least squares": (plane, {}),
        "a factor of 20 levels": (plane + " + g", {}),
        "5,000 clusters": (plane, {"cluster": "firm"}),
        "two absorbed factors": (plane + " | firm + year", {}),
        "absolute error": (plane, {"loss": "absolute"}),
    }
    print(f"\n### The interpreter's lock, on {shape(rows, 10)}\n")
    print("| case | CPU time | with the lock held | target |\n| --- | ---: | ---: | ---: |")
    few = {name: column[:500_000] for name, column in columns.items()}
    for case, (formula, options) in cases.items():
        hl.fit(formula, few, **options)
        share, seconds = lock_share(lambda f=formula, o=options: hl.fit(f, columns, **o))
        target = "2%" + " **missed**" * (share >= 0.02)
        print(f"| {case} | {duration(seconds)} | {share:.1%} | {target} |", flush=True)


def tensors():
    import torch

    heading("PyTorch tensors on the CPU, 60k × 384 with 10 responses")
    X, Y = torch.randn(60_000, 384), torch.randn(60_000, 10)
    for dtype in (torch.float32, torch.bfloat16):
        given = X.to(dtype)

        def least_squares(given=given):
            matrix = torch.nn.functional.pad(given.double(), (1, 0), value=1.0)
            return torch.linalg.lstsq(matrix, Y.double(), driver="gels").solution

        peers = {"torch.linalg.lstsq in float64": least_squares}
        race(str(dtype), lambda given=given: hl.fit(given, Y).coef, peers, quick=True)


SECTIONS = [cores, tensors]
