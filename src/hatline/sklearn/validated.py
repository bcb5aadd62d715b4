"""The lasso and the elastic net that choose their own penalty, by scikit-learn's rules."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from hatline.design.widths import MOST_TALL
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, Integers
from hatline.options import require
from hatline.options.kinds import POSITIVE, whole_from
from hatline.passes.folds import Folds
from hatline.results.model import Model
from hatline.sklearn.base import (
    ALPHA,
    SHARE,
    Estimator,
    Examples,
    numbers_in,
    penalised_models,
    restraints,
)
from hatline.solvers.penalties.problem import PenalisedProblem
from hatline.solvers.penalties.routes import problem_of
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.validation import (
    best_of,
    fold_errors,
    in_squared_units,
    most_folds,
    unit_of,
)


class ElasticNetCV(Estimator):
    """The elastic net with the `alphas` and `l1_ratio` whose folds have the least squared error."""

    l1_ratio: Any
    eps: float
    alphas: Any
    cv: Any
    positive: bool
    _many_targets = False

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._keep(locals())

    def _models(self, examples: Examples) -> list[Model]:
        ratios = numbers_in("l1_ratio", self.l1_ratio, SHARE)
        passes, options = examples.passes(**restraints(self.positive, lasso=0.0))
        splits = list(check_cv(self.cv).split(examples.X, examples.y))
        folds = _as_folds(splits, examples)
        problem = problem_of(passes, standardize=False, folds=folds)
        alphas = self._grids(problem, ratios)
        grid = [
            Penalty(alpha * (1 - ratio), alpha * ratio, options.nonnegative)
            for ratio, own in zip(ratios.tolist(), alphas.tolist(), strict=True)
            for alpha in own
        ]
        if folds:
            errors = fold_errors(problem, passes, folds, grid)
        else:
            unit = unit_of(problem, 0)
            errors = np.array([_split_errors(examples, a, b, grid, unit) for a, b in splits])
        best, table = best_of(problem, grid, errors)
        which = np.unravel_index(grid.index(best), alphas.shape)
        self.alpha_, self.l1_ratio_ = alphas[which], ratios[which[0]]
        self.alphas_ = (
            alphas if isinstance(self.alphas, Integral) and len(ratios) > 1 else alphas[0]
        )
        self.mse_path_ = np.squeeze(
            in_squared_units(problem, errors, 0).T.reshape(*alphas.shape, -1)
        )
        return penalised_models(problem, passes, options, [(best, table)])

    def _grids(self, problem: PenalisedProblem, ratios: Floats) -> Floats:
        """A row of alphas for each ratio, from the strongest."""
        if not isinstance(self.alphas, Integral):
            return np.tile(
                np.sort(numbers_in("alphas", self.alphas, ALPHA))[::-1], (len(ratios), 1)
            )
        require("alphas", self.alphas, whole_from(1))
        require("eps", self.eps, POSITIVE)
        if not ratios.all():
            raise HatlineError("With l1_ratio=0 no alpha keeps every slope at 0. List the alphas.")
        pulls = problem.pulls(np.array([0]))[0]
        largest = problem.scaling.largest_lasso(pulls.clip(0) if self.positive else pulls, 0)
        shares = np.geomspace(1, self.eps, int(self.alphas))
        return np.outer((largest or np.finfo(float).resolution) / ratios, shares)


class LassoCV(ElasticNetCV):
    """The lasso with that of the `alphas` whose folds have the least squared error."""

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: bool = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._keep(locals())


def _as_folds(splits: list[tuple[Integers, Integers]], examples: Examples) -> Folds | None:
    """If every row is tested once, and trains all the other fits, one pass serves every split."""
    size = len(examples.y)
    labels, rows = np.full(size, -1), np.arange(size)
    for k, (training, test) in enumerate(splits):
        counts = np.bincount(np.concatenate([rows[training], rows[test]]), minlength=size)
        has_weight = examples.weights is None or examples.weights[test].any()
        if not (len(test) and has_weight and (counts == 1).all() and (labels[test] < 0).all()):
            return None
        labels[test] = k
    most = most_folds(min(examples.X.shape[1], MOST_TALL) + 2)
    return Folds(labels) if labels.min() >= 0 and 1 < len(splits) <= most else None


def _split_errors(
    examples: Examples, training: Integers, test: Integers, grid: list[Penalty], unit: int
) -> Floats:
    """Like a row of `fold_errors`, for any rows to train on and any to test."""
    X, y, weights = examples.X, examples.y, examples.weights
    if not all((y[r].size if weights is None else weights[r].any()) for r in (training, test)):
        raise HatlineError(
            "A split of cv has no rows of any weight to train on, or none to test. "
            "Leave out the rows of weight 0, or give other splits."
        )
    own = Examples(
        X[training], y[training], None if weights is None else weights[training], examples.intercept
    )
    passes = own.passes(**restraints(False, lasso=0.0))[0]
    problem, errors = problem_of(passes, standardize=False), []
    X, y, weights = X[test], y[test], None if weights is None else weights[test]
    for solution in problem.solutions(grid):
        coefficients = problem.scaling.plane(solution.u, 0).coefficients(passes.design)
        residuals = y - X @ coefficients[int(own.intercept) :] - own.intercept * coefficients[0]
        errors.append(np.average(np.ldexp(residuals, -unit) ** 2, weights=weights))
    return np.array(errors)
