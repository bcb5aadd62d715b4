"""Robust standard errors and prediction."""

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from harness import best_time, duration, heading, problem, race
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


SECTIONS = [inference]
