"""Races hatline against its peers, checks that the answers agree, and prints a Markdown row."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np

SECONDS_EACH = 0.6  # quick contestants repeat for this long in each round
ROUNDS = 3


@dataclass
class Timed:
    """What a contestant returns if it timed itself, as one in another process must."""

    seconds: float
    answer: object


def heading(title):
    print(f"\n### {title}\n")
    print("| case | hatline | fastest peer | | ratio | target | remarks |")
    print("| --- | ---: | ---: | --- | ---: | ---: | --- |", flush=True)


def race(case, ours, peers, target=None, agree=None, remarks="", quick=False):
    """Each contestant is a function that returns its answer. The best time of each counts."""
    runs = {"hatline": ours, **peers}
    answers, best = {}, {}
    for name, run in runs.items():
        best[name], answers[name] = once(run)
    for _ in range(1 if quick else ROUNDS):
        fastest = min(best[name] for name in peers)
        for name, run in runs.items():
            if (
                name == "hatline"
                or best[name] < 0.5
                or best[name] < min(3 * fastest, 1 if quick else 8)
            ):
                time.sleep(0.15)  # until the last contestant's threads stop spinning
                best[name] = min(best[name], best_time(run, SECONDS_EACH / (4 if quick else 1)))
    wrong = [name for name in peers if not (agree or close)(answers["hatline"], answers[name])]
    peer = min(peers, key=best.get)
    ratio = best[peer] / best["hatline"]
    goal = "" if target is None else f"{target:g}×" + (" **missed**" if ratio < target else "")
    remarks = "; ".join(filter(None, [remarks, *(f"{name} **differs**" for name in wrong)]))
    cells = [case, duration(best["hatline"]), duration(best[peer]), peer, f"{ratio:.2f}×", goal]
    print("|", " | ".join([*cells, remarks]), "|", flush=True)


def once(run):
    start = time.perf_counter()
    answer = run()
    if isinstance(answer, Timed):
        return answer.seconds, answer.answer
    return time.perf_counter() - start, answer


def best_time(run, seconds=SECONDS_EACH):
    end = time.perf_counter() + seconds
    best = once(run)[0]
    while time.perf_counter() < end:
        best = min(best, once(run)[0])
    return best


def close(ours, theirs, tolerance=1e-6):
    ours, theirs = np.asarray(ours, float).ravel(), np.asarray(theirs, float).ravel()
    return np.abs(ours - theirs).max() <= tolerance * np.abs(ours).max()


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def shape(rows, columns):
    size = f"{rows / 1e6:g}M" if rows >= 1e6 else f"{rows / 1e3:g}k" if rows >= 1e3 else rows
    return f"{size} × {columns}"


def problem(rows, columns, order="C", seed=0):
    """Generated columns of differing centres and spreads, and a noisy plane through them."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns) if order == "C" else (columns, rows))
    X = X if order == "C" else X.T
    X *= random.uniform(0.5, 5, columns)
    X += random.uniform(-50, 50, columns)
    return X, X @ random.standard_normal(columns) + 3 + 2 * random.standard_normal(rows)


def table(rows, levels=20, seed=0):
    """Generated columns x0 to x7, a text column g, and y."""
    import polars as pl

    X, y = problem(rows, 8, "F", seed)
    codes = np.random.default_rng(seed + 1).integers(levels, size=rows)
    labels = pl.Series([f"level{k:04}" for k in range(levels)]).gather(codes)
    return pl.DataFrame({f"x{j}": X[:, j] for j in range(8)} | {"g": labels, "y": y + codes / 5})


NUMBERS = " + ".join(f"x{j}" for j in range(8))
HATLINE = os.path.join(os.path.dirname(sys.executable), "hatline")

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss / 1024}")
sys.exit(status != 0)
"""


def process(*command, env=None):
    """The seconds, peak megabytes and output of a whole process."""
    command = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=env)
    output, _, figures = result.stdout.rstrip().rpartition("\n")
    return *map(float, figures.split()), output


def timed_process(parse, *command):
    seconds, _, output = process(*command)
    return Timed(seconds, parse(output))
