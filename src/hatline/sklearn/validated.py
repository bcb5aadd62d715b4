"""The estimators that choose their own penalty, by scikit-learn's rules."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, check_cv

from hatline.design.widths import MOST_TALL
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, Integers
from hatline.options import TRUTH, Kind, require
from hatline.options.kinds import POSITIVE, whole_from
from hatline.passes.folds import Folds
from hatline.results.model import Model
from hatline.sklearn.base import ALPHA, SHARE, Estimator, Examples, penalised_models, restraints
from hatline.sklearn.penalised import Ridge
from hatline.solvers.penalties.problem import Problem
from hatline.solvers.penalties.routes import problem_of
from hatline.solvers.penalties.scaling import Penalty
from hatline.solvers.penalties.validation import (
    best_of,
    fold_errors,
    in_squared_units,
    most_folds,
    unit_of,
)


class RidgeCV(Estimator):
    """Ridge with the best of `alphas`: on each row left out in turn, unless `cv` gives folds."""

    alphas: Any
    scoring: Any
    cv: Any
    store_cv_results: bool
    alpha_per_target: bool

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self._keep(locals())

    def _models(self, examples: Examples) -> list[Model]:
        alphas = _listed("alphas", self.alphas, POSITIVE if self.cv is None else ALPHA)
        for name in ("store_cv_results", "alpha_per_target"):
            require(name, getattr(self, name), TRUTH)
            if getattr(self, name) and self.cv is not None:
                raise HatlineError(f"{name} goes only with cv=None. Change one of them.")
        if self.cv is not None:
            return self._searched(examples, alphas)
        ridges, widest = alphas / examples.total_weight, max(examples.widest_solved - 2, 1)
        passes, options = examples.passes(widest, **restraints(False, ridge=ridges[0]))
        problem = problem_of(passes, standardize=False, widest=widest)
        errors, scores = self._left_out(problem, ridges, examples)
        best = np.argmax(scores, axis=0)
        self.alpha_, self.best_score_ = alphas[best], scores.max(axis=0)
        order, chosen = np.argsort(-ridges, kind="stable"), []
        for j, k in enumerate(np.broadcast_to(best, examples.targets)):
            table = {"ridge": ridges[order], "lasso": 0 * ridges, "error": errors[order, j]}
            chosen.append(
                (Penalty(ridges[k], 0.0, False, j), table | {"error_se": ridges * np.nan})
            )
        return penalised_models(problem, passes, options, chosen)

    def _left_out(
        self, problem: Problem, ridges: Floats, examples: Examples
    ) -> tuple[Floats, Floats]:
        """The mean squared errors, by ridge and target; and the scores, by target only if asked."""
        means, kept = np.zeros((len(ridges), examples.targets)), []
        for errors, shares in problem.left_out(ridges):
            means += errors**2 @ shares
            if self.scoring is not None or self.store_cv_results:
                kept.append(errors)
        is_separate = self.alpha_per_target and examples.targets > 1
        scores = -means * (examples.total_weight / len(examples.y))
        scores = scores if is_separate else scores.mean(axis=1)
        if kept:
            y, weights = examples.y, examples.weights
            by_row = np.zeros((len(y), examples.targets, len(ridges)))
            by_row[slice(None) if weights is None else weights > 0] = np.dstack(kept).T
            if self.scoring is None:
                results = by_row**2 * (1.0 if weights is None else weights[:, None, None])
            else:
                results = y.reshape(len(y), -1, 1) - by_row
                scores = self._scores(results, examples, is_separate)
            if self.store_cv_results:
                self.cv_results_ = results.reshape(*y.shape, -1)
        return means, scores

    def _scores(self, predictions: Floats, examples: Examples, is_separate: bool) -> Floats:
        scorer, y = check_scoring(self, self.scoring), examples.y
        weights = {} if examples.weights is None else {"sample_weight": examples.weights}

        def score(predicted: Floats, y: Floats) -> Any:
            return scorer(_Given(), predicted.reshape(y.shape), y, **weights)

        if is_separate:
            return np.array([list(map(score, each, y.T)) for each in predictions.T])
        return np.array([score(each.T, y) for each in predictions.T])

    def _searched(self, examples: Examples, alphas: Floats) -> list[Model]:
        ridge = Ridge(fit_intercept=self.fit_intercept)
        search = GridSearchCV(
            ridge,
            {"alpha": alphas},
            cv=self.cv,
            scoring=self.scoring,
            refit=False,
            error_score="raise",
        )
        weights = {} if examples.weights is None else {"sample_weight": examples.weights}
        search.fit(examples.X, examples.y, **weights)
        self.alpha_, self.best_score_ = search.best_params_["alpha"], search.best_score_
        return examples.models(**restraints(False, ridge=self.alpha_ / examples.total_weight))


class _Given(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer judge predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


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
        ratios = _listed("l1_ratio", self.l1_ratio, SHARE)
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
            errors = np.array([_split_errors(examples, *split, grid, unit) for split in splits])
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

    def _grids(self, problem: Problem, ratios: Floats) -> Floats:
        """A row of alphas for each ratio, from the strongest."""
        if not isinstance(self.alphas, Integral):
            return np.tile(np.sort(_listed("alphas", self.alphas, ALPHA))[::-1], (len(ratios), 1))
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


def _listed(name: str, given: Any, kind: Kind) -> Floats:
    values = list(given) if np.ndim(given) == 1 and len(given) else [given]
    for value in values:
        require(name, value, kind)
    return np.array(values, float)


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
