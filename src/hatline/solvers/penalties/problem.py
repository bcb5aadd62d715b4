"""What the tall route and the wide route both offer: the minimum for any penalty and response."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.passes.passes import Passes
from hatline.solvers.least_squares import LeastSquares
from hatline.solvers.penalties.active_set import Curvature, Formed, minimum
from hatline.solvers.penalties.scaling import Penalty, Scaling
from hatline.solvers.plane import Plane


class ScaledMinimum(NamedTuple):
    penalty: Penalty
    u: Floats
    fault: float  # the gradient that is left, or 0 if the optimality conditions hold
    unexplained: float = np.nan  # the share of the response's squares, if a pass gave it


class Minimum(NamedTuple):
    """A solution in the data's units."""

    penalty: Penalty
    plane: Plane
    fault: float
    unexplained: float


class PenalisedProblem(ABC):
    scaling: Scaling
    mean_weight: float
    fits: Sequence[LeastSquares] = ()  # of each response, on the tall route

    @abstractmethod
    def pulls(self, responses: Integers) -> Floats:
        """A row b for each of these responses: its correlations with the columns."""

    @abstractmethod
    def solutions(self, penalties: Sequence[Penalty]) -> Iterator[ScaledMinimum]:
        """Each starts from the one before, so give a response's penalties from the strongest."""

    @abstractmethod
    def finished(self, solution: ScaledMinimum, passes: Passes) -> Minimum:
        """With all the digits that the rows of its response can give."""

    @abstractmethod
    def near(self, u: Floats, pulls: Floats, penalty: Penalty) -> tuple[Any, Curvature]:
        """The columns that the next steps from u may need, and their curvature."""

    @abstractmethod
    def correlations(self, predictors: Integers) -> Floats:
        """A, among a few columns."""

    @abstractmethod
    def left_out(self, ridges: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For blocks of rows: [k, j, i], the error in response j of row i when it is left out of a
        fit with ridge k; and the rows' shares of the weight. NaN asks for a fit without the row."""

    def from_curvature(
        self, curvature: Curvature, penalties: Sequence[Penalty], tolerance: float
    ) -> Iterator[ScaledMinimum]:
        """From that of all the columns. Responses with the same ridge share one factorisation."""
        responses = sorted({penalty.response for penalty in penalties})
        pulls = dict(zip(responses, self.pulls(np.array(responses)), strict=True))
        starts: dict[int, Floats] = dict.fromkeys(responses, np.zeros(len(curvature.usable)))
        for _, alike in groupby(penalties, lambda penalty: (penalty.ridge, penalty.is_signed)):
            first, *_ = group = list(alike)
            if isinstance(curvature, Formed) and not first.is_signed:
                own, l2 = [penalty.response for penalty in group], self.scaling.restraint(first).l2
                solved = curvature.solve(np.array([pulls[j] for j in own]), l2, curvature.usable)
                starts.update(zip(own, solved, strict=True))
            for penalty in group:
                j, restraint = penalty.response, self.scaling.restraint(penalty)
                starts[j], fault = minimum(curvature, pulls[j], restraint, starts[j], tolerance)
                yield ScaledMinimum(penalty, starts[j], fault)
