"""Every feature through each interface, on awkward inputs, beside the fastest Python peer.

A peer that would need minutes or many gigabytes at a size is left out there. SIZES=100,100000 in
the environment chooses the sizes.
"""

import os
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import pyfixest
import scipy.sparse
import statsmodels.api as sm
import statsmodels.formula.api as smf
from harness import HATLINE, best_time, close, duration, heading, problem, race, timed_process
from least_squares import IntelRegression, array_peers, first_slope, slopes
from pinball import QuantileRegressor
from polars_ds.linear_models import LR
from sklearn import linear_model
from statsmodels.stats.diagnostic import het_breuschpagan

import hatline as hl
import hatline.sklearn

SIZES = [int(size) for size in os.environ.get("SIZES", "100,100000,10000000").split(",")]
NAMES = ["a", "b", "c", "d", "e"]
FORMULA = "y ~ " + " + ".join(NAMES)
SCRIPT = f"""
import sys, polars as pl, polars_ds
query = polars_ds.lin_reg_report(*{NAMES}, target="y", add_bias=True)
print(pl.scan_parquet(sys.argv[1]).select(query).collect().item(0, 0)["beta"])
"""


def surveyed(cases):
    """A section from a function of the size that yields (case, ours, peers, how to read once)."""

    def section():
        heading(cases.__doc__)
        for rows in SIZES:
            X, y = problem(rows, 5, seed=rows)
            with warnings.catch_warnings(action="ignore"):
                for case, ours, peers, read in cases(X, y):
                    remarks = f"one read {duration(best_time(read, 0.05))}"
                    agree = partial(close, tolerance=2e-2)
                    race(f"{case}, {rows:,} rows", ours, peers, 1, agree, remarks, quick=True)

    section.__name__ = cases.__name__
    return section


def frame_of(X, y):
    return pl.DataFrame(X, NAMES, orient="row").with_columns(y=y)


def reported(frame):
    query = polars_ds.lin_reg_report(*NAMES, target="y", add_bias=True)
    return frame.lazy().select(query).collect().to_series().struct["beta"][:5]


def small(y, peers):
    return peers if len(y) <= 10**6 else {}


@surveyed
def layouts(X, y):
    """Arrays of other types and layouts"""
    order = np.argsort(y)
    for case, make in {
        "float32": lambda: (X.astype("f4"), y.astype("f4")),
        "int64": lambda: ((X * 100).astype(int), y),
        "strided view": lambda: (np.repeat(X, 2, axis=1)[:, ::2], y),
        "sorted rows": lambda: (X[order], y[order]),
    }.items():
        A, b = make()
        peers = array_peers(A, b)
        peers["polars-ds"] = lambda A=A, b=b: (
            LR(True).fit(np.asarray(A, float), np.asarray(b, float)).coeffs()
        )
        yield case, partial(slopes, A, b), peers, A.sum
    weights = np.random.default_rng(0).random(len(y))
    peers = {
        "scikit-learn Ridge": lambda: linear_model.Ridge(0).fit(X, y, weights).coef_,
        **small(
            y, {"statsmodels": lambda: sm.WLS(y, sm.add_constant(X), weights).fit().params[1:]}
        ),
    }
    yield "weights", partial(slopes, X, y, weights=weights), peers, X.sum
    holed = X.copy()
    holed[::37, 2] = np.nan

    def complete(fit):
        keep = ~np.isnan(holed @ np.ones(5))
        return fit(holed[keep], y[keep])

    peers = {
        "polars-ds": partial(complete, lambda A, b: LR(True).fit(A, b).coeffs()),
        "scikit-learn-intelex": partial(complete, lambda A, b: IntelRegression().fit(A, b).coef_),
    }
    yield "gaps", partial(slopes, holed, y), peers, X.sum
    if len(y) == 100:
        A, b = problem(100, 1000)
        peers = {"scikit-learn": lambda: linear_model.LinearRegression().fit(A, b).predict(A)}
        yield "1,000 columns", lambda: hl.fit(A, b).fitted, peers, A.sum
    S = scipy.sparse.random_array((len(y), 50), density=0.06, format="csr", rng=0)
    b = S @ np.arange(50.0) + y / y.std()
    peers = {"scikit-learn": lambda: linear_model.LinearRegression(tol=1e-9).fit(S, b).coef_}
    yield "sparse, 50 columns", partial(slopes, S, b), peers, S.data.sum


@surveyed
def tables(X, y):
    """Frames and formulas"""
    frame = frame_of(X, y)
    pandas, arrow = frame.to_pandas(), frame.to_arrow()
    for case, table, convert in [
        ("pandas", pandas, pl.from_pandas),
        ("Polars", frame, pl.DataFrame),
        ("lazy Polars", frame.lazy(), pl.LazyFrame.lazy),
        ("PyArrow", arrow, pl.from_arrow),
        ("dict", {name: frame[name].to_numpy() for name in frame.columns}, pl.DataFrame),
    ]:
        peers = {"polars-ds": lambda table=table, convert=convert: reported(convert(table))}
        yield case, partial(slopes, FORMULA, table), peers, X.sum
    random = np.random.default_rng(0)
    for name, levels, prefix in [("long", 20, "a label of many words, " * 4), ("many", 2000, "")]:
        labels = pl.Series([f"{prefix}{k}" for k in range(min(levels, len(y) // 10))])
        pandas[name] = labels.gather(random.integers(len(labels), size=len(y))).to_pandas()
    pandas["few"] = pd.Categorical.from_codes(random.integers(3, size=len(y)), list("pqr"))
    for case, ours, theirs in [
        ("long text labels", "a + b + long", "a + b | long"),
        ("2,000 levels", "a + b + many", "a + b | many"),
        ("interactions", "a * b + c * few", None),
        ("raw powers", "a + I(a**2) + I(a**3) + I(a**4)", None),
    ]:
        peers = {
            "pyfixest": lambda f=theirs or ours: pyfixest.feols(f"y ~ {f}", pandas).coef()["a"]
        }
        if len(y) < 1000 or (len(y) <= 10**6 and not theirs):
            peers["statsmodels"] = lambda f=ours: smf.ols(f"y ~ {f}", pandas).fit().params["a"]
        yield case, lambda f=ours: slopes(f"y ~ {f}", pandas)[0], peers, X.sum


@surveyed
def files(X, y):
    """Files and the command"""
    frame = frame_of(X, y)
    formats = {
        "csv": (partial(frame.write_csv, float_precision=6), pl.read_csv),
        "parquet": (frame.write_parquet, pl.read_parquet),
        "arrow": (frame.write_ipc, pl.read_ipc),
        "csv.gz": (
            partial(frame.write_csv, float_precision=6, compression="gzip", compression_level=1),
            pl.read_csv,
        ),
        **small(y, {"xlsx": (frame.write_excel, pl.read_excel)}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (write, read) in formats.items():
            write(path := f"{folder}/table.{suffix}")
            once = partial(read, path)
            peers = {"Polars and polars-ds": lambda once=once: reported(once())}
            yield suffix, partial(slopes, FORMULA, path), peers, once
        path = f"{folder}/table.parquet"
        ours = partial(timed_process, first_slope, HATLINE, "fit", path, "--format", "json")
        theirs = partial(timed_process, float, sys.executable, "-c", SCRIPT, path)
        yield (
            "hatline fit, Parquet",
            ours,
            {"a polars-ds script": theirs},
            partial(pl.read_parquet, path),
        )


@surveyed
def features(X, y):
    """Other losses, errors and diagnostics"""
    Z, fit, random = sm.add_constant(X), hl.fit(X, y), np.random.default_rng(0)
    peer, pair = sm.OLS(y, Z).fit(), random.integers(min(len(y) // 10, 300), size=(len(y), 2))

    def errors(kind, **keywords):
        return {"statsmodels": lambda: sm.OLS(y, Z).fit(cov_type=kind, cov_kwds=keywords).bse}

    def coefficients(**options):
        return lambda: hl.fit(X, y, **options).coef[1:]

    def influence():
        return peer.get_influence().hat_matrix_diag

    quantile = {
        "pinball-qr": lambda: (
            QuantileRegressor(0.9, "pfn" if len(y) > 1000 else "br").fit(X, y).coef_
        )
    }
    huber = {"statsmodels": lambda: sm.RLM(y, Z).fit().params[1:]}
    descent = {
        "scikit-learn lsqr": lambda: linear_model.Ridge(0, solver="lsqr", tol=1e-8).fit(X, y).coef_
    }
    interval = {"statsmodels": lambda: peer.get_prediction(Z).conf_int(obs=True)[:, 0]}
    spread = {"statsmodels, one check": lambda: het_breuschpagan(peer.resid, Z)[0]}
    cases = {
        "HC3": (lambda: hl.fit(X, y, cov="HC3").se, errors("HC3")),
        "HAC": (
            lambda: hl.fit(X, y, cov="HAC", lags=8).se,
            errors("HAC", maxlags=8, use_correction=True),
        ),
        "two-way clusters": (lambda: hl.fit(X, y, cluster=pair).se, errors("cluster", groups=pair)),
        "quantile 0.9": (coefficients(quantile=0.9), quantile),
        **small(y, {"Huber": (coefficients(loss="huber"), huber)}),
        "descent": (coefficients(solver="descent"), descent),
        "predict": (partial(fit.predict, X), {"statsmodels": partial(peer.predict, Z)}),
        "interval": (lambda: fit.interval(X)["low"], interval),
        "augment": (lambda: fit.augment()["leverage"], {"statsmodels, leverage only": influence}),
        "checks": (lambda: fit.checks()["statistic"][0], spread),
    }
    for case, (ours, peers) in cases.items():
        yield case, ours, peers, X.sum


@surveyed
def estimators(X, y):
    """The estimators"""

    def fitted(kind):
        return kind().fit(X, y).coef_

    for name in ("LinearRegression", "Ridge", "Lasso", "ElasticNet"):
        ours, theirs = (partial(fitted, getattr(m, name)) for m in (hatline.sklearn, linear_model))
        yield name, ours, {"scikit-learn": theirs}, X.sum


SECTIONS = [layouts, tables, files, features, estimators]
