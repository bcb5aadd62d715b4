"""Estimators for scikit-learn. They translate its parameters, and leave the arithmetic below."""

from hatline.extras import require_extra

require_extra("sklearn", "hatline.sklearn")

from hatline.sklearn.penalised import ElasticNet, Lasso, Ridge  # noqa: E402
from hatline.sklearn.plain import (  # noqa: E402
    HuberRegression,
    LinearRegression,
    QuantileRegression,
)
from hatline.sklearn.ridge_cv import RidgeCV  # noqa: E402
from hatline.sklearn.validated import ElasticNetCV, LassoCV  # noqa: E402

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "HuberRegression",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "QuantileRegression",
    "Ridge",
    "RidgeCV",
]
