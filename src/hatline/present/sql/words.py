"""Names, values and dates in the SQL that DuckDB and SQLite have in common."""

import math
from collections.abc import Iterable, Sequence

from hatline.errors import HatlineError, quoted

ROWS = "t"  # the table's alias. SQLite would take an unknown name without one for a text
MOST_IN_A_ROW = 50  # operands without brackets; databases limit the depth of an expression
DAY = 86_400  # seconds


def identifier(name: str) -> str:
    return _enclosed(name, '"')


def text(value: str) -> str:
    return _enclosed(value, "'")


def number(value: float) -> str:
    """With an exponent, so that it is read as a float64 and not as a decimal."""
    if math.isinf(value):
        return "9e999" if value > 0 else "(-9e999)"
    digits = repr(float(value))
    digits = digits if "e" in digits else digits.removesuffix(".0") + "e0"
    return f"({digits})" if digits[0] == "-" else digits


def column(name: str) -> str:
    return f"{ROWS}.{identifier(name)}"


def as_float(value: str) -> str:
    return f"CAST({value} AS DOUBLE)"


def as_text(value: str) -> str:
    return f"CAST({value} AS TEXT)"


def is_finite(value: str) -> str:
    return f"ABS({value}) < 1e308"


def case(branches: Iterable[tuple[str, str]], otherwise: str = "", subject: str = "") -> str:
    """NULL where no branch applies, unless there is an `otherwise`."""
    whens = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    words = ["CASE", subject, *whens, otherwise and f"ELSE {otherwise}", "END"]
    return " ".join(filter(None, words)) if whens else otherwise or "NULL"


def joined(operator: str, operands: Sequence[str]) -> str:
    while len(operands) > MOST_IN_A_ROW:
        starts = range(0, len(operands), MOST_IN_A_ROW)
        operands = [f"({operator.join(operands[i : i + MOST_IN_A_ROW])})" for i in starts]
    return operator.join(operands)


# The two databases share no function of dates, but both can give one as 2024-03-31 12:30:00.


def is_plain_date(value: str) -> str:
    """A time with a zone is not: its text would depend on the database's settings."""
    shown, zoned = as_text(value), ("%+%", "%Z", "____-__-__%-%")
    return " AND ".join(
        [f"{shown} LIKE '____-__-__%'", *(f"{shown} NOT LIKE '{z}'" for z in zoned)]
    )


def date_part(part: str, value: str) -> str:
    if part == "weekday":  # 1970-01-01 was a Thursday
        return f"((({_whole_days(value)} + 3) % 7 + 7) % 7 + 1)"
    start, length = _PLACES[part]
    return as_float(f"'0' || SUBSTR({as_text(value)}, {start}, {length})")


def days(value: str) -> str:
    """Since 1970-01-01."""
    hour, minute, second = (date_part(part, value) for part in ("hour", "minute", "second"))
    return f"({_whole_days(value)} + (3600 * {hour} + 60 * {minute} + {second}) / {DAY})"


_PLACES = {"year": (1, 4), "month": (6, 2), "day": (9, 2)}
_PLACES |= {"hour": (12, 2), "minute": (15, 2), "second": (18, 12)}


def _whole_days(value: str) -> str:
    """Count months from March of the year 0, so that a leap day ends its year. Then each five
    months have 153 days, and 1970-01-01 is day 719,469."""
    year, month, day = (date_part(part, value) for part in ("year", "month", "day"))
    months = f"(12 * {year} + {month} - 3)"
    leap_days = f"FLOOR({months} / 48) - FLOOR({months} / 1200) + FLOOR({months} / 4800)"
    in_year = f"FLOOR((153 * ({months} % 12) + 2) / 5)"
    return f"(365 * FLOOR({months} / 12) + {leap_days} + {in_year} + {day} - 719469)"


def _enclosed(content: str, mark: str) -> str:
    if "\0" in content:
        raise HatlineError(f"SQL cannot hold the null character in {quoted(content)}. Rename it.")
    return mark + content.replace(mark, 2 * mark) + mark
