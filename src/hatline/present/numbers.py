"""Numbers as people read them."""

import math
from collections.abc import Iterable

TINIEST, LONGEST = 1e-5, 1e9  # beyond these, a number is easier to read with an exponent
LEAST_P = 1e-16  # the digits of a smaller p-value say nothing more


def figure(value: float, digits: int = 4) -> str:
    """To so many significant digits, but with every digit before the point up to a billion."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    if 10**digits - 0.5 <= abs(value) < LONGEST:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def fixed(value: float, decimals: int, error: float = 0.0) -> str:
    """With so many decimals, unless that would show both it and its standard error as 0."""
    size = max(abs(value), error if error > 0 else 0.0)
    if not size < LONGEST or 0 < size < 0.5 * 10.0**-decimals:
        return figure(value, max(min(decimals, 4), 2))
    return f"{value:z.{decimals}f}"


def decimals_for(values: Iterable[float], digits: int = 3) -> int:
    """Enough to show so many significant digits of each. The tiniest are left to `fixed`."""
    sizes = [abs(value) for value in values if TINIEST <= abs(value) < math.inf]
    return max(digits - 1 - math.floor(math.log10(min(sizes, default=1.0))), 0)


def share(value: float) -> str:
    """A figure such as R², with enough digits that it shows as 1 only if it is."""
    if not math.isfinite(value) or value >= 1:
        return figure(value)
    return f"{value:.{max(4, min(15, 1 - math.floor(math.log10(1 - value))))}f}"


def p_value(value: float) -> str:
    return f"<{LEAST_P}" if value < LEAST_P else figure(value, 3 if value >= 0.001 else 2)


def p_phrase(value: float) -> str:
    return f"p < {LEAST_P}" if value < LEAST_P else f"p = {p_value(value)}"
