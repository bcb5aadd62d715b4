"""Gradient descent on the sum of squared errors, over all the rows or over random batches.

With residuals r - D u, the sum is rᵀr - 2 bᵀu + uᵀH u, where H = DᵀD and b = Dᵀr come from the
moments. So a step over all the rows never reads them. The methods differ in the columns D.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice, takewhile
from typing import Any

import numpy as np

from hatline.design.coefficients import coefficient_vector
from hatline.design.columns import ONES
from hatline.design.design import Design
from hatline.errors import HatlineError, counted, setting
from hatline.linalg.double import Double, Floats, Numbers, rounded, scaled, widened, zeros
from hatline.linalg.moments import EXACT_ERROR
from hatline.options import Options
from hatline.passes.passes import Passes
from hatline.solvers.estimate import Estimate, squares_at
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane, plane_through, unshifted

CLOSE = 1e-10  # the relative distance to the minimum at which descent stops
MOST_STEPS = 100_000
PATH_ROWS = 1000
RUNAWAY = 1e3  # a rise in the objective that the noise of batches does not explain
# A start's objective over the least mean square, beyond which float64 is too coarse.
FAR_START = 1e12
# The share above the minimum that still counts as reaching it: on all the rows, and by batches.
ARRIVED, BATCHES_ARRIVED = 1e-6, 0.01
LARGEST_SQUARES = 1e200  # which leaves room for the statistics that are made from them


@dataclass(slots=True)
class Bowl:
    """D = (Z - shift) columns. Half the downhill gradient at u is b - H u."""

    columns: Numbers
    H: Numbers
    b: Numbers


def descent(fit: LeastSquares, passes: Passes, options: Options) -> Estimate:
    design, kept, rate = passes.design, fit.basis.kept, options.learning_rate
    given = np.zeros(len(kept)) if options.start is None else options.start
    first = coefficient_vector(given, design, "start", may_be_nan=~kept) * kept
    start = plane_through(first, design, fit.plane.shift)
    with np.errstate(all="ignore"):
        bowl = _bowl(fit, design, start, standardised=rate is None)
        limit = 1 / _curvatures(bowl).max(initial=0.0) if rate else math.inf
        diverges = bool(rate and rate >= limit and not options.batch_size)
        if diverges and options.steps is None:
            raise HatlineError(_divergence(options, limit))
        if options.batch_size:
            columns = bowl.columns if rate else fit.basis.whitener
            walk = _batches(passes, start, columns, options)
        else:
            columns, walk = bowl.columns, _plain(bowl, rate) if rate else _conjugate(bowl, fit)
        if diverges or (rate and options.batch_size):
            walk = _before_overflow(walk, rounded(bowl.H))
        steps, points, ended = _thinned(walk, _most_steps(options, fit.moments.count))
        last = widened(start.direction) - points[-1] @ widened(columns).T
        moves = np.array([rounded(point) for point in points]) @ rounded(columns).T
        directions = widened(start.direction)[:, None] - moves.T
        directions[:, -1] = last
        objectives = squares_at(fit, directions)
        path = 0.0 - unshifted(directions, start.shift)[design.coefficients]
    path[~kept] = np.nan
    # A walk by batches never ends of itself, so one that did has overflowed.
    if rate and options.batch_size and (ended or objectives[-1] > RUNAWAY * objectives[0]):
        diverges, limit = True, _batch_limit(fit, passes, bowl, options.batch_size)
        if options.steps is None:
            raise HatlineError(_divergence(options, limit))
    table = {"step": np.array(steps), "objective": objectives}
    table |= {n + "_" * (n in table): row for n, row in zip(design.names, path, strict=True)}
    notes, warnings = _verdict(options, steps[-1], ended, objectives, fit.squares)
    if diverges:
        outcome = _outcome(steps[-1], objectives, ended and objectives[-1] > fit.squares)
        notes, warnings = (), (_divergence(options, limit, outcome),)
    figures = {"steps": steps[-1], "arrived": ended and not warnings}
    plane = Plane(start.shift, last)
    return Estimate(plane, path[:, -1], float(objectives[-1]), notes, warnings, figures, table)


def _bowl(fit: LeastSquares, design: Design, start: Plane, standardised: bool) -> Bowl:
    """For the columns as given, or centred and scaled to unit length."""
    moments = fit.moments.about(start.shift)
    # After a long way down, float64 has no digits left for the arrival.
    is_far = (
        not squares_at(fit, start.direction[:, None])[0] < FAR_START * fit.squares / moments.count
    )
    exact = moments.exact or (standardised and is_far)
    used = design.columns_of(fit.basis.kept)
    gram, units, places = moments.gram, moments.units, np.arange(len(used))
    columns: Any = zeros((design.width, len(used)), exact)
    columns[used, places] = 1.0 if standardised else np.ldexp(1.0, units[used])
    if design.intercept:
        offsets = (
            -gram[ONES, used] / gram[ONES, ONES]
            if standardised
            else np.ldexp(start.shift[used], units[ONES])
        )
        columns[ONES, 1:] = offsets[1:]
    H = columns.T @ gram @ columns
    if standardised:
        roots = np.sqrt(rounded(H).diagonal())
        columns, H = columns / roots, H / roots / roots[:, None]
    b = columns.T @ (widened(gram) @ scaled(start.direction, units))
    return Bowl(scaled(columns, -units[:, None]), H, b if exact else rounded(b))


def _plain(bowl: Bowl, rate: float) -> Iterator[Numbers]:
    """The textbook's w ← w - rate × gradient. It ends when gradient / least curvature is small."""
    H, b = rounded(bowl.H), rounded(bowl.b)
    u, flattest = np.zeros(len(b)), max(_curvatures(bowl).min(initial=math.inf), 0.0)
    while True:
        yield u
        downhill = b - H @ u
        if not len(u) or math.hypot(*downhill) <= CLOSE * flattest * math.hypot(*u):
            return
        u = u + 2 * rate * downhill


def _before_overflow(walk: Iterator[Numbers], H: Floats) -> Iterator[Numbers]:
    """The start, and the steps up to one whose squares float64 could not hold."""
    yield next(walk)
    yield from takewhile(lambda u: rounded(u) @ H @ rounded(u) < LARGEST_SQUARES, walk)


def _curvatures(bowl: Bowl) -> Floats:
    H = rounded(bowl.H)
    return np.linalg.eigvalsh(H) if np.isfinite(H).all() else np.array([math.inf])


def _conjugate(bowl: Bowl, fit: LeastSquares) -> Iterator[Numbers]:
    """Each step goes to the bottom of its line, with the momentum that keeps earlier gains."""
    scale = float(np.abs(rounded(bowl.b)).max(initial=0.0)) or 1.0
    H, b, exact = bowl.H, bowl.b / scale, isinstance(bowl.H, Double)
    # The trace of H⁻¹ bounds its norm, and so the distance to the minimum by the gradient.
    spans = np.ldexp(np.sqrt(fit.moments.rounding_scale), fit.moments.units)[:, None]
    flatness = float(np.sum((rounded(fit.basis.whitener) * spans) ** 2))
    # On columns of unit length, no coefficient has a standard error below the residuals' size.
    near = max(CLOSE * fit.residual_length / math.sqrt(fit.moments.count) / scale, EXACT_ERROR)
    u: Any = zeros(len(b), exact)
    downhill, direction = b, b
    yield u
    size = downhill @ downhill
    while flatness * math.sqrt(rounded(size)) > near:
        bend = H @ direction
        length = size / (direction @ bend)
        u, downhill = u + direction * length, downhill - bend * length
        size, before = downhill @ downhill, size
        direction = downhill + direction * (size / before)
        yield u * scale


def _batches(passes: Passes, start: Plane, columns: Numbers, options: Options) -> Iterator[Numbers]:
    """Each epoch shuffles the rows. Without a rate, the step is steady and then shrinks as 1/t."""
    D, residuals = _formed(passes, start, columns)
    size, batch_size = len(D), min(options.batch_size or 1, len(D))
    largest = size / batch_size * np.einsum("ij,ij->i", D, D).max()
    steady, halfway = 1 / (1 + largest), _most_steps(options, size) // 2
    random, u, step = np.random.default_rng(options.seed or 0), np.zeros(D.shape[1]), count(1)
    yield u
    while True:
        order = random.permutation(size)
        for first in range(0, size, batch_size):
            rows = order[first : first + batch_size]
            gain = size / batch_size / (1 / steady + max(next(step) - halfway, 0))
            gain = 2 * options.learning_rate if options.learning_rate else gain
            u = u + gain * ((residuals[rows] - D[rows] @ u) @ D[rows])
            yield u


def _formed(passes: Passes, start: Plane, columns: Numbers) -> tuple[Floats, Floats]:
    """D and the first residuals, each row times the root of its weight."""
    source = passes.rows
    if not source.in_memory or source.is_sparse or source.on_device:
        raise HatlineError(
            f"{setting('batch_size')} draws rows at random, "
            "so it needs a dense array or a frame in memory. "
            "Leave it out: descent on all the rows reads them only once."
        )
    parts = []
    for batch in passes.map(lambda batch: batch, exact=True):
        rows = batch.rows
        part = np.column_stack([rows.times(start.shift, columns), start.residuals(batch)])
        parts.append(rows.root_weighted(part.T).T)
    whole = np.concatenate(parts)
    return whole[:, :-1], whole[:, -1]


def _batch_limit(fit: LeastSquares, passes: Passes, bowl: Bowl, batch_size: int) -> float:
    """A batch has its share of the whole curvature, and at worst the longest row besides."""
    D, _ = _formed(passes, fit.plane, bowl.columns)
    share = min(batch_size / len(D), 1.0)
    longest = np.einsum("ij,ij->i", D, D).max()
    return float(1 / (share * _curvatures(bowl)[-1] + (1 - share) * longest))


def _most_steps(options: Options, rows: int) -> int:
    if options.steps is not None:
        return options.steps
    if options.batch_size:  # ten epochs
        return min(max(2000, 10 * -(-rows // options.batch_size)), MOST_STEPS)
    return MOST_STEPS


def _thinned(walk: Iterable[Numbers], most: int) -> tuple[list[int], list[Numbers], bool]:
    """The first hundred steps, the last, and evenly spaced ones between; and if the walk ended."""
    kept: dict[int, Numbers] = {}
    points, stride = iter(walk), 1
    for step, point in enumerate(islice(points, most + 1)):
        if step % stride == 0:
            kept[step] = point
        if len(kept) == PATH_ROWS:
            stride *= 2
            kept = {at: u for at, u in kept.items() if at < 100 or at % stride == 0}
    kept[step] = point
    return list(kept), list(kept.values()), next(points, None) is None


def _divergence(options: Options, limit: float, outcome: str = "") -> str:
    watch = "" if outcome else f" To watch it diverge, give {setting('steps', 10)}."
    return (
        f"Descent diverges at {setting('learning_rate', options.learning_rate)}: each step "
        f"overshoots by more than the last.{outcome} The largest stable rate on these data is "
        f"{'about ' * bool(options.batch_size)}{limit:.6g}. Use a smaller rate, or leave it out to "
        f"have the steps chosen for you.{watch}"
    )


def _outcome(steps: int, objectives: Floats, overflowed: bool) -> str:
    first, last = objectives[[0, -1]]
    cut = ", and more would overflow" if overflowed else ""
    return f" In {counted(steps, 'step')} the error went from {first:.6g} to {last:.6g}{cut}."


def _verdict(
    options: Options, steps: int, ended: bool, objectives: Floats, least: float
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A note, or else a warning."""
    taken, first, objective = counted(steps, "step"), float(objectives[0]), float(objectives[-1])
    if ended and objective <= (least * (1 + ARRIVED) or CLOSE * first):
        return (f"Gradient descent reached the minimum in {taken}.",), ()
    excess = f"{100 * (objective / least - 1):.3g}%" if least else f"{objective:.3g}"
    ending = f"ended {excess} above the minimum of {least:.6g}, after {taken}."
    if options.batch_size and objective <= ((1 + BATCHES_ARRIVED) * least or CLOSE**2 * first):
        return (f"Mini-batch descent {ending}",), ()
    remedy = "Give a start that is nearer" if ended else "Allow more steps"
    remedy += f", or leave out {setting('learning_rate')}" * bool(options.learning_rate)
    return (), (f"Gradient descent stopped short: it {ending} {remedy}.",)
