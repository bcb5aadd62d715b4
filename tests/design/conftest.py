import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def table():
    """Generated rows: x and z are positive numbers, k whole numbers, g, h and b factors."""
    random, n = np.random.default_rng(1), 120
    return pd.DataFrame(
        {
            "x": random.uniform(1, 4, n),
            "z": random.uniform(1, 2, n),
            "k": random.choice([2, 4, 10], n),
            "g": random.choice(["b", "c", "a"], n),
            "h": random.choice(["v", "u"], n),
            "b": random.random(n) < 0.5,
            "y": random.uniform(1, 9, n),
        }
    )
