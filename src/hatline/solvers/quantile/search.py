"""The search for the best plane, as passes that each end in a small linear program.

A row's loss is linear until the plane crosses it. So a pass sums the exact slope of the loss, and
samples the rows that the next move may cross, weighting each by its chance. The minimum of that
model is far nearer than the last. Soon every row within reach is in the sample, and the model is
exact. The search ends at a pass that finds the vertex already balanced by all the rows.

It never compares objectives, which one huge response would swamp.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.batch import Batch
from hatline.design.columns import RESPONSE
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, Integers, Mask, lengths, rounded
from hatline.passes.hashing import hashed
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane
from hatline.solvers.quantile.interior import likely_vertex
from hatline.solvers.quantile.position import Placer, Position, typical
from hatline.solvers.quantile.program import (
    Program,
    check_loss,
    in_units,
    slight_pulls,
    slopes,
    untied,
)
from hatline.solvers.quantile.sampling import Drawn, Sampler, chances_by_bin
from hatline.solvers.quantile.simplex import Vertex, descended
from hatline.solvers.quantile.spread import mobility
from hatline.threads import one_blas_thread

MOST_PASSES = 100
USUAL_PASSES = 5  # after these, each sample is larger than the last
MOST_COARSENESS = 8.0**5
MOST_REFINEMENTS = 20  # each gains about 15 digits
MOST_LENGTHS_KEPT = 2**24
# Beyond this, frequencies act as weights. The minimum is the same, and copies make no ties. Up to
# it, rows are repeated, so that of several minimisers the one found is that of the repeated table.
MOST_REPEATS = 100_000
BLINDING = 1e-4  # of a typical residual: a blur that may have misled the interior point method
LEAST_NOISE = 1e-200  # not 0, even when multiplied by INFINITESIMAL
NEAR_TIE = 100  # tolerances: a move between planes so close may be due to rounding alone


@dataclass(slots=True)
class BestVertex:
    position: Position
    objective: float
    is_unique: bool
    numbers: Integers  # of the rows that it passes through
    balance: Floats  # their slopes
    inverse: Floats  # of those rows of Q

    @property
    def plane(self) -> Plane:
        return self.position.exact_plane


def minimum(passes: Passes, fit: LeastSquares, basis: Basis, quantile: float) -> BestVertex:
    """The plane in the span of the basis with the least check loss."""
    flat = Plane(basis.shift, np.zeros(len(basis.shift)))
    flat.direction[RESPONSE] = 1.0
    if not basis.rank:
        position, none = Position(flat, flat, 1.0, 0.0), np.empty(0, int)
        return BestVertex(
            position, loss_of(passes, flat, quantile), True, none, np.empty(0), np.eye(0)
        )
    start = Plane(basis.shift, rounded(fit.plane.direction))
    if basis.rank < fit.basis.rank:
        start = flat
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Search(passes, fit, basis, quantile, start).run()


def loss_of(passes: Passes, plane: Plane, quantile: float) -> float:
    return passes.weighted_by_counts().sum(partial(_loss, plane, quantile), plane.exact)


def _loss(plane: Plane, quantile: float, batch: Batch) -> float:
    return check_loss(plane.residuals(batch), batch.rows.weights, quantile)


class _Search:
    def __init__(
        self, passes: Passes, fit: LeastSquares, basis: Basis, quantile: float, start: Plane
    ) -> None:
        if passes.tally.repeats > MOST_REPEATS:
            passes = passes.weighted_by_counts()
        self.passes, self.basis, self.quantile = passes.in_order(), basis, quantile
        self.count, rank = int(fit.freedom.observations) - passes.copies_skipped, basis.rank
        self.budget = math.sqrt(6 * self.count * rank) + 30 * rank + 100  # rows to draw
        weight = float(fit.joint.total_weight)
        self.placer = Placer(basis)
        position = Position(start, start, 1.0, 0.0)
        self.sampler = Sampler(basis, quantile, weight / self.count, position, np.zeros(rank))
        self.sampler.lengths = {} if self.count <= MOST_LENGTHS_KEPT else None
        self.is_near = False  # whether the plane is close enough for its exact slope to guide
        self.distances, self.counts = np.zeros(1), np.array([float(self.count)])
        self.reach = float(self.count)  # how many of the nearest rows the next move may cross
        self.tail = float(self.count)  # about how many rows are on the side that has few
        self.visited: set[frozenset[int]] = set()

    def run(self) -> BestVertex:
        if self.count > 2 * self.budget:
            self._scout()
        for number in range(MOST_PASSES):
            self.budget *= 1.5 if number >= USUAL_PASSES else 1.0
            drawn = self._draw(number)
            program = self._program(drawn)
            if len(self.sampler.through) and (found := self._verified(drawn, program)):
                return found
            self._move(drawn, program)
        raise HatlineError(
            "The minimum could not be verified, because rounding hides which side of the plane "
            "some rows are on. Look for extreme values or weights, or nearly dependent columns."
        )

    def _scout(self) -> None:
        """Start from a plain sample, unless it misses some direction, such as a rare level."""
        sampler, spread = self.sampler, self.quantile * (1 - self.quantile)
        drawn = self.passes.sum(partial(sampler.scout, self.budget / self.count), sampler.is_exact)
        if len(drawn.Z) < self.basis.rank:
            return
        program = self._program(drawn)
        Q, weights = program.Q, program.weights
        if not np.linalg.eigvalsh((Q.T * weights) @ Q)[0] > 1 / 4:  # of all the rows, it is 1
            return
        pull = (weights * slopes(drawn.above, self.quantile)) @ Q
        imbalance = float(pull @ pull) * self.count / sampler.mean_weight
        if imbalance > 2 * self._imbalance(drawn, spread):
            self._move(drawn, program)
        else:  # the sample cannot improve on the start, so that is probably as good as all the rows
            residuals = untied(program.residuals, program.noise)
            self._look_around(residuals, drawn, program, self.count * self.basis.rank * spread)

    def _draw(self, seed: int) -> Drawn:
        sampler, budget = self.sampler, self.budget
        sampler.chances = None
        if self.count > 2 * budget:
            sampler.chances = chances_by_bin(self.distances, self.counts, self.reach, budget)
        sampler.least_chance, sampler.seed = budget / (8 * self.basis.rank), seed
        # Beyond an extreme quantile, the rows that stop the plane are few but may be far from it.
        sampler.takes_tail = len(sampler.through) > 0 and self.tail < budget / 2
        return self.passes.sum(sampler, sampler.is_exact)

    def _program(self, drawn: Drawn) -> Program:
        sampler, position = self.sampler, self.sampler.position
        if not (self.is_near or len(sampler.through)):
            position.unit = typical(drawn.residuals, 1 / drawn.chances, 0.0) or 1.0
        Q = drawn.rows.times(self.basis.shift, self.basis.whitener)
        weights, uncertain = drawn.weights / drawn.chances, drawn.chances < 1
        noise, pull = hashed(drawn.numbers) - Q @ sampler.noise_plane, np.zeros(self.basis.rank)
        if self.is_near:
            pull = drawn.pull - (weights * slopes(drawn.above, self.quantile) * uncertain) @ Q
            # Noise that is only rounding must keep the sign that the pull was summed with.
            tied = np.flatnonzero(uncertain & (drawn.residuals == 0))
            noise[tied] = np.where(drawn.above[tied], 1.0, -1.0) * (
                np.abs(noise[tied]) + LEAST_NOISE
            )
        slight = slight_pulls(Q, drawn.weights, drawn.chances, sampler.mean_weight, self.count)
        slight, tolerance = self.placer.coarseness * slight, position.tolerance / position.unit
        residuals = in_units(drawn.residuals, position.unit)
        return Program(self.quantile, Q, residuals, noise, weights, pull, slight, tolerance)

    def _verified(self, drawn: Drawn, program: Program) -> BestVertex | None:
        position, through = self.sampler.position, self.sampler.through
        rows = np.searchsorted(drawn.numbers[:-1], through)
        vertex = descended(program, rows, 0)
        if not (vertex and vertex.is_minimum):
            return None
        if self.placer.finds_false_ties(position, drawn.Z, drawn.residuals):
            return None
        if self.placer.has_lost_rows:
            raise HatlineError(
                "Some responses are over 1e20 times smaller than the coefficients that fit them, "
                "and rounding hides them. Make their level the base, or fit them apart."
            )
        other = descended(replace(program, slight=-program.slight), rows, 100 + 20 * len(rows))
        is_unique = other is not None and not program.residuals[other.rows].any()
        return BestVertex(
            position, drawn.objective, is_unique, through, vertex.balance, vertex.inverse
        )

    def _move(self, drawn: Drawn, program: Program) -> None:
        """To the minimum of the program. If it has none, the next sample is wider."""
        sampler, sides = self.sampler, untied(program.residuals, program.noise) > 0
        if (solved := self._solved(drawn, program)) is None:
            self.budget, self.reach = 2 * self.budget, min(8 * self.reach, self.count)
            return
        vertex, position, residuals = solved
        rows = vertex.rows
        self._watch_for_rounding(drawn, rows)
        sampler.noise_plane = sampler.noise_plane + vertex.inverse @ program.noise[rows]
        sampler.position, sampler.through = position, drawn.numbers[rows]
        above = vertex.residuals > 0
        shares = sides != above if self.is_near else self.quantile * (1 - self.quantile)
        self._look_around(residuals, drawn, program, self._imbalance(drawn, shares))
        self.counts[rows] = 1.0
        beyond = self.counts[above == (self.quantile > 0.5)].sum()
        self.tail = max(float(beyond), min(self.quantile, 1 - self.quantile) * self.count)

    def _solved(self, drawn: Drawn, program: Program) -> tuple[Vertex, Position, Floats] | None:
        """A long move blurs the residuals, so they are formed again, and the descent goes on."""
        rows, position = likely_vertex(program), self.sampler.position
        is_first = not len(self.sampler.through)
        for number in range(MOST_REFINEMENTS):
            # Until a plane has set the tolerance, ties are told apart by their rounding, in vain.
            steps = 100 + 20 * self.basis.rank * (not is_first or number > 0)
            if rows is None or (found := descended(program, rows, steps)) is None:
                return None
            vertex, rows, blur = found, found.rows, found.blur * position.unit
            position, residuals = self.placer.through(
                drawn.Z, 1 / drawn.chances, rows, vertex.inverse
            )
            residuals = in_units(residuals, position.unit)
            if not blur > NEAR_TIE * position.tolerance > 0:
                break
            tolerance = position.tolerance / position.unit
            program = replace(program, residuals=residuals, tolerance=tolerance)
            if is_first and number == 0 and blur > BLINDING * position.unit:
                rows = likely_vertex(program)
        return vertex, position, untied(residuals, vertex.noise)

    def _watch_for_rounding(self, drawn: Drawn, rows: Integers) -> None:
        """A return to a vertex, or a move within rounding, calls for coarser ties."""
        vertex, move = frozenset(drawn.numbers[rows].tolist()), abs(drawn.residuals[rows]).max()
        if vertex in self.visited or 0 < move <= NEAR_TIE * self.sampler.position.tolerance:
            self.placer.coarseness = min(8 * self.placer.coarseness, MOST_COARSENESS)
        self.visited.add(vertex)

    def _imbalance(self, drawn: Drawn, shares: Mask | float) -> float:
        """The squared pull, in rows, to expect of a sample in which these shares changed side."""
        counts = 1 / drawn.chances
        return self.basis.rank * float(np.sum(shares * counts * (counts - 1)))

    def _look_around(
        self, residuals: Floats, drawn: Drawn, program: Program, imbalance: float
    ) -> None:
        """To balance a pull of k rows, the plane must cross about k of them."""
        reach = max(5 * math.sqrt(imbalance) + 20 * self.basis.rank, self.budget / 4)
        sampler, sizes = self.sampler, program.lengths
        if not self.is_near and self.count > 2 * self.budget:
            sampler.mobility = mobility(program, residuals)
        if sampler.mobility is not None:
            sizes = lengths(program.Q @ sampler.mobility)
        self.distances = abs(residuals) / (sizes * math.sqrt(sampler.mean_weight))
        self.counts, self.reach, self.is_near = 1 / drawn.chances, min(reach, self.count), True
