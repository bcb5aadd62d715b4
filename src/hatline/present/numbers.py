"""Numbers as people read them."""

import math


def figure(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with every digit before the point up to a billion."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def share(value: float) -> str:
    """A figure such as R², with enough digits that it shows as 1 only if it is."""
    if not math.isfinite(value) or value >= 1:
        return figure(value)
    return f"{value:.{max(4, min(15, 1 - math.floor(math.log10(1 - value))))}f}"


def p_value(value: float) -> str:
    return "<1e-16" if value < 1e-16 else figure(value, 3 if value >= 0.001 else 2)


def p_phrase(value: float) -> str:
    return "p < 1e-16" if value < 1e-16 else f"p = {p_value(value)}"
