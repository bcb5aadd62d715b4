"""Least squares with standard errors, against peers that give only the coefficients."""

import json
import os
import sys
import tempfile
import tracemalloc
import warnings

import numpy as np
import polars as pl
import polars_ds
import pyfixest
from harness import (
    HATLINE,
    NUMBERS,
    best_time,
    close,
    duration,
    heading,
    problem,
    process,
    race,
    shape,
    table,
    timed_process,
)
from polars_ds.linear_models import LR
from sklearn.linear_model import LinearRegression, Ridge
from sklearnex.linear_model import LinearRegression as IntelRegression

import hatline as hl

SHAPES = {
    (100, 3): 1.5,
    (300, 5): 1.5,
    (10_000_000, 1): 4,
    (7_000_000, 2): 2,
    (5_000_000, 10): 2,
    (2_000_000, 23): 2,
    (500_000, 100): 2,
    (700_000, 67): 2,
    (50_000, 1000): 1.2,
    (70_000, 700): 1.2,
}

STATSMODELS = """
import sys, pandas, statsmodels.formula.api as smf
fit = smf.ols(sys.argv[2], pandas.read_csv(sys.argv[1])).fit()
fit.summary()
print(fit.params["x0"])
"""


def slopes(*arguments, **options):
    fit = hl.fit(*arguments, **options)
    fit.se  # noqa: B018
    return fit.coef[1:]


def array_peers(X, y):
    return {
        "scikit-learn-intelex": lambda: IntelRegression().fit(X, y).coef_,
        "polars-ds": lambda: LR(has_bias=True).fit(X, y).coeffs(),
        "scikit-learn Ridge": lambda: Ridge(alpha=0, solver="cholesky").fit(X, y).coef_,
    }


def extra_memory(run):
    run()
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB extra"


def arrays():
    heading("Least squares on arrays")
    for (rows, columns), target in SHAPES.items():
        for order in "CF"[: 1 + (columns > 1)]:
            X, y = problem(rows, columns, order)
            ours = lambda X=X, y=y: slopes(X, y)  # noqa: E731
            case = f"{shape(rows, columns)}, {order} order"
            remarks = extra_memory(ours)
            if columns >= 1000:
                remarks += f"; one syrk {duration(best_time(lambda X=X: X.T @ X))}"
            race(case, ours, array_peers(X, y), target, remarks=remarks)
    # Of those peers' interfaces, only this one gives standard errors too.
    X, y = problem(100, 3)
    frame = pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=y)

    def report():
        query = polars_ds.lin_reg_report("a", "b", "c", target="y", add_bias=True)
        return frame.select(query).to_series().struct["beta"][:3]

    race("100 × 3, both with errors", lambda: slopes(X, y), {"polars-ds report": report}, 1.5)


def corners():
    heading("Least squares on the narrowest and the widest arrays")
    for rows, columns, order, target in [
        (8_000_000, 1, "C", 4),
        (40_000, 900, "C", 1.4),
        (40_000, 900, "F", 1.4),
    ]:
        X, y = problem(rows, columns, order)
        case = f"{shape(rows, columns)}, {order} order"
        race(case, lambda X=X, y=y: slopes(X, y), array_peers(X, y), target)


def hard():
    heading("Ill-conditioned and rank-deficient")
    X, y = problem(1_000_000, 20)
    peers = {"scikit-learn": lambda: LinearRegression().fit(X, y).predict(X[:100])}
    noise = np.random.default_rng(1).standard_normal(len(y))
    with warnings.catch_warnings(action="ignore"):
        for case, gap in [("condition 1e6", 1e-5), ("one dependent column", 0)]:
            X[:, -1] = X[:, 0] + X[:, 1] + gap * noise
            agree = lambda a, b: close(a, b, 1e-3)  # noqa: E731
            race(f"1M × 20, {case}", lambda: hl.fit(X, y).predict(X[:100]), peers, 1, agree)


def frames():
    heading("A frame with a factor")
    frame = table(1_000_000).to_pandas()
    peers = {"pyfixest": lambda: pyfixest.feols(f"y ~ {NUMBERS} | g", frame).coef()}
    race("pandas, 1M × 8 and 20 levels", lambda: slopes(f"y ~ {NUMBERS} + g", frame)[:8], peers, 8)


def first_slope(output):
    return json.loads(output)["terms"][1]["coef"]


def start_up():
    heading("Whole processes")
    with tempfile.TemporaryDirectory() as folder:
        table(100, levels=3).write_csv(path := f"{folder}/small.csv")
        formula = "y ~ x0 + x1 + g"
        ours = [HATLINE, "fit", path, formula, "--format", "json"]
        theirs = [sys.executable, "-c", STATSMODELS, path, formula]
        peers = {"pandas and statsmodels": lambda: timed_process(float, *theirs)}
        empty = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
        seconds, memory, _ = process(*ours, env=empty)
        remarks = f"{duration(seconds)} on the very first run; {memory:.0f} MB"
        run = lambda: timed_process(first_slope, *ours)  # noqa: E731
        race("hatline fit, 100 rows", run, peers, 2.5, remarks=remarks)
        script = (
            "import time, numpy as np, hatline as hl; X = np.random.rand(1_000_000, 11); "
            "t = time.time(); hl.fit(X[:, 1:], X[:, 0]); print(time.time() - t)"
        )
        cold, warm = (float(process(sys.executable, "-c", script, env=empty)[2]) for _ in range(2))
    print(
        f"\nThe first 1M × 10 fit in a process takes {duration(warm)}, to load the kernels; "
        f"the first after installing takes {duration(cold)}, to compile them."
    )


SECTIONS = [arrays, corners, hard, frames, start_up]
