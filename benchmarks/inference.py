"""Robust standard errors and prediction."""

import tracemalloc

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from harness import NUMBERS, best_time, duration, heading, problem, race, table
from sklearn.linear_model import LinearRegression

import hatline as hl


def inference():
    heading("Inference on 1M × 10")
    X, y = problem(1_000_000, 10)
    groups = np.random.default_rng(0).integers(10_000, size=len(y))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, g=groups)
    formula, Z = "y ~ " + " + ".join(frame.columns[:10]), sm.add_constant(X)
    cases = {
        "HC1": ({"cov": "HC1"}, {"cov_type": "HC1"}, "HC1"),
        "HC3": ({"cov": "HC3"}, {"cov_type": "HC3"}, "HC3"),
        "10,000 clusters": (
            {"cluster": "g"},
            {"cov_type": "cluster", "cov_kwds": {"groups": groups}},
            {"CRV1": "g"},
        ),
    }
    for case, (ours, theirs, vcov) in cases.items():
        peers = {
            "statsmodels": lambda theirs=theirs: sm.OLS(y, Z).fit(**theirs).bse,
            "pyfixest": lambda vcov=vcov: pyfixest.feols(formula, frame, vcov=vcov).se(),
        }
        race(case, lambda ours=ours: hl.fit(formula, frame, **ours).se, peers, 5)
    fit, peer = hl.fit(X, y), LinearRegression().fit(X, y)
    race("predict", lambda: fit.predict(X), {"scikit-learn": lambda: peer.predict(X)}, 1)
    times = [duration(best_time(hl.fit(*problem(rows, 10)).augment, 3)) for rows in (10**6, 10**7)]
    print(f"\nInfluence takes {times[0]} for 1M rows and {times[1]} for 10M.")


def answers():
    print("\n### Answers on 10M rows, with a square and an interaction of 20 levels\n")
    print("| question | time | in fits | extra memory |\n| --- | ---: | ---: | ---: |")
    rows, formula = table(10_000_000), f"y ~ {NUMBERS} + I(x0^2) + x1:g + g"
    fit, once = hl.fit(formula, rows), best_time(lambda: hl.fit(formula, rows), 1)
    additive = hl.fit(f"y ~ {NUMBERS} + g", rows)
    for name, ask in {
        "slopes": lambda: fit.slopes("x0"),
        "slopes by group": lambda: fit.slopes("x1", by="g"),
        "means of a factor that does not interact": lambda: additive.means("g"),
        "means of one that does": lambda: fit.means("g"),
        "cv, one row at a time": fit.cv,
        "cv, 5 folds": lambda: fit.cv(5),
    }.items():
        tracemalloc.start()
        ask()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        seconds = best_time(ask, 0)
        print(
            f"| {name} | {duration(seconds)} | {seconds / once:.1f} | {peak:.0f} MB |", flush=True
        )


SECTIONS = [inference, answers]
