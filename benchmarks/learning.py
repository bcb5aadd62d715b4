"""Cross-validated lasso, Huber's loss, and a fit for each of many groups."""

import numpy as np
import polars as pl
import polars_ds
import statsmodels.api as sm
from harness import close, heading, problem, race
from sklearn.linear_model import HuberRegressor, LassoCV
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


SECTIONS = [lasso, huber, groups]
