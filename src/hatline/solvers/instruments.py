"""Two-stage least squares, as three ordinary fits that share one set of moments.

With exogenous predictors X, endogenous ones D, and instruments:

1. The first stages fit D on X and the instruments, which gives D̂.
2. The fit of y on [X, D̂] gives the coefficients, with b for D̂.
3. The fit of y - (D - D̂) b on [X, D̂] has the same coefficients, and its residuals are those of
   the equation in X and D. So its basis, σ and scores are those of two-stage least squares.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from hatline.design.design import Design, places_by_name
from hatline.design.matrix_design import MatrixDesign
from hatline.errors import HatlineError, counted, listed, quoted
from hatline.linalg.double import Double, Integers, Numbers, lengths, rounded, widened
from hatline.passes.passes import Passes
from hatline.passes.recombining import Recombination
from hatline.solvers.least_squares import LeastSquares, least_squares
from hatline.solvers.plane import Plane


@dataclass
class SecondStage:
    passes: Passes  # of the equation, [1, X, D, y]
    fit: LeastSquares  # the third fit
    scored: LeastSquares  # the same, with its basis and residuals made from the columns read


class Stages:
    def __init__(self, read: Passes) -> None:
        """Fit the first stages, from passes over [1, X, D, instruments, Y]."""
        self.read, self.moments = read, read.moments(exact=True)
        design = read.design.first_stage()
        self.first = least_squares(self._columns(design).passes(read, design))
        # Where D stands in the Z that is read, and in the equation's:
        self.endogenous: Integers = self._columns(design).places[design.columns.responses]
        self.errors = Double(np.zeros((read.design.width, len(self.first))))  # they make D - D̂
        for j, (passes, fit) in enumerate(self.first):
            columns = self._columns(passes.design)
            self.errors[:, j] = columns.in_source(fit.plane.direction, fit.plane.shift)

    def second(self) -> list[SecondStage]:
        """For each response."""
        design, stages = self.read.design.second_stage(), []
        equations = self._columns(design).passes(self.read, design)
        predicted = {int(place): self.errors[:, j] for j, place in enumerate(self.endogenous)}
        fits = least_squares(self._columns(design, predicted).passes(self.read, design))
        self._check_identified(equations, fits[0][1])
        for number, (_, fit) in enumerate(fits):
            own = design.for_response(number)
            for _ in range(2):  # residuals that nearly cancel need b to more digits
                slopes = -widened(fit.plane.direction)[self.endogenous]
                columns = self._columns(own, predicted | {own.width - 1: self.errors @ slopes})
                [(_, fit)] = least_squares(columns.passes(self.read, own))
                if not fit.plane.exact:
                    break
            passes = self._columns(own).passes(self.read, own)
            stages.append(SecondStage(passes, fit, self._scored(passes.design, columns, fit)))
        return stages

    def with_predicted(self, stage: SecondStage) -> tuple[Passes, LeastSquares]:
        """The fit of y on [X, D, D̂], in which D̂ adds nothing if D is exogenous."""
        own, places = stage.passes.design, self._columns(stage.passes.design).places
        places = np.insert(places, -1, self.endogenous)
        taken = {own.width - 1 + j: self.errors[:, j] for j in range(len(self.endogenous))}
        design = MatrixDesign(len(places), own.intercept, own.weights, own.labels)
        passes = Recombination(places, self.moments.shift, taken).passes(self.read, design)
        return least_squares(replace(passes, effects=None))[0]  # its columns have no names

    def explained_length(self, stage: SecondStage) -> float:
        """Of the part of the residuals that X and the instruments explain."""
        passes, first = self.first[0]
        whitener = self._columns(passes.design).in_source(first.basis.whitener, first.basis.shift)
        return float(lengths(self.moments.between(stage.scored.plane.direction, whitener)))

    def exogenous_rank(self, fit: LeastSquares, design: Design) -> int:
        """Of X, in a fit that has it first."""
        return int(fit.basis.kept[: self.endogenous[0] - design.coefficients.start].sum())

    def _columns(self, design: Design, taken: dict[int, Double] | None = None) -> Recombination:
        places = places_by_name(design, self.read.design)
        return Recombination(places, self.moments.shift, taken or {})

    def _scored(self, design: Design, columns: Recombination, fit: LeastSquares) -> LeastSquares:
        whitener: Numbers = columns.in_source(fit.basis.whitener, fit.basis.shift)
        direction: Numbers = self._columns(design).in_source(fit.plane.direction, fit.plane.shift)
        if not (fit.basis.exact or self.first[0][1].basis.exact):
            whitener = rounded(whitener)
        basis = replace(fit.basis, shift=columns.shift, whitener=whitener)
        plane = Plane(columns.shift, direction if fit.plane.exact else rounded(direction))
        return replace(fit, basis=basis, plane=plane)

    def _check_identified(self, equations: Passes, fit: LeastSquares) -> None:
        """Refuse if [X, D̂] has dependent columns where [X, D] has none."""
        if fit.basis.kept.all():
            return
        design, first = equations.design, self.first[0][1]
        wanted = least_squares(equations)[0][1]
        if (lost := wanted.basis.kept & ~fit.basis.kept).any():
            exogenous = self.exogenous_rank(fit, design)
            names = listed([quoted(design.names[j]) for j in np.flatnonzero(lost)])
            raise HatlineError(
                f"The coefficient of {names} is not identified: there are too few instruments. "
                f"The model has {counted(wanted.basis.rank - exogenous, 'endogenous column')}, "
                f"and {counted(first.basis.rank - exogenous, 'instrument')} that the other "
                f"predictors{' and the effects' if design.absorbed else ''} do not already "
                "explain. Give each endogenous column an instrument that is related to it."
            )
