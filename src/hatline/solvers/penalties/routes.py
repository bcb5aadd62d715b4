"""Which route a penalised fit takes. Both reach the same minimum."""

from hatline.design.widths import most_tall
from hatline.passes.folds import Folds
from hatline.passes.passes import Passes
from hatline.passes.wide import WidePasses
from hatline.solvers.least_squares import least_squares
from hatline.solvers.penalties.problem import PenalisedProblem
from hatline.solvers.penalties.scaling import LOPSIDED
from hatline.solvers.penalties.tall import Tall
from hatline.solvers.penalties.wide import Wide


def problem_of(
    passes: Passes, standardize: bool, folds: Folds | None = None, widest: int | None = None
) -> PenalisedProblem:
    """`widest` is the most columns for the tall route, if not the usual number."""
    columns, tally = passes.design.columns, passes.tally
    widest = widest or most_tall(
        tally.used - tally.repeats, bool(passes.source and passes.source.on_device)
    )
    is_narrow = columns.predictor_count <= widest
    if passes.source is None or (is_narrow and not _is_lopsided(passes)):
        fits = [fit for _, fit in least_squares(passes)]
        return Tall(fits[0].joint, columns, standardize, passes, fits)
    return Wide(WidePasses.of(passes, folds), columns, standardize)


def _is_lopsided(passes: Passes) -> bool:
    """Then the columns' variances are lost in the moments' rounding. The wide route centres the
    columns on the heavy rows before it squares them."""
    return passes.tally.unevenness(passes.moments().total_weight) > LOPSIDED
