import operator

import numpy as np
import pytest
from exact import rational

from hatline.linalg.double import Double, lengths

random = np.random.default_rng(0)


def numbers(*shape, unit=1.0):
    return Double(random.normal(size=shape) * unit) / 3


def value_of(double):
    return rational(double.high) + rational(double.low)


@pytest.mark.parametrize("unit", [1.0, 1e-120, 1e120])
@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic_keeps_thirty_one_digits(operation, unit):
    a, b = numbers(100, unit=unit), numbers(100, unit=unit)
    x, y = value_of(a), value_of(b)
    sizes = abs(x) + abs(y) if operation in (operator.add, operator.sub) else abs(operation(x, y))
    assert (abs(value_of(operation(a, b)) - operation(x, y)) / sizes).max() < 1e-31


@pytest.mark.parametrize("inner", [1, 3, 700])
def test_matrix_products_keep_thirty_digits_whatever_the_units_of_the_columns(inner):
    units = 10 ** random.uniform(-100, 100, inner)
    a, b = numbers(3, inner, unit=units), numbers(inner, 2, unit=1 / units[:, None])
    x, y = value_of(a), value_of(b)
    assert (abs(value_of(a @ b) - x @ y) / (abs(x) @ abs(y))).max() < 1e-30


@pytest.mark.parametrize("copies", [1, 2500])
@pytest.mark.parametrize("unit", [0.0, 1.0, 1e-250, 1e250])
def test_lengths_survive_where_squares_would_not(unit, copies):
    row = np.tile([3 * unit, -4 * unit], copies)
    np.testing.assert_allclose(lengths(row[None]), [5 * unit * copies**0.5], rtol=1e-14)
