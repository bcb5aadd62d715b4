"""Ridge that chooses its own penalty, by scikit-learn's rules."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV

from hatline.errors import HatlineError
from hatline.linalg.double import Floats
from hatline.options import TRUTH, require
from hatline.options.kinds import POSITIVE
from hatline.results.model import Model
from hatline.sklearn.base import (
    ALPHA,
    Estimator,
    Examples,
    numbers_in,
    penalised_models,
    restraints,
)
from hatline.sklearn.penalised import Ridge
from hatline.solvers.penalties.problem import PenalisedProblem
from hatline.solvers.penalties.routes import problem_of
from hatline.solvers.penalties.scaling import Penalty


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
        alphas = numbers_in("alphas", self.alphas, POSITIVE if self.cv is None else ALPHA)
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
        self, problem: PenalisedProblem, ridges: Floats, examples: Examples
    ) -> tuple[Floats, Floats]:
        """The mean squared errors, by ridge and target; and the scores, by target only if asked."""
        means, kept = np.zeros((len(ridges), examples.targets)), []
        first = 0
        for errors, shares in problem.left_out(ridges):
            for k, i in np.argwhere(np.isnan(errors[:, 0])):
                errors[k, :, i] = self._refitted(examples, ridges[k], first + i)
            first += len(shares)
            means += errors**2 @ shares
            if self.scoring is not None or self.store_cv_results:
                kept.append(errors)
        is_separate = self.alpha_per_target and examples.targets > 1
        scores: Floats = -means * (examples.total_weight / len(examples.y))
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

    def _refitted(self, examples: Examples, ridge: float, place: int) -> Floats:
        """The errors of one of the rows that have weight, from a fit to the others."""
        X, y = examples.X, examples.y
        weights = np.ones(len(y)) if examples.weights is None else examples.weights.copy()
        row = np.flatnonzero(weights)[place]
        weights[row] = 0.0
        if not weights.any():
            return np.full(examples.targets, np.nan)
        others = Ridge(ridge * examples.total_weight, fit_intercept=self.fit_intercept)
        return np.ravel(y[row] - others.fit(X, y, weights).predict(X[[row]]))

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
