"""What the estimators share: checking X and y, and turning fitted models into attributes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from hatline.design.binding import Problem, array_problem
from hatline.design.design import INTERCEPT
from hatline.design.matrix_design import MatrixDesign
from hatline.design.widths import MOST_FORMED, Room
from hatline.errors import HatlineError
from hatline.fits import Fits
from hatline.fitting.models import models_from, with_remarks
from hatline.linalg.double import Floats
from hatline.methods.penalised import PenalisedModel
from hatline.methods.table import room_for
from hatline.options import TRUTH, Kind, Options, is_number, require
from hatline.passes.passes import Passes, prepared
from hatline.result import Fit
from hatline.results.model import Model
from hatline.solvers.minimum_norm import shortest
from hatline.solvers.penalties.problem import PenalisedProblem
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.validation import Table

ALPHA = Kind("a number from 0 up", lambda value: is_number(value) and value >= 0)
SHARE = Kind("a number from 0 to 1", lambda value: is_number(value) and 0 <= value <= 1)


@dataclass(frozen=True)
class Examples:
    """What `fit` was given, checked."""

    X: Any
    y: Floats
    weights: Floats | None
    intercept: bool
    names: tuple[str, ...] = ()  # of a frame's columns

    @property
    def targets(self) -> int:
        return 1 if self.y.ndim == 1 else self.y.shape[1]

    @property
    def total_weight(self) -> float:
        """Never 0: the fit itself refuses rows with no weight at all."""
        return len(self.y) if self.weights is None else float(self.weights.sum()) or 1.0

    def problem(self, **given: Any) -> Problem:
        """With these options of `hatline.fit`."""
        options = Options(weights=self.weights, intercept=self.intercept, missing="error", **given)
        problem = array_problem(self.X, self.y, options)
        assert isinstance(problem.design, MatrixDesign)
        return replace(problem, design=replace(problem.design, given_names=self.names))

    def passes(self, widest: int | None = None, **given: Any) -> tuple[Passes, Options]:
        """`widest` is the most columns to form the moments of, if not the usual number."""
        problem = self.problem(**given)
        room = room_for(problem.options, len(self.y)) if widest is None else Room(widest)
        return prepared(problem.source, problem.design, "error", room), problem.options

    def models(self, **given: Any) -> list[Model]:
        return models_from(*self.passes(**given), expects_dependence=True)

    @property
    def widest_solved(self) -> int:
        """Up to this many columns, work that needs every direction is cheaper by their moments."""
        return min(len(self.y), MOST_FORMED - 1)


class Estimator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """After a fit, `result_` is the full Fit, or a list of them if y is a matrix."""

    fit_intercept: bool
    coef_: Floats
    intercept_: Any
    result_: Any
    _is_fitted = False
    _many_targets: ClassVar[bool] = True

    def _models(self, examples: Examples) -> list[Model]:
        """One for each target."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to these rows alone."""
        return self._fit(self._models, X, y, sample_weight, reset=True)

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

    def _keep(self, parameters: dict[str, Any]) -> None:
        """Store a constructor's `locals()` as they are, as scikit-learn requires."""
        for name in parameters.keys() - {"self"}:
            setattr(self, name, parameters[name])

    def _fit(
        self, solve: Callable[[Examples], list[Model]], X: Any, y: Any, weights: Any, reset: bool
    ) -> Self:
        matrix = _numbers(X, "X", self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        if reset:
            self._is_fitted = False
        y = _numbers(y, "y", self)
        if y.ndim > 1 and not self._many_targets:
            y = column_or_1d(y, warn=True)
        if weights is not None:
            weights = _check_sample_weight(weights, matrix, dtype=np.float64)
        require("fit_intercept", self.fit_intercept, TRUTH)
        names = tuple(map(str, getattr(self, "feature_names_in_", ())))
        if self.fit_intercept and INTERCEPT in names:  # two terms cannot share a name
            names = ()
        try:
            with np.errstate(all="ignore"):
                models = solve(Examples(matrix, y, weights, bool(self.fit_intercept), names))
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
        if hasattr(self, "max_iter"):
            self.n_iter_ = 1
        self._is_fitted = True
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.target_tags.multi_output = True, self._many_targets
        return tags


class _Results(list[Fit]):
    """A fit for each target. They are pickled together, so that what they share is stored once."""

    def __init__(self, fits: Fits) -> None:
        super().__init__(fits.values())
        self._fits = fits

    def __reduce__(self) -> tuple[Any, ...]:
        return _Results, (self._fits,)


def numbers_in(name: str, given: Any, kind: Kind) -> Floats:
    """A parameter that is one number or several."""
    values = list(given) if np.ndim(given) == 1 and len(given) else [given]
    for value in values:
        require(name, value, kind)
    return np.array(values, float)


def restraints(positive: bool, **penalties: float) -> dict[str, Any]:
    """As options of `hatline.fit`."""
    require("positive", positive, TRUTH)
    return {"nonnegative": bool(positive), "standardize": False, **penalties}


def penalised_models(
    problem: PenalisedProblem,
    passes: Passes,
    options: Options,
    chosen: Sequence[tuple[Penalty, Table]],
) -> list[Model]:
    """With each target's own penalty, and any table that it was chosen from."""
    models = PenalisedModel.at(problem, passes, options, chosen)
    for model, (penalty, _) in zip(models, chosen, strict=True):
        model.options = replace(options, ridge=penalty.ridge, lasso=penalty.lasso)
    return with_remarks([*models], expects_dependence=True)


def _finite_coefficients(model: Model) -> Floats:
    """Where columns are dependent, the slopes are the shortest."""
    if np.isnan(model.coef).any() and not model.basis.kept.all():
        return shortest(model.estimate.plane, model.least_squares).coefficients(model.design)
    return model.coef


def _numbers(values: Any, name: str, estimator: Estimator) -> Any:
    """X or y as an array. One that is already floating point is neither copied nor read."""
    is_X = name == "X"
    is_floats = type(values) is np.ndarray and values.dtype in (np.float64, np.float32)
    if is_floats and values.size and values.ndim in ((2,) if is_X else (1, 2)):
        return values
    return check_array(
        values,
        accept_sparse=is_X and ["csr", "csc"],
        dtype="numeric" if is_X else np.float64,
        ensure_all_finite=False,
        ensure_2d=is_X,
        estimator=estimator,
        input_name=name,
    )
