"""Cross-validated lasso, Huber's loss, and many groups, windows or responses."""

import pickle
from functools import partial

import numpy as np
import polars as pl
import polars_ds
import statsmodels.api as sm
from harness import close, heading, problem, race, shape
from sklearn.linear_model import HuberRegressor, LassoCV, Ridge
from sklearn.model_selection import PredefinedSplit

import hatline as hl


def lasso():
    heading("Cross-validated lasso")
    X, _ = problem(500_000, 100)
    random = np.random.default_rng(1)
    y = X[:, :20] @ random.standard_normal(20) + 10 * random.standard_normal(len(X))
    folds, grid = random.integers(5, size=len(y)), np.geomspace(30, 0.003, 100)

    def ours():
        fit = hl.fit(X, y, lasso=grid, folds=folds, standardize=False)
        return fit, fit.glance()["lasso"][0]

    def agree(answer, peer):
        fit, chosen = answer
        theirs = fit.loss_at([peer.intercept_, *peer.coef_])
        return chosen == peer.alpha_ and fit.objective <= theirs * (1 + 1e-12)

    peers = {"LassoCV": lambda: LassoCV(alphas=grid, cv=PredefinedSplit(folds)).fit(X, y)}
    race("500k × 100, 5 folds, 100 penalties", ours, peers, 5, agree)


def huber():
    heading("Huber's loss")
    X, y = problem(1_000_000, 10)
    y[::20] += 30
    peers = {
        "statsmodels": lambda: sm.RLM(y, sm.add_constant(X)).fit().params[1:],
        "scikit-learn": lambda: HuberRegressor(alpha=0, max_iter=500).fit(X, y).coef_,
    }
    agree = lambda a, b: close(a, b, 1e-2)  # noqa: E731  # their scales are defined differently
    race("1M × 10, 5% outliers", lambda: hl.fit(X, y, loss="huber").coef[1:], peers, 5, agree)


def groups():
    heading("A fit for each group")
    X, y = problem(5_000_000, 3, "F")
    ordered = pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=y, g=np.arange(len(y)) // 50)
    query = polars_ds.lin_reg_report("a", "b", "c", target="y", add_bias=True).alias("fit")
    slopes = polars_ds.lin_reg("a", "b", "c", target="y", add_bias=True).alias("fit")
    for order, table in [
        ("in order", ordered),
        ("shuffled", ordered.sample(fraction=1, shuffle=True, seed=0)),
    ]:

        def ours(table=table):
            return hl.fit_by("y ~ a + b + c", table, by="g")["coef"][1::4]

        def report(table=table):
            return table.group_by("g").agg(query).sort("g")["fit"].list.first().struct["beta"]

        def coefficients(table=table):
            return table.group_by("g").agg(slopes).sort("g")["fit"].list.first()

        case = f"100,000 groups of 50 × 3, {order}"
        race(case, ours, {"polars-ds, with errors": report}, 3, quick=True)
        race(case, ours, {"polars-ds, coefficients only": coefficients}, 3)


def rolling():
    heading("Rolling windows")
    for rows, columns, window in (2_000_000, 3, 250), (700_000, 2, 30):
        X, y = problem(rows, columns, "F")
        names = list("abc"[:columns])
        table = pl.DataFrame(X, names).with_columns(y=y)
        formula = "y ~ " + " + ".join(names)
        query = polars_ds.rolling_lin_reg(*names, target="y", window_size=window, add_bias=True)

        def ours(table=table, formula=formula, window=window):
            return hl.fit_rolling(formula, table, window)["a"][window:]

        def theirs(table=table, query=query, window=window):
            return table.select(query).to_series().struct["coeffs"][window:].list.first()

        case = f"{shape(rows, columns)}, windows of {window}, with errors"
        agree = partial(close, tolerance=1e-4)  # it subtracts the rows that leave
        race(case, ours, {"polars-ds, coefficients only": theirs}, 3, agree, quick=True)


def responses():
    heading("Many responses")
    random = np.random.default_rng(0)
    X = random.standard_normal((60_000, 768))
    Y = X @ random.standard_normal((768, 100)) / 20 + random.standard_normal((60_000, 100))

    def ours():
        fits = hl.fit(X, Y)
        return fits.se, fits.coef[1:].T

    size = len(pickle.dumps(hl.fit(X, Y))) / 1e6
    peers = {"scikit-learn Ridge": lambda: Ridge(1e-9).fit(X, Y).coef_}
    case, remarks = "60k × 768, 100 responses, with errors", f"pickles to {size:.1f} MB"
    race(case, ours, peers, 1.3, lambda a, b: close(a[1], b), remarks)


SECTIONS = [lasso, huber, groups, rolling, responses]
