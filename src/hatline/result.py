"""The result of a fit. It only delegates: the arithmetic is in the layers below."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hatline.design.binding import new_rows
from hatline.design.design import coefficient_vector
from hatline.errors import HatlineError
from hatline.model.model import Model
from hatline.model.prediction import joined, predictions
from hatline.numerics.double import Floats
from hatline.options import FRACTION, file_options, require
from hatline.present.frames import frame
from hatline.present.named import NamedVector

if TYPE_CHECKING:
    from hatline.present.document import Document
    from hatline.present.explorer.page import Page
    from hatline.writing import Path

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
        plane = self._model.solution.plane
        return joined(self._model.rows().for_each_row(plane.residuals, plane.exact))

    @property
    def fitted(self) -> Floats:
        """One for each input row, and NaN where the row was left out."""
        plane = self._model.solution.plane
        return joined(self._model.rows().for_each_row(plane.fitted, plane.exact))

    @property
    def descent_path(self) -> Any:
        """A table of the way down: the step, the objective and the coefficients."""
        if self._model.options.solver != "descent":
            raise HatlineError('Only a fit with solver="descent" has a descent_path.')
        return self._table(self._model.solution.table)

    def loss_at(self, coef: Any) -> float:
        """The objective at any coefficients, given in the order of `terms` or by name."""
        model = self._model
        return model.loss_at(coefficient_vector(coef, model.design, "coef", ~model.basis.kept))

    def predict(self, new: Any, **options: Any) -> Floats:
        """One value for each row of a table or array. `options` say how to read a file."""
        return predictions(self._model, new_rows(self._model.design, new, file_options(options)))

    def tidy(self, level: float = 0.95) -> Any:
        """A table with a row for each coefficient."""
        require("level", level, FRACTION)
        return self._table(self._model.tidy(level))

    def glance(self) -> Any:
        """The model's figures, as a table of one row."""
        return self._table({name: [value] for name, value in self._model.glance().items()})

    def explain(self) -> Document:
        """The worked solution. `str()` gives its text; it also has `markdown()` and `latex()`."""
        from hatline.present.explanation import explanation

        return explanation(self._model)

    def explore(self, path: Path | None = None) -> Page:
        """The interactive page: shown in the notebook or a browser, or only written to `path`."""
        from hatline.present.explorer.page import explorer

        return explorer(self._model, path)

    def __repr__(self) -> str:
        from hatline.present.summary import summary_of

        return summary_of(self._model).text()

    def _repr_html_(self) -> str:
        from hatline.present.summary import summary_of

        return summary_of(self._model).html()

    def _named(self, values: Floats) -> NamedVector:
        design = self._model.design
        return NamedVector(lambda: design.names, values)

    def _table(self, columns: Mapping[str, Any], index: Any = None) -> Any:
        return frame(columns, self._pandas, index)
