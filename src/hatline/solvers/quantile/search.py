"""The search for the best plane, as passes that each end in a small linear program.

A row's loss is linear until the plane crosses it. So a pass sums the exact slope of the loss, and
samples the rows that the next move may cross, weighting each by its chance. The minimum of that
model is far nearer than the last. Soon every row within reach is in the sample, and the model is
exact. The search ends at a pass that finds the vertex already balanced by all the rows.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.errors import HatlineError
from hatline.linalg.double import Floats, Integers, Mask, Numbers, rounded, widened
from hatline.passes.passes import Passes
from hatline.solvers.basis import Basis
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.plane import Plane
from hatline.solvers.quantile.interior import likely_vertex
from hatline.solvers.quantile.program import INFINITESIMAL, Program, check_loss, slopes, untied
from hatline.solvers.quantile.sampling import BINS, Sample, Sampler, chances_by_bin, times
from hatline.solvers.quantile.simplex import Vertex, descended
from hatline.threads import one_blas_thread

MOST_PASSES = 100
TIED = 1e4 * INFINITESIMAL
MOST_LENGTHS_KEPT = 2**24


@dataclass(slots=True)
class Minimum:
    plane: Plane
    objective: float
    is_unique: bool
    numbers: Integers  # of the rows that it passes through
    balance: Floats  # their slopes


def minimum(passes: Passes, fit: LeastSquares, basis: Basis, quantile: float) -> Minimum:
    """The plane in the span of the basis with the least check loss."""
    if not basis.rank:
        plane, none = Plane(fit.plane.shift, _projected(fit, 0)), np.empty(0, int)
        return Minimum(plane, loss_of(passes, plane, quantile), True, none, np.empty(0))
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Search(passes, fit, basis, quantile).run()


def loss_of(passes: Passes, plane: Plane, quantile: float) -> float:
    return passes.sum(partial(_loss, plane, quantile), plane.exact)


def _loss(plane: Plane, quantile: float, batch: Batch) -> float:
    return check_loss(plane.residuals(batch), batch.rows.weights, quantile)


def _projected(fit: LeastSquares, rank: int) -> Numbers:
    """The direction of the least-squares plane on the first columns only."""
    if rank == fit.basis.rank:
        return fit.plane.direction
    return fit.plane.direction + fit.effects[rank:] @ fit.basis.whitener[:, rank:].T


class _Search:
    def __init__(self, passes: Passes, fit: LeastSquares, basis: Basis, quantile: float) -> None:
        self.passes, self.basis, self.quantile = passes, basis, quantile
        self.count, rank = fit.moments.count, basis.rank
        self.budget = math.sqrt(6 * self.count * rank) + 30 * rank + 100
        self.coarseness = 1.0  # grows if rounding keeps the search from settling
        total_weight = float(np.ldexp(rounded(fit.moments.gram)[0, 0], 2 * fit.moments.units[0]))
        # Of several best planes, a slight tilt picks the same one however the rows are ordered.
        self.tilt = 1e-11 * math.sqrt(total_weight / self.count) * np.cos(np.arange(rank) + 0.5)
        unit = math.hypot(fit.residual_length, *fit.effects[rank:]) or fit.cancelled_length or 1.0
        self.sampler = Sampler(
            basis,
            quantile,
            Plane(fit.plane.shift, _projected(fit, rank)),
            unit / math.sqrt(total_weight),
            0.0,
            np.zeros(rank),
            np.zeros(BINS, np.float32),
            0.0,
            total_weight / self.count,
            lengths={} if self.count <= MOST_LENGTHS_KEPT else None,
        )
        self.is_near = False  # whether the plane is close enough for its exact slope to guide
        self.distances, self.counts = np.zeros(1), np.array([float(self.count)])
        self.reach = float(self.count)  # how many of the nearest rows the next move may cross
        self.tail = float(self.count)  # about how many rows are on the side that has few
        self.exact_plane = self.sampler.plane

    def run(self) -> Minimum:
        lowest, last_plane = math.inf, self.exact_plane
        for seed in range(MOST_PASSES):
            sample = self._sample(seed)
            program = self._program(sample)
            if len(self.sampler.through):
                if found := self._verified(sample, program):
                    return found
                if sample.objective > lowest * (1 + 1e-14):
                    self.budget *= 1.5
                is_level = abs(sample.objective - lowest) <= self._blur(sample)
                # A move that gains nothing is between planes that only rounding tells apart.
                is_futile = self.exact_plane is not last_plane and sample.objective >= lowest
                if is_level and (is_futile or sample.chances.min() == 1):
                    self.coarseness *= 8
                    self.sampler.tolerance *= 8
                lowest, last_plane = min(lowest, sample.objective), self.exact_plane
            elif not self.is_near and self._starts_near(sample, program):
                continue
            rows = likely_vertex(program)
            # Until a plane has set the tolerance, ties are told apart by their rounding, in vain.
            most_steps = 100 + 20 * len(self.sampler.through)
            vertex = None if rows is None else descended(program, rows, most_steps)
            if vertex:
                self._move_to(vertex, sample, program)
            else:
                self.budget, self.reach = 2 * self.budget, min(8 * self.reach, self.count)
        raise HatlineError(
            "The minimum could not be verified, because rounding hides which side of the plane "
            "some rows are on. Look for extreme values or weights, or nearly dependent columns."
        )

    def _sample(self, seed: int) -> Sample:
        sampler, budget = self.sampler, self.budget
        sampler.chances = chances_by_bin(self.distances, self.counts, self.reach, budget)
        if self.count <= 2 * budget:
            sampler.chances[:] = 1.0
        sampler.least_chance, sampler.seed = budget / (8 * self.basis.rank), seed
        # Beyond an extreme quantile, the rows that stop the plane are few but may be far from it.
        sampler.takes_tail = len(sampler.through) > 0 and self.tail < budget / 2
        return self.passes.in_order().sum(sampler, sampler.plane.exact or self.basis.exact)

    def _program(self, sample: Sample) -> Program:
        Q, weights = times(sample.Z, self.basis.whitener), sample.weights / sample.chances
        pull = self.coarseness * self.tilt
        if self.is_near and sample.chances.min() < 1:
            above = untied(sample.residuals, sample.noise) > 0
            pull = pull + sample.pull - (weights * slopes(above, self.quantile)) @ Q
        slack = self.coarseness * abs(self.tilt[0]) / 300
        tolerance = self.sampler.tolerance
        return Program(
            self.quantile, Q, sample.residuals, sample.noise, weights, pull, tolerance, slack
        )

    def _blur(self, sample: Sample) -> float:
        """How far rounding and ties may have moved the objective."""
        sampler = self.sampler
        ties = sampler.tolerance * sampler.unit * sampler.mean_weight * self.count
        return 1e-12 * sample.objective + ties

    def _starts_near(self, sample: Sample, program: Program) -> bool:
        """Whether least squares is already nearer than a plain sample would lead."""
        imbalance = float(sample.pull @ sample.pull) * self.count / self.sampler.mean_weight
        if imbalance >= self._imbalance(sample, self.quantile * (1 - self.quantile)):
            return False
        self._look_around(untied(sample.residuals, sample.noise), sample, program, imbalance)
        return True

    def _verified(self, sample: Sample, program: Program) -> Minimum | None:
        through = self.sampler.through
        rows = np.searchsorted(sample.numbers[:-1], through)
        vertex = descended(program, rows, 0)
        if not (vertex and vertex.is_minimum):
            return None
        opposite = replace(program, pull=program.pull - 2 * self.coarseness * self.tilt)
        other = descended(opposite, rows, 100 + 20 * len(rows))
        is_unique = other is not None and not program.residuals[other.rows].any()
        return Minimum(self.exact_plane, sample.objective, is_unique, through, vertex.balance)

    def _move_to(self, vertex: Vertex, sample: Sample, program: Program) -> None:
        sampler, rows, unit = self.sampler, vertex.rows, self.sampler.unit
        sampler.noise_plane = sampler.noise_plane + vertex.inverse @ sample.noise[rows]
        if not len(sampler.through) or program.residuals[rows].any():
            self._pass_through(vertex, sample)
        sampler.through = sample.numbers[rows]
        crossed = (untied(sample.residuals, sample.noise) > 0) != (vertex.residuals > 0)
        shares = crossed if self.is_near else self.quantile * (1 - self.quantile)
        rescaled = np.where(abs(vertex.residuals) < TIED, 1.0, unit / sampler.unit)
        imbalance = self._imbalance(sample, shares)
        self._look_around(vertex.residuals * rescaled, sample, program, imbalance)
        self.counts[rows] = 1.0
        beyond = self.counts[(vertex.residuals > 0) == (self.quantile > 0.5)].sum()
        self.tail = max(float(beyond), min(self.quantile, 1 - self.quantile) * self.count)

    def _imbalance(self, sample: Sample, shares: Mask | float) -> float:
        """The squared pull, in rows, to expect of a sample in which these shares changed side."""
        counts = 1 / sample.chances
        return self.basis.rank * float(np.sum(shares * counts * (counts - 1)))

    def _look_around(
        self, residuals: Floats, sample: Sample, program: Program, imbalance: float
    ) -> None:
        """To balance a pull of k rows, the plane must cross about k of them."""
        reach = max(5 * math.sqrt(imbalance) + 20 * self.basis.rank, self.budget / 4)
        lengths = np.sqrt(np.einsum("ij,ij->i", program.Q, program.Q) * self.sampler.mean_weight)
        self.distances, self.counts = abs(residuals) / lengths, 1 / sample.chances
        self.reach, self.is_near = min(reach, self.count), True

    def _pass_through(self, vertex: Vertex, sample: Sample) -> None:
        """Put the plane through the vertex's rows, and take the sizes of its residuals."""
        sampler, direction = self.sampler, widened(self.sampler.plane.direction)
        own = sample.Z[vertex.rows]
        for _ in range(2):
            direction -= self.basis.whitener @ (vertex.inverse @ rounded(own @ direction))
        few = slice(None, None, len(sample.Z) // 256 + 1)
        terms = np.abs(rounded(sample.Z)[few]) @ np.abs(direction.high)
        if len(apart := np.abs(vertex.residuals[np.abs(vertex.residuals) > TIED])):
            sampler.unit *= float(np.median(apart))
        size = max(float(np.median(terms)), sampler.unit)
        # The copies of a row on the plane must be found on it too, however its terms cancel.
        largest = max(size, float((np.abs(rounded(own)) @ np.abs(direction.high)).max()) / 30)
        exact = self.basis.exact or largest > 1e3 * sampler.unit
        self.exact_plane = Plane(sampler.plane.shift, direction)
        sampler.plane = self.exact_plane if exact else Plane(sampler.plane.shift, direction.high)
        # The more rows the plane passes through, the more it magnifies their rounding.
        rounding = 2e-16 if exact else 1e-14 * max(1.0, self.basis.rank / 10)
        sampler.tolerance = self.coarseness * rounding * size / sampler.unit
