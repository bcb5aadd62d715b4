"""A fit as the plain data that the page draws. web/scene.js describes their shape."""

from dataclasses import asdict
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from hatline.design.coefficients import coefficient_vector
from hatline.design.columns import RESPONSE
from hatline.errors import HatlineError, quoted, setting
from hatline.linalg.double import Floats
from hatline.results import partial
from hatline.results.model import Model
from hatline.results.sample import sample_of
from hatline.sources.source import Block

Dataset: TypeAlias = dict[str, Any]

MOST_POINTS, FEWEST_POINTS, MOST_NUMBERS = 1000, 50, 30_000
MOST_ABSOLUTE_TERMS = 12  # each takes a few passes over the rows
LARGEST_POWER = 60  # of ten; the page squares products and ratios of two columns
CURVE_POINTS = 400
LEAST_DEFINED = 0.9  # the share of those at which a curve must have a value


def dataset_of(model: Model) -> Dataset:
    _check_drawable(model)
    return _Drawing(model).dataset()


def _check_drawable(model: Model) -> None:
    design, options = model.design, model.options
    if design.endogenous:
        raise HatlineError(
            "The explorer looks for the line with the least error, and a fit with instruments is "
            "not that line. Fit again without the instruments to see least squares."
        )
    if design.absorbed:
        raise HatlineError(
            "The explorer's line has an intercept, and absorbed effects take its place. Write "
            'them as factors, as in "y ~ x + C(firm)", which gives the same slopes.'
        )
    if options.method != "squared" and not (options.loss == "absolute" and not options.quantile):
        raise HatlineError(
            f"The explorer shows squared and absolute error, but this fit is by {model.method}. "
            f"Fit it again by least squares, or with {setting('loss', 'absolute')}."
        )
    if not (design.intercept and model.df_model):
        raise HatlineError(
            "The explorer's line has an intercept and a slope. Fit a model with an intercept and "
            "at least one predictor that varies."
        )


class _Drawing:
    def __init__(self, model: Model) -> None:
        self.model, self.design, self.fit = model, model.design, model.least_squares
        self.passes = model.rows()
        self.columns = np.flatnonzero(model.basis.kept)[1:]
        self.is_absolute = model.options.loss == "absolute"
        # A descent may have stopped short, but what the page calls best is the minimum.
        self.plane = model.estimate.plane if self.is_absolute else self.fit.plane
        self.best = model.coef[model.basis.kept] if self.is_absolute else self.fit.coefficients
        self.effects = model.effects if self.is_absolute else self.fit.effects
        self.inputs = list(self.design.request(new=True))
        size = max(min(MOST_POINTS, MOST_NUMBERS // len(self.columns)), FEWEST_POINTS)
        keys = self.inputs if len(self.inputs) == 1 else []
        self.sample = sample_of(self.passes, model.basis, self.plane, keys, size)
        self.is_whole = len(self.sample.Z) == model.nobs
        self.names = [*(self.design.names[j] for j in self.columns), self.design.response]
        self.values = self.sample.Z[:, [*self.columns, RESPONSE]]
        _check_sizes(self.values, self.names)
        if not np.isfinite([*self.best, self.fit.squares]).all():
            raise HatlineError("Rounding has hidden the fit, so it cannot be drawn. See its notes.")

    def dataset(self) -> Dataset:
        model, design, sample, count = self.model, self.design, self.sample, len(self.columns)
        coefficients = model.basis.everywhere(self.best)
        notes = [note for note in model.remarks if note not in model.estimate.notes]
        rate = None if model.options.batch_size else model.options.learning_rate
        if model.options.learning_rate and not (rate and count == 1):
            notes.append(
                "Descent on this page moves one line, by all the rows at each step, so it does "
                "not start from the fit's learning rate."
            )
        return {
            "subject": design.description,
            "noun": "example",
            "response": design.response + " less its offset" * bool(design.offset_labels),
            "count": model.nobs,
            "spent": int(model.freedom.parameters),
            "notes": notes,
            "loss": "absolute" if self.is_absolute else "squared",
            "rate": rate if count == 1 else None,
            "coefficients": [
                [name, None if np.isnan(value) else value]
                for name, value in zip(design.names, coefficients, strict=True)
            ],
            "terms": [self._term(k) for k in range(1, count + 1)],
            "residuals": sample.residuals if count > 1 else [],
            "weights": sample.weights if design.weights else [],
            "stands": [] if self.is_whole else sample.rows_stood_for(model.nobs),
            "space": self._space() if count == 2 else None,
            "along": self._along(),
        }

    @cached_property
    def _start(self) -> Floats | None:
        """Where the fit's own descent began."""
        options, kept = self.model.options, self.model.basis.kept
        if options.start is None:
            return np.zeros(kept.sum()) if options.solver == "descent" else None
        return coefficient_vector(options.start, self.design, "start", may_be_nan=~kept)[kept]

    def _term(self, k: int) -> dict[str, Any]:
        """The k-th kept column: as it is if it is the only one, or else what the others leave."""
        fit, start, is_alone = self.fit, self._start, len(self.columns) == 1
        sums = partial.sums_of(fit) if is_alone else partial.own_sums(fit, k, self.effects)
        absolute = None  # with all the rows, the page finds it
        if self.is_absolute:
            line = {"w": self.best[k], "b": self.best[0] if is_alone else 0}
            absolute = {"line": line, "floor": self.model.objective}
        elif not self.is_whole and len(self.columns) <= MOST_ABSOLUTE_TERMS:
            slope, rise, floor = partial.least_absolute(self.passes, fit, k)
            line = {"w": slope, "b": sums.mean + rise - slope * sums.centre[0]}
            absolute = {"line": line, "floor": floor}
        return {
            "name": self.names[k - 1],
            "isDate": is_alone and self.names[0] in self.design.dates,
            "x": self.values[:, 0] if is_alone else self.sample.own[:, k - 1],
            "y": self.values[:, RESPONSE] if is_alone else None,
            "coefficient": self.best[k],
            "sums": asdict(sums),
            "absolute": absolute,
            "start": None if start is None else {"w": start[k], "b": start[0] if is_alone else 0},
        }

    def _space(self) -> dict[str, Any]:
        absolute = {"coefficients": self.best, "floor": self.model.objective}
        return {
            "names": self.names,
            "dates": [name in self.design.dates for name in self.names[:RESPONSE]],
            "points": self.values,
            "sums": asdict(partial.sums_of(self.fit)),
            "absolute": absolute if self.is_absolute else None,
            "start": self._start,
        }

    def _along(self) -> dict[str, Any] | None:
        """The fitted curve, if the terms are functions of one column of numbers."""
        if len(self.inputs) != 1 or not np.isfinite(x := self.sample.inputs[:, 0]).all():
            return None
        if len(self.columns) == 1 and np.array_equal(x, self.values[:, 0]):
            return None  # it is the line itself
        (name,), design = self.inputs, self.design
        grid = np.union1d(x, np.linspace(x.min(), x.max(), CURVE_POINTS))
        block = Block({name: grid}, 0, len(grid), False, frozenset(design.dates))
        batch = design.batch(design.usable(block, "drop", new=True), self.plane.exact, new=True)
        fitted = batch.usable.spread(self.plane.fitted(batch) - batch.offset)
        # A factor, such as C(x), has no value between its levels.
        if np.isfinite(fitted).mean() < LEAST_DEFINED:
            return None
        path = np.column_stack([grid, fitted])[np.isfinite(fitted)]
        y = self.values[:, RESPONSE]
        return {"name": name, "isDate": name in design.dates, "x": x, "y": y, "path": path}


def _check_sizes(values: Floats, names: list[str]) -> None:
    for name, size in zip(names, np.abs(values).max(axis=0), strict=True):
        if size and abs(np.log10(size)) > LARGEST_POWER:
            raise HatlineError(
                f"{quoted(name)} has values of about {size:.0e}, which is too far from 1 for the "
                "page to square. Rescale the column."
            )
