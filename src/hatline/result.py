"""The result of a fit. It only delegates: the arithmetic is in the layers below."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from hatline.design.binding import new_rows
from hatline.design.coefficients import coefficient_vector
from hatline.errors import HatlineError, setting
from hatline.extras import require_extra
from hatline.linalg.double import Floats
from hatline.options import FRACTION, TRUTH, Kind, file_options, is_number, one_of, require
from hatline.options.kinds import whole_from
from hatline.present.frames import frame
from hatline.present.named import NamedVector
from hatline.results.model import Model
from hatline.results.prediction import interval_of, joined, predictions
from hatline.sources.device import placed_like
from hatline.terminal import encodable
from hatline.writing import Path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hatline.present.document import Document
    from hatline.present.explorer.page import Page
    from hatline.results.testing import WaldTest

T = TypeVar("T")


class _Figure(Generic[T]):
    """One of the model's figures, under the same name."""

    def __init__(self, meaning: str) -> None:
        self.__doc__ = meaning

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, fit: Fit | None, owner: type) -> T:
        return self if fit is None else getattr(fit._model, self.name)  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. Print it for a summary."""

    _model: Model
    _pandas: bool  # whether tables go back as pandas frames

    nobs = _Figure[int]("The number of rows used.")
    df_resid = _Figure[int]("The rows used, less the coefficients estimated.")
    objective = _Figure[float]("The minimum of the loss.")
    sigma = _Figure[float]("The residual standard deviation.")
    r2 = _Figure[float]("The share of the response's variation that the fit explains.")
    adj_r2 = _Figure[float]("R², adjusted for the number of coefficients.")
    within_r2 = _Figure[float]("R² of what the absorbed effects leave of the response.")
    f = _Figure[float]("The Wald F that every slope is 0.")
    f_p = _Figure[float]("The p-value of F.")
    loglik = _Figure[float]("The log-likelihood under normal errors.")
    aic = _Figure[float]("Akaike's information criterion.")
    bic = _Figure[float]("The Bayesian information criterion.")
    condition = _Figure[float]("The condition number of the centred, scaled columns.")
    precision = _Figure[str]('The arithmetic that was needed: "float64" or "double-double".')

    @property
    def formula(self) -> str:
        return self._model.design.description

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients."""
        return self._model.design.names

    @property
    def notes(self) -> list[str]:
        """All that was done to the data, and what limits the result."""
        return list(self._model.notes)

    @cached_property
    def coef(self) -> NamedVector:
        return self._named(self._model.coef)

    @cached_property
    def se(self) -> NamedVector:
        return self._named(self._model.se)

    @cached_property
    def t(self) -> NamedVector:
        return self._named(self._model.t)

    @cached_property
    def p(self) -> NamedVector:
        return self._named(self._model.p)

    @property
    def vcov(self) -> Floats:
        """The covariance matrix of the coefficients."""
        return self._model.covariance.of_coefficients(self._model.basis)

    @property
    def residuals(self) -> Floats:
        """One for each input row, and NaN where the row was left out."""
        plane = self._model.estimate.plane
        return joined(self._model.rows().for_each_row(plane.residuals, plane.exact))

    @property
    def fitted(self) -> Floats:
        """One for each input row, and NaN where the row was left out."""
        plane = self._model.estimate.plane
        return joined(self._model.rows().for_each_row(plane.fitted, plane.exact))

    @property
    def descent_path(self) -> Any:
        """A table of the way down: the step, the objective and the coefficients."""
        if self._model.options.solver != "descent":
            raise HatlineError(
                f"Only a fit with {setting('solver', 'descent')} has a descent_path."
            )
        return self._table(self._model.estimate.table)

    @property
    def penalty_path(self) -> Any:
        """A table of the penalties tried, with their cross-validated mean squared errors."""
        if self._model.options.method != "penalised" or not self._model.estimate.table:
            raise HatlineError('Only a fit with a list of penalties, or "cv", has a penalty_path.')
        return self._table(self._model.estimate.table)

    @property
    def fixed_effects(self) -> Any:
        """A table `factor level effect`. The first factor carries the constant."""
        from hatline.results.fixed_effects import fixed_effects

        return self._table(fixed_effects(self._model))

    @property
    def first_stage(self) -> Any:
        """With instruments: Fits of each endogenous column on them and the other predictors."""
        raise HatlineError('Only a fit with instruments, "y ~ x | d ~ z", has a first_stage.')

    def loss_at(self, coef: Any) -> float:
        """The objective at any coefficients, given in the order of `terms` or by name."""
        model = self._model
        return model.loss_at(coefficient_vector(coef, model.design, "coef", np.isnan(model.coef)))

    def predict(self, new: Any, **options: Any) -> Any:
        """One value for each row of a table or array. `options` say how to read a file."""
        source = new_rows(self._model.design, new, file_options(options))
        return placed_like(new, joined(predictions(self._model, source)))

    def interval(
        self,
        new: Any,
        kind: str = "prediction",
        level: float = 0.95,
        weights: Any = None,
        **options: Any,
    ) -> Any:
        """A table `fit low high`: for a new row's response, or with "confidence" for its mean."""
        source = new_rows(self._model.design, new, file_options(options))
        require("kind", kind, one_of("prediction", "confidence"))
        interval = interval_of(self._model, source, kind, level, weights)
        columns = joined(predictions(self._model, source, interval)).T
        pandas = self._pandas or source.index is not None
        return frame(dict(zip(("fit", "low", "high"), columns, strict=True)), pandas, source.index)

    def tidy(self, level: float = 0.95) -> Any:
        """A table with a row for each coefficient."""
        require("level", level, FRACTION)
        return self._table(self._model.tidy(level))

    def glance(self) -> Any:
        """The model's figures, as a table of one row."""
        return self._table({name: [value] for name, value in self._model.glance().items()})

    def augment(self) -> Any:
        """A table with each input row's fitted value, residual and influence."""
        from hatline.inference.influence import COLUMNS, influence

        fit, data = self._model.at_minimum("Influence"), self._model.rows()
        columns = joined(data.for_each_row(partial(influence, fit), fit.is_exact)).T
        return self._table(dict(zip(COLUMNS, columns, strict=True)), data.rows.index)

    def slopes(self, x: str, by: Any = None, at: Any = None, level: float = 0.95) -> Any:
        """The average change in the prediction for a unit of a column, or from a factor's base."""
        from hatline.answers.margins import slopes

        require("level", level, FRACTION)
        return self._table(slopes(self._model, x, by, at, level))

    def means(
        self,
        g: str,
        by: Any = None,
        at: Any = None,
        balanced: bool = False,
        pairwise: bool = False,
        level: float = 0.95,
    ) -> Any:
        """The average prediction with a column set to each of its levels, or their differences."""
        from hatline.answers.margins import means

        require("level", level, FRACTION)
        require("balanced", balanced, TRUTH)
        require("pairwise", pairwise, TRUTH)
        return self._table(means(self._model, g, by, at, balanced, pairwise, level))

    def estimate(self, *expressions: str, level: float = 0.95) -> Any:
        """Smooth functions of the coefficients, such as "-b / (2 * c)", by the delta method."""
        from hatline.answers.estimates import delta_method

        require("level", level, FRACTION)
        return self._table(delta_method(self._model, expressions, level))

    def invert(self, y: Any, replicates: int = 1, level: float = 0.95, weights: Any = None) -> Any:
        """A table `fit low high` of the x that gives each y, the mean of so many replicates."""
        from hatline.answers.inverse import inverse

        require("replicates", replicates, whole_from(1))
        return self._table(inverse(self._model, y, replicates, level, weights))

    def score(self, new: Any, y: Any = None, **options: Any) -> Any:
        """One row `nobs rmse mae r2`, for a table that has the response, or for X and y."""
        from hatline.answers.scoring import score

        source = new_rows(self._model.design, new, file_options(options))
        return self._table(score(self._model, source, y))

    def cv(self, folds: int | str | None = None) -> Any:
        """The same for rows left out: one at a time, in so many folds, or by a column's labels."""
        from hatline.answers.left_out import cross_validated

        if not isinstance(folds, str | None):
            require("folds", folds, whole_from(2))
        return self._table(cross_validated(self._model, folds))

    def vcov_table(self) -> Any:
        """`vcov` with its labels: a column `term`, and then one for each term."""
        first = "term" + "_" * ("term" in self.terms)
        return self._table({first: self.terms} | dict(zip(self.terms, self.vcov.T, strict=True)))

    def anova(self, type: int = 1) -> Any:
        """Each term's sum of squares: after those before it (1), not holding it (2), or all (3)."""
        from hatline.inference.terms import anova

        require(
            "type", type, Kind("1, 2 or 3", lambda value: is_number(value) and value in (1, 2, 3))
        )
        model = self._model
        return self._table(anova(model.at_minimum("ANOVA"), model.design, model.covariance, type))

    def test(self, *hypotheses: str) -> WaldTest:
        """The joint Wald test of statements such as "a = b", or of a whole term: "city"."""
        from hatline.results.testing import tested

        return tested(self._model, hypotheses)

    def vif(self) -> NamedVector:
        """For each term, by how much the other terms inflate its variance."""
        from hatline.inference.terms import variance_inflation

        design = self._model.design
        factors = variance_inflation(self._model.least_squares, design)
        return NamedVector(lambda: list(design.terms), factors)

    def checks(self) -> Any:
        """A table of tests for uneven spread, serial correlation, non-normality and curvature."""
        return self._table(self._model.checks())

    def plot(self, what: str | None = None, by: str | None = None) -> Figure:
        """A Matplotlib figure: the diagnostics; "coefficients"; the "path" of descent or penalties;
        or for a column's name, the prediction along it, with a curve for each group in `by`."""
        require_extra("plot", "A plot")
        from hatline.present.plots import plot_of

        return plot_of(self._model, what, by)

    def report(self, path: Path) -> None:
        """Write the slopes in words, the plots, the summary and the checks, as .html or .xlsx."""
        require_extra("plot", "A report")
        from hatline.present.report import write_report

        write_report({"": self._model}, path)

    def save(self, path: Path) -> None:
        """Write the model as JSON, without its rows. `hatline.load` reads it."""
        from hatline.storage.files import save

        save([self._model], self._pandas, False, path)

    def explain(self, at: Any = None, notation: str = "algebra") -> Document:
        """The worked solution. `str()` gives its text; it also has `markdown()` and `latex()`.

        With `at`, coefficients in the order of `terms` or by name, those are worked and marked.
        `notation="ml"` writes ŷ = w x + b and J(w, b), in place of w₀ and A w = b.
        """
        from hatline.present.explanation import explanation

        return explanation(self._model, at, notation)

    def explore(self, path: Path | None = None, lesson: Path | None = None) -> Page:
        """The interactive page: shown in the notebook or a browser, or only written to `path`.

        `lesson` is a Markdown file of steps and questions. `hatline lesson` writes one to edit.
        """
        from hatline.present.explorer.page import explorer

        return explorer(self._model, path, lesson)

    def __repr__(self) -> str:
        from hatline.present.summary import summary_of

        return encodable(summary_of(self._model).text())

    def _repr_html_(self) -> str:
        from hatline.present.summary import summary_of

        return summary_of(self._model).html()

    def __reduce__(self) -> tuple[Any, ...]:
        from hatline.storage.files import packed

        return unpickled, (packed([self._model], self._pandas, False), type(self))

    def __deepcopy__(self, _: Any) -> Fit:
        return self

    def _named(self, values: Floats) -> NamedVector:
        design = self._model.design
        return NamedVector(lambda: design.names, values)

    def _table(self, columns: Mapping[str, Any], index: Any = None) -> Any:
        return frame(columns, self._pandas, index)


def unpickled(document: Any, kind: type[Fit] = Fit) -> Fit:
    """Pickles name this function, so it keeps its name and its place."""
    from hatline.storage.files import unpacked

    (model,), pandas, _ = unpacked(document)
    return kind(model, pandas)
