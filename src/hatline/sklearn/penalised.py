"""The estimators with a given penalty.

Parameters that only steer scikit-learn's solvers are accepted and kept. The result is the optimum
whatever they are.
"""

from typing import Any

import numpy as np

from hatline.errors import HatlineError, counted
from hatline.options import require
from hatline.results.model import Model
from hatline.sklearn.base import ALPHA, SHARE, Estimator, Examples, penalised_models, restraints
from hatline.solvers.penalties.routes import problem_of
from hatline.solvers.penalties.scaling import Penalty


class Ridge(Estimator):
    """Minimises Σ w r² + alpha Σ slope². `alpha` may have a value for each target."""

    alpha: Any
    positive: bool

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _models(self, examples: Examples) -> list[Model]:
        alphas = list(self.alpha) if np.ndim(self.alpha) else [self.alpha]
        if len(alphas) not in (1, examples.targets):
            raise HatlineError(
                f"alpha has {counted(len(alphas), 'value')}, but y has "
                f"{counted(examples.targets, 'target')}. Give one value, or one for each target."
            )
        for alpha in alphas:
            require("alpha", alpha, ALPHA)
        ridges = [float(alpha) / examples.total_weight for alpha in alphas]
        if len(ridges) == 1:
            return examples.models(**restraints(self.positive, ridge=ridges[0]))
        passes, options = examples.passes(**restraints(self.positive, ridge=max(ridges)))
        penalties = [Penalty(ridge, 0.0, options.nonnegative, j) for j, ridge in enumerate(ridges)]
        problem = problem_of(passes, standardize=False)
        return penalised_models(problem, passes, options, [(each, {}) for each in penalties])


class ElasticNet(Estimator):
    """Minimises ½ mean r² + alpha (l1_ratio Σ |slope| + ½ (1 - l1_ratio) Σ slope²)."""

    alpha: float
    l1_ratio: float
    positive: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._keep(locals())

    @property
    def sparse_coef_(self) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix(np.atleast_2d(self.coef_))

    def _models(self, examples: Examples) -> list[Model]:
        require("alpha", self.alpha, ALPHA)
        require("l1_ratio", self.l1_ratio, SHARE)
        alpha, share = float(self.alpha), float(self.l1_ratio)
        penalties = {"lasso": alpha * share, "ridge": alpha * (1 - share)}
        return examples.models(**restraints(self.positive, **penalties))


class Lasso(ElasticNet):
    """Minimises ½ mean r² + alpha Σ |slope|."""

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._keep(locals())
