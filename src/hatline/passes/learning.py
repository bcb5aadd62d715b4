"""The passes that transforms such as scale(), poly() and ns() need before any row can be made."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from hatline.design.design import Design
from hatline.design.screening import Missing
from hatline.formula.transforms.transform import Transform
from hatline.formula.variables import key_of
from hatline.linalg.double import rounded
from hatline.passes.merging import added_by_key
from hatline.sources.source import Block, Source


def learn_transforms(design: Design, source: Source, missing: Missing) -> Design:
    """The design with its transforms learnt. Those that do not wait for another share a pass."""
    if design.is_plain:
        return design
    while waiting := {key: t for key, t in design.transforms.items() if not t.is_learnt}:
        source.expect_passes()
        ready = {key: t for key, t in waiting.items() if not _waits_for(waiting, t)}
        on_block = partial(_summaries, design, ready, missing)
        totals = source.reduce(on_block, added_by_key, design.request())
        learnt = {key: ready[key].learn(total) for key, total in totals.items()}
        before = {key: t for key, t in design.transforms.items() if key not in learnt}
        design = design.with_transforms(before | learnt)
    return design


def _waits_for(waiting: Mapping[str, Transform], transform: Transform) -> bool:
    return any(n.kind == "call" and key_of(n) in waiting for n in transform.argument.walk())


@np.errstate(all="ignore")
def _summaries(
    design: Design, transforms: Mapping[str, Transform], missing: Missing, block: Block
) -> dict[str, Any]:
    usable = design.usable(block, missing)
    if usable.size:
        design.check(usable)
    evaluator, counts, summaries = design.evaluator(usable), usable.counts, {}
    for key, transform in transforms.items():
        x = evaluator.arithmetic(transform.argument, exact=False)
        x = x + np.zeros(usable.size) if x.ndim == 0 else x
        # An undefined value is refused, with its place, when the rows are made.
        defined = np.isfinite(rounded(x))
        summaries[key] = transform.summary(x[defined], None if counts is None else counts[defined])
    return summaries
