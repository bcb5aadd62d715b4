"""Tail areas and quantiles. SciPy is imported only when one is asked for."""

from typing import Any

import numpy as np

FAR_TAIL = 1e-10


def t_values(estimates: Any, se: Any) -> Any:
    """Undefined where the standard error is 0."""
    return estimates / np.where(se > 0, se, np.nan)


def t_p_value(t: Any, df: Any) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(t))


def t_multipliers(level: float, df: Any) -> Any:
    """How many standard errors an interval reaches to each side. Of many df, few will differ."""
    from scipy.special import stdtrit

    if not np.ndim(df):
        return -float(stdtrit(df, (1 - level) / 2))
    distinct, places = np.unique(df, return_inverse=True)
    return -stdtrit(distinct, (1 - level) / 2)[places]


def range_p_value(t: Any, means: int, df: Any) -> Any:
    """Tukey's: the chance that any pair among so many means differs by this t."""
    single = t_p_value(t, df)
    if means <= 2:
        return single
    from scipy.stats import studentized_range

    # Bonferroni's bound is close in the far tail, where the integral has no digits left.
    p = np.minimum(single * means * (means - 1) / 2, 1.0)
    near = p > FAR_TAIL
    found = studentized_range.sf(
        np.sqrt(2) * abs(t[near]), means, np.broadcast_to(df, p.shape)[near]
    )
    p[near] = np.clip(found, single[near], p[near])
    return p


def range_multiplier(level: float, means: int, df: Any) -> Any:
    """How many standard errors the intervals for all the pairs reach, to hold together."""
    if means <= 2:
        return t_multipliers(level, df)
    from scipy.stats import studentized_range

    return studentized_range.ppf(level, means, df) / np.sqrt(2)


def f_p_value(f: Any, numerator_df: Any, df: Any) -> Any:
    from scipy.special import fdtrc

    return fdtrc(numerator_df, df, f)


def chi_square_p_value(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic))
