"""Absorbed effects and instruments, against pyfixest's methods and, if R is installed, fixest.

Each fit has two predictors and errors clustered by worker. The answers compared are the slopes
and their standard errors, to 0.1%, since the packages count the effects' rank a little differently.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyfixest
from harness import Timed, close, duration, heading, process, race
from wide import workloads

import hatline as hl

FIXEST = """
given <- commandArgs(TRUE); suppressMessages(library(fixest))
setFixest_nthreads(as.integer(given[4])); setFixest_notes(FALSE)
table <- as.data.frame(data.table::fread(given[1], integer64 = "double"))
errors <- if (given[3] == "HC1") "hetero" else ~worker
best <- Inf
for (round in 1:3) if (round == 1 || best < 1) {
  start <- Sys.time()
  fit <- feols(as.formula(given[2]), table, vcov = errors)
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
}
cat(format(c(best, sort(coef(fit)), sort(se(fit))), digits = 17))
"""
PANELS = {
    "worker": ("mixed", "worker"),
    "worker, year": ("mixed", "worker + year"),
    "worker, firm, year: mixed": ("mixed", "worker + firm + year"),
    "sticky": ("sticky", "worker + firm + year"),
    "chain": ("chain", "worker + firm + year"),
}


def ours(formula, table, **options):
    fit = hl.fit(formula, table, **options)
    return [*np.sort(fit.coef), *np.sort(fit.se)]


def by_pyfixest(formula, table, **options):
    with warnings.catch_warnings(action="ignore"):
        fit = pyfixest.feols(formula, table, copy_data=False, store_data=False, **options)
    return [*np.sort(fit.coef()), *np.sort(fit.se())]


def by_fixest(formula, table, errors):
    """It runs once, in R, which times the fit alone."""
    if not shutil.which("Rscript"):
        return {}
    import polars as pl

    with tempfile.TemporaryDirectory() as folder:
        pl.from_pandas(table).write_csv(path := Path(folder, "table.csv"))
        command = ["Rscript", "-e", FIXEST, path, formula, errors, str(os.cpu_count())]
        seconds, *answer = map(float, subprocess.check_output(command).split())
    return {"fixest": lambda: Timed(seconds, answer)}


def agree(ours, theirs):
    half = len(ours) // 2
    return close(ours[:half], theirs[:half], 1e-5) and close(ours[half:], theirs[half:], 1e-3)


def race_panel(name, rows, target, identifiers=None):
    kind, effects = PANELS[name]
    table, formula = workloads().panel(kind, rows), f"y ~ x1 + x2 | {effects}"
    if identifiers:
        table, random = table.sample(frac=1, random_state=0), np.random.default_rng(0)
        for column in ("worker", "firm"):
            new = pd.Series(10**9 + random.choice(9 * 10**9, rows, replace=False))
            new = new.take(table[column]).set_axis(table.index)
            table[column] = "id" + new.astype(str) if identifiers == "text" else new
    # On poorly linked panels, alternating projections take several times as long as LSMR.
    methods = {"LSMR": pyfixest.LsmrDemeaner()} if "firm" in effects else {}
    methods |= {"projections": pyfixest.MapDemeaner()} if kind == "mixed" else {}
    peers = {
        f"pyfixest, {method}": partial(
            by_pyfixest, formula, table, vcov={"CRV1": "worker"}, demeaner=own
        )
        for method, own in methods.items()
    }
    if kind == "mixed" or not (identifiers or rows > 10**6):
        peers |= by_fixest(formula, table, "worker")
    run = partial(ours, formula, table, cluster="worker")
    run()
    race(", ".join(filter(None, [name, identifiers])), run, peers, target, agree, quick=True)


def panels():
    heading("Absorbed effects and instruments on 1M rows")
    for name in PANELS:
        race_panel(name, 10**6, 4)
    names = ["x1", "x2", "x3", "x4", "z1", "z2", "u", "v"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 10**6)).T, columns=names)
    table = table.eval("d = z1 + z2 + u + v").eval("y = 1 + d + x1 + u")
    formula = "y ~ x1 + x2 + x3 + x4 | d ~ z1 + z2"
    peers = {"pyfixest": partial(by_pyfixest, formula, table, vcov="HC1")}
    peers |= by_fixest(formula, table, "HC1")
    run = partial(ours, formula, table, cov="HC1")
    run()
    race("two-stage least squares, HC1", run, peers, 15, agree, quick=True)


def identifiers():
    heading("Absorbed effects on 1M shuffled rows")
    for kind in ("ten digits", "text"):
        for name in PANELS:
            race_panel(name, 10**6, 3, kind)


def long_panels():
    heading("Absorbed effects on 10M rows")
    for name in PANELS:
        race_panel(name, 10**7, 4)


def panel_file(rows=10**8, part=10**6):
    """A million people and 30 years, in no order, so that nearly every pair of them occurs."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    skill, trend = random.normal(size=10**6), random.normal(size=30)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "panel.parquet")
        schema = pa.schema(
            {"person": pa.int64(), "year": pa.int32(), "x": pa.float64(), "y": pa.float64()}
        )
        with pq.ParquetWriter(path, schema, use_dictionary=["year"]) as writer:
            for _ in range(rows // part):
                person, year = random.integers(10**6, size=part), random.integers(30, size=part)
                x = skill[person] + random.normal(size=part)
                y = 2 * x + skill[person] + trend[year] + random.normal(size=part)
                writer.write_table(pa.table([person, year, x, y], schema=schema))
        fit = f"hl.fit('y ~ x | person + year', {str(path)!r}, cluster='person')"
        program = f"import hatline as hl; print({fit}.coef[0])"
        seconds, megabytes, slope = process(sys.executable, "-c", program)
    assert abs(float(slope) - 2) < 0.01
    print(
        f"\nA Parquet file of {rows:,} rows with a million people and 30 years, clustered by "
        f"person, takes {duration(seconds)} and {megabytes:,.0f} MB (target: 1,500 MB)."
    )


SECTIONS = [panels, identifiers, long_panels, panel_file]
