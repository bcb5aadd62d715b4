"""Tail areas and quantiles. SciPy is imported only when one is asked for."""

from typing import Any

import numpy as np


def t_p_value(t: Any, df: Any) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(t))


def t_multiplier(level: float, df: float) -> float:
    """How many standard errors an interval reaches to each side."""
    from scipy.special import stdtrit

    return -float(stdtrit(df, (1 - level) / 2))


def t_multipliers(level: float, df: Any) -> Any:
    """For many degrees of freedom, few of which differ."""
    distinct, places = np.unique(df, return_inverse=True)
    return np.array([t_multiplier(level, each) for each in distinct])[places]


def f_p_value(f: Any, numerator_df: Any, df: float) -> Any:
    from scipy.special import fdtrc

    return fdtrc(numerator_df, df, f)


def chi_square_p_value(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic))
