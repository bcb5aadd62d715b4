"""The way down by gradient descent: its first steps in full, and then the whole path."""

from collections.abc import Iterator

import numpy as np

from hatline.present.document import Block, Equation, Heading
from hatline.present.explanation.notation import ROWS_SHOWN, Notation, elided, shown
from hatline.present.grid import Grid

STEPS_WORKED = 3


def way_down(s: Notation) -> Iterator[Block]:
    model = s.worked.model
    rate, is_batched = model.options.learning_rate, bool(model.options.batch_size)
    steps, objectives, *columns = model.estimate.table.values()
    path = np.array(columns)[model.basis.kept].T
    yield Heading("The way down by gradient descent")
    yield "The gradient g lists the derivatives above. It points uphill."
    formula = f"= 2 ({s.A} {s.w} - {s.b})"
    yield Equation(["g =", s.vector(s.derivative), formula])
    if rate:
        own = ", as summed over its own batch of examples" * is_batched
        yield f"Each step moves against it{own}. The learning rate {s.rate} sets how far."
        yield Equation([f"{s.w} ← {s.w} - {s.rate} g,   {s.rate} = {shown(rate)}"])
    elif is_batched:
        yield "Each step goes downhill on a random batch of examples, ever less far at the end."
    else:
        yield (
            "Each step goes downhill on standardised columns, in a direction that keeps the gains "
            "of the steps before it, and as far as the bowl falls."
        )
    for k in range(min(STEPS_WORKED, len(steps) - 1)):
        before, gradient, after = map(s.values, (path[k], s.worked.gradient(path[k]), path[k + 1]))
        change = f"takes {s.E} from {shown(objectives[k])} to {shown(objectives[k + 1])}"
        if rate and not is_batched:
            yield f"Step {k + 1} {change}:"
            yield Equation([f"{s.w} ←", before, f"- {shown(rate)} ×", gradient, "=", after])
        else:
            yield f"Step {k + 1} {change}. It starts where, over all the examples,"
            yield Equation([f"{s.w} =", before, "   g =", gradient])
    rows = [
        ["⋮"] * (len(s.written) + 2)
        if i is None
        else [*map(shown, [steps[i], *path[i, s.written], objectives[i]])]
        for i in elided(len(steps), ROWS_SHOWN)
    ]
    yield Grid(["step", *(s.ws[j] for j in s.written), s.E], rows)
    yield " ".join([*model.estimate.notes, *model.estimate.warnings])
