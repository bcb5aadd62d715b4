"""The survey, continued: many fits at once, panels, options on the rows, and questions of a fit."""

from functools import partial

import numpy as np
import polars as pl
import polars_ds
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from least_squares import slopes
from scipy.stats import bootstrap
from sklearn import linear_model
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import SplineTransformer
from statsmodels.sandbox.regression.gmm import IV2SLS
from survey import FORMULA, NAMES, frame_of, small, surveyed

import hatline as hl
import hatline.sklearn

MOST_FOR_SLOW_PEERS = 10**6  # rows


@surveyed
def many(X, y):
    """Many fits at once"""
    random, size = np.random.default_rng(1), len(y)
    Y = y[:, None] + random.standard_t(5, (size, 7))
    peers = {
        "scikit-learn Ridge": lambda: linear_model.Ridge(1e-9).fit(X, Y).coef_.T,
        "NumPy lstsq": lambda: np.linalg.lstsq(np.c_[np.ones(size), X], Y)[0][1:],
    }
    yield "7 responses", lambda: hl.fit(X, Y).coef[1:], peers, X.sum
    # Groups of unequal sizes, in no order, with text for labels.
    codes = (random.random(size) ** 2 * (size // 300 + 3)).astype(int)
    labels = pl.Series([f"site {k:05}" for k in range(codes.max() + 1)])
    table = frame_of(X, y).with_columns(g=labels.gather(codes))
    report = polars_ds.lin_reg_report(*NAMES, target="y", add_bias=True).alias("fit")

    def errors(**options):
        return hl.fit_by(FORMULA, table, "g", **options)["se"][1::6]

    def reported():
        return table.group_by("g").agg(report).sort("g")["fit"].list.first().struct["std_err"]

    def one_by_one():
        parts = table.select(pl.lit(1.0), *NAMES, "y", "g").partition_by("g", as_dict=True)
        arrays = (part.drop("g").to_numpy() for _, part in sorted(parts.items()))
        return [sm.OLS(Z[:, -1], Z[:, :-1]).fit().HC1_se[1] for Z in arrays]

    yield "by group, with errors", errors, {"polars-ds": reported}, X.sum
    if size > MOST_FOR_SLOW_PEERS:
        return
    yield "by group, HC1", partial(errors, cov="HC1"), {"statsmodels": one_by_one}, X.sum
    window = 40
    query = polars_ds.rolling_lin_reg(*NAMES, target="y", window_size=window, add_bias=True)
    peers = {
        "polars-ds, no errors": lambda: (
            table.select(query).to_series().struct["coeffs"][window:].list.first()
        )
    }
    yield "rolling", lambda: hl.fit_rolling(FORMULA, table, window)["a"][window:], peers, X.sum


@surveyed
def effects(X, y):
    """Fixed effects, instruments and clusters"""
    random, size = np.random.default_rng(2), len(y)
    firms = (random.random(size) ** 2 * (size // 25 + 5)).astype(int)
    names = pl.Series([f"firm {k}" for k in range(firms.max() + 1)])
    table = frame_of(X, y).with_columns(
        firm=names.gather(firms),
        year=random.integers(2010, 2017, size),
        z=X[:, 0] + random.standard_normal(size),
    )
    pandas = table.to_pandas()
    pyfixest.feols("y ~ a | firm + year", pandas[:50_000])  # so that its compiler is not timed

    def errors(formula, **options):
        return hl.fit(formula, pandas, **options).se["b"]

    def peer(formula, vcov="iid"):
        return {"pyfixest": lambda: pyfixest.feols(formula, pandas, vcov=vcov).se()["b"]}

    for case, formula in (
        ("one effect", "y ~ a + b | firm"),
        ("two effects", "y ~ a + b | firm + year"),
    ):
        yield case, partial(errors, formula), peer(formula), X.sum
    pandas["cell"] = firms * 10_000 + pandas["year"]
    clusters = {"pairs": ("firm:year", "cell")} | small(y, {"text": ("firm", "firm")})
    for case, (ours, theirs) in clusters.items():
        peers = peer("y ~ a + b", {"CRV1": theirs})
        yield f"clusters, {case}", partial(errors, "y ~ a + b", cluster=ours), peers, X.sum
    formula = "y ~ b + c | a ~ z"
    Z, W = (sm.add_constant(pandas[[first, "b", "c"]].to_numpy()) for first in "az")
    peers = peer(formula) | small(y, {"statsmodels": lambda: IV2SLS(y, Z, W).fit().bse[2]})
    yield "instruments", partial(errors, formula), peers, X.sum


@surveyed
def rows(X, y):
    """Splines, subsets, frequencies and the bootstrap"""
    random, size = np.random.default_rng(3), len(y)
    counts = random.geometric(0.3, size)
    table = frame_of(X, y).with_columns(n=counts)
    pandas, middle = table.to_pandas(), round(float(X[:, 1].mean()), 2)

    def by_splines():
        basis = SplineTransformer(5, knots="quantile", include_bias=False).fit_transform(X[:, :1])
        return linear_model.Ridge(1e-9).fit(np.c_[X[:, 1], basis], y).coef_[0]

    formula = "y ~ b + bs(a, df=6)"
    peers = {"scikit-learn": by_splines} | small(
        y, {"statsmodels": lambda: smf.ols(formula, pandas).fit().params["b"]}
    )
    yield "splines", lambda: slopes(formula, table)[0], peers, X.sum
    query = polars_ds.lin_reg_report(*NAMES, target="y", add_bias=True)
    chosen = table.lazy().filter(pl.col("b") > middle).select(query)
    peers = {"polars-ds": lambda: chosen.collect().to_series().struct["beta"][:5]}
    yield "subset", partial(slopes, FORMULA, table, subset=f"b > {middle}"), peers, X.sum
    peers = {"scikit-learn Ridge": lambda: linear_model.Ridge(0).fit(X, y, counts).coef_}
    yield "frequencies", partial(slopes, FORMULA, table, frequencies="n"), peers, X.sum
    if size > MOST_FOR_SLOW_PEERS:
        return
    Z, draws = sm.add_constant(X), 100

    def refitted(drawn):
        return np.linalg.solve((own := Z[drawn]).T @ own, own.T @ y[drawn])[1]

    def resampled():
        bootstrap([np.arange(size)], refitted, n_resamples=draws, method="basic", batch=1, rng=0)
        return refitted(slice(None))  # the draws differ, so only the slopes can be compared

    def ours():
        return hl.fit(X, y, cov="bootstrap", draws=draws).coef[1]

    yield f"bootstrap, {draws} draws", ours, {"SciPy with NumPy": resampled}, X.sum


@surveyed
def questions(X, y):
    """Slopes and cross-validation"""
    table, Z = frame_of(X, y), sm.add_constant(X)
    formula, folds = "y ~ a * b + c", np.arange(len(y)) % 5
    curved, flat = hl.fit(formula, table), hl.fit(FORMULA, table.with_columns(fold=folds))
    A = np.c_[Z[:, :4], X[:, 0] * X[:, 1]]
    coefficients = np.linalg.lstsq(A, y)[0]

    def by_differences():
        up, down = (np.c_[Z[:, 0], a, X[:, 1:3], a * X[:, 1]] for a in (X[:, 0] + 1, X[:, 0] - 1))
        return (up - down).mean(axis=0) @ coefficients / 2

    peers = {"NumPy, by differences": by_differences}
    yield "average slope", lambda: curved.slopes("a")["coef"], peers, X.sum

    def left_out():
        return np.sqrt(-linear_model.RidgeCV([1e-9]).fit(X, y).best_score_)

    def in_folds():
        predicted = cross_val_predict(linear_model.Ridge(1e-9), X, y, cv=PredefinedSplit(folds))
        return np.sqrt(np.mean((y - predicted) ** 2))

    yield "leave one out", lambda: flat.cv()["rmse"], {"scikit-learn": left_out}, X.sum
    yield "5 folds", lambda: flat.cv("fold")["rmse"], {"scikit-learn": in_folds}, X.sum

    def fitted(kind):
        return kind().fit(X, y).coef_

    for name in ["RidgeCV"] + ["LassoCV", "ElasticNetCV"] * (len(y) <= MOST_FOR_SLOW_PEERS):
        ours, theirs = (partial(fitted, getattr(m, name)) for m in (hatline.sklearn, linear_model))
        yield name, ours, {"scikit-learn": theirs}, X.sum


SECTIONS = [many, effects, rows, questions]
