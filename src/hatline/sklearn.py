"""Estimators for scikit-learn. They translate its parameters, and leave the arithmetic below."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from hatline.design.binding import Problem, array_problem
from hatline.errors import HatlineError, counted
from hatline.extras import require_extra
from hatline.fits import Fits
from hatline.fitting.growing import Accumulated
from hatline.fitting.models import models_from
from hatline.linalg.double import Floats
from hatline.methods.table import room_for
from hatline.options import FRACTION, TRUTH, Kind, Options, is_number, require
from hatline.passes.passes import prepared
from hatline.result import Fit
from hatline.results.model import Model
from hatline.solvers.minimum_norm import shortest

require_extra("sklearn", "hatline.sklearn")

from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils import assert_all_finite, check_array, column_or_1d  # noqa: E402
from sklearn.utils.validation import (  # noqa: E402
    _check_sample_weight,
    check_is_fitted,
    validate_data,
)

__all__ = [
    "ElasticNet",
    "HuberRegression",
    "Lasso",
    "LinearRegression",
    "QuantileRegression",
    "Ridge",
]

_ALPHA = Kind("a number from 0 up", lambda value: is_number(value) and value >= 0)
_SHARE = Kind("a number from 0 to 1", lambda value: is_number(value) and 0 <= value <= 1)


class _Results(list[Fit]):
    """A fit for each target. They are pickled together, so that what they share is stored once."""

    def __init__(self, fits: Fits) -> None:
        super().__init__(fits.values())
        self._fits = fits

    def __reduce__(self) -> tuple[Any, ...]:
        return _Results, (self._fits,)


class _Estimator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """After a fit, `result_` is the full Fit, or a list of them if y is a matrix."""

    fit_intercept: bool
    coef_: Floats
    intercept_: Any
    result_: Any
    _is_fitted = False
    _many_targets: ClassVar[bool] = True

    def _options(self, targets: int, total_weight: float) -> list[dict[str, Any]]:
        """For each target, what the parameters mean as options of `hatline.fit`."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to these rows alone."""
        return self._fit(_models, X, y, sample_weight, reset=True)

    def predict(self, X: Any) -> Floats:
        """A value for each row, or a row of them for many targets."""
        check_is_fitted(self, "coef_")
        matrix = _numbers(X, "X", self)
        validate_data(self, X, reset=False, skip_check_array=True)
        with np.errstate(invalid="ignore"):
            predictions: Floats = matrix @ self.coef_.T
        if not np.isfinite(predictions).all():
            assert_all_finite(matrix, input_name="X")
        predictions += self.intercept_
        return predictions

    def _fit(self, solve: Callable[..., Any], X: Any, y: Any, weights: Any, reset: bool) -> Self:
        matrix = _numbers(X, "X", self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        if reset:
            self._is_fitted = False
        y = _numbers(y, "y", self)
        if y.ndim > 1 and not self._many_targets:
            y = column_or_1d(y, warn=True)
        targets = 1 if y.ndim == 1 else y.shape[1]
        if not reset and targets != (before := len(np.atleast_2d(self.coef_))):
            raise HatlineError(
                f"y has {counted(targets, 'target')}, but the earlier rows had {before}. "
                "Give the same targets, or start again with fit()."
            )
        if weights is not None:
            weights = _check_sample_weight(weights, matrix, dtype=np.float64)
        require("fit_intercept", self.fit_intercept, TRUTH)
        total_weight = matrix.shape[0] if weights is None else float(weights.sum())
        options = [
            Options(weights=weights, intercept=bool(self.fit_intercept), missing="error", **own)
            for own in self._options(targets, total_weight)
        ]
        try:
            models = solve(array_problem(matrix, y, options[0]), options)
        except HatlineError:
            # The fit finds any gap by itself. Only then are the data searched, to word the refusal.
            assert_all_finite(matrix, input_name="X")
            assert_all_finite(y, input_name="y")
            raise
        coefficients = np.array([_finite_coefficients(model) for model in models])
        which: Any = 0 if y.ndim == 1 else slice(None)
        self.coef_ = coefficients[which, int(self.fit_intercept) :]
        self.intercept_ = coefficients[which, 0] if self.fit_intercept else 0.0
        self.result_ = Fit(models[0], False) if y.ndim == 1 else _Results(Fits(models, False))
        self._is_fitted = True
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.target_tags.multi_output = True, self._many_targets
        return tags


class LinearRegression(_Estimator):
    """Least squares. Where columns are dependent, the solution with the shortest slopes."""

    def __init__(self, *, fit_intercept: bool = True, positive: bool = False) -> None:
        self.fit_intercept, self.positive = fit_intercept, positive

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to these rows and all the earlier ones, of which only the moments are kept."""
        return self._fit(self._grown, X, y, sample_weight, reset=not self._is_fitted)

    def _grown(self, problem: Problem, _: list[Options]) -> list[Model]:
        rows = Accumulated.of(problem)
        if self._is_fitted:
            first = self.result_[0] if isinstance(self.result_, list) else self.result_
            rows += Accumulated.after(first._model, problem.design)
        return rows.models(problem.options, expects_dependence=True)

    def _options(self, targets: int, total_weight: float) -> list[dict[str, Any]]:
        return [_restraints(self.positive)] * targets


class Ridge(_Estimator):
    """Minimises Σ w r² + alpha Σ slope². `alpha` may have a value for each target."""

    def __init__(
        self, alpha: Any = 1.0, *, fit_intercept: bool = True, positive: bool = False
    ) -> None:
        self.alpha, self.fit_intercept, self.positive = alpha, fit_intercept, positive

    def _options(self, targets: int, total_weight: float) -> list[dict[str, Any]]:
        alphas = list(self.alpha) if np.ndim(self.alpha) else [self.alpha]
        if len(alphas) not in (1, targets):
            raise HatlineError(
                f"alpha has {counted(len(alphas), 'value')}, but y has "
                f"{counted(targets, 'target')}. Give one value, or one for each target."
            )
        for alpha in alphas:
            require("alpha", alpha, _ALPHA)
        divisor = total_weight or 1.0  # the fit refuses rows with no weight at all
        options = [_restraints(self.positive, ridge=float(alpha) / divisor) for alpha in alphas]
        return options * (targets // len(alphas))


class ElasticNet(_Estimator):
    """Minimises ½ mean r² + alpha (l1_ratio Σ |slope| + ½ (1 - l1_ratio) Σ slope²)."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        positive: bool = False,
    ) -> None:
        self.alpha, self.l1_ratio = alpha, l1_ratio
        self.fit_intercept, self.positive = fit_intercept, positive

    def _options(self, targets: int, total_weight: float) -> list[dict[str, Any]]:
        require("alpha", self.alpha, _ALPHA)
        require("l1_ratio", self.l1_ratio, _SHARE)
        alpha, share = float(self.alpha), float(self.l1_ratio)
        return [
            _restraints(self.positive, lasso=alpha * share, ridge=alpha * (1 - share))
        ] * targets


class Lasso(ElasticNet):
    """Minimises ½ mean r² + alpha Σ |slope|."""

    def __init__(
        self, alpha: float = 1.0, *, fit_intercept: bool = True, positive: bool = False
    ) -> None:
        super().__init__(alpha, l1_ratio=1.0, fit_intercept=fit_intercept, positive=positive)


class QuantileRegression(_Estimator):
    """A quantile of y, exactly and with no penalty."""

    _many_targets = False

    def __init__(self, *, quantile: float = 0.5, fit_intercept: bool = True) -> None:
        self.quantile, self.fit_intercept = quantile, fit_intercept

    def _options(self, targets: int, total_weight: float) -> list[dict[str, Any]]:
        require("quantile", self.quantile, FRACTION)
        return [{"quantile": float(self.quantile)}]


class HuberRegression(_Estimator):
    """Huber's loss as in R's rlm, with no penalty. Weights are precisions, not counts."""

    _many_targets = False

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    def _options(self, targets: int, total_weight: float) -> list[dict[str, Any]]:
        return [{"loss": "huber"}]


def _models(problem: Problem, options: list[Options]) -> list[Model]:
    """A model for each target, by options that differ at most in their penalties."""
    passes = prepared(
        problem.source,
        problem.design,
        problem.options.missing,
        room_for(problem.options, problem.source.size),
    )
    if len({each.ridge for each in options}) == 1:
        return models_from(passes, problem.options, expects_dependence=True)
    models = []
    for j, each in enumerate(options):
        own = passes.for_response(j)
        own.known = passes.known and passes.known.select(passes.design.columns.with_response(j))
        models += models_from(
            own, replace(problem.options, ridge=each.ridge), expects_dependence=True
        )
    return models


def _finite_coefficients(model: Model) -> Floats:
    """Where columns are dependent, the slopes are the shortest."""
    if np.isnan(model.coef).any() and not model.basis.kept.all():
        return shortest(model.estimate.plane, model.least_squares).coefficients(model.design)
    return model.coef


def _restraints(positive: bool, **penalties: float) -> dict[str, Any]:
    require("positive", positive, TRUTH)
    return {"nonnegative": bool(positive), "standardize": False, **penalties}


def _numbers(values: Any, name: str, estimator: _Estimator) -> Any:
    """X or y as an array. One that is already floating point is neither copied nor read."""
    is_X = name == "X"
    is_floats = type(values) is np.ndarray and values.dtype in (np.float64, np.float32)
    if is_floats and values.size and values.ndim in ((2,) if is_X else (1, 2)):
        return values
    return check_array(
        values,
        accept_sparse=is_X and "csr",
        dtype="numeric" if is_X else np.float64,
        ensure_all_finite=False,
        ensure_2d=is_X,
        estimator=estimator,
        input_name=name,
    )
