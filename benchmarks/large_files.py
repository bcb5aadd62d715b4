"""Files larger than memory: whole processes, their peak memory, and how time grows."""

import json
import shutil
import sys
import tempfile

from harness import (
    HATLINE,
    NUMBERS,
    best_time,
    duration,
    heading,
    process,
    race,
    table,
    timed_process,
)
from least_squares import STATSMODELS, first_slope

import hatline as hl

FORMULA = f"y ~ {NUMBERS} + g"
FIXEST = f"""
suppressMessages({{library(data.table); library(fixest)}}); setDTthreads(0); setFixest_nthreads(0)
cat(sprintf("%.17g", coef(feols(y ~ {NUMBERS} | g, fread(commandArgs(TRUE)), vcov = "iid"))[1]))
"""


def write(path, millions):
    with open(path, "wb") as file:
        for part in range(millions):
            table(1_000_000, seed=part).write_csv(file, include_header=not part, float_precision=5)
        return f"{file.tell() / 1e6:,.0f} MB"


def command(path, *flags):
    return [HATLINE, "fit", path, FORMULA, "--format", "json", *flags]


def csv():
    heading("A large CSV, as a whole process")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        case = f"5M × 8 and 20 levels, {write(file.name, 5)}"
        peers = {
            "pandas and statsmodels": (10, sys.executable, "-c", STATSMODELS, file.name, FORMULA)
        }
        if shutil.which("Rscript"):
            peers["fread and fixest"] = (2, "Rscript", "-e", FIXEST, file.name)

        def ours():  # the factor's coefficients come after the numbers', so x0 is still first
            return timed_process(first_slope, *command(file.name))

        for name, (target, *theirs) in peers.items():
            race(case, ours, {name: lambda theirs=theirs: timed_process(float, *theirs)}, target)


def passes():
    print("\n### A fit of many passes over a CSV, in least-squares fits (the target is 4)\n")
    print("| case | squared error | absolute error, with its standard errors | ratio |")
    print("| --- | ---: | ---: | ---: |")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        write(file.name, 3)
        in_process = [
            best_time(lambda loss=loss: hl.fit(FORMULA, file.name, loss=loss).se, seconds=4)
            for loss in ("squared", "absolute")
        ]
        whole = [
            process(*command(file.name, "--loss", loss))[0] for loss in ("squared", "absolute")
        ]
    for case, times in {"3M × 8 and 20 levels": in_process, "as a whole process": whole}.items():
        print(f"| {case} | {' | '.join(map(duration, times))} | {times[1] / times[0]:.1f} |")


def scaling():
    print("\n### Time and peak memory as a file grows (the target is under 700 MB)\n")
    print("| rows | CSV | squared error | HC3 | absolute error, with its standard errors |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    for millions in (5, 50):
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            cells = [f"{millions}M", write(file.name, millions)]
            for flags in ([], ["--cov", "HC3"], ["--loss", "absolute"]):
                seconds, memory, output = process(*command(file.name, *flags))
                assert json.loads(output)["model"]["nobs"] == millions * 10**6
                cells.append(f"{duration(seconds)}, {memory:.0f} MB")
            print("|", " | ".join(cells), "|", flush=True)


SECTIONS = [csv, passes, scaling]
