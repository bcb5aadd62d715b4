"""Predictions and their intervals, block by block, for new rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hatline.design.batch import Batch
from hatline.design.design import Design
from hatline.design.option_columns import selection_for
from hatline.design.ranges import Ranges
from hatline.design.screening import Missing
from hatline.design.selection import Selection
from hatline.errors import BadRow, HatlineError, counted, listed, quoted, setting, warn
from hatline.inference.covariance import Covariance
from hatline.inference.distributions import t_multipliers
from hatline.linalg.double import Floats, Mask
from hatline.options import FRACTION, Options, require
from hatline.results.extrapolation import extrapolation_warning, first_ranges, suspects
from hatline.results.model import Model
from hatline.solvers.basis import Basis
from hatline.solvers.plane import Plane
from hatline.sources.source import Block, Source

if TYPE_CHECKING:
    from hatline.passes.absorbed.effects import Effects


@dataclass(frozen=True)
class Interval:
    """fit ± t × √(the variance of the fit + noise² / weight)."""

    covariance: Covariance
    level: float
    noise: float
    weights: Any  # a number, an array, or the key of a column or expression
    selection: Selection  # which reads that key


def interval_of(model: Model, source: Source, kind: str, level: float, weights: Any) -> Interval:
    """A "reading" is a prediction interval from any fit, with its sigma taken as it is."""
    require("level", level, FRACTION)
    covariance = model.required_covariance("An interval")
    if model.design.absorbed:
        raise HatlineError(
            "An interval needs the uncertainty of the effects, which absorbing them leaves out. "
            "Make the factors predictors, as in y ~ x + C(firm), or use predict()."
        )
    if kind == "prediction":
        model.at_minimum("A prediction interval")
    if kind != "confidence":
        weights = _new_weights(model.design, source, weights)
    elif weights is not None:
        raise HatlineError("A confidence interval does not depend on weights. Leave them out.")
    selection = _selection(source, weights if isinstance(weights, str) else None)
    noise = 0.0 if kind == "confidence" else model.sigma
    return Interval(covariance, level, noise, 1.0 if weights is None else weights, selection)


def predictions(
    model: Model,
    source: Source,
    interval: Interval | None = None,
    plane: Plane | None = None,
    is_quiet: bool = False,
) -> Iterator[Floats]:
    """With NaN, and one warning, for rows that cannot be predicted."""
    fit, unknown = model.base_fit, np.isnan(model.coef).nonzero()[0]
    if fit and len(unknown) and fit.basis.kept[unknown].any():
        raise HatlineError(
            "Rounding has hidden a coefficient, so the fit cannot predict. See its notes."
        )
    request, design = model.design.request(new=True), model.design
    inputs = tuple(request)
    if interval and isinstance(interval.weights, str):
        request = dict(interval.selection.uses(interval.weights, "number"), **request)
    aliased = [quoted(name) for name in design.names_of(unknown[:20])] if len(unknown) else []
    basis = model.basis if interval else fit.basis if fit else None
    outside = model.undetermined if aliased else None
    plane = plane or model.estimate.plane
    near = first_ranges(model.passes)
    predictor = _Predictor(
        design, basis, plane, aliased, outside, inputs, interval, near, model.absorbed
    )
    rows, lost, reasons, reached = 0, 0, [], None
    for result, count, faults, ranges in source.run(predictor, request):
        rows, lost = rows + len(result), lost + count
        reached = reached + ranges if reached and ranges else reached or ranges
        reasons += faults
        yield result
    if interval and np.ndim(interval.weights) and len(interval.weights) != rows:
        raise _unequal_weights(interval.weights)
    if is_quiet:
        return
    if lost:
        distinct = list(dict.fromkeys(reasons))
        warn(f"Could not predict {counted(lost, 'row')}, and gave NaN: {listed(distinct)}.")
    if reached and (doubt := extrapolation_warning(reached, model.passes)):
        warn(doubt)


def joined(blocks: Iterable[Floats]) -> Floats:
    parts = list(blocks)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@dataclass(slots=True)
class _Predictor:
    design: Design
    basis: Basis | None
    plane: Plane
    aliased: list[str]
    undetermined: Callable[[Batch], Mask] | None
    inputs: tuple[str, ...]
    interval: Interval | None
    ranges: Ranges
    effects: Effects | None

    @np.errstate(all="ignore")
    def __call__(
        self, block: Block, missing: Missing = "trust"
    ) -> tuple[Floats, int, list[str], Ranges | None]:
        """The block's values, how many are NaN and why, and the ranges of any far outside."""
        design, exact = self.design, self.plane.exact or bool(self.basis and self.basis.exact)
        own = block
        if len(block.columns) > len(self.inputs):
            own = replace(block, columns={key: block.columns[key] for key in self.inputs})
        missing = missing if design.is_plain and not (self.aliased or self.effects) else "drop"
        batch = design.batch(design.usable(own, missing, new=True), exact, new=True)
        batch = self.effects.for_new_rows(batch) if self.effects else batch
        result = self.plane.fitted(batch)
        # The least and the greatest are NaN if any is.
        extremes = [result.argmin(axis=0), result.argmax(axis=0)] if len(result) else []
        if missing == "trust" and not np.isfinite(result[extremes]).all():
            return self(block, "drop")
        faults = [f"{quoted(name)} is missing" for name in batch.usable.gaps] + [*batch.faults]
        lost = block.size - batch.usable.size
        if self.undetermined and (outside := self.undetermined(batch)).any():
            result[outside], lost = np.nan, lost + int(outside.sum())
            faults.append(
                f"the value depends on {listed(self.aliased)}, which could not be estimated"
            )
        reached = suspects(self.ranges, batch.usable, extremes)
        if self.interval:
            weights = _weights_in(block, self.interval)[batch.usable.positions]
            if unknown := int((np.isnan(weights) & ~np.isnan(result)).sum()):
                lost, faults = lost + unknown, [*faults, "its interval needs a weight"]
            margin = self._margin(self.interval, batch, weights)
            result = np.array([result, result - margin, result + margin]).T
        return batch.usable.spread(result), lost, faults, reached

    def _margin(self, interval: Interval, batch: Batch, weights: Floats) -> Floats:
        assert self.basis
        view, covariance = self.basis.view(batch.rows), interval.covariance
        errors, df = covariance.errors_of_fit(view), covariance.df
        if covariance.term_df is not None:
            df = covariance.df_of(view.rows.times(view.shift, view.whitener))
        margin: Floats = t_multipliers(interval.level, df) * np.hypot(
            errors, interval.noise / np.sqrt(weights)
        )
        return margin


def _selection(source: Source, weights: str | None) -> Selection:
    return selection_for(source, Options(weights=weights))


def _new_weights(design: Design, source: Source, given: Any) -> Any:
    if given is None and design.weights:
        names = [name for name, _ in design.selection.uses(design.weights, "number")]
        try:
            for name in names:
                source.resolve(name)
        except HatlineError:
            raise HatlineError(
                "The fit is weighted, so how widely a new row may scatter depends on its weight. "
                f"Give the column {listed([quoted(name) for name in dict.fromkeys(names)])}, or "
                f"{setting('weights')}; or ask for a confidence interval."
            ) from None
        return design.weights
    if given is None or isinstance(given, str):
        return given
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        weights = np.empty((0, 0))
    if weights.ndim > 1:
        raise HatlineError("weights must be a number, a number for each row, or a column's name.")
    return weights


def _weights_in(block: Block, interval: Interval) -> Floats:
    if isinstance(given := interval.weights, str):
        weights = interval.selection.numbers(given, block.columns, block)
    elif np.ndim(given):
        if len(weights := given[block.start : block.start + block.size]) < block.size:
            raise _unequal_weights(given)
    else:
        weights = np.full(block.size, given)
    if (wrong := (weights < 0) | (weights == math.inf)).any():
        problem = f"the weight is {weights[wrong][0]:g}. Give a finite weight that is not negative."
        raise BadRow(block.start + int(np.argmax(wrong)), problem)
    return weights


def _unequal_weights(weights: Floats) -> HatlineError:
    return HatlineError(f"weights has {counted(len(weights), 'value')}. Give one for each new row.")
