"""Generated panels, and their fits with a dense column for every level, as an oracle."""

import warnings

import numpy as np
import pandas as pd

import hatline as hl


def panel(kind="unbalanced", seed=0, workers=40, firms=12, years=5, size=1.0):
    """`size` is that of the effects beside the noise."""
    random = np.random.default_rng(seed)
    worker, year = np.repeat(np.arange(workers), years), np.tile(np.arange(years), workers)
    firm = random.integers(0, firms, len(worker))
    if kind == "disconnected":
        firm = firm // 3 * 3 + worker % 3
    elif kind == "chain":
        firm = (worker * firms // workers + (year > 2)) % (firms + 1)
    elif kind == "sticky":
        firm = np.where(random.random(len(worker)) < 0.1, firm, worker % firms)
    table = pd.DataFrame({"worker": worker, "firm": firm, "year": year})
    table = table.sample(frac=0.7, random_state=seed, ignore_index=True)
    table["group"], table["copy"] = table.worker % 7, 10**9 + 3 * table.firm
    for name in ("x", "z", "y"):
        effects = sum(
            random.normal(size=workers + firms + years)[table[f]] for f in table.iloc[:, :3]
        )
        table[name] = random.normal(size=len(table)) + size * effects
    return table.assign(y=table.y + table.x - 2 * table.z, w=random.uniform(0.2, 5, len(table)))


def without_singletons(table, factors):
    while True:
        keep = np.all([table.groupby(f.split(":")).y.transform("size") > 1 for f in factors], 0)
        if keep.all():
            return table
        table = table[keep]


def dense(formula, table, **options):
    """The formula "y ~ x | a + b:c" with dummies first, so that it is x that may be aliased."""
    left, factors = formula.split(" | ")
    factors = factors.split(" + ")
    table = without_singletons(table, factors)
    names = [f"factor{k}" for k in range(len(factors))]
    levels = (table.groupby(factor.split(":")).ngroup().astype(str) + "a" for factor in factors)
    table = table.assign(**dict(zip(names, levels, strict=True)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return hl.fit(left.replace("~", f"~ {' + '.join(names)} +"), table, **options)


def assert_same_slopes(fit, expected, factor=1.0, digits=10):
    """`factor` scales the expected variances."""
    coef, se = (np.array([v[term] for term in fit.terms]) for v in (expected.coef, expected.se))
    se *= np.sqrt(factor)
    np.testing.assert_allclose(fit.se, se, rtol=10.0**-digits)
    scale = np.maximum(abs(coef), se)
    np.testing.assert_allclose(fit.coef / scale, coef / scale, rtol=0, atol=10.0**-digits)
    assert (fit.nobs, fit.df_resid) == (expected.nobs, expected.df_resid)
