import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Generated and unbalanced, with a curve that differs by group."""
    random = np.random.default_rng(0)
    g, h = random.choice(list("abbcc"), 90), random.choice(["p", "q", "q"], 90)
    x, z, w = random.uniform(1, 5, (3, 90))
    y = x * (g == "b") + x**2 / 3 - z + (h == "q") * (g == "c") + random.normal(size=90)
    return pd.DataFrame({"x": x, "z": z, "w": w, "g": g, "h": h, "k": np.arange(90) % 3, "y": y})
