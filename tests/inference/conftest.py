import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Generated rows with uneven spread. The gaps in z fill whole blocks of 7 rows."""
    random, count = np.random.default_rng(1), 150
    x, z = random.normal(5, 2, count), random.normal(size=count)
    g = random.choice(["a", "b", "c"], count)
    columns = {"x": x, "z": z, "g": g, "w": random.uniform(0.2, 3, count)}
    columns["y"] = 1 + x + z + (g == "b") + random.normal(size=count) * (1 + x / 3)
    columns["firm"] = random.choice(list("klmnopqrstuv"), count)
    columns["year"] = random.integers(2000, 2015, count).astype(float)
    table = pd.DataFrame(columns, index=np.arange(count)[::-1] * 10)
    table.iloc[[*range(7), *range(40, 60), 77, *range(140, 150)], 1] = np.nan
    table.iloc[[20, 90], 3] = 0.0
    table.iloc[[30, 101], 5] = None
    table.iloc[[31, 120], 6] = np.nan
    return table


@pytest.fixture
def peer(table):
    """statsmodels' fit to the usable rows, and those rows."""
    from statsmodels.formula.api import wls

    def fitted(formula, weights=None, needed=()):
        rows = table.dropna(subset=["z", *needed])
        rows = rows[rows[weights] > 0] if weights else rows
        return wls(formula, rows, weights=rows[weights] if weights else 1.0).fit(), rows

    return fitted
