"""The estimators without a penalty."""

from typing import Any, Self

import numpy as np

from hatline.design.widths import ALWAYS_TALL
from hatline.errors import HatlineError, counted
from hatline.fitting.growing import Accumulated
from hatline.options import FRACTION, require
from hatline.results.model import Model
from hatline.sklearn.base import Estimator, Examples, restraints


class LinearRegression(Estimator):
    """Least squares. Where columns are dependent, the solution with the shortest slopes."""

    positive: bool

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self._keep(locals())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to these rows and all the earlier ones, of which only the moments are kept."""
        return self._fit(self._grown, X, y, sample_weight, reset=not self._is_fitted)

    def _models(self, examples: Examples) -> list[Model]:
        if examples.X.shape[1] > max(examples.widest_solved, ALWAYS_TALL) and not self.positive:
            return examples.models(**restraints(self.positive, ridge=0.0))  # the shortest slopes
        return examples.models(**restraints(self.positive))

    def _grown(self, examples: Examples) -> list[Model]:
        if self._is_fitted and examples.targets != (before := len(np.atleast_2d(self.coef_))):
            raise HatlineError(
                f"y has {counted(examples.targets, 'target')}, but the earlier rows had {before}. "
                "Give the same targets, or start again with fit()."
            )
        problem = examples.problem(**restraints(self.positive))
        rows = Accumulated.of(problem)
        if self._is_fitted:
            first = self.result_[0] if isinstance(self.result_, list) else self.result_
            rows += Accumulated.after(first._model, problem.design)
        return rows.models(problem.options, expects_dependence=True)


class QuantileRegression(Estimator):
    """A quantile of y, exactly and with no penalty."""

    quantile: float
    _many_targets = False

    def __init__(self, *, quantile: float = 0.5, fit_intercept: bool = True) -> None:
        self._keep(locals())

    def _models(self, examples: Examples) -> list[Model]:
        require("quantile", self.quantile, FRACTION)
        return examples.models(quantile=float(self.quantile))


class HuberRegression(Estimator):
    """Huber's loss as in R's rlm, with no penalty. Weights are precisions, not counts."""

    _many_targets = False

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self._keep(locals())

    def _models(self, examples: Examples) -> list[Model]:
        return examples.models(loss="huber")
