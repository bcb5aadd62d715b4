"""The moments of moving windows of rows, in which a row that has left is never subtracted.

The rows are cut into runs of the window's length. A window is then the end of one run and the
start of the next, and both are running sums outward from where they meet. So a window's sums
hold its own rows only, and an outlier leaves no trace once it has passed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.linalg.batches import diagonal
from hatline.linalg.double import Double, Floats, Integers, Numbers, rounded, widened, zeros
from hatline.linalg.grouping import running_error, symmetric
from hatline.linalg.moments import Moments
from hatline.linalg.typical import has_few_values, usual_step

FORWARD, BACKWARD = 0, 1
RESPONSE = -1  # the last column of Z
PIECE = 512  # the longest running sum; a longer run adds up its pieces


@dataclass(slots=True)
class Runs:
    """Some runs of about one length."""

    Z: Numbers  # all the rows, as a row for each column; zeros where a row is not usable
    weights: Floats  # 0 where it is not
    window: int
    starts: Integers
    lengths: Integers
    follows: Any  # for each run, whether its group has one before it
    is_compiled: bool = False  # whether the job repays loading a kernel

    def only(self, chosen: Any) -> "Runs":
        own = self.starts[chosen], self.lengths[chosen], self.follows[chosen]
        return Runs(self.Z, self.weights, self.window, *own, self.is_compiled)

    def moments(self, exact: bool) -> Iterator[tuple[Integers, Moments]]:
        """A piece at a time: the rows at which windows end, and the windows' moments."""
        width, longest = len(self.Z), int(self.lengths.max())
        shift, grain = self._centres(exact)
        reach = self.window if self.follows.any() else 0
        pieces = [
            np.arange(at, min(at + PIECE, max(longest, reach)))
            for at in range(0, max(longest, reach), PIECE)
        ]

        def sums(steps: Integers, carried: Any) -> Any:
            """Running sums: forward through each run, and backward through the one before it."""
            # The window that ends at step i begins at step i + 1 of the run before.
            back, starts = steps[::-1] + 1, self.starts[:, None]
            rows = np.stack([starts + steps, starts + back - self.window], axis=-1)
            is_ahead = steps < self.lengths[:, None]
            is_inside = np.stack([is_ahead, self.follows[:, None] & (back < self.window)], axis=-1)
            products = self._products(rows * is_inside, is_inside, shift, exact)
            totals = _running_sums(products, self.is_compiled)
            return totals + carried[:, :, None] if len(pieces) > 1 else totals

        carried: Any = zeros((width * (width + 1) // 2 + 1, len(self.starts), 2), exact)
        later = [carried[..., BACKWARD].copy()]  # for each piece from the last, those after it
        for steps in pieces[:0:-1]:
            carried[..., BACKWARD] = later[-1]
            later.append(sums(steps, carried)[:, :, -1, BACKWARD].copy() if reach else later[0])
        for steps in pieces[: -(-longest // PIECE)]:
            carried[..., BACKWARD] = later.pop()
            totals = sums(steps, carried)
            carried[..., FORWARD] = totals[:, :, -1, FORWARD]
            cells = totals[..., FORWARD] + totals[:, :, ::-1, BACKWARD]
            run, step = np.nonzero(steps < self.lengths[:, None])
            cells = _flat(cells, run * len(steps) + step)
            gram = symmetric(cells[:-1], width)
            error = running_error(np.full(len(run), len(steps) + 2 * len(pieces)))
            own = None if grain is None else grain.take(run, 1)
            moments = Moments(
                rounded(cells)[-1],
                shift.take(run, 1),
                gram,
                diagonal(rounded(gram)),
                None,
                error,
                own,
            )
            yield self.starts[run] + steps[step], moments

    def _products(self, rows: Integers, is_inside: Any, shift: Floats, exact: bool) -> Any:
        """The lower triangle of each row's w z zᵀ, and last whether the row counts."""
        weights, width = self.weights[rows] * is_inside, len(self.Z)
        z: Any = (
            widened(self.Z[:, rows]) if exact else rounded(self.Z).take(rows, axis=1)
        ) - shift[..., None, None]
        weighted = z * weights
        out = np.empty((width * (width + 1) // 2 + 1, *rows.shape))
        products: Any = Double(out) if exact else out
        for j in range(width):
            cells = slice(j * (j + 1) // 2, (j + 1) * (j + 2) // 2)
            if exact:
                products[cells] = weighted[j] * z[: j + 1]
            else:
                np.multiply(weighted[j], z[: j + 1], out=out[cells])
        out[-1] = weights > 0
        return products

    def _centres(self, exact: bool) -> tuple[Floats, Floats | None]:
        """The median of a few rows where each run begins, since all its windows pass there.

        With exact moments, also the grain of each column there.
        """
        near = 4 if self.window > 8 else 1
        sample, weights = self._sorted_rows(np.arange(-near, near + 1))
        middle = np.maximum(np.isfinite(weights).sum(axis=0) - 1, 0) // 2
        shift = np.nan_to_num(np.take_along_axis(sample, middle[None, None], axis=0)[0])
        shift[0] = 0.0
        if not exact:
            return shift, None
        grain = usual_step(sample) * np.sqrt(weights.min(axis=0))
        if (is_unsure := has_few_values(sample)[RESPONSE]).any():
            every = np.arange(-self.window * self.follows.any(), self.lengths.max())
            sample, weights = self._sorted_rows(every)
            grain = np.where(is_unsure, usual_step(sample) * np.sqrt(weights.min(axis=0)), grain)
        return shift, grain

    def _sorted_rows(self, steps: Integers) -> tuple[Floats, Floats]:
        """The rows at these steps from each run's start, as steps × columns × runs, and weights.

        Each column is sorted. A row that is not usable is NaN, with an infinite weight.
        """
        is_inside = (steps < self.lengths[:, None]) & ((steps >= 0) | self.follows[:, None])
        rows = np.where(is_inside, self.starts[:, None] + steps, 0).T
        is_usable = is_inside.T & (self.weights[rows] > 0)
        sample = np.sort(np.where(is_usable, rounded(self.Z)[:, rows], np.nan), axis=1)
        return sample.swapaxes(0, 1), np.where(is_usable, self.weights[rows], np.inf)


def _running_sums(values: Numbers, is_compiled: bool) -> Numbers:
    """Along the axis before the last, which has two entries. It may overwrite them."""
    if not isinstance(values, Double):
        if not is_compiled:
            # As complex numbers, the two sums advance together in the time of one.
            return np.cumsum(values.view(complex), axis=-2).view(float)
        from hatline.linalg.kernels.running import accumulate_pairs

        lines = values.reshape(-1, *values.shape[-2:])
        accumulate_pairs(lines)
        return lines.reshape(values.shape)
    high = rounded(_running_sums(values.high.copy(), is_compiled))
    steps = widened(high[..., :-1, :]) + values.high[..., 1:, :]  # exact, so it shows what was lost
    values.low[..., 1:, :] += steps.low
    return widened(high) + _running_sums(values.low, is_compiled)


def _flat(cells: Any, places: Integers) -> Any:
    """These windows of all the runs, along one axis."""
    if isinstance(cells, Double):
        return Double(_flat(cells.high, places), _flat(cells.low, places))
    cells = cells.reshape(len(cells), -1)
    return cells if len(places) == cells.shape[1] else cells.take(places, axis=1)
