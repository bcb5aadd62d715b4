"""A start for the S-estimate: the best of many planes, each through a few rows of a sample.

Some of the planes pass through no outlier, and a few reweighted steps bring those near the minimum
(Salibian-Barrera and Yohai's fast S). All the planes are handled at once, a row of an array each.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import ONES, RESPONSE
from hatline.linalg.double import ROUNDING, Floats, lengths, rounded
from hatline.passes.hashing import hashed
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.mm.bisquare import RESISTANT, TINY, closeness, loss_and_slope, rescaled
from hatline.solvers.plane import Plane

FEWEST_PLANES, MOST_PLANES = 20, 500
WORK = 2e9  # planes × rows × columns², which sets their number between those bounds
ROUNDS = ((None, 1), (50, 3), (8, 25))  # how many of the best go on, for how many steps
DEPENDENT = 1e-13  # the share of a direction that is only rounding, among rows of length 1
UNREACHABLE = 1e-7  # a row that a turn moves this much less than another is one that it cannot move


@dataclass(slots=True)
class Start:
    plane: Plane
    scale: float
    least_scale: float  # one that is smaller is the rounding of a typical row
    terms: float  # the size of those that make a typical residual


@dataclass(slots=True)
class _Problem:
    """Each row is multiplied by the root of its weight."""

    Q: Floats
    y: Floats
    counts: Floats  # how many of the table's rows each stands for
    mean_loss: float  # the S-estimate's scale is the one that gives this

    def residuals(self, planes: Floats) -> Floats:
        return self.y - planes @ self.Q.T

    def first_scales(self, residuals: Floats) -> Floats:
        middle = min((len(self.y) + self.Q.shape[1]) // 2, len(self.y) - 1)
        scales: Floats = np.partition(np.abs(residuals), middle, axis=1)[:, middle]
        return scales + TINY

    def rescaled(self, residuals: Floats, scales: Floats) -> Floats:
        loss, slope = loss_and_slope(closeness(residuals, RESISTANT * scales[:, None]))
        shares = self.counts / self.counts.sum()
        result: Floats = rescaled(scales, loss @ shares - self.mean_loss, slope @ shares)
        return result.clip(min=TINY)

    def reweighted(self, residuals: Floats, scales: Floats) -> Floats:
        """For each plane, the step of weighted least squares."""
        Q, rank = self.Q, self.Q.shape[1]
        weights = closeness(residuals, RESISTANT * scales[:, None]) ** 2 * self.counts
        if rank < len(weights) / 2:
            grams = (weights @ (Q[:, :, None] * Q[:, None]).reshape(len(Q), rank * rank)).reshape(
                len(weights), rank, rank
            )
        else:
            grams = np.array([(Q.T * each) @ Q for each in weights])
        diagonal = np.einsum("sii->si", grams)
        diagonal += DEPENDENT * diagonal + TINY
        steps: Floats = np.linalg.solve(grams, ((weights * residuals) @ Q)[..., None])[..., 0]
        return steps


def start_of(passes: Passes, basis: Basis, mean_loss: float, seed: int) -> Start:
    """`basis` is that of least squares. It serves only to find the rows of rare levels."""
    Z, roots, counts = _sample(passes, basis, seed)
    shift = np.sort(Z, axis=0)[len(Z) // 2] * passes.design.intercept
    shift[ONES], inputs = 0.0, passes.design.coefficients
    Z = (Z - shift) * roots[:, None]
    whitener = _resistant_whitener(Z[:, inputs])
    problem = _Problem(Z[:, inputs] @ whitener, Z[:, RESPONSE], counts, mean_loss)
    number = int(np.clip(WORK / len(Z) / len(shift) ** 2, FEWEST_PLANES, MOST_PLANES))
    planes = _through_random_rows(problem, number, np.random.default_rng(seed))
    planes, scales = _best(problem, np.vstack([planes, _central_plane(problem)]))
    direction = np.zeros(len(shift))
    direction[inputs], direction[RESPONSE] = -whitener @ planes[0], 1.0
    terms = np.abs(Z) @ np.abs(direction)
    typical = float(np.median(terms) or terms[terms > 0].min(initial=1.0))
    least = 16 * ROUNDING * typical
    return Start(Plane(shift, direction), max(float(scales[0]), least), least, typical)


def _sample(passes: Passes, basis: Basis, seed: int) -> tuple[Floats, Floats, Floats]:
    """Rows in an order of their own, the roots of their weights, and how many each stands for."""
    share = (1000 + 20 * basis.rank) / passes.tally.used
    share = share if share < 1 / 2 else 1.0
    parts = passes.renumbered().map(partial(_drawn, basis, share, seed), basis.exact)
    Z, roots, counts = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort([roots, *Z.T])
    return Z[order], roots[order], counts[order]


def _drawn(basis: Basis, share: float, seed: int, batch: Batch) -> tuple[Floats, ...]:
    """Leverage adds to a row's chance, so that every level has about ten rows or all of its own."""
    rows, chances = batch.rows, np.ones(batch.rows.size)
    if share < 1:
        leverages = rows.weighted(basis.view(rows).quadratic(basis.length_form))
        chances = np.clip(10 * leverages, share, 1.0)
        noise = hashed(batch.usable.row_numbers(np.arange(rows.size)), seed)
        places = np.flatnonzero(np.abs(noise) < chances)
        rows, chances = rows.take(places), chances[places]
    roots = np.sqrt(rows.all_weights())
    return rounded(rows.matrix(np.zeros(rows.width))), roots, 1 / chances


def _resistant_whitener(X: Floats) -> Floats:
    """It makes the columns orthogonal once each row has length 1, so far rows have no more say."""
    sizes = np.abs(X)
    units = np.array([np.median(size[size > 0]) if size.any() else 1.0 for size in sizes.T])
    directions = X / units
    directions /= lengths(directions)[:, None] + TINY
    _, spreads, axes = np.linalg.svd(directions, full_matrices=False)
    kept = spreads > DEPENDENT * spreads.max(initial=0.0)
    whitener: Floats = axes[kept].T / spreads[kept] / units[:, None]
    return whitener


def _through_random_rows(problem: _Problem, number: int, random: np.random.Generator) -> Floats:
    """Each plane turns about the rows that it has, to the next in its order that it can reach."""
    Q, (size, rank) = problem.Q, problem.Q.shape
    directions, every = Q / (lengths(Q)[:, None] + TINY), np.arange(number)
    priorities = problem.counts / random.standard_exponential((number, size))
    planes, held = np.zeros((number, rank)), np.zeros((number, rank, rank))

    def free(vectors: Floats, count: int) -> Floats:
        """Unit vectors, orthogonal to the rows that each plane passes through."""
        for _ in range(2):
            vectors = vectors - ((held[:, :count] @ vectors[..., None]).mT @ held[:, :count])[:, 0]
        vectors /= lengths(vectors)[:, None]
        return vectors

    for count in range(rank):
        turns = free(random.standard_normal((number, rank)), count)
        rates = np.abs(turns @ directions.T)
        rows = np.argmax(
            priorities * (rates > UNREACHABLE * rates.max(axis=1, keepdims=True)), axis=1
        )
        gaps = problem.y[rows] - np.vecdot(planes, Q[rows])
        planes += turns * (gaps / np.vecdot(turns, Q[rows]))[:, None]
        held[:, count], priorities[every, rows] = free(directions[rows], count), 0.0
    return planes[np.isfinite(planes).all(axis=1)]


def _central_plane(problem: _Problem) -> Floats:
    """From the more central half of the rows. With many columns, few random planes are clean."""
    sizes, responses = lengths(problem.Q), np.abs(problem.y)
    distances = np.maximum(*(np.argsort(np.argsort(each)) for each in (sizes, responses)))
    central = distances <= np.median(distances)
    plane: Floats = np.linalg.lstsq(problem.Q[central], problem.y[central])[0]
    return plane


def _best(problem: _Problem, planes: Floats) -> tuple[Floats, Floats]:
    """The planes and their scales, from the least scale up."""
    residuals = problem.residuals(planes)
    scales = problem.first_scales(residuals)
    for number, steps in ROUNDS:
        planes, scales, residuals = planes[:number], scales[:number], residuals[:number]
        for _ in range(steps):
            scales = problem.rescaled(residuals, scales)
            planes = planes + problem.reweighted(residuals, scales)
            residuals = problem.residuals(planes)
        scales = problem.rescaled(residuals, problem.rescaled(residuals, scales))
        order = np.argsort(scales)
        planes, scales, residuals = planes[order], scales[order], residuals[order]
    return planes, scales
