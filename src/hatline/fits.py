"""Several fits to the same columns: one for each response, or each quantile."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from hatline.design.binding import new_rows
from hatline.errors import HatlineError, quoted, suggestion
from hatline.extras import require_extra
from hatline.linalg.double import Floats
from hatline.options import FRACTION, file_options, is_number, require
from hatline.present.frames import frame
from hatline.present.named import UnknownName
from hatline.result import Fit
from hatline.results.family import Family
from hatline.results.model import Model
from hatline.results.prediction import joined
from hatline.sources.device import placed_like
from hatline.terminal import encodable
from hatline.writing import Path

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fits(Mapping[str, Fit]):
    """A Fit for each name. A quantile's name is its number, as in `fits["0.9"]` or `fits[0.9]`."""

    def __init__(self, models: Sequence[Model], pandas: bool) -> None:
        self._family, self._pandas = Family(models), pandas
        names = self._family.names
        self._fits = {
            name: _fit_of(model, pandas) for name, model in zip(names, models, strict=True)
        }

    def __getitem__(self, name: str | float) -> Fit:
        if (key := str(name)) not in self._fits and is_number(name):
            key = repr(float(name))
        if key not in self._fits:
            raise UnknownName(f"There is no fit {quoted(name)}. {suggestion(key, self._fits)}")
        return self._fits[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    @property
    def terms(self) -> list[str]:
        """The names of the rows of `coef` and `se`."""
        return self._family.models[0].design.names

    @property
    def notes(self) -> list[str]:
        return self._family.notes

    @property
    def coef(self) -> Floats:
        """A row for each term, and a column for each fit."""
        return np.column_stack([model.coef for model in self._family.models])

    @property
    def se(self) -> Floats:
        return np.column_stack([model.se for model in self._family.models])

    def predict(self, new: Any, **options: Any) -> Any:
        """A row for each new row, and a column for each fit. `options` say how to read a file."""
        source = new_rows(self._family.models[0].design, new, file_options(options))
        return placed_like(new, joined(self._family.predictions(source)))

    def tidy(self, level: float = 0.95) -> Any:
        """A table with a row for each fit and coefficient."""
        require("level", level, FRACTION)
        return frame(self._family.tidy(level), self._pandas)

    def glance(self) -> Any:
        """A table with a row for each fit."""
        return frame(self._family.glance(), self._pandas)

    def score(self, new: Any, Y: Any = None, **options: Any) -> Any:
        """A row `nobs rmse mae r2` for each fit, on a table that has the responses, or X and Y."""
        from hatline.answers.scoring import scores

        models = self._family.models
        source = new_rows(models[0].design, new, file_options(options))
        return frame(self._family.stacked(scores(models, source, Y)), self._pandas)

    def cv(self, folds: int | str | None = None) -> Any:
        """The same for rows left out, as for one fit."""
        tables = [fit.cv(folds) for fit in self.values()]
        rows = [{name: np.asarray(table[name]) for name in table.columns} for table in tables]
        return frame(self._family.stacked(rows), self._pandas)

    def plot(self, what: str | None = None, by: str | None = None) -> Figure:
        """As for one fit. For quantiles, "coefficients" shows each slope across them."""
        require_extra("plot", "A plot")
        from hatline.present.plots.family import family_plot

        return family_plot(self._family, what, by)

    def report(self, path: Path) -> None:
        """Write one .html or .xlsx file, with the report on each fit."""
        require_extra("plot", "A report")
        from hatline.present.report import write_report

        write_report(dict(zip(self._family.names, self._family.models, strict=True)), path)

    def explain(self, *_: Any, **__: Any) -> NoReturn:
        """Refused, like `explore`: both show one fit."""
        first = quoted(next(iter(self)))
        raise HatlineError(f"This shows one fit at a time. Choose one first, as in fits[{first}].")

    explore = explain

    def save(self, path: Path) -> None:
        """Write them all as one JSON file, which `hatline.load` reads."""
        from hatline.storage.files import save

        save(self._family.models, self._pandas, True, path)

    def __repr__(self) -> str:
        from hatline.present.family import overview_of

        return encodable(overview_of(self._family).text())

    def _repr_html_(self) -> str:
        from hatline.present.family import overview_of
        from hatline.present.markup import not_typeset

        return not_typeset(overview_of(self._family).html())

    def __reduce__(self) -> tuple[Any, ...]:
        from hatline.storage.files import packed

        return unpickled, (packed(self._family.models, self._pandas, True),)

    def __deepcopy__(self, _: Any) -> Fits:
        return self


class TwoStageFit(Fit):
    """A fitted model with instruments. Print it for a summary."""

    @property
    def first_stage(self) -> Fits:
        """The fits of each endogenous column on the instruments and the other predictors."""
        return Fits(self._model.first_stages, self._pandas)


def _fit_of(model: Model, pandas: bool) -> Fit:
    return (TwoStageFit if model.first_stages else Fit)(model, pandas)


def result_of(models: Sequence[Model], pandas: bool, is_many: bool = False) -> Fit | Fits:
    return Fits(models, pandas) if is_many or len(models) > 1 else _fit_of(models[0], pandas)


def unpickled(document: Any) -> Fit | Fits:
    """Pickles name this function, so it keeps its name and its place."""
    from hatline.storage.files import unpacked

    return result_of(*unpacked(document))
