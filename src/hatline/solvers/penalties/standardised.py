"""The rows of a wide problem, centred and scaled as they are read, and their products."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import iadd
from typing import Any

import numpy as np

from hatline.design.columns import ONES, Columns
from hatline.linalg.double import Floats, Integers, exponent_above
from hatline.linalg.moments import SAFE_SQUARES
from hatline.linalg.panels import Panels
from hatline.linalg.scipy_rows import stacked
from hatline.linalg.typical import usual_step
from hatline.passes.merging import added_by_place
from hatline.passes.wide import WidePasses
from hatline.solvers.penalties.scaling import SWAMPED, Scaling

# Centring after a product loses the digits of mean² / variance. Past this, it is done before.
OFF_CENTRE = 100.0


@dataclass(slots=True)
class Standardised:
    """Column j is (zⱼ - means[j]) × scales[j], of unit variance or else zero."""

    rows: WidePasses
    columns: Columns
    means: Floats
    scales: Floats
    weight: float  # the total
    count: int  # of the rows that have any
    mean_weight: float  # of those, as the caller gave them
    parent: Standardised | None = None  # what these columns were selected from

    def select(self, predictors: Integers) -> Standardised:
        columns = self.columns
        responses = np.arange(columns.input_count, columns.width)
        places = np.concatenate([[ONES], columns.predictors.start + predictors, responses])
        narrow = Columns(len(places), columns.intercept, columns.response_count)
        rows, means, scales = self.rows.select(places), self.means[places], self.scales[places]
        return replace(self, rows=rows, columns=narrow, means=means, scales=scales, parent=self)

    def is_swamped(self, column: int) -> bool:
        """Whether its spread comes from a few huge rows."""
        step = self.rows.select(np.array([column])).reduce(_usual_step, min)
        return bool(step * self.scales[column] * SWAMPED < 1)

    def correlations(self) -> Floats:
        """A, formed."""
        own = self.columns.predictors
        scales, means = self.scales[own], self.means[own]
        matrix = self.rows.sum(Panels.gram)[own, own] * (scales / self.weight)
        matrix -= means[:, None] * (means * scales)
        matrix *= scales[:, None]
        return matrix

    @property
    def has_compressed_columns(self) -> bool:
        """Whether coordinate descent can run on them: they are sparse and in memory."""
        blocks = self.rows.blocks
        return blocks is not None and blocks[0].sparse is not None and self.rows.compiled

    def compressed_columns(self) -> tuple[Any, int]:
        """What `descend_columns` takes, and the number of rows."""
        own = self.columns.predictors
        X = stacked([block.compressed(own) for block in self.rows.blocks or ()]).tocsc()
        starts, scales = X.indptr[own.start : own.stop + 1], self.scales[own]
        columns = starts, X.indices, X.data, scales / self.weight**0.5, self.means[own] * scales
        return columns, X.shape[0]

    def directions(self, u: Floats, responses: Integers | None) -> Floats:
        """For each row of u, the combination of the columns that gives y - X u, or else -X u."""
        directions = np.zeros((len(u), self.columns.width))
        np.negative(u, out=directions[:, self.columns.predictors])
        if responses is not None:
            directions[np.arange(len(u)), self.columns.input_count + responses] = 1.0
        directions *= self.scales
        directions[:, ONES] = -(directions @ self.means)
        return directions

    # For few rows. These have a place for every row, and are weighted by the root of its share.

    def matrix(self, predictors: Integers, factors: Floats | float = 1.0) -> Floats:
        """Some columns, times the factors, as rows."""
        places = self.columns.predictors.start + predictors
        tile = partial(
            _tile, places, self.means[places], self.scales[places] * factors, self.weight
        )
        return self.rows.reduce(tile, _side_by_side)

    def residuals(self, u: Floats, responses: Integers | None) -> Floats:
        directions = self.directions(u, responses) / self.weight**0.5
        return self.rows.reduce(partial(_weighted_times, directions), _side_by_side)

    def overlaps(self, vectors: Floats) -> Floats:
        """Xᵀ v for each row v. The blocks must be in memory."""
        return self.centred(self._sums(vectors))

    def kernel(self, squares: Floats) -> Callable[[Floats], Floats]:
        """The product with X diag(squares) Xᵀ, which centres the short vectors, not the long."""
        roots = np.concatenate([np.sqrt(b.weights / self.weight) for b in self.rows.blocks or ()])
        factors, own = np.zeros(self.columns.width), self.columns.predictors
        factors[own] = squares * self.scales[own] ** 2 / self.weight**0.5

        def centred(vector: Floats) -> Floats:
            return np.asarray(vector - roots * (roots @ vector) * self.columns.intercept)

        def times(vector: Floats) -> Floats:
            sums = self._sums(centred(vector)[None])
            sums *= factors
            return centred(self.rows.reduce(partial(_weighted_times, sums), _side_by_side)[0])

        return times

    def _sums(self, vectors: Floats) -> Floats:
        blocks = self.rows.blocks or []
        parts = np.split(vectors / self.weight**0.5, np.cumsum([b.size for b in blocks]), axis=1)
        own = {id(b): part * np.sqrt(b.weights) for b, part in zip(blocks, parts, strict=False)}
        return self.rows.reduce(lambda block: block.transposed_times(own[id(block)]), iadd)

    def centred(self, sums: Floats) -> Floats:
        """From Zᵀ v for the columns as they are stored, Xᵀ v for the standardised ones."""
        own = self.columns.predictors
        result: Floats = sums[:, ONES, None] * self.means[own]
        np.subtract(sums[:, own], result, out=result)
        result *= self.scales[own]
        return result

    def pulls(
        self, u: Floats, responses: Integers | None, everywhere: bool = False
    ) -> tuple[Floats, Floats]:
        """For each row of u, b - A u and the mean squared residual.

        With `everywhere`, the first is given for all the columns that these were selected from.
        """
        target = self.parent if everywhere and self.parent else self
        directions = self.directions(u, responses)
        on_block = partial(
            Panels.residual_sums, directions=directions, everywhere=target is not self
        )
        sums, squares = self.rows.reduce(on_block, added_by_place)
        pulls = target.centred(sums)
        pulls *= 1 / self.weight
        return pulls, squares / self.weight


def standardised(
    rows: WidePasses, columns: Columns, standardize: bool
) -> tuple[Standardised, Scaling]:
    """One pass finds the means and variances. Extreme or off-centre columns take a few more."""
    shift, units, measured = np.zeros(columns.width), None, rows
    sums, (count, log_weights) = rows.reduce(_sums, added_by_place)
    weight_unit = 0
    if not _in_range(sums[1]):
        units = exponent_above(rows.reduce(Panels.peaks, lambda a, b: np.maximum(a, b)))
        units[ONES], weight_unit = 0, int(exponent_above(rows.reduce(_heaviest, max)))
        rows = rows.through(partial(_reweighted, -weight_unit))
        measured = rows.through(partial(Panels.measured, shift=shift, units=units))
        sums = measured.sum(Panels.sums)
    exponents = np.zeros(columns.width, np.int32) if units is None else units
    weight, unshifted = float(sums[0, ONES]), measured
    means, squares = sums / weight
    raw_squares = squares
    for _ in range(2):  # a mean is rounded, and may be off centre again
        is_far = means**2 > OFF_CENTRE * (squares - means**2)
        is_far[ONES] = False
        if not is_far.any():
            break
        shift = shift + np.ldexp(means * is_far, exponents)
        measured = rows.through(partial(Panels.measured, shift=shift, units=units))
        means, squares = measured.sum(Panels.sums) / weight
    variances, mean_weight = (
        np.maximum(squares - means**2, 0.0),
        np.ldexp(weight / count, weight_unit),
    )
    evenness = min(np.exp(log_weights / count) / mean_weight, 1.0)
    scaling = Scaling.of(
        columns, standardize, shift, exponents, means, variances, raw_squares, evenness
    )
    rows, means = (measured, means) if columns.intercept else (unshifted, 0.0 * means)
    scales = scaling.usable / scaling.spreads
    return Standardised(rows, columns, means, scales, weight, int(count), mean_weight), scaling


def _sums(block: Panels) -> tuple[Floats, Floats]:
    """With the number of rows that have weight, and the sum of their weights' logarithms."""
    logs = np.log(block.weights[block.weights > 0])
    return block.sums(), np.array([len(logs), logs.sum()])


def _in_range(squares: Floats) -> bool:
    smallest, largest = SAFE_SQUARES
    return bool(((squares == 0) | (smallest < squares) & (squares < largest)).all())


def _tile(places: Integers, means: Floats, scales: Floats, weight: float, block: Panels) -> Floats:
    tile = block.matrix(places)
    tile -= means
    tile *= scales
    tile *= np.sqrt(block.weights / weight)[:, None]
    return tile.T


def _weighted_times(directions: Floats, block: Panels) -> Floats:
    return block.times(directions) * np.sqrt(block.weights)


def _side_by_side(first: Floats, second: Floats) -> Floats:
    return np.hstack([first, second])


def _usual_step(block: Panels) -> float:
    sample = block.times(np.ones((1, 1)))[:, :: block.size // 64 + 1].T
    return float(usual_step(np.sort(sample, axis=0))[0]) if block.size else np.inf


def _heaviest(block: Panels) -> float:
    return float(block.weights.max(initial=0.0))


def _reweighted(exponent: int, block: Panels) -> Panels:
    return replace(block, weights=np.ldexp(block.weights, exponent))
